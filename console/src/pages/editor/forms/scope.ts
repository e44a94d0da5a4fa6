/** The context and props that all form fields share. */

import { createContext, useContext } from "react";
import type { Schema } from "@/api/client";
import type { YamlMap, FieldError, Value } from "../document";

export type Shape = Schema<"FormField">;

export interface Scope {
  /** The path of the edited file. */
  path: string;
  document: YamlMap;
  task?: string;
  disabled: boolean;
  /** Opens the task's script in the full-page editor. */
  onExpand?: () => void;
}

export const FormScope = createContext<Scope>({ path: "", document: {}, disabled: true });

export function useScope(): Scope {
  return useContext(FormScope);
}

export interface ControlProps {
  /** The field's key, or the key of the list or mapping that contains the field. */
  name: string;
  /** The full label, such as "Retry: Times". */
  label: string;
  shape: Shape;
  value: Value;
  errors: FieldError[];
  /** The record that contains the field, and that record's key. */
  holder: YamlMap;
  holderKey?: string;
  /** Undefined removes the value. `field` names the input, so that quick edits to it are undone together. */
  onChange: (value: Value, field?: string) => void;
}
