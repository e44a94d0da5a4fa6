import { Radio } from "antd";
import { Page } from "@/shared/ui/Page";
import { useUrlParams } from "@/shared/useUrlParams";
import { TableView } from "./TableView";
import { useText } from "./text";
import { WorkflowView } from "./WorkflowView";
import "./dependencies.css";

export default function Dependencies() {
  const text = useText();
  const [urlParams, change] = useUrlParams();
  const isTables = urlParams.get("view") === "tables";
  const views = (
    <Radio.Group
      aria-label={text.view}
      optionType="button"
      options={[
        { value: "", label: text.workflows },
        { value: "tables", label: text.tables },
      ]}
      value={isTables ? "tables" : ""}
      onChange={(event) => change({ view: event.target.value, node: null, also: null })}
    />
  );
  return (
    <div className="dependencies">
      <Page title={text.title} tags={views}>
        {isTables ? <TableView /> : <WorkflowView />}
      </Page>
    </div>
  );
}
