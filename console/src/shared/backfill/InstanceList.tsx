import { Checkbox } from "antd";
import { useDeferredValue, useMemo, useState } from "react";
import { instanceLabel } from "../times";
import { InlineInput } from "../ui/formFields";
import { isTicked, keyOf, withTicks, workflowOf, type Edits, type Entry } from "./edits";
import { useText } from "./text";
import { VirtualTable } from "./VirtualTable";

interface InstanceListProps {
  listed: Entry[];
  /** The instances that remain after the edits, in the order in which they will run. */
  running: Entry[];
  edits: Edits;
  onEdit: (edits: Edits) => void;
  isBusy: boolean;
}

export function InstanceList({ listed, running, edits, onEdit, isBusy }: InstanceListProps) {
  const text = useText();
  const [typed, setTyped] = useState("");
  const filter = useDeferredValue(typed.trim().toLowerCase());
  const shown = useMemo(
    () =>
      filter
        ? listed.filter((each) => `${workflowOf(each)} ${instanceLabel(each)}`.toLowerCase().includes(filter))
        : listed,
    [listed, filter],
  );
  const places = useMemo(() => {
    const found = new Map<string, number>();
    running.forEach((entry, place) => found.set(keyOf(entry), place));
    return found;
  }, [running]);
  const ticked = useMemo(() => shown.filter((entry) => isTicked(edits, entry)).length, [shown, edits]);

  function cells(entry: Entry) {
    const isOn = isTicked(edits, entry);
    const place = isOn ? places.get(keyOf(entry)) : undefined;
    const tasks = (running[place ?? -1] ?? entry).tasks?.join(", ") ?? text.allTasks;
    return [
      <Checkbox
        aria-label={`${workflowOf(entry)} ${instanceLabel(entry)}`}
        checked={isOn}
        onChange={() => onEdit(withTicks(edits, [entry], !isOn))}
      />,
      place === undefined ? "" : (place + 1).toLocaleString("en"),
      workflowOf(entry),
      instanceLabel(entry),
      place !== undefined || (isOn && isBusy) ? (
        tasks
      ) : (
        <span className="tag idle">{isOn ? text.dropped : text.unticked}</span>
      ),
    ];
  }

  const all = (
    <Checkbox
      aria-label={text.tickAll}
      checked={ticked > 0 && ticked === shown.length}
      indeterminate={ticked > 0 && ticked < shown.length}
      onChange={() => onEdit(withTicks(edits, shown, ticked < shown.length))}
    />
  );
  return (
    <div className="plan-pane column">
      <div className="toolbar">
        <InlineInput label={text.filter} className="plan-filter" value={typed} onChange={setTyped} />
        <span className="muted">{text.untickHint}</span>
      </div>
      <VirtualTable
        label={text.inOrder}
        items={shown}
        widths="20px 64px 3fr 150px 3fr"
        head={[all, text.order, text.workflow, text.bizdate, text.tasks]}
        cells={cells}
        empty={listed.length ? text.noMatch : text.nothingToDo}
      />
    </div>
  );
}
