import { useMutation } from "@tanstack/react-query";
import { App, Form, Modal, type FormInstance } from "antd";
import { useId, useState, type ReactNode } from "react";
import { refresh } from "@/api/queries";
import { useCommonText } from "../i18n/text";
import { ErrorAlert } from "./QueryResult";

/** For each field, a pattern for the server errors that concern it but do not start with its name. */
export type FieldPatterns = Record<string, RegExp>;

/** Matches errors such as `connection.url: …` and `tasks is "0": …`. */
const ABOUT_FIELD = /^(?:\w+\.)?(\w+)(?: is ".*?")?: (.*)$/;

/** Shows each line of a server error under the field that it concerns. `problem` holds the other lines. */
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
  /** Shows no success message, because the next screen shows the result. */
  quiet?: boolean;
  danger?: boolean;
  onClose: () => void;
  children: ReactNode | ((values: Partial<Values>) => ReactNode);
}

/** A form in a dialog. Mount it to open it. It stays open, with the input, until the server accepts the values. */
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
