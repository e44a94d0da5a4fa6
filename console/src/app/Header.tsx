import { UserOutlined } from "@ant-design/icons";
import { Button, Dropdown, Select } from "antd";
import { useEffect, useState } from "react";
import { Link, NavLink, useLocation } from "react-router";
import { post } from "@/api/client";
import { defineText } from "@/shared/i18n/text";
import { chosenSpace } from "@/shared/preferences";
import { useCurrentUser, useSpace, useSpaces } from "@/shared/session";
import { PreferenceButtons } from "@/shared/ui/PreferenceButtons";
import { useAction } from "@/shared/useAction";
import mark from "./mark.svg";

const useText = defineText({
  "/": ["Dashboard", "概览"],
  "/workflows": ["Workflows", "工作流"],
  "/streams": ["Streams", "实时作业"],
  "/editor": ["Editor", "开发"],
  "/graph": ["Dependencies", "依赖与血缘"],
  "/runs": ["Run history", "运行历史"],
  "/tasks": ["Task history", "任务历史"],
  "/operations": ["Backfills", "补数据"],
  "/settings": ["Settings", "设置"],
  allSpaces: ["All spaces", "全部空间"],
  account: ["Account", "我的账号"],
  signOut: ["Sign out", "退出登录"],
});

const SECTIONS = [
  "/",
  "/workflows",
  "/streams",
  "/editor",
  "/graph",
  "/runs",
  "/tasks",
  "/operations",
  "/settings",
] as const;

/** Remembers each section's query string, so that its filters are restored when the user returns. */
function useLastQueries(): Record<string, string> {
  const { pathname, search } = useLocation();
  const [queries, setQueries] = useState(() => JSON.parse(sessionStorage.getItem("dawnline.queries") ?? "{}"));
  useEffect(() => {
    if (SECTIONS.some((each) => each === pathname)) setQueries((old: object) => ({ ...old, [pathname]: search }));
  }, [pathname, search]);
  useEffect(() => sessionStorage.setItem("dawnline.queries", JSON.stringify(queries)), [queries]);
  return queries;
}

export function Header() {
  const text = useText();
  const me = useCurrentUser();
  const { act } = useAction();
  const queries = useLastQueries();
  const space = useSpace();
  const spaces = useSpaces() ?? [];
  const signOut = () => act(() => post("/sign-out").then(() => location.replace(location.pathname)));
  const menu = [
    { key: "account", label: <Link to="/settings/account">{text.account}</Link> },
    { key: "out", label: text.signOut, onClick: signOut },
  ];
  return (
    <header className="header">
      <Link to="/" className="brand">
        <img src={mark} alt="" width={24} height={24} />
        Dawnline
      </Link>
      <nav>
        {SECTIONS.map((path) => (
          <NavLink key={path} to={path + (queries[path] ?? "")} end={path === "/"}>
            {text[path]}
          </NavLink>
        ))}
      </nav>
      <div className="toolbar end">
        {spaces.length > 1 && (
          <Select
            aria-label={text.space}
            showSearch
            value={space ?? ""}
            onChange={chosenSpace.set}
            options={[
              { value: "", label: text.allSpaces },
              ...spaces.map(({ name }) => ({ value: name, label: name })),
            ]}
            style={{ width: 150 }}
          />
        )}
        <PreferenceButtons />
        <Dropdown menu={{ items: menu }} trigger={["click"]}>
          <Button type="text" icon={<UserOutlined aria-hidden />}>
            {me.user}
          </Button>
        </Dropdown>
      </div>
    </header>
  );
}
