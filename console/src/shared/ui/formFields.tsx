import { Checkbox, Form, Input, type FormItemProps } from "antd";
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
