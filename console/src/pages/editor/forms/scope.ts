/** What the fields of a form have in common. */

import { createContext, useContext } from "react";
import type { Schema } from "@/api/client";
import type { YamlMap, FieldError, Value } from "../document";

export type Shape = Schema<"FormField">;

export interface Scope {
  /** Of the file that is edited. */
  path: string;
  document: YamlMap;
  task?: string;
  disabled: boolean;
  /** Opens the task's own script in the whole page. */
  onExpand?: () => void;
}

export const FormScope = createContext<Scope>({ path: "", document: {}, disabled: true });

export function useScope(): Scope {
  return useContext(FormScope);
}

export interface ControlProps {
  /** Its key, or that of the list or mapping that holds it. */
  name: string;
  /** In full, as in "Retry: Times". */
  label: string;
  shape: Shape;
  value: Value;
  errors: FieldError[];
  /** The record that holds it, and the key that that has. */
  holder: YamlMap;
  holderKey?: string;
  /** Undefined removes it. `field` tells which was typed in, for undoing. */
  onChange: (value: Value, field?: string) => void;
}
