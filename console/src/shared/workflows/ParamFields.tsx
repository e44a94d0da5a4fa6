import { Form, Input } from "antd";
import type { Schema } from "@/api/client";
import { DateInput, useDateRules } from "../dates/DateInput";
import { defineText } from "../i18n/text";

const useText = defineText({
  text: ["text", "文本"],
  number: ["number", "数值"],
  date: ["date", "日期"],
  sql: ["SQL", "SQL"],
  otherwise: (value: string) => [`Default: ${value}`, `默认：${value}`],
  queried: ["Default: the result of its query", "默认：取查询结果"],
  missing: ["It has no default; give a value", "该参数没有默认值，请填写"],
  locked: ["Only a developer may set a value of type SQL.", "只有开发者可以设置 SQL 类型的参数。"],
});

type Param = Schema<"WorkflowParam">;

export function keyOf({ task, name }: Param): string {
  return task ? `${task}:${name}` : name;
}

/** Use inside a `Form`. An empty field keeps the parameter's default, which may differ for each date. */
export function ParamFields({ params, maySetSql }: { params: Param[]; maySetSql: boolean }) {
  const [text, dates] = [useText(), useDateRules()];
  return params.map((param) => {
    const disabled = param.type === "sql" && !maySetSql;
    const placeholder = param.query ? text.queried : param.default == null ? "" : text.otherwise(param.default);
    const shared = { placeholder, disabled, style: { width: "100%" } };
    // The task gets the date exactly as written, so use the same format as the default value.
    const isCompact = /^\d{8}$|yyyyMMdd|bizdate\}/i.test(param.default ?? "");
    const { rules, ...checking } = param.type === "date" ? dates : { rules: [] };
    return (
      <Form.Item
        key={keyOf(param)}
        name={["params", keyOf(param)]}
        label={
          <span className="lines">
            {keyOf(param)} <span className="muted">{text[param.type]}</span>
          </span>
        }
        extra={[param.description, disabled && text.locked].filter(Boolean).join(" ")}
        rules={[{ required: param.required, message: text.missing }, ...rules]}
        {...checking}
      >
        {param.type === "date" ? (
          <DateInput {...shared} isCompact={isCompact} />
        ) : param.type === "sql" ? (
          <Input.TextArea {...shared} className="mono" autoSize={{ minRows: 2, maxRows: 8 }} />
        ) : (
          <Input {...shared} />
        )}
      </Form.Item>
    );
  });
}
