/** Helpers for a parsed YAML file, in which every scalar is a string. They never change their arguments. */

import type { Schema } from "@/api/client";

export type YamlValue = string | null | YamlValue[] | { [key: string]: YamlValue };
export type YamlMap = Record<string, YamlValue>;
export type Value = YamlValue | undefined;

/** An error message, with the path of keys to the wrong value. */
export interface FieldError {
  keys: (string | number)[];
  message: string;
}

export function isMap(value: Value): value is YamlMap {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function asMap(value: Value): YamlMap {
  return isMap(value) ? value : {};
}

export function asList(value: Value): YamlValue[] {
  return Array.isArray(value) ? value : value == null ? [] : [value];
}

export function textOf(value: Value): string {
  return typeof value === "string" ? value : "";
}

/** Ignores inherited properties, because a task may be named "constructor". */
export function child(value: Value, key: string): Value {
  return isMap(value) && Object.hasOwn(value, key) ? value[key] : undefined;
}

/** Undefined removes the key. */
export function withChild(value: Value, key: string, next: Value): YamlMap {
  if (next !== undefined) return { ...asMap(value), [key]: next };
  return Object.fromEntries(Object.entries(asMap(value)).filter(([name]) => name !== key));
}

export function withKey(value: YamlMap, old: string, name: string): YamlMap {
  return Object.fromEntries(Object.entries(value).map(([key, each]) => [key === old ? name : key, each]));
}

/** Reads a mapping that may also be written as a list of keys or a list of mappings. */
export function keyed(value: Value): YamlMap {
  return Object.fromEntries(pairsOf(value));
}

/** Keeps the list's order, which an object would lose for numeric names. */
export function pairsOf(value: Value): [string, YamlValue][] {
  const pairs = (item: YamlValue): [string, YamlValue][] =>
    typeof item === "string" ? [[item, null]] : Object.entries(asMap(item));
  return asList(value).flatMap(pairs);
}

export function asBoolean(value: Value): boolean | undefined {
  const word = textOf(value).trim();
  return /^(true|yes|on)$/i.test(word) ? true : /^(false|no|off)$/i.test(word) ? false : undefined;
}

export function fieldErrorsOf(problems: Schema<"ProblemView">[] = []): FieldError[] {
  return problems.flatMap(({ keys, message }) => (keys ? [{ keys, message }] : []));
}

export function errorsUnder(errors: FieldError[], key: string | number): FieldError[] {
  return errors.filter(({ keys }) => keys[0] === key).map((error) => ({ ...error, keys: error.keys.slice(1) }));
}
