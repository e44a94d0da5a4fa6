/** Each phrase is written beside its translation, so that no translation can be missing. */
import { language } from "../preferences";

type Pair = readonly [english: string, chinese: string];
export type Phrases = Record<string, Pair | ((...values: never[]) => Pair)>;
export type Translated<P extends Phrases> = {
  [Key in keyof P]: P[Key] extends (...values: infer Values) => Pair ? (...values: Values) => string : string;
};

/** Returns a hook that gives exactly these phrases, in the user's language. Use it for a closed set, such as states. */
export function defineLabels<const P extends Phrases>(phrases: P): () => Translated<P> {
  function translate(index: 0 | 1) {
    const entries = Object.entries(phrases).map(([key, phrase]) => [
      key,
      typeof phrase === "function" ? (...values: never[]) => phrase(...values)[index] : phrase[index],
    ]);
    return Object.fromEntries(entries) as Translated<P>;
  }
  const byLanguage = { en: translate(0), zh: translate(1) };
  return function useLabels() {
    return byLanguage[language.use()];
  };
}
