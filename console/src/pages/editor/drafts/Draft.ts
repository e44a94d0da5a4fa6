/** A file that is being edited. It saves itself, and outlives its page, so that leaving that loses nothing. */

import type { PostFields, Schema } from "@/api/client";
import { ApiError, hasStatus } from "@/api/errors";
import type { YamlMap } from "../document";

const SAVE_DELAY_MS = 600;
const RETRY_MS = 3000;
const MERGE_EDITS_MS = 1500;
const MAX_STEPS = 200;

export type Stored = Schema<"DraftText">;

/** All that it takes to save one state, so that undoing is saving an earlier one: deleted comments come back too. */
interface Snapshot {
  text: string;
  document: YamlMap | null;
  /** Which of the two has been edited, and has yet to be worked into the other by the server. */
  edited?: "text" | "document";
  /** The tasks of `text` that have another name in `document`. */
  renames?: Map<string, string>;
}

export interface DraftState extends Snapshot {
  hash: string | null;
  status: "saved" | "saving" | "failed" | "conflict";
  error?: Error;
  mayEdit: boolean;
  canUndo: boolean;
  canRedo: boolean;
  /** It changes when the server's text is taken. As a key, it keeps a text box from undoing that by itself. */
  loadCount: number;
}

export interface EditOptions {
  /** Edits to one field in quick succession are undone together. */
  field?: string;
  rename?: [old: string, name: string];
}

/** Everything outside a draft that it calls. */
export interface DraftHost {
  save(edit: PostFields<"/draft/text">): Promise<Stored>;
  keepRevision(revision: PostFields<"/draft/revisions">): Promise<unknown>;
  /** The file has changed on the server. */
  onStoredChange(): void;
  /** `hasUnseenError` may have changed. */
  onStatusChange(): void;
}

export class Draft {
  state!: DraftState;
  readonly place: { space: string; path: string };
  private stored!: Stored;
  private step!: Snapshot;
  private saved!: Snapshot;
  /** Sent without an answer, so the server may have it. It is sent again first, or the next would conflict with it. */
  private unanswered?: Snapshot;
  private loadCount = 0;
  private undone: Snapshot[] = [];
  private done: Snapshot[] = [];
  private error?: Error;
  private last = { field: "", time: 0 };
  private timer?: ReturnType<typeof setTimeout>;
  private saving?: Promise<void>;
  private readonly listeners = new Set<() => void>();

  constructor(
    space: string,
    stored: Stored,
    private readonly host: DraftHost,
  ) {
    this.place = { space, path: stored.path };
    this.take(stored);
  }

  subscribe = (listener: () => void) => {
    this.listeners.add(listener);
    this.host.onStatusChange();
    return () => {
      this.listeners.delete(listener);
      this.host.onStatusChange();
    };
  };

  /** It could not be saved, and no editor shows that: its page was left, or its file is gone. */
  get hasUnseenError(): boolean {
    return !!this.error && !this.listeners.size;
  }

  get isSaved(): boolean {
    return this.step === this.saved;
  }

  /** What the server has now. Undoing past somebody else's edit would overwrite it, so that cannot be done. */
  take(stored: Stored): void {
    this.stored = stored;
    this.step = this.saved = { text: stored.text ?? "", document: stored.document as YamlMap | null };
    [this.done, this.undone, this.error, this.unanswered] = [[], [], undefined, undefined];
    this.loadCount++;
    this.announce();
  }

  /** A reading may be older than the last save. */
  notice(stored: Stored): void {
    const isNews = stored.hash !== this.stored.hash && stored.edited_at > this.stored.edited_at;
    if (!isNews || !this.isSaved || this.saving) return;
    this.take(stored);
    this.host.onStoredChange();
  }

