import { Button, type ButtonProps } from "antd";
import { useCommonText } from "../i18n/text";

type IconButtonProps = ButtonProps & { label: string };

/** A button without visible text. `label` is its tooltip and its name for screen readers. */
export function IconButton({ label, ...props }: IconButtonProps) {
  return <Button aria-label={label} title={label} {...props} />;
}

export function SmallIconButton(props: IconButtonProps) {
  return <IconButton size="small" type="text" {...props} />;
}

export function LinkButton(props: ButtonProps) {
  return <Button type="link" size="small" {...props} />;
}

type DialogFooterProps = ButtonProps & { verb: string; cancelText?: string; onCancel: () => void };

/** The last row of a dialog: `children`, Cancel, and the main button, which gets the other props. */
export function DialogFooter({ verb, cancelText, onCancel, children, ...main }: DialogFooterProps) {
  const text = useCommonText();
  return (
    <div className="toolbar">
      {children}
      <Button className="end" onClick={onCancel}>
        {cancelText ?? text.cancel}
      </Button>
      <Button type="primary" {...main}>
        {verb}
      </Button>
    </div>
  );
}
