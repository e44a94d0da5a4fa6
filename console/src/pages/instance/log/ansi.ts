/** Splits a line with ANSI escape sequences into styled pieces. Keeps colours and bold, and drops other sequences. */

const SEQUENCE = /\x1b(?:\[([0-?]*)[ -/]*([@-~])|\][^\x07\x1b]*(?:\x07|\x1b\\)|[()][0-~]|[0-?@-Z\\^-~])/g;
/** Control characters are shown as in `less`: ^@, ^A and so on. */
const CONTROL = /[\0-\x08\x0b-\x1f]/g;
/** Indexed by the last digit of the colour code. The theme's colours are legible on its background. */
const TONES = ["idle", "bad", "good", "warn", "busy", "cold", "busy", ""];

export interface Piece {
  text: string;
  tone: string;
  isBold: boolean;
}

export function piecesOf(line: string): Piece[] {
  const pieces: Piece[] = [];
  let style = { tone: "", isBold: false };
  let from = 0;
  const add = (to: number) => {
    const text = line.slice(from, to).replace(CONTROL, (each) => `^${String.fromCharCode(64 + each.charCodeAt(0))}`);
    if (text) pieces.push({ text, ...style });
  };
  for (const match of line.matchAll(SEQUENCE)) {
    add(match.index);
    from = match.index + match[0].length;
    if (match[2] === "m") style = restyled(style, (match[1] ?? "").split(";").map(Number));
  }
  add(line.length);
  return pieces;
}

function restyled({ tone, isBold }: Omit<Piece, "text">, codes: number[]) {
  for (let code = codes.shift(); code !== undefined; code = codes.shift()) {
    if (code === 38 || code === 48) codes.splice(0, codes[0] === 5 ? 2 : 4); // Skip the colour's arguments.
    if (code === 0 || code === 38 || code === 39) tone = "";
    if (code === 0 || code === 1 || code === 22) isBold = code === 1;
    if ((code >= 30 && code <= 37) || (code >= 90 && code <= 97)) tone = TONES[code % 10] ?? "";
  }
  return { tone, isBold };
}
