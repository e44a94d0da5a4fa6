import {
  ApiOutlined,
  AppstoreOutlined,
  AuditOutlined,
  BellOutlined,
  ClusterOutlined,
  ControlOutlined,
  IdcardOutlined,
  KeyOutlined,
  TableOutlined,
  TeamOutlined,
  UserOutlined,
} from "@ant-design/icons";
import { Select } from "antd";
import { useEffect, useRef, type ComponentType } from "react";
import { Navigate, NavLink, useParams } from "react-router";
import type { Schema } from "@/api/client";
import { useGet } from "@/api/queries";
import { defineLabels } from "@/shared/i18n/defineLabels";
import { defineText } from "@/shared/i18n/text";
import { chosenSpace } from "@/shared/preferences";
import { hasRole, useCurrentUser, useSpace, type Role } from "@/shared/session";
import { Page, Panel } from "@/shared/ui/Page";
import { EmptyState, QueryResult } from "@/shared/ui/QueryResult";
import { useUrlParams } from "@/shared/useUrlParams";
import { Account } from "./Account";
import type { SpaceTabProps } from "./parts";
import { Audit } from "./server/Audit";
import { Spaces } from "./server/Spaces";
import { Tokens } from "./server/Tokens";
import { Users } from "./server/Users";
import { Workers } from "./server/Workers";
import { Alerts } from "./space/Alerts";
import { Connections } from "./space/Connections";
import { Datasets } from "./space/Datasets";
import { Members } from "./space/Members";
import { Parameters } from "./space/Parameters";
import "./settings.css";

const useText = defineText({
  settings: ["Settings", "设置"],
  inSpace: (space: string) => [`Space ${space}`, `作业空间 ${space}`],
  server: ["Server", "系统"],
  personal: ["Personal", "个人"],

  barred: ["Your role does not let you see this.", "你的角色无权查看此页面。"],
  noSpace: ["There is no such space, or you have no role in it.", "作业空间不存在，或你不是它的成员。"],
  missing: ["There is no such page of settings.", "没有这个设置页面。"],
});

const useTabNames = defineLabels({
  spaces: ["Spaces", "作业空间"],
  members: ["Members", "成员与授权"],
  connections: ["Connections", "数据连接"],
  parameters: ["Parameters", "参数"],
  alerts: ["Alerts", "告警"],
  datasets: ["Datasets", "数据集"],
  users: ["Users", "用户"],
  workers: ["Workers", "执行节点"],
  tokens: ["Tokens", "令牌"],
  audit: ["Audit log", "审计日志"],
  account: ["Account", "我的账号"],
});

interface Tab {
  name: keyof ReturnType<typeof useTabNames>;
  Icon: typeof UserOutlined;
  group: "server" | "space" | "personal";
  Content: ComponentType<SpaceTabProps>;
  /** The role that the tab needs in the space. */
  needs?: Role;
  isFor?: (me: Schema<"CurrentUser">) => boolean;
}

const TABS: Tab[] = [
  { name: "spaces", Icon: AppstoreOutlined, group: "server", Content: Spaces },
  { name: "users", Icon: IdcardOutlined, group: "server", Content: Users, isFor: (me) => me.is_admin },
  { name: "workers", Icon: ClusterOutlined, group: "server", Content: Workers },
  { name: "tokens", Icon: KeyOutlined, group: "server", Content: Tokens },
  {
    name: "audit",
    Icon: AuditOutlined,
    group: "server",
    Content: Audit,
    isFor: (me) => me.is_admin || Object.values(me.roles).includes("admin"),
  },
  { name: "members", Icon: TeamOutlined, group: "space", Content: Members },
  { name: "connections", Icon: ApiOutlined, group: "space", Content: Connections, needs: "developer" },
  { name: "parameters", Icon: ControlOutlined, group: "space", Content: Parameters, needs: "viewer" },
  { name: "alerts", Icon: BellOutlined, group: "space", Content: Alerts, needs: "viewer" },
  { name: "datasets", Icon: TableOutlined, group: "space", Content: Datasets },
  { name: "account", Icon: UserOutlined, group: "personal", Content: Account },
];

export default function Settings() {
  const { tab } = useParams();
  const spaces = useGet("/spaces");
  if (!tab) return <Navigate to="/settings/spaces" replace />;
  return <QueryResult query={spaces}>{(data) => <Layout name={tab} spaces={data} />}</QueryResult>;
}

/** The space named in the URL. Choosing a space in the header clears it. */
function useAskedSpace(): [string | null, (space: string) => void] {
  const [urlParams, change] = useUrlParams();
  const chosen = chosenSpace.use();
  const last = useRef(chosen);
  useEffect(() => {
    if (last.current !== chosen) change({ space: null });
    last.current = chosen;
  }, [chosen, change]);
  return [urlParams.get("space"), (space) => change({ space })];
}

function Layout({ name, spaces }: { name: string; spaces: Schema<"SpaceView">[] }) {
  const text = useText();
  const me = useCurrentUser();
  const tabNames = useTabNames();
  const inHeader = useSpace();
  const [asked, ask] = useAskedSpace();
  const wanted = asked ?? inHeader ?? spaces[0]?.name;
  const space = spaces.find((each) => each.name === wanted);
  const isOpen = ({ group, needs, isFor }: Tab) =>
    group === "space" ? space !== undefined && (!needs || hasRole(space.role, needs)) : (isFor?.(me) ?? true);
  const tab = TABS.find((each) => each.name === name);
  const query = asked ? `?${new URLSearchParams({ space: asked })}` : "";
  const groups = { server: text.server, space: text.inSpace(wanted ?? ""), personal: text.personal };

  const chooser = tab?.group === "space" && spaces.length > 0 && wanted !== inHeader && (
    <Select
      aria-label={text.space}
      prefix={<span className="muted">{text.space}</span>}
      showSearch
      value={wanted}
      onChange={ask}
      options={spaces.map((each) => ({ value: each.name }))}
      style={{ minWidth: 200, marginLeft: 8 }}
    />
  );
  return (
    <div className="settings">
      <nav className="settings-menu column" aria-label={text.settings}>
        {Object.entries(groups).map(([group, title]) => {
          const tabs = TABS.filter((each) => each.group === group && isOpen(each));
          return (
            tabs.length > 0 && (
              <div key={group}>
                <div className="settings-group ellipsis">{title}</div>
                <ul>
                  {tabs.map((each) => (
                    <li key={each.name}>
                      <NavLink to={`/settings/${each.name}${query}`}>
                        <each.Icon aria-hidden />
                        {tabNames[each.name]}
                      </NavLink>
                    </li>
                  ))}
                </ul>
              </div>
            )
          );
        })}
      </nav>
      <Page title={tab ? tabNames[tab.name] : text.settings} tags={chooser}>
        {tab && isOpen(tab) ? (
          <tab.Content key={space?.name} space={space?.name ?? ""} role={space?.role ?? null} />
        ) : (
          <Panel>
            <EmptyState>
              {!tab ? text.missing : tab.group === "space" && !space ? text.noSpace : text.barred}
            </EmptyState>
          </Panel>
        )}
      </Page>
    </div>
  );
}
