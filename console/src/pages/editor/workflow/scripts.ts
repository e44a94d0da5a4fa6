import type { Schema } from "@/api/client";
import { child, textOf, type Value } from "../document";
import { typeOf } from "./tasks";

/** Returns a task's script, as inline text or a file name. Undefined if the task's type has no script. */
export function scriptOf(
  task: Value,
  shapes: Schema<"FormFields">,
): { type: string; text?: string; file?: string } | undefined {
  const type = typeOf(task, Object.keys(shapes.types));
  if (!type || shapes.types[type]?.[type]?.kind !== "script") return undefined;
  const file = child(child(task, type), "file");
  return file === undefined ? { type, text: textOf(child(task, type)) } : { type, file: textOf(file) };
}
