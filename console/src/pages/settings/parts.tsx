/** The pieces that the tabs are built from. */

import { PlusOutlined } from "@ant-design/icons";
import { Button, Table, Typography, type ButtonProps, type TableProps } from "antd";
import type { ReactNode } from "react";
import { useCommonText } from "@/shared/i18n/text";
import type { Role } from "@/shared/session";
import type { Tone } from "@/shared/states";
import { shortTime } from "@/shared/times";
import { EmptyState } from "@/shared/ui/Page";

export interface SpaceTabProps {
  space: string;
  /** Null for one who has only grants in it. */
  role: Role | null;
}

const PAGE_SIZE = 50;

interface ListProps<T> extends TableProps<T> {
  /** Why there is nothing, and what to do. */
  empty: ReactNode;
  /** Each row's buttons; false for a user who may use none. */
  actions?: false | ((row: T, index: number) => ReactNode);
}

export function List<T extends object>({ empty, actions, columns = [], ...rest }: ListProps<T>) {
  const text = useCommonText();
  if (!rest.dataSource?.length) return <EmptyState>{empty}</EmptyState>;
  const last = actions && {
    title: text.actions,
    align: "right" as const,
    className: "nowrap",
    render: (_: unknown, row: T, index: number) => actions(row, index),
  };
  const pagination = { pageSize: PAGE_SIZE, hideOnSinglePage: true, showSizeChanger: false };
  return <Table size="small" pagination={pagination} columns={last ? [...columns, last] : columns} {...rest} />;
}

export function RowButton(props: ButtonProps) {
  return <Button type="link" size="small" {...props} />;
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

/** What belongs to no workflow has no zone but UTC. */
export function UtcTime({ time }: { time: string }) {
  return <span className="nowrap">{shortTime(time).slice(0, 16)} UTC</span>;
}

export function Copyable({ label, text }: { label: string; text: string }) {
  return (
    <div className="settings-box toolbar" style={{ flexWrap: "nowrap" }}>
      <code data-testid={label}>{text}</code>
      <Typography.Text className="end" copyable={{ text }} />
    </div>
  );
}
