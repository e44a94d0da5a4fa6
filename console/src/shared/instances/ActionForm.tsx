import { App, Form, Input, Radio, Select } from "antd";
import { useState } from "react";
import type { Schema } from "@/api/client";
import { useGet } from "@/api/queries";
import { useCommonText, versionName } from "../i18n/text";
import { ConfirmError } from "../plans/ConfirmError";
import { AddedValues, GivenValues } from "../plans/GivenValues";
import { usePreview } from "../plans/usePreview";
import { DialogFooter } from "../ui/buttons";
import { LabeledCheckbox } from "../ui/formFields";
import { ErrorAlert, QueryResult } from "../ui/QueryResult";
import { Effects } from "./Effects";
import { nameOf, send, type Choices, type InstanceAction, type Target } from "./requests";
import { useActionText } from "./text";
import "./actions.css";

interface Props {
  verb: InstanceAction;
  targets: Target[];
  onClose: (isDone: boolean) => void;
}

export function ActionForm(props: Props) {
  const only = props.targets.length === 1 ? props.targets[0] : undefined;
  const overview = useGet("/instance/overview", only && nameOf(only), { enabled: only !== undefined });
  if (!only) return <ActionOptions {...props} />;
  return <QueryResult query={overview}>{(data) => <ActionOptions {...props} overview={data} />}</QueryResult>;
}

const UNENDED = ["waiting", "queued", "running", "retrying"];

/** With an `overview`, there is one instance, whose tasks and versions are known. */
function ActionOptions({ verb, targets, onClose, overview }: Props & { overview?: Schema<"InstanceOverview"> }) {
  const text = useActionText();
  const common = useCommonText();
  const { message } = App.useApp();
  const [tasks, setTasks] = useState(targets[0]?.only ?? []);
  const [choices, setChoices] = useState<Choices>({
    downstream: false,
    latest: overview ? undefined : true,
    unmet: "refuse",
    noRetry: false,
    outputs: {},
    skipHeld: false,
  });
  const choose = (changes: Partial<Choices>) => setChoices({ ...choices, ...changes });

  const runs = verb === "rerun" || verb === "resume";
  const [own, online] = [overview?.instance?.version, overview?.online_version];
  const asksVersion = runs && (!overview || (own != null && online != null && own !== online));
  const isUndecided = asksVersion && choices.latest === undefined;
  const chosen = overview ? targets.map((each) => ({ ...each, ...placeOf(overview), only: tasks })) : targets;
  const hasTasks = chosen.some((each) => each.only?.length);
  const outputs = verb === "markSuccess" && overview ? outputsOf(overview, tasks) : [];
  const given = Object.entries(choices.outputs).filter(([name, value]) => value && outputs.includes(name));
  const request = { ...choices, outputs: Object.fromEntries(given) };

  const { plan, unedited, values, added, mutation, isReady } = usePreview({
    // Output values do not affect the plan, so typing a value does not refetch it.
    subject: [tasks, { ...request, outputs: Object.keys(request.outputs) }],
    send: (sending) => send(verb, chosen, request, sending),
    enabled: !isUndecided,
    onDone(effect) {
      void message.success(text.done(effect.instances.length));
      onClose(true);
    },
  });

  const states = Object.entries(overview?.instance?.tasks ?? {});
  const unended = states.filter(([, task]) => UNENDED.includes(task.state ?? "waiting")).map(([name]) => name);
  const hit = verb === "kill" && overview && !hasTasks ? chosen.map((each) => ({ ...each, only: unended })) : undefined;
  const explanation = verb === "release" ? text.releaseSays : verb === "kill" && hasTasks ? text.killTask : text[verb];
  const numbered = (name: string, version?: number | null) => (version ? `${name} (${versionName(version)})` : name);

  return (
    <div className="stack">
      <p>{explanation}</p>
      <Form className="choices" colon={false} labelAlign="left" labelCol={{ flex: "130px" }} labelWrap>
        {overview && (runs || verb === "markSuccess") && (
          <Form.Item label={text.tasks} htmlFor="action-tasks">
            <Select
              id="action-tasks"
              mode="multiple"
              allowClear
              maxTagCount={8}
              value={tasks}
              onChange={setTasks}
              placeholder={verb === "rerun" ? text.allTasks : text.unsuccessful}
              options={Object.keys(overview.shapes).map((value) => ({ value }))}
            />
          </Form.Item>
        )}
        {asksVersion && (
          <Form.Item label={common.version}>
            <Radio.Group
              aria-label={common.version}
              value={choices.latest}
              onChange={(event) => choose({ latest: event.target.value })}
              options={[
                { value: true, label: numbered(text.latest, online) },
                { value: false, label: numbered(text.original, own) },
              ]}
            />
          </Form.Item>
        )}
        {runs && (
          <Form.Item label={text.unmet}>
            <Radio.Group
              aria-label={text.unmet}
              value={choices.unmet}
              onChange={(event) => choose({ unmet: event.target.value })}
              options={(["refuse", "upstream", "ignore"] as const).map((value) => ({ value, label: text[value] }))}
            />
          </Form.Item>
        )}
        {outputs.map((name) => (
          <Form.Item key={name} label={text.output(name)} htmlFor={`output-${name}`}>
            <Input.TextArea
              id={`output-${name}`}
              autoSize={{ maxRows: 4 }}
              value={choices.outputs[name]}
              onChange={(event) => choose({ outputs: { ...choices.outputs, [name]: event.target.value } })}
            />
          </Form.Item>
        ))}
        <div className="toolbar">
          {verb === "rerun" && hasTasks && (
            <LabeledCheckbox
              label={text.downstream}
              checked={choices.downstream}
              onChange={(on) => choose({ downstream: on })}
            />
          )}
          {runs && (
            <LabeledCheckbox
              label={text.noRetry}
              checked={choices.noRetry}
              onChange={(on) => choose({ noRetry: on })}
            />
          )}
          {verb === "release" && (
            <LabeledCheckbox
              label={text.skipHeld}
              checked={choices.skipHeld}
              onChange={(on) => choose({ skipHeld: on })}
            />
          )}
        </div>
      </Form>
      {runs && <GivenValues entries={unedited?.instances ?? []} {...values} />}
      {runs && <AddedValues {...added} />}
      {isUndecided ? (
        <p className="effects inset">{text.chooseVersion}</p>
      ) : plan.error ? (
        <ErrorAlert error={plan.error} title={text.cannot} />
      ) : (
        <QueryResult query={plan}>
          {(effect) => <Effects effect={{ ...effect, instances: hit ?? effect.instances }} tellsStale={runs} />}
        </QueryResult>
      )}
      {mutation.error && <ConfirmError error={mutation.error} />}
      <DialogFooter
        verb={verb === "release" ? text.release : common[verb]}
        danger={verb === "kill" || verb === "delete" || choices.skipHeld}
        disabled={!isReady}
        loading={mutation.isPending}
        onClick={() => mutation.mutate()}
        onCancel={() => onClose(false)}
      />
    </div>
  );
}

function placeOf({ bizdate, grain }: Schema<"InstanceOverview">) {
  return { bizdate, grain };
}

/** Returns the outputs of the tasks that would be marked as successful. */
function outputsOf({ shapes, instance }: Schema<"InstanceOverview">, tasks: string[]): string[] {
  const isMarked = (name: string) =>
    tasks.length ? tasks.includes(name) : instance?.tasks[name]?.state !== "success" || instance.tasks[name].stale;
  return [...new Set(Object.entries(shapes).flatMap(([name, shape]) => (isMarked(name) ? shape.outputs : [])))];
}
