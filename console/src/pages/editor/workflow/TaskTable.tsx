import { Input } from "antd";
import { useEffect, useEffectEvent, useState } from "react";
import { defineText } from "@/shared/i18n/text";
import { LinkButton } from "@/shared/ui/buttons";
import { EmptyState } from "@/shared/ui/QueryResult";
import { DataTable } from "@/shared/ui/tables";
import { child, errorsUnder, textOf, withChild, type Value, type YamlValue } from "../document";
import { EdgesField } from "../forms/EdgesField";
import { useLabel } from "../forms/labels";
import { FormScope } from "../forms/scope";
import { useProject } from "../project";
import { matching, typeOf, withTask } from "./tasks";
import { TaskType } from "./types";
import type { WorkflowEditorState } from "./useWorkflowEditor";

const PAGE = 25;

const useText = defineText({
  none: ["No tasks.", "没有任务。"],
});

interface Row {
  name: string;
  task: YamlValue;
}

export function TaskTable({ editor, search }: { editor: WorkflowEditorState; search: string }) {
  const [text, labelOf, { shapes }] = [useText(), useLabel(), useProject()];
  const { document, draft, located } = editor;
  const [page, setPage] = useState(1);
  const errors = errorsUnder(editor.errors, "tasks");
  const rows = matching(document, search).map(([name, task]) => ({ name, task }));

  const show = useEffectEvent((name: string) => {
    const index = rows.findIndex((row) => row.name === name);
    setPage(Math.floor(Math.max(index, 0) / PAGE) + 1);
  });
  useEffect(() => located && show(located.name), [located]);

  const set = ({ name, task }: Row, key: string, value: Value, field?: string) =>
    draft.edit((old) => withTask(old, name, withChild(task, key, value)), { field });

  function title({ name }: Row) {
    const count = errorsUnder(errors, name).length;
    return (
      <>
        <LinkButton onClick={() => editor.select([name])}>{name}</LinkButton>
        {count > 0 && <span className="tag bad">{text.problems(count)}</span>}
      </>
    );
  }

  const edges = (row: Row) => (
    <FormScope value={{ path: draft.place.path, document, task: row.name, disabled: !editor.mayEdit }}>
      <EdgesField
        label={`${row.name}: ${labelOf("after")}`}
        value={child(row.task, "after")}
        onChange={(after) => set(row, "after", after)}
      />
    </FormScope>
  );
  const group = (row: Row) => (
    <Input
      size="small"
      aria-label={`${row.name}: ${labelOf("group")}`}
      disabled={!editor.mayEdit}
      value={textOf(child(row.task, "group"))}
      onChange={({ target }) => set(row, "group", target.value || undefined, `${row.name} group`)}
    />
  );
  return (
    <div className="panel editor-table">
      <DataTable<Row>
        rowKey="name"
        dataSource={rows}
        locale={{ emptyText: <EmptyState>{text.none}</EmptyState> }}
        pagination={{
          current: page,
          pageSize: PAGE,
          onChange: setPage,
          hideOnSinglePage: true,
          showSizeChanger: false,
        }}
        rowSelection={{
          selectedRowKeys: [...editor.selected],
          preserveSelectedRowKeys: true,
          onChange: (names) => editor.select(names as string[]),
          getCheckboxProps: ({ name }) => ({ "aria-label": text.select(name) }),
        }}
        columns={[
          { title: text.task, render: (_, row) => title(row) },
          {
            title: text.type,
            width: 120,
            render: (_, row) => <TaskType type={typeOf(row.task, Object.keys(shapes.types))} />,
          },
          { title: labelOf("after"), width: 290, render: (_, row) => edges(row) },
          { title: labelOf("group"), width: 110, render: (_, row) => group(row) },
        ]}
      />
    </div>
  );
}
