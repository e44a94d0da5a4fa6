/** Forms generated from the server's models. A value written in a short form keeps that form where possible. */

import { CloseOutlined, PlusOutlined, QuestionCircleOutlined } from "@ant-design/icons";
import { Button, Radio, Tooltip } from "antd";
import { useState, type ReactNode } from "react";
import { SmallIconButton } from "@/shared/ui/buttons";
import { LabeledCheckbox } from "@/shared/ui/formFields";
import { asBoolean, asList, asMap, child, errorsUnder, isMap, keyed, withChild, withKey } from "../document";
import type { FieldError, Value, YamlMap, YamlValue } from "../document";
import { DependencyField } from "./DependencyField";
import { EdgesField } from "./EdgesField";
import { NameInput, Scalar } from "./inputs";
import { useFormText, useHelp, useLabel } from "./labels";
import { MappingField } from "./MappingField";
import { useScope, type ControlProps, type Shape } from "./scope";
import { ScriptField } from "./ScriptField";

/** Options for reading or writing a file. They are hidden until a file is named. */
const FILE_KEYS = [
  "format",
  "encoding",
  "separator",
  "quotes",
  "sheet",
  "header",
  "footer",
  "columns",
  "nulls",
  "decimal",
  "date_order",
  "int96",
];

interface FieldsProps {
  shapes: Record<string, Shape>;
  /** The keys to show, in order. By default, all keys. */
  only?: string[];
  value: YamlMap;
  errors: FieldError[];
  /** The label and the key of the enclosing record. */
  within?: string;
  holderKey?: string;
  onChange: (value: YamlMap, field?: string) => void;
}

export function Fields({
  shapes,
  only = Object.keys(shapes),
  value,
  errors,
  within,
  holderKey,
  onChange,
}: FieldsProps) {
  const labelOf = useLabel();
  const isOfUse = (name: string) =>
    !FILE_KEYS.includes(name) || !shapes.file || [name, "file"].some((key) => child(value, key) != null);
  return only.filter(isOfUse).map((name) => {
    const shape = shapes[name];
    return (
      shape && (
        <Field
          key={name}
          {...{ name, shape, holderKey }}
          label={within ? `${within}: ${labelOf(name)}` : labelOf(name)}
          value={child(value, name)}
          errors={errorsUnder(errors, name)}
          holder={value}
          onChange={(next, field) => onChange(withChild(value, name, next), field)}
        />
      )
    );
  });
}

function Field(props: ControlProps) {
  const { name, shape, value, errors } = props;
  const [title, help] = [useLabel()(name), useHelp()(name, shape)];
  const [wasSet] = useState(value != null || shape.required);
  const [isOpen, setOpen] = useState<boolean>();
  const caption = <Caption title={title} help={`${name}${help && `: ${help}`}`} required={shape.required} />;
  if (shape.kind === "record" && !shape.is_switch) {
    const open = isOpen ?? (wasSet || errors.length > 0);
    return (
      <details className="editor-record" open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
        <summary>{caption}</summary>
        {open && <Control {...props} />}
      </details>
    );
  }
  const isWide =
    shape.kind === "script" ||
    shape.is_switch ||
    (value != null && (shape.kind === "mapping" || shape.of?.kind === "record"));
  return (
    <div className={isWide || name === "mapping" ? "editor-field wide" : "editor-field"}>
      {caption}
      <div>
        <Control {...props} />
      </div>
    </div>
  );
}

export function FieldRow({ title, children }: { title: string; children: ReactNode }) {
  return (
    <div className="editor-field">
      <Caption title={title} />
      <div>{children}</div>
    </div>
  );
}

function Caption({ title, help, required }: { title: string; help?: string; required?: boolean }) {
  return (
    <span className={required ? "editor-caption required" : "editor-caption"}>
      {title}{" "}
      {help && (
        <Tooltip title={help}>
          <QuestionCircleOutlined aria-hidden />
        </Tooltip>
      )}
    </span>
  );
}

export function FieldErrors({ errors }: { errors: FieldError[] }) {
  return errors.map(({ message }, index) => (
    <div key={index} className="editor-error" role="alert">
      {message}
    </div>
  ));
}

