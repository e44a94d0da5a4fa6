/** Components that the settings tabs share. */

import { PlusOutlined } from "@ant-design/icons";
import { Button, Typography, type ButtonProps } from "antd";
import type { ReactNode } from "react";
import { useCommonText } from "@/shared/i18n/text";
import type { Role } from "@/shared/session";
import type { Tone } from "@/shared/states";
import { minuteTime } from "@/shared/times";
import { LinkButton } from "@/shared/ui/buttons";

export interface SpaceTabProps {
  space: string;
  /** Null for a user who has only grants in the space. */
  role: Role | null;
}

export function RemoveButton(props: ButtonProps) {
  return (
    <LinkButton danger {...props}>
      {useCommonText().remove}
    </LinkButton>
  );
}

export function AddButton(props: ButtonProps) {
  return <Button icon={<PlusOutlined aria-hidden />} {...props} />;
}

export function Tag({ tone = "idle", title, children }: { tone?: Tone; title?: string; children: ReactNode }) {
  return (
    <span className={`tag ${tone}`} title={title}>
      {children}
    </span>
  );
}

export function Hint({ children }: { children: ReactNode }) {
  return <p className="settings-hint">{children}</p>;
}

export function Dash() {
  return <span className="muted">–</span>;
}

/** Shows a time that belongs to no workflow, and therefore to no time zone. */
export function UtcTime({ time }: { time: string }) {
  return <span className="nowrap">{minuteTime(time)} UTC</span>;
}

export function Copyable({ label, text }: { label: string; text: string }) {
  return (
    <div className="settings-box inset toolbar" style={{ flexWrap: "nowrap" }}>
      <code data-testid={label}>{text}</code>
      <Typography.Text className="end" copyable={{ text }} />
    </div>
  );
}
