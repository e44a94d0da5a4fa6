/** The part of a log that is in memory: at most a few pages, however long the log is. */

import { get, type Schema } from "@/api/client";
import { hasStatus } from "@/api/errors";

const MAX_LINES = 1500;
const MAX_BYTES = 2 ** 18;

export type Line = Schema<"LogLine">;
type Page = Schema<"LogLines">;

export interface LogState {
  page?: Page;
  error?: Error;
  isFollowing: boolean;
  /** Scrolls to this offset whenever a new object is set. */
  goal?: { offset: number };
}

export function reachesEnd(page: Page): boolean {
  return (page.lines.at(-1)?.end ?? 0) >= page.size;
}

export class LogWindow {
  #held: LogState = { isFollowing: true };
  #listeners = new Set<() => void>();
  #attempt: number;
  #reading?: AbortController;

  constructor(attempt: number) {
    this.#attempt = attempt;
  }

  snapshot = () => this.#held;

  subscribe = (listener: () => void) => {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  };

  follow(isFollowing: boolean): void {
    if (isFollowing !== this.#held.isFollowing) this.#change({ isFollowing });
  }

  showEnd(): Promise<void> {
    return this.#load(async (read) => ({ page: await read(), isFollowing: true }));
  }

  showAt(offset: number): Promise<void> {
    return this.#load(async (read) => {
      const before = await read(offset, true);
      return { page: await extended(before, read), isFollowing: false, goal: { offset } };
    });
  }

  async addEarlier(): Promise<void> {
    const lines = this.#held.page?.lines ?? [];
    if (this.#reading || !lines[0]?.start) return;
    await this.#load(async (read) => {
      const page = await read(lines[0]?.start, true);
      return { page: { ...page, lines: bounded([...page.lines, ...lines]) } };
    });
  }

  async addLater(): Promise<void> {
    const { page } = this.#held;
    if (!this.#reading && page && !reachesEnd(page))
      await this.#load(async (read) => ({ page: await extended(page, read) }));
  }

  /** Called each second. Loads new lines when following the log, and otherwise only its size. */
  async poll(): Promise<void> {
    const { page, error, isFollowing } = this.#held;
    const isRefused = hasStatus(error, 400, 403, 404);
    if (this.#reading || isRefused || (page?.ended && !error && (!isFollowing || reachesEnd(page)))) return;
    if (!page) return this.showEnd();
    await this.#load(async (read) => {
      if (!isFollowing) return { page: { ...(await read(page.size)), lines: page.lines } };
      const longer = await extended(page, read);
      // If the log grows faster than it is read, jump to its end.
      return { page: reachesEnd(longer) || !this.#held.isFollowing ? longer : await read() };
    });
  }

  /** Runs a read, and cancels any read that is in progress. */
  async #load(work: (read: Read) => Promise<Partial<LogState>>): Promise<void> {
    this.#reading?.abort();
    const { signal } = (this.#reading = new AbortController());
    const read: Read = (offset, backwards) =>
      get("/attempts/{attempt}/log/lines", { attempt: this.#attempt, offset, backwards }, signal);
    const changes = await work(read).catch((error: Error) => ({ error }));
    if (signal.aborted) return;
    this.#reading = undefined;
    this.#change({ error: undefined, ...changes });
  }

  #change(changes: Partial<LogState>): void {
    this.#held = { ...this.#held, ...changes };
    this.#listeners.forEach((listener) => listener());
  }
}

type Read = (offset?: number, backwards?: boolean) => Promise<Page>;

/** Appends the next page. The last line is read again, because it may have been incomplete. */
async function extended({ lines }: Page, read: Read): Promise<Page> {
  const page = await read(lines.at(-1)?.start ?? 0);
  return { ...page, lines: bounded([...lines.slice(0, -1), ...page.lines].reverse()).reverse() };
}

/** Returns the first lines that fit within the limits. */
function bounded(lines: Line[]): Line[] {
  let bytes = 0;
  return lines
    .slice(0, MAX_LINES)
    .filter(({ start, end, text }) => (bytes += text == null ? 0 : end - start) <= MAX_BYTES);
}
