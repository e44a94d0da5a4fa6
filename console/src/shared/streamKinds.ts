import { defineLabels } from "./i18n/defineLabels";

export const STREAM_KINDS = ["flink_sql", "pipeline", "flink_jar"] as const;

export const useStreamKinds = defineLabels({
  flink_sql: ["Flink SQL", "Flink SQL 作业"],
  pipeline: ["Pipeline", "实时流水线"],
  flink_jar: ["Flink jar", "Flink 自定义作业"],
});
