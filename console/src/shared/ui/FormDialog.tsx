import { useMutation } from "@tanstack/react-query";
import { App, Form, Modal, type FormInstance } from "antd";
import { useId, useState, type ReactNode } from "react";
import { refresh } from "@/api/queries";
import { useCommonText } from "../i18n/text";
import { ErrorAlert } from "./QueryResult";

/** By field, the refusals that are about it and do not start with its name. */
export type FieldPatterns = Record<string, RegExp>;

/** As in `connection.url: …` and `tasks is "0": …`. */
const ABOUT_FIELD = /^(?:\w+\.)?(\w+)(?: is ".*?")?: (.*)$/;

/** Puts each line of a refusal under the field that it is about. What is about none is `problem`. */
export function useServerErrors(form: FormInstance, fieldPatterns: FieldPatterns = {}) {
  const [problem, setProblem] = useState<Error>();
  function show(error: Error) {
    const fields = Object.keys(form.getFieldsValue());
    const rest = error.message.split("\n").filter((line) => {
      const [, named = "", message = ""] = ABOUT_FIELD.exec(line) ?? [];
      const name = fields.includes(named) ? named : fields.find((field) => fieldPatterns[field]?.test(line));
      if (name) form.setFields([{ name, errors: [name === named ? message : line] }]);
      return !name;
    });
    setProblem(rest.length ? Object.assign(error, { message: rest.join("\n") }) : undefined);
  }
  return { problem, show, clear: () => setProblem(undefined) };
}

interface FormDialogProps<Values> {
  title: string;
  verb?: string;
  initial?: Partial<Values>;
  fieldPatterns?: FieldPatterns;
  submit: (values: Values) => Promise<unknown>;
  /** It leads to something that shows its result, so there is no message. */
  quiet?: boolean;
  danger?: boolean;
  onClose: () => void;
  children: ReactNode | ((values: Partial<Values>) => ReactNode);
}

/** Mounted when it is wanted. It stays open, with what was typed, until the server has taken it. */
export function FormDialog<Values extends object>(props: FormDialogProps<Values>) {
  const { title, verb, initial, fieldPatterns, submit, quiet, danger, onClose, children } = props;
  const text = useCommonText();
  const { message } = App.useApp();
  const id = useId();
  const [form] = Form.useForm<Values>();
  const values = Form.useWatch([], form) ?? initial ?? {};
  const serverErrors = useServerErrors(form, fieldPatterns);
  const sending = useMutation({
    mutationFn: submit,
    onMutate: serverErrors.clear,
    onError: serverErrors.show,
    onSuccess: () => {
      if (!quiet) void message.success(text.saved);
      void refresh("all");
      onClose();
    },
  });
  return (
    <Modal
      open
      title={title}
      okText={verb ?? text.save}
      okButtonProps={{ htmlType: "submit", form: id, danger }}
      confirmLoading={sending.isPending}
      onCancel={onClose}
      mask={{ closable: false }}
    >
      <Form
        form={form}
        name={id}
        layout="vertical"
        className="dialog-form"
        requiredMark={false}
        initialValues={initial}
        onFinish={(given) => sending.mutate(given)}
      >
        {typeof children === "function" ? children(values) : children}
      </Form>
      {serverErrors.problem && <ErrorAlert error={serverErrors.problem} />}
    </Modal>
  );
}
