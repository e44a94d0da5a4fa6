/** The changes that an import would make, or the problems that prevent it. */

import { Alert, Button, Collapse } from "antd";
import { useState } from "react";
import type { Schema } from "@/api/client";
import { Diff } from "@/shared/ui/Diff";
import { DataTable } from "@/shared/ui/tables";
import { useText } from "./text";

const TONES = { new: "good", changed: "busy", moved: "cold" };
const PAGE = 50;
const MAX_OPEN = 3;

type Change = Schema<"WorkbookChange"> & { change: keyof typeof TONES };

export function changesOf(preview: Schema<"WorkbookImported"> | undefined): Change[] {
  return preview?.changes.filter((each): each is Change => each.change !== "same") ?? [];
}

export function Preview({ preview }: { preview: Schema<"WorkbookImported"> }) {
  const text = useText();
  const changes = changesOf(preview);
  const same = preview.changes.length - changes.length;
  return (
    <>
      {preview.problems.length > 0 && (
        <>
          <Alert type="error" showIcon title={text.problems(preview.problems.length)} />
          <DiagnosticTable diagnostics={preview.problems} title={text.problem} />
        </>
      )}
      {preview.notes.length > 0 && (
        <>
          <h3>{text.notes}</h3>
          <DiagnosticTable diagnostics={preview.notes} title={text.note} />
        </>
      )}
      {changes.length > 0 && <Changes changes={changes} />}
      {same > 0 &&
        (changes.length ? (
          <span className="muted">{text.same(same)}</span>
        ) : (
          <Alert type="info" showIcon title={text.nothing} />
        ))}
    </>
  );
}

function DiagnosticTable({ diagnostics, title }: { diagnostics: Schema<"WorkbookRemark">[]; title: string }) {
  const text = useText();
  return (
    <DataTable
      dataSource={diagnostics}
      pageSize={10}
      columns={[
        { title: text.sheet, dataIndex: "sheet", className: "nowrap" },
        { title: text.row, dataIndex: "row", align: "right", className: "nowrap" },
        {
          title: text.column,
          className: "nowrap",
          render: (_, { column, header }) => (
            <>
              {column} <span className="muted">{header}</span>
            </>
          ),
        },
        { title, dataIndex: "message", className: "lines", width: "100%" },
      ]}
    />
  );
}

function Changes({ changes }: { changes: Change[] }) {
  const text = useText();
  const [shown, setShown] = useState(PAGE);
  const items = changes.slice(0, shown).map(({ path, change, diff }) => ({
    key: path,
    label: (
      <>
        <span className={`tag ${TONES[change]}`}>{text[change]}</span> <code className="lines">{path}</code>
      </>
    ),
    children: <Diff label={path} diff={diff.split("\n").slice(2).join("\n")} />,
    showArrow: diff !== "",
    collapsible: diff ? undefined : ("icon" as const),
  }));
  const open = changes.length > MAX_OPEN ? [] : changes.filter((each) => each.diff).map((each) => each.path);
  return (
    <div>
      <Collapse size="small" items={items} defaultActiveKey={open} />
      {changes.length > shown && (
        <Button className="more" onClick={() => setShown(shown + PAGE)}>
          {text.more}
        </Button>
      )}
    </div>
  );
}
