import { Button, Form, Modal, Steps } from "antd";
import { useState, type ReactNode } from "react";
import { NO_EDITS } from "./edits";
import type { Choices } from "./fields";
import { PlanStep } from "./PlanStep";
import { useText } from "./text";
import type { Fields, Route } from "./usePlans";
import "./backfill.css";

interface LaunchDialogProps<C> {
  title: string;
  about?: string;
  route: Route;
  initial: C;
  toFields: (choices: C) => Fields;
  /** Opens on the plan instead of the options. */
  startsPlanned?: boolean;
  onClose: () => void;
  /** The form's items. */
  children: ReactNode;
}

/** Shows the options, then their plan. Nothing starts until the user confirms the plan. */
export function LaunchDialog<C extends Choices>(props: LaunchDialogProps<C>) {
  const { title, about, route, initial, toFields, startsPlanned, onClose, children } = props;
  const text = useText();
  const [form] = Form.useForm();
  const [options, setOptions] = useState(startsPlanned ? toFields(initial) : undefined);
  const [edits, setEdits] = useState(NO_EDITS);
  const plan = () => setOptions(toFields(form.getFieldsValue(true)));

  return (
    <Modal
      open
      title={title}
      width={920}
      style={{ top: 40 }}
      footer={null}
      mask={{ closable: false }}
      onCancel={onClose}
    >
      {about && <div className="muted">{about}</div>}
      <Steps
        className="launch-steps"
        size="small"
        current={options ? 1 : 0}
        items={[{ title: text.options }, { title: text.plan }]}
      />
      <div hidden={!!options}>
        <Form
          form={form}
          name="launch"
          className="launch-form"
          initialValues={initial}
          labelCol={{ flex: "160px" }}
          colon={false}
          requiredMark={false}
          scrollToFirstError
          onFinish={plan}
        >
          {children}
          <div className="toolbar launch-foot">
            <Button onClick={onClose}>{text.cancel}</Button>
            {/* Not a submit button, or the Enter that ends a typed date would leave the form. */}
            <Button type="primary" onClick={form.submit}>
              {text.showPlan}
            </Button>
          </div>
        </Form>
      </div>
      {options && (
        <PlanStep
          {...{ route, options, edits, onClose }}
          onEdit={setEdits}
          onBack={() => setOptions(undefined)}
          onFix={(missing) => {
            form.setFieldValue("missing", missing);
            plan();
          }}
        />
      )}
    </Modal>
  );
}
