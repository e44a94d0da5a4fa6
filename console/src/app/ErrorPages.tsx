import { Button } from "antd";
import { Link, useRouteError } from "react-router";
import { defineText } from "@/shared/i18n/text";
import { Page, Panel } from "@/shared/ui/Page";
import { EmptyState, ErrorAlert } from "@/shared/ui/QueryResult";

const useText = defineText({
  broken: ["This page could not be shown", "页面无法显示"],
  upgraded: [
    "If the server was upgraded or unreachable, reload the page.",
    "如果服务器刚升级或曾经断开，刷新即可恢复。",
  ],
  reload: ["Reload", "刷新"],
  missing: ["There is no such page", "页面不存在"],
  home: ["Go to the dashboard", "返回概览"],
});

export function CrashPage() {
  const text = useText();
  const reload = <Button onClick={() => location.reload()}>{text.reload}</Button>;
  return (
    <Page title={text.broken}>
      <ErrorAlert error={useRouteError() as Error} title={text.upgraded} action={reload} />
    </Page>
  );
}

export function NotFoundPage() {
  const text = useText();
  return (
    <Page title={text.missing}>
      <Panel>
        <EmptyState>
          <Link to="/">{text.home}</Link>
        </EmptyState>
      </Panel>
    </Page>
  );
}