function Control(props: ControlProps) {
  const { name, shape, errors } = props;
  const withErrors = (control: ReactNode) => (
    <>
      {control}
      <FieldErrors errors={errors} />
    </>
  );
  if (name === "after") return withErrors(<EdgesField {...props} />);
  if (name === "mapping" && shape.kind === "mapping") return withErrors(<MappingField {...props} />);
  if (name === "position" && Array.isArray(props.value)) return <Pair {...props} />;
  if (name === "depends_on" && shape.kind === "record") return withErrors(<DependencyField {...props} />);
  switch (shape.kind) {
    case "record":
      return <RecordControl {...props} />;
    case "either":
      return <Either {...props} />;
    case "list":
      return <List {...props} />;
    case "mapping":
      return <Mapping {...props} />;
    case "script":
      return withErrors(<ScriptField {...props} />);
    default:
      return withErrors(<Scalar {...props} />);
  }
}

function RecordControl({ name, label, shape, value, errors, holderKey, onChange }: ControlProps) {
  const [text, { disabled }] = [useFormText(), useScope()];
  const { short, fields = {}, is_switch: isSwitch } = shape;
  const truth = isSwitch ? asBoolean(value) : undefined;
  const isFile = fields[short ?? ""]?.kind === "script" && Object.keys(asMap(value)).join() === "file";
  const isShort = !!short && (isFile || !isMap(value));
  const whole = isShort && value != null && truth === undefined ? { [short]: value } : asMap(value);
  const isOn = !isSwitch || (value != null && truth !== false);
  const isPlaced = ({ keys }: FieldError) => isOn && Object.hasOwn(fields, keys[0] ?? "");

  function write(next: YamlMap, field?: string) {
    const keys = Object.keys(next);
    if (!keys.length) onChange(isSwitch ? "true" : undefined, field);
    else onChange(isShort && keys.join() === short ? next[short] : next, field);
  }

  return (
    <>
      {isSwitch && (
        <LabeledCheckbox
          label={text.on}
          aria-label={label}
          {...{ disabled }}
          checked={isOn}
          onChange={(on) => onChange(on ? "true" : undefined)}
        />
      )}
      <FieldErrors errors={errors.filter((error) => !isPlaced(error))} />
      {isOn && (
        <div className="editor-nested column">
          <Fields
            shapes={fields}
            value={whole}
            errors={errors}
            within={label}
            holderKey={holderKey ?? name}
            onChange={write}
          />
        </div>
      )}
    </>
  );
}

/** Edits a record that is written as a list of its values, and keeps that form. */
function Pair(props: ControlProps) {
  const [keys, items] = [Object.keys(props.shape.fields ?? {}), asList(props.value)];
  return (
    <RecordControl
      {...props}
      value={Object.fromEntries(keys.flatMap((key, index) => (items[index] ? [[key, items[index]]] : [])))}
      onChange={(next, field) => props.onChange(next && keys.map((key) => child(next, key) ?? ""), field)}
    />
  );
}

function Either(props: ControlProps) {
  const { label, shape, value, onChange } = props;
  const [text, labelOf, { disabled }] = [useFormText(), useLabel(), useScope()];
  const isRecord = isMap(value);
  return (
    <>
      <Radio.Group
        aria-label={label}
        {...{ disabled }}
        value={isRecord}
        onChange={({ target }) => onChange(target.value ? {} : undefined)}
      >
        <Radio value={false}>{text.text}</Radio>
        <Radio value={true}>{labelOf(Object.keys(shape.fields ?? {})[0] ?? "")}</Radio>
      </Radio.Group>
      <Control
        {...props}
        shape={{ ...shape, kind: isRecord ? "record" : "text" }}
        onChange={(next, field) => onChange(next ?? (isRecord ? {} : undefined), field)}
      />
    </>
  );
}

