import { useQuery } from "@tanstack/react-query";
import { useEffect } from "react";
import { useNavigate, useSearchParams } from "react-router";
import { post } from "@/api/client";
import { queryClient } from "@/api/queries";
import mark from "@/app/mark.svg";
import { defineText } from "@/shared/i18n/text";
import { PreferenceButtons } from "@/shared/ui/PreferenceButtons";
import { ErrorAlert } from "@/shared/ui/QueryResult";
import { SignInForm } from "./SignInForm";
import "./sign-in.css";

const useText = defineText({ badLink: ["This link has been used, or has expired", "登录链接已使用或已过期"] });

export default function SignIn() {
  const text = useText();
  const navigate = useNavigate();
  const [fields] = useSearchParams();
  const link = fields.get("link");
  const next = fields.get("next")?.match(/^\/(?![/\\]).*/)?.[0] ?? "/";
  const redeemed = useQuery({
    queryKey: ["link", link],
    queryFn: () => post("/sign-in", { link }),
    enabled: !!link,
    staleTime: "static",
    retryOnMount: false,
  });

  function enter() {
    queryClient.clear();
    void navigate(next, { replace: true });
  }

  useEffect(() => {
    if (redeemed.isSuccess) enter();
  });

  return (
    <main className="sign-in">
      <div className="panel stack">
        <div className="toolbar">
          <h1 className="brand">
            <img src={mark} alt="" width={28} height={28} />
            Dawnline
          </h1>
          <div className="toolbar end">
            <PreferenceButtons />
          </div>
        </div>
        {redeemed.error && <ErrorAlert error={redeemed.error} title={text.badLink} />}
        {(!link || redeemed.error) && <SignInForm onSignedIn={enter} />}
      </div>
    </main>
  );
}
