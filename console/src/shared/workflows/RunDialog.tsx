import { useMutation } from "@tanstack/react-query";
import { Alert, App, Button, Form, Modal, Radio, Select } from "antd";
import { useState } from "react";
import { useNavigate } from "react-router";
import { newRequestId, post, type Schema } from "@/api/client";
import { ApiError } from "@/api/errors";
import { refresh, useGet } from "@/api/queries";
import { DateInput, useDateRules } from "../dates/DateInput";
import { parseDate } from "../dates/parse";
import { counted, defineText } from "../i18n/text";
import { links } from "../links";
import { ConfirmError, isPlanChanged } from "../plans/ConfirmError";
import { PlanNotes } from "../plans/PlanNotes";
import { hasRole } from "../session";
import { instanceLabel, shortTime } from "../times";
import { DialogFooter } from "../ui/buttons";
import { CheckboxField } from "../ui/formFields";
import { QueryResult } from "../ui/QueryResult";
import { ShortList } from "./confirmations";
import { keyOf, ParamFields } from "./ParamFields";

const useText = defineText({
  title: (name: string) => [`Run ${name}`, `手动运行 ${name}`],
  latest: ["The latest that is due", "最近一个已到期的周期"],
  latestOn: (date: string) => [`The latest that is due: ${date}`, `最近一个已到期的周期：${date}`],
  allSlots: ["All of that date", "该日期的全部周期"],
  adhoc: [
    "Ad hoc: nothing depends on it. It writes real data, so that date's instance becomes stale",
    "临时运行：不被下游依赖。它会写入真实数据，该日期的已有实例将标记为数据过期",
  ],
  ofTasks: (count: number) => [`Parameters of single tasks (${count})`, `任务级参数（${count}）`],
  unmet: ["Upstream instances have not succeeded", "上游依赖尚未成功"],
  upstream: ["Run the upstream first", "先运行缺失的上游"],
  ignore: ["Ignore dependencies", "忽略依赖，直接运行"],
  willRun: (count: number) => [`${counted(count, "instance")} will run`, `将运行 ${count} 个实例`],
  willStale: (count: number) => [`${counted(count, "instance")} will become stale`, `${count} 个实例的数据将会过期`],
  run: ["Run", "运行"],
  confirm: ["Confirm and run", "确认运行"],
  started: ["The run has been started", "已提交运行"],
});

/** The upstream instances that the plan lacks, one a line, if the server refused it for that reason. */
const lackingOf = (error: Error) => (error instanceof ApiError ? error.details.lacking?.join("\n") : undefined);

interface Values {
  date?: string;
  slot?: string;
  adhoc?: boolean;
  unmet?: "upstream" | "ignore";
  params?: Record<string, string | null | undefined>;
}

interface RunProps {
  /** As `space/name`. */
  workflow: string;
  onClose: () => void;
}

export function RunDialog({ workflow, onClose }: RunProps) {
  const text = useText();
  const detail = useGet("/workflows/detail", { workflow });
  return (
    <Modal open title={text.title(workflow)} onCancel={onClose} footer={null} width={620} mask={{ closable: false }}>
      <QueryResult query={detail}>
        {(data) => <RunForm detail={data} workflow={workflow} onClose={onClose} />}
      </QueryResult>
    </Modal>
  );
}

