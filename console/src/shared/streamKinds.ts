import { defineText } from "./i18n/defineText";

export const STREAM_KINDS = ["flink_sql", "pipeline", "flink_jar"] as const;

export const useStreamKinds = defineText({
  flink_sql: ["Flink SQL", "Flink SQL 作业"],
  pipeline: ["Pipeline", "实时流水线"],
  flink_jar: ["Flink jar", "Flink 自定义作业"],
});
