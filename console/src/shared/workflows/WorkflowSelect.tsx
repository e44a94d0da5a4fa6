import { Select } from "antd";
import { useState, type CSSProperties } from "react";
import { useGet } from "@/api/queries";
import { defineText } from "../i18n/text";
import { useSpace } from "../session";

const useText = defineText({
  none: ["No workflow has such a name", "没有匹配的工作流"],
  more: ["Type to find others", "输入名称以查找更多"],
});

type Choice =
  | { multiple: true; value?: string[]; onChange?: (value: string[]) => void }
  | { multiple?: false; value?: string | null; onChange?: (value: string | undefined) => void };

type SelectProps = Choice & { id?: string; label?: string; placeholder?: string; style?: CSSProperties };

/** Selects published workflows of the header's space. The values are `space/name`. */
export function WorkflowSelect({ multiple, value, onChange, id, label, placeholder, style }: SelectProps) {
  const text = useText();
  const [typed, setTyped] = useState("");
  const [isOpen, setOpen] = useState(false);
  const fields = { space: useSpace(), search: typed.trim() || undefined, search_tasks: false, limit: 50 };
  const found = useGet("/workflows", fields, { enabled: isOpen, keep: true, everyMs: 30_000 });
  const names = (found.data?.items ?? []).flatMap((each) =>
    each.state === "draft" ? [] : [`${each.space}/${each.name}`],
  );
  return (
    <Select<string | string[]>
      id={id}
      aria-label={label ?? text.workflow}
      placeholder={placeholder ?? label ?? text.workflow}
      style={{ minWidth: 220, ...style }}
      mode={multiple ? "multiple" : undefined}
      value={value ?? undefined}
      onChange={onChange as (value: string | string[] | undefined) => void}
      allowClear
      showSearch={{ filterOption: false, onSearch: setTyped }}
      onSelect={() => setTyped("")}
      onOpenChange={(open) => {
        setOpen(open);
        if (!open) setTyped("");
      }}
      popupMatchSelectWidth={false}
      options={names.map((name) => ({ value: name, label: name }))}
      notFoundContent={found.error?.message ?? (found.isFetching ? text.loading : text.none)}
      popupRender={(menu) => (
        <>
          {menu}
          {found.data?.next && (
            <div className="muted" style={{ padding: "4px 12px" }}>
              {text.more}
            </div>
          )}
        </>
      )}
    />
  );
}
