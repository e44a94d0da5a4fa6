import { useMutation } from "@tanstack/react-query";
import { App, Form, Modal, type FormInstance } from "antd";
import { useId, useState, type ReactNode } from "react";
import { ApiError, type ErrorDetails } from "@/api/errors";
import { refresh } from "@/api/queries";
import { useCommonText } from "../i18n/text";
import { ErrorAlert } from "./QueryResult";

/** For each field, the codes of the server's refusals that concern it. */
export type FieldCodes = Record<string, string[]>;

/** Shows a server error under the fields that it concerns. `problem` is the error if no field can show all of it. */
export function useServerErrors(form: FormInstance, fieldCodes: FieldCodes = {}) {
  const [problem, setProblem] = useState<Error>();
  function show(error: Error) {
    const names = Object.keys(form.getFieldsValue());
    const { code, fields }: ErrorDetails = error instanceof ApiError ? error.details : {};
    const byCode = names.find((name) => code && fieldCodes[name]?.includes(code));
    const problems = Object.entries(fields ?? (byCode ? { [byCode]: error.message } : {}));
    const shown = problems.filter(([name]) => names.includes(name));
    form.setFields(shown.map(([name, message]) => ({ name, errors: [message] })));
    setProblem(shown.length && shown.length === problems.length ? undefined : error);
  }
  return { problem, show, clear: () => setProblem(undefined) };
}

interface FormDialogProps<Values> {
  title: string;
  verb?: string;
  initial?: Partial<Values>;
  fieldCodes?: FieldCodes;
  submit: (values: Values) => Promise<unknown>;
  /** Shows no success message, because the next screen shows the result. */
  quiet?: boolean;
  danger?: boolean;
  onClose: () => void;
  children: ReactNode | ((values: Partial<Values>) => ReactNode);
}

/** A form in a dialog. Mount it to open it. It stays open, with the input, until the server accepts the values. */
export function FormDialog<Values extends object>(props: FormDialogProps<Values>) {
  const { title, verb, initial, fieldCodes, submit, quiet, danger, onClose, children } = props;
  const text = useCommonText();
  const { message } = App.useApp();
  const id = useId();
  const [form] = Form.useForm<Values>();
  const values = Form.useWatch([], form) ?? initial ?? {};
  const serverErrors = useServerErrors(form, fieldCodes);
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
