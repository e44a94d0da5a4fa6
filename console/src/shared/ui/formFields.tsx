import { Checkbox, Form, Input, type CheckboxProps, type FormItemProps, type InputProps } from "antd";
import type { ReactNode } from "react";

export function TextField({ mono, required, ...item }: FormItemProps & { mono?: boolean }) {
  return (
    <Form.Item rules={[{ required }]} {...item}>
      <Input className={mono ? "mono" : undefined} autoComplete="off" />
    </Form.Item>
  );
}

export function NewPasswordField(item: FormItemProps) {
  return (
    <Form.Item rules={[{ required: true }]} {...item}>
      <Input type="password" autoComplete="new-password" />
    </Form.Item>
  );
}

export function CheckboxField({ children, ...item }: FormItemProps & { children: ReactNode }) {
  return (
    <Form.Item valuePropName="checked" {...item}>
      <Checkbox>{children}</Checkbox>
    </Form.Item>
  );
}

type WithLabel<Props, Value> = Omit<Props, "onChange"> & { label: string; onChange: (value: Value) => void };

/** An input outside a form. `label` is its placeholder and its name for screen readers. */
export function InlineInput({ label, onChange, ...input }: WithLabel<InputProps, string>) {
  return <Input aria-label={label} placeholder={label} onChange={({ target }) => onChange(target.value)} {...input} />;
}

export function LabeledCheckbox({ label, onChange, ...checkbox }: WithLabel<CheckboxProps, boolean>) {
  return (
    <Checkbox onChange={({ target }) => onChange(target.checked)} {...checkbox}>
      {label}
    </Checkbox>
  );
}
