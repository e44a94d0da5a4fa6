import { useUrlParams } from "@/shared/useUrlParams";
import { WorkflowSelect } from "@/shared/workflows/WorkflowSelect";
import { useHistoryText } from "./text";

export function WorkflowFilter() {
  const text = useHistoryText();
  const [urlParams, change] = useUrlParams();
  const chosen = urlParams.getAll("workflow");
  return (
    <WorkflowSelect multiple label={text.exactWorkflows} value={chosen} onChange={(workflow) => change({ workflow })} />
  );
}
