/** User preferences, kept in the browser. */

import { useSyncExternalStore } from "react";

function preference<T extends string>(name: string, otherwise: () => T) {
  const key = `dawnline.${name}`;
  const listeners = new Set<() => void>();
  const subscribe = (listener: () => void) => {
    listeners.add(listener);
    return () => listeners.delete(listener);
  };
  let value = (localStorage.getItem(key) as T | null) ?? otherwise();
  const get = () => value;
  return {
    get,
    set(chosen: T) {
      localStorage.setItem(key, (value = chosen));
      listeners.forEach((listener) => listener());
    },
    use: function useValue() {
      return useSyncExternalStore(subscribe, get);
    },
  };
}

export type Language = "en" | "zh";

export const language = preference<Language>("language", () => (navigator.language.startsWith("zh") ? "zh" : "en"));
export const theme = preference<"light" | "dark">("theme", () =>
  matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light",
);
/** An empty string means all spaces. */
export const chosenSpace = preference<string>("space", () => "");