  edit = (change: (document: YamlMap) => YamlMap, { field, rename }: EditOptions = {}): void => {
    const { text, document } = this.step;
    if (!document || !this.stored.may_edit) return;
    const renames = new Map(this.step.renames);
    if (rename) renames.set([...renames].find(([, name]) => name === rename[0])?.[0] ?? rename[0], rename[1]);
    this.advance({ text, document: change(document), edited: "document", renames }, field);
  };

  type = (text: string): void => this.advance({ text, document: null, edited: "text" }, "text");
  undo = (): void => this.travel(this.done, this.undone);
  redo = (): void => this.travel(this.undone, this.done);

  /** Whether all has been saved. */
  async flush(): Promise<boolean> {
    clearTimeout(this.timer);
    await (this.saving ??= this.save().finally(() => (this.saving = undefined)));
    return this.isSaved;
  }

  /** After a conflict. What this replaces becomes a revision, even if it is the same user's from another window. */
  async overwrite(theirs: Stored | undefined): Promise<void> {
    if (theirs?.hash) await this.host.keepRevision({ ...this.place, hash: theirs.hash, message: "" });
    this.stored = theirs ?? { ...this.stored, hash: null };
    this.error = undefined;
    await this.flush();
  }

  /** After a conflict, too. A file that is gone goes back to what was last saved. */
  discard(theirs: Stored | undefined): void {
    this.take(theirs ?? this.stored);
  }

  /** After a refusal, back to what was last saved. It can be undone. */
  revertToSaved = (): void => {
    this.error = undefined;
    this.advance(this.saved);
  };

  private advance(step: Snapshot, field = ""): void {
    const time = performance.now();
    if (!field || field !== this.last.field || time - this.last.time > MERGE_EDITS_MS) {
      this.done = [...this.done.slice(1 - MAX_STEPS), this.step];
    }
    [this.last, this.undone] = [{ field, time }, []];
    this.show(step);
  }

  private travel(from: Snapshot[], to: Snapshot[]): void {
    const step = from.pop();
    if (!step) return;
    to.push(this.step);
    this.last.field = "";
    this.show({ ...step });
  }

  private show(step: Snapshot): void {
    this.step = step;
    this.later(SAVE_DELAY_MS);
    this.announce();
  }

  private later(delay: number): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => void this.flush(), delay);
  }

  private async save(): Promise<void> {
    while (!this.isSaved && !hasStatus(this.error, 409)) {
      const sent = this.unanswered ?? this.step;
      this.unanswered = undefined;
      const values = { document: sent.document, renames: Object.fromEntries(sent.renames ?? []) };
      const edit = { ...this.place, replaces: this.stored.hash, text: sent.text };
      try {
        this.stored = await this.host.save(sent.edited === "document" ? { ...edit, ...values } : edit);
      } catch (error) {
        this.error = error as Error;
        if (error instanceof ApiError && (error.status === 0 || error.status > 500)) this.unanswered = sent;
        if (isTemporary(this.error)) this.later(RETRY_MS);
        break;
      }
      const document = sent.edited === "document" ? sent.document : (this.stored.document as YamlMap | null);
      [this.saved, this.error] = [{ text: this.stored.text ?? sent.text, document }, undefined];
      if (this.step === sent) this.step = this.saved;
      this.host.onStoredChange();
    }
    this.announce();
  }

  private announce(): void {
    const { error } = this;
    this.state = {
      ...this.step,
      hash: this.stored.hash,
      status: hasStatus(error, 409) ? "conflict" : error ? "failed" : this.isSaved ? "saved" : "saving",
      error,
      mayEdit: this.stored.may_edit,
      canUndo: this.done.length > 0,
      canRedo: this.undone.length > 0,
      loadCount: this.loadCount,
    };
    this.listeners.forEach((listener) => listener());
    this.host.onStatusChange();
  }
}

/** The same save may succeed later. */
export function isTemporary(error: Error): boolean {
  return error instanceof ApiError && (error.status === 0 || error.status === 401 || error.status >= 500);
}
