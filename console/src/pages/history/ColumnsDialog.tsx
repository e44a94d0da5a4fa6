import { HolderOutlined } from "@ant-design/icons";
import { Button, Modal } from "antd";
import { useRef, useState, type KeyboardEvent } from "react";
import { flushSync } from "react-dom";
import { LabeledCheckbox } from "@/shared/ui/formFields";
import { useHistoryText } from "./text";
import type { ColumnLayout } from "./useColumnLayout";

interface Props {
  columns: { key: string; title: string; name?: string }[];
  layout: ColumnLayout;
  onClose: () => void;
}

export function ColumnsDialog({ columns, layout, onClose }: Props) {
  const text = useHistoryText();
  const [keys, setKeys] = useState(layout.keys);
  const [isSaving, setSaving] = useState(false);
  const [moved, setMoved] = useState<string>();
  const dragged = useRef<string>(undefined);
  const names = new Map(columns.map((each) => [each.key, each.name ?? each.title]));
  const title = (key: string) => names.get(key) ?? key;

  function move(key: string | undefined, place: number) {
    if (key === undefined || place < 0 || place >= keys.length) return;
    const others = keys.filter((each) => each !== key);
    setKeys([...others.slice(0, place), key, ...others.slice(place)]);
    setMoved(text.place(title(key), place + 1, keys.length));
  }

  function press(event: KeyboardEvent<HTMLElement>, key: string, place: number) {
    const to = { ArrowUp: place - 1, ArrowDown: place + 1, Home: 0, End: keys.length - 1 }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    const handle = event.currentTarget;
    flushSync(() => move(key, to));
    handle.scrollIntoView({ block: "nearest" });
  }

  async function save() {
    setSaving(true);
    if (await layout.save(keys)) onClose();
    setSaving(false);
  }

  return (
    <Modal
      open
      title={text.columns}
      width={780}
      okText={text.save}
      okButtonProps={{ disabled: keys.length === 0 }}
      confirmLoading={isSaving}
      onOk={() => void save()}
      onCancel={onClose}
    >
      <div className="column-choice">
        <div className="stack">
          <h3>{text.presets}</h3>
          <div className="toolbar">
            {(["usual", "summary"] as const).map((preset) => {
              const isOn = keys.join() === layout.presets[preset].join();
              return (
                <Button
                  key={preset}
                  aria-pressed={isOn}
                  color={isOn ? "primary" : "default"}
                  variant="outlined"
                  onClick={() => setKeys(layout.presets[preset])}
                >
                  {text[preset]}
                </Button>
              );
            })}
          </div>
          <h3>{text.available}</h3>
          <div className="column-ticks" role="group" aria-label={text.available}>
            {columns.map(({ key }) => (
              <LabeledCheckbox
                key={key}
                label={title(key)}
                checked={keys.includes(key)}
                onChange={(on) => setKeys(on ? [...keys, key] : keys.filter((each) => each !== key))}
              />
            ))}
          </div>
          <p className="muted" id="column-hint">
            {text.orderHint}
          </p>
        </div>
        <div className="stack">
          <h3>{text.order}</h3>
          <ol className="column-order plain-list" aria-label={text.order}>
            {keys.map((key, place) => (
              <li key={key}>
                {/* Firefox drags no button element. */}
                <div
                  role="button"
                  tabIndex={0}
                  aria-describedby="column-hint"
                  draggable
                  onDragStart={(event) => {
                    dragged.current = key;
                    event.dataTransfer.setData("text/plain", title(key));
                  }}
                  onDragEnter={() => move(dragged.current, place)}
                  onDragOver={(event) => event.preventDefault()}
                  onDrop={(event) => event.preventDefault()}
                  onDragEnd={() => (dragged.current = undefined)}
                  onKeyDown={(event) => press(event, key, place)}
                >
                  <HolderOutlined aria-hidden className="muted" />
                  {title(key)}
                </div>
              </li>
            ))}
          </ol>
          <span className="muted column-moved" role="status">
            {moved}
          </span>
        </div>
      </div>
    </Modal>
  );
}
