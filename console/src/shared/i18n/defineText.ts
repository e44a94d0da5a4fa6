/** Each phrase stands beside its translation, so that none can be missing. */

import { language } from "../preferences";

type Phrase = string | ((...values: never[]) => string);
type Phrases = Record<string, readonly [english: Phrase, chinese: Phrase]>;
type Words<P extends Phrases> = { [Key in keyof P]: P[Key][0] extends string ? string : P[Key][0] };

/** Gives a hook, which gives the phrases in the language that is chosen. */
export function defineText<const P extends Phrases>(phrases: P): () => Words<P> {
  const pick = (place: 0 | 1) =>
    Object.fromEntries(Object.entries(phrases).map(([key, pair]) => [key, pair[place]])) as Words<P>;
  const words = { en: pick(0), zh: pick(1) };
  return function useText() {
    return words[language.use()];
  };
}

/** As in "1 task" and "1,200 tasks". */
export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}
