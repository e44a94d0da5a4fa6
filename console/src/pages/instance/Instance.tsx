import { useParams } from "react-router";
import { hasStatus } from "@/api/errors";
import { useGet } from "@/api/queries";
import { useCommonText } from "@/shared/i18n/text";
import { Page } from "@/shared/ui/Page";
import { QueryResult } from "@/shared/ui/QueryResult";
import { useUrlParams } from "@/shared/useUrlParams";
import { Diagnosis } from "./Diagnosis";
import { Actions, Breadcrumb, InstanceStatus } from "./header";
import { InstanceViews } from "./InstanceViews";
import { Summary } from "./Summary";
import { tasksOf, useNow, type Overview } from "./tasks";
import "./instance.css";

export default function Instance() {
  const text = useCommonText();
  const { id, space, name } = useParams();
  const [urlParams] = useUrlParams();
  const moment = { slot: urlParams.get("slot"), date: urlParams.get("date") };
  // The server reports an id that is not a number.
  const fields = id ? { id: id as unknown as number } : { workflow: `${space}/${name}`, ...moment };
  const overview = useGet("/instance/overview", fields);
  const isRefused = hasStatus(overview.error, 404);
  if (overview.data && !isRefused) return <InstancePage key={JSON.stringify(fields)} overview={overview.data} />;
  return (
    <Page title={name ?? text.instance}>
      <QueryResult query={overview}>{() => null}</QueryResult>
    </Page>
  );
}

function InstancePage({ overview }: { overview: Overview }) {
  const tasks = tasksOf(overview);
  const now = useNow(Boolean(overview.instance?.started && !overview.instance.ended));
  return (
    <div className="instance">
      <Page
        title={overview.workflow}
        breadcrumb={<Breadcrumb overview={overview} />}
        tags={<InstanceStatus overview={overview} />}
        actions={<Actions overview={overview} tasks={tasks} />}
      >
        <Summary overview={overview} tasks={tasks} />
        <Diagnosis overview={overview} />
        <InstanceViews overview={overview} tasks={tasks} now={now} />
      </Page>
    </div>
  );
}