function RunForm({ detail, workflow, onClose }: RunProps & { detail: Schema<"WorkflowDetail"> }) {
  const [text, navigate, { message }] = [useText(), useNavigate(), App.useApp()];
  const [form] = Form.useForm<Values>();
  const [requestId] = useState(newRequestId);
  const [unmet, setUnmet] = useState<string>();
  const [plan, setPlan] = useState<Schema<"SubmitResult">>();
  const ofTasks = detail.params.filter((each) => each.task);
  const [showsTasks, setShowsTasks] = useState(ofTasks.length <= 4);
  const maySetSql = hasRole(detail.workflow.role, "developer");
  const date = parseDate(Form.useWatch("date", form));
  const dateRules = useDateRules();
  const due = useGet("/schedule", { workflow, count: 1 }, { everyMs: 30_000 }).data?.past[0];
  const slots = useGet(
    "/workflows/slots",
    { workflow, date: date ?? "" },
    { enabled: !!date && detail.grain !== "day" },
  );

  const running = useMutation({
    async mutationFn(values: Values) {
      const given = detail.params.map((each) => [keyOf(each), values.params?.[keyOf(each)]]);
      const request = {
        workflow,
        ...(values.slot ? { slot: values.slot } : { date: parseDate(values.date) }),
        adhoc: !!values.adhoc,
        upstream: values.unmet === "upstream",
        ignore_dependencies: values.unmet === "ignore",
        params: Object.fromEntries(given.filter(([, value]) => value)),
      };
      const planned = plan ?? (await post("/runs", { ...request, dry_run: true }));
      // Ask for confirmation if the plan affects more than the requested instance.
      if (!plan && (planned.instances.length > 1 || planned.stale?.length)) return setPlan(planned);
      const sending = post("/runs", { ...request, confirmed: planned.digest, request_id: requestId });
      const { operation } = await sending.catch(async (error: Error) => {
        if (isPlanChanged(error)) setPlan(await post("/runs", { ...request, dry_run: true }));
        throw error;
      });
      void message.success(text.started);
      void refresh();
      onClose();
      if (operation != null && (request.adhoc || planned.instances.length > 1))
        await navigate(links.operation(operation));
    },
    onError: (error) => setUnmet((before) => lackingOf(error) ?? before),
  });

  function changed(changes: Values) {
    setPlan(undefined);
    running.reset();
    if ("date" in changes) form.setFieldValue("slot", undefined);
    if ("date" in changes || "slot" in changes) setUnmet(undefined);
  }

  const named = (instances: Schema<"PlannedInstance">[]) => (
    <ShortList lines={instances.map((it) => `${it.workflow} ${instanceLabel(it)}`)} />
  );
  return (
    <Form
      form={form}
      name="run"
      colon={false}
      labelAlign="left"
      labelWrap
      labelCol={{ flex: "160px" }}
      wrapperCol={{ flex: "1 1 0" }}
      style={{ marginTop: 16 }}
      // Enter confirms a typed date, and must not also start the run.
      onKeyDown={(event) => event.key === "Enter" && event.target instanceof HTMLInputElement && event.preventDefault()}
      onValuesChange={changed}
      onFinish={(values) => running.mutate(values)}
    >
      <Form.Item name="date" label={text.bizdate} {...dateRules}>
        <DateInput placeholder={due ? text.latestOn(instanceLabel(due)) : text.latest} />
      </Form.Item>
      {date && detail.grain !== "day" && (
        <Form.Item name="slot" label={text.slot}>
          <Select
            allowClear
            showSearch={{ optionFilterProp: "label" }}
            placeholder={text.allSlots}
            options={slots.data?.map(({ slot }) => ({ value: slot, label: shortTime(slot) }))}
          />
        </Form.Item>
      )}
      <ParamFields params={detail.params.filter((it) => !it.task || it.required || showsTasks)} maySetSql={maySetSql} />
      <div className="stack">
        {!showsTasks && <Button onClick={() => setShowsTasks(true)}>{text.ofTasks(ofTasks.length)}</Button>}
        <CheckboxField name="adhoc" noStyle>
          {text.adhoc}
        </CheckboxField>
        {unmet && (
          <>
            <Alert type="warning" showIcon title={text.unmet} description={<span className="lines">{unmet}</span>} />
            <Form.Item name="unmet" noStyle preserve={false}>
              <Radio.Group aria-label={text.unmet}>
                <Radio value="upstream">{text.upstream}</Radio>
                <Radio value="ignore">{text.ignore}</Radio>
              </Radio.Group>
            </Form.Item>
          </>
        )}
        {running.error && !lackingOf(running.error) && <ConfirmError error={running.error} />}
        {plan && <PlanNotes instances={plan.instances} leftOut={plan.left_out} />}
        {plan && <Alert type="info" title={text.willRun(plan.instances.length)} description={named(plan.instances)} />}
        {!!plan?.stale?.length && (
          <Alert type="warning" title={text.willStale(plan.stale.length)} description={named(plan.stale)} />
        )}
        <DialogFooter
          verb={plan ? text.confirm : text.run}
          htmlType="submit"
          loading={running.isPending}
          onCancel={onClose}
        />
      </div>
    </Form>
  );
}