function List(props: ControlProps) {
  const { name, label, shape, value, errors, onChange } = props;
  const [text, { disabled }] = [useFormText(), useScope()];
  const [items, of] = [asList(value), shape.of as Shape];
  // In a list of lists, a flat list is the short form of one inner list.
  const rows = of.kind === "list" && items.length && !items.some(Array.isArray) ? [items] : items;
  const blank = of.kind === "record" ? {} : of.kind === "list" ? [] : "";
  const isLone = value != null && !Array.isArray(value);

  function write(next: YamlValue[], field?: string) {
    const isBare = isLone && next.length === 1 && !Array.isArray(next[0]);
    onChange(isBare ? next[0] : next.length ? next : undefined, field);
  }

  const isPlaced = ({ keys }: FieldError) => isLone || (typeof keys[0] === "number" && keys[0] < rows.length);
  return (
    <div className="editor-rows column">
      {rows.map((item, index) => (
        <RemovableRow key={index} label={`${label} ${index + 1}`} onRemove={() => write(rows.toSpliced(index, 1))}>
          <Control
            {...props}
            name={name}
            label={`${label} ${index + 1}`}
            shape={of}
            value={item}
            errors={isLone && !errorsUnder(errors, 0).length ? errors : errorsUnder(errors, index)}
            onChange={(next, field) => write(rows.with(index, next ?? blank), field)}
          />
        </RemovableRow>
      ))}
      <FieldErrors errors={errors.filter((error) => !isPlaced(error))} />
      {!disabled && (
        <Button
          size="small"
          icon={<PlusOutlined aria-hidden />}
          aria-label={text.addTo(label)}
          onClick={() => write([...rows, blank])}
        >
          {text.add}
        </Button>
      )}
    </div>
  );
}

function Mapping(props: ControlProps) {
  const { label, shape, value, errors, onChange } = props;
  const [text, { disabled }] = [useFormText(), useScope()];
  const [rows, of] = [keyed(value), shape.of as Shape];
  const [ids] = useState(new Map<string, number>());
  const idOf = (key: string) => ids.get(key) ?? ids.set(key, ids.size).size - 1;

  /** Keeps the row's React key, because the focus may be moving to another field of the row. */
  function rename(key: string, name: string) {
    const [own, spare] = [idOf(key), idOf(name)];
    ids.set(name, own).set(key, spare);
    write(withKey(rows, key, name));
  }

  function write(next: YamlMap, field?: string) {
    const pairs = Object.entries(next);
    if (!pairs.length) return onChange(undefined, field);
    if (!shape.is_listed) return onChange(next, field);
    if (pairs.every(([, each]) => each === null)) return onChange(Object.keys(next), field);
    // A name without a value, as in the list form, maps to itself.
    onChange(of.kind === "text" ? Object.fromEntries(pairs.map(([key, each]) => [key, each ?? key])) : next, field);
  }

  const isTaken = (key: string) => Object.hasOwn(rows, key);
  const isLarge = of.kind === "record" || of.kind === "list";
  return (
    <div className="editor-rows column">
      {Object.entries(rows).map(([key, item]) => (
        <RemovableRow
          key={idOf(key)}
          label={`${label} ${key}`}
          isPair={!isLarge}
          onRemove={() => write(withChild(rows, key, undefined))}
        >
          <NameInput
            label={text.nameOf(`${label} ${key}`)}
            name={key}
            isTaken={isTaken}
            onName={(name) => rename(key, name)}
          />
          <div>
            <Control
              {...props}
              label={`${label} ${key}`}
              shape={of}
              value={item}
              errors={errorsUnder(errors, key)}
              holderKey={key}
              onChange={(next, field) => write(withChild(rows, key, next ?? blankOf(shape)), field)}
            />
          </div>
        </RemovableRow>
      ))}
      <FieldErrors errors={errors.filter(({ keys }) => !isTaken(String(keys[0])))} />
      {!disabled && (
        <NameInput
          label={text.addTo(label)}
          placeholder={text.addName}
          name=""
          isTaken={isTaken}
          onName={(name) => write(withChild(rows, name, blankOf(shape)))}
        />
      )}
    </div>
  );
}

function blankOf({ of, is_listed }: Shape): Value {
  return of?.kind === "text" && !is_listed ? "" : null;
}

export function RemovableRow(props: { label: string; isPair?: boolean; onRemove: () => void; children: ReactNode }) {
  const [text, { disabled }] = [useFormText(), useScope()];
  return (
    <div className="editor-row">
      <div className={props.isPair ? "pair" : ""}>{props.children}</div>
      {!disabled && (
        <SmallIconButton label={text.remove(props.label)} icon={<CloseOutlined />} onClick={props.onRemove} />
      )}
    </div>
  );
}
