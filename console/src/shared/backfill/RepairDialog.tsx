import { Form, Select } from "antd";
import { useSpace, useSpaces } from "../session";
import { WorkflowSelect } from "../workflows/WorkflowSelect";
import { AdvancedFields, commonFields, DatesField, initialChoices, ParallelField, ParamsField } from "./fields";
import type { Choices } from "./fields";
import { LaunchDialog } from "./LaunchDialog";
import { useText } from "./text";
import { workflowsOf } from "./WorkflowTaskSelect";

interface RepairDialogProps {
  /** By default, the whole space. A task selects its whole workflow. */
  workflows?: string[];
  /** By default, the space chosen in the header. */
  space?: string;
  from?: string | null;
  to?: string | null;
  onClose: () => void;
}

type RepairChoices = Choices & { space?: string };

const toFields = (choices: RepairChoices) => ({ ...commonFields(choices), space: choices.space });

export function RepairDialog({ workflows = [], space, from, to, onClose }: RepairDialogProps) {
  const [text, chosenSpace] = [useText(), useSpace()];
  const spaces = useSpaces() ?? [];
  const initial: RepairChoices = { ...initialChoices(workflowsOf(workflows), from, to), space: space ?? chosenSpace };
  return (
    <LaunchDialog
      title={text.repair}
      route="/repairs"
      about={text.repairAbout}
      startsPlanned
      {...{ initial, toFields, onClose }}
    >
      <Form.Item name="space" label={text.space}>
        <Select allowClear placeholder={text.anySpace} options={spaces.map((each) => ({ value: each.name }))} />
      </Form.Item>
      <Form.Item name="workflows" label={text.workflows}>
        <WorkflowSelect multiple label={text.workflows} placeholder={text.wholeSpace} />
      </Form.Item>
      <DatesField isOptional />
      <ParallelField />
      <ParamsField />
      <AdvancedFields otherwise={text.leaveOut} />
    </LaunchDialog>
  );
}
