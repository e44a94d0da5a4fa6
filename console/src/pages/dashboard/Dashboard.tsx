import { useGet } from "@/api/queries";
import { defineText } from "@/shared/i18n/text";
import { useSpace } from "@/shared/session";
import { Page } from "@/shared/ui/Page";
import { Attention } from "./Attention";
import { Calendar } from "./Calendar";
import { Forecast } from "./Forecast";
import { GettingStarted } from "./GettingStarted";
import { LatestInstances } from "./LatestInstances";
import { Results } from "./Results";
import { TaskTypes } from "./TaskTypes";
import { Totals } from "./Totals";
import "./dashboard.css";

const useText = defineText({ title: ["Dashboard", "概览"] });

/** Each panel has its own query, so that a slow panel does not delay the others. */
export default function Dashboard() {
  const text = useText();
  const space = useSpace();
  const totals = useGet("/reports/totals", { space });
  const hasNoWorkflows = totals.data?.workflows === 0;
  const streams = useGet("/streams", { space }, { everyMs: 10_000, enabled: hasNoWorkflows });
  return (
    <Page title={text.title} breadcrumb={space}>
      {hasNoWorkflows && !streams.data?.length ? (
        <GettingStarted />
      ) : (
        <>
          <Totals query={totals} />
          <div className="dashboard">
            <div className="stack">
              <Attention space={space} />
              <Results space={space} />
              <LatestInstances space={space} />
            </div>
            <div className="stack">
              <Forecast space={space} />
              <Calendar space={space} />
              <TaskTypes query={totals} />
            </div>
          </div>
        </>
      )}
    </Page>
  );
}
