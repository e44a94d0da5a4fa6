import { Checkbox, Input } from "antd";
import { useMemo, useState } from "react";
import type { Schema } from "@/api/client";
import { useGet } from "@/api/queries";
import { hasRole } from "../session";
import { InlineInput } from "../ui/formFields";
import { EmptyState, QueryResult } from "../ui/QueryResult";
import { isTicked, withTicks, type Edits, type Entry } from "./edits";
import { useText } from "./text";
import { VirtualTable } from "./VirtualTable";

const MAX_TASKS = 100;

interface Editing {
  /** The values that the options give to all workflows. */
  given: Record<string, string>;
  edits: Edits;
  onEdit: (edits: Edits) => void;
}

/** A plan's workflows, and beside them the tasks and parameters of one. */
export function WorkflowList({ groups, given, edits, onEdit }: Editing & { groups: Map<string, Entry[]> }) {
  const text = useText();
  const items = useMemo(() => [...groups], [groups]);
  const [picked, setPicked] = useState("");
  const chosen = groups.has(picked) ? picked : items[0]?.[0];
  if (!chosen) return <EmptyState>{text.nothingToDo}</EmptyState>;

  function cells([workflow, entries]: [string, Entry[]]) {
    const ticked = edits.slots.has(workflow) ? entries.filter((each) => isTicked(edits, each)).length : entries.length;
    return [
      <Checkbox
        aria-label={workflow}
        checked={ticked === entries.length}
        indeterminate={ticked > 0 && ticked < entries.length}
        onChange={() => onEdit(withTicks(edits, entries, ticked < entries.length))}
      />,
      <button
        className="plan-choice text-button"
        title={workflow}
        aria-pressed={workflow === chosen}
        onClick={() => setPicked(workflow)}
      >
        {workflow}
      </button>,
      ticked === entries.length ? ticked.toLocaleString("en") : `${ticked} / ${entries.length}`,
    ];
  }

  return (
    <div className="plan-pane column plan-split">
      <VirtualTable
        label={text.workflows}
        items={items}
        widths="20px 1fr 80px"
        head={["", text.workflow, text.instances]}
        cells={cells}
      />
      <Details key={chosen} workflow={chosen} entries={groups.get(chosen) ?? []} {...{ given, edits, onEdit }} />
    </div>
  );
}

function Details({ workflow, entries, given, edits, onEdit }: Editing & { workflow: string; entries: Entry[] }) {
  const text = useText();
  const inner = useGet("/graph/tasks", { workflow }, { everyMs: 60_000 });
  const [typed, setTyped] = useState("");
  const planned = useMemo(
    () => (entries.every((each) => each.tasks) ? new Set(entries.flatMap((each) => each.tasks)) : undefined),
    [entries],
  );
  const unticked = edits.tasks.get(workflow)?.names ?? [];

  function values(task: string, params: Record<string, Schema<"TaskGraphParam">>) {
    return Object.entries(params).map(([name, param]) => {
      const key = `${workflow}:${task}:${name}`;
      const give = (value: string) => {
        const others = Object.entries(edits.values).filter(([other]) => other !== key);
        onEdit({ ...edits, values: Object.fromEntries(value ? [...others, [key, value]] : others) });
      };
      const kept = new Set(entries.map(({ params }) => params?.[`${task}:${name}`] ?? params?.[name]));
      const unchanged = [...kept].map((value) => value ?? given[name] ?? param.value ?? "").join(", ");
      return (
        <label key={name} className="plan-param" title={param.description}>
          <span>
            {name} <span className="muted">{param.type}</span>
          </span>
          <Input
            size="small"
            placeholder={edits.values[`${workflow}:*:${name}`] || unchanged}
            disabled={param.type === "sql" && !hasRole(inner.data?.role, "developer")}
            value={edits.values[key] ?? ""}
            onChange={(event) => give(event.target.value)}
          />
        </label>
      );
    });
  }

  function content({ params, tasks }: Schema<"TaskGraph">) {
    const own = tasks.filter((task) => !task.is_implied && (planned?.has(task.name) ?? true));
    const found = own.filter((task) => task.name.toLowerCase().includes(typed.trim().toLowerCase()));
    const toggle = (name: string) => {
      const names = unticked.includes(name) ? unticked.filter((other) => other !== name) : [...unticked, name];
      const areAll = own.every((task) => names.includes(task.name));
      onEdit({ ...edits, tasks: new Map(edits.tasks).set(workflow, { names, areAll }) });
    };
    return (
      <>
        <h3>{text.ofWorkflow}</h3>
        {Object.keys(params).length ? values("*", params) : <span className="muted">{text.noParams}</span>}
        <h3>{text.tasks}</h3>
        {own.length > 10 && <InlineInput label={text.findTask} onChange={setTyped} />}
        {found.slice(0, MAX_TASKS).map((task) => (
          <div key={task.name} className="plan-task column" role="group" aria-label={task.name}>
            <Checkbox checked={!unticked.includes(task.name)} onChange={() => toggle(task.name)}>
              {task.name} <span className="muted">{task.type}</span>
            </Checkbox>
            {!unticked.includes(task.name) && values(task.name, task.params)}
          </div>
        ))}
        {found.length > MAX_TASKS && <span className="muted">{text.moreTasks(found.length - MAX_TASKS)}</span>}
      </>
    );
  }

  return (
    <section className="plan-details column" aria-label={workflow}>
      <QueryResult query={inner}>{content}</QueryResult>
    </section>
  );
}
