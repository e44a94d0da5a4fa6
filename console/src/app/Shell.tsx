import { useQuery } from "@tanstack/react-query";
import { Alert, Modal } from "antd";
import { Navigate, Outlet, useLocation } from "react-router";
import { get, setCsrf } from "@/api/client";
import { hasStatus } from "@/api/errors";
import { useLiveUpdates } from "@/api/liveUpdates";
import { queryClient, useGet } from "@/api/queries";
import { SignInForm } from "@/pages/sign-in/SignInForm";
import { defineText } from "@/shared/i18n/text";
import { CurrentUserContext, useCurrentUser } from "@/shared/session";
import { QueryResult } from "@/shared/ui/QueryResult";
import { Header } from "./Header";

const useText = defineText({
  lost: [
    "The connection to the server is lost. What you see may be out of date; the page updates when the connection returns.",
    "与服务器的连接已断开，页面内容可能不是最新的；连接恢复后会自动更新。",
  ],
  expired: ["Your session has expired", "登录已失效"],
  noTimer: [
    "This engine fires no schedules. Start `dawnline serve` for that.",
    "当前引擎不会触发定时调度。请运行 `dawnline serve`。",
  ],
  stopped: ["New tasks cannot start", "新任务暂时无法启动"],
});

async function loadCurrentUser() {
  const me = await get("/me");
  setCsrf(me.csrf);
  return me;
}

export function Shell() {
  const { pathname, search } = useLocation();
  const me = useQuery({
    queryKey: ["me"],
    queryFn: loadCurrentUser,
    refetchInterval: (query) => (query.state.data ? 30_000 : 2000),
  });
  if (!me.data && hasStatus(me.error, 401)) {
    return <Navigate to={`/sign-in?${new URLSearchParams({ next: pathname + search })}`} replace />;
  }
  return (
    <QueryResult query={me}>
      {(data) => (
        <CurrentUserContext value={data}>
          <Header />
          <main>
            <Notices />
            <Outlet />
          </main>
        </CurrentUserContext>
      )}
    </QueryResult>
  );
}

function Notices() {
  const text = useText();
  const me = useCurrentUser();
  const connection = useLiveUpdates();
  const server = useGet("/server", undefined, { everyMs: 10_000 }).data;
  // Keep the page behind the dialog, unless a different user signs in.
  const signedIn = (user: string) => (user === me.user ? void queryClient.invalidateQueries() : location.reload());
  return (
    <>
      {connection === "lost" && <Alert banner type="error" title={text.lost} />}
      {server?.problem && <Alert banner type="error" title={text.stopped} description={server.problem} />}
      {server?.timer === false && <Alert banner title={text.noTimer} />}
      <Modal
        open={connection === "expired"}
        title={text.expired}
        closable={false}
        footer={null}
        width={380}
        destroyOnHidden
      >
        <SignInForm user={me.user} onSignedIn={signedIn} />
      </Modal>
    </>
  );
}
