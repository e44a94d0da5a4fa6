/** A file that is being edited, with autosave, undo and conflict handling. It outlives its page, so no edit is lost. */

import type { PostFields, Schema } from "@/api/client";
import { ApiError, hasStatus } from "@/api/errors";
import type { YamlMap } from "../document";

const SAVE_DELAY_MS = 600;
const RETRY_MS = 3000;
const MERGE_EDITS_MS = 1500;
const MAX_STEPS = 200;

export type Stored = Schema<"DraftText">;

/** One complete state of the file. Undo saves an earlier snapshot, which also restores deleted comments. */
interface Snapshot {
  text: string;
  document: YamlMap | null;
  /** The form that the user edited. The server updates the other form on saving. */
  edited?: "text" | "document";
  /** Old task names in `text`, mapped to their new names in `document`. */
  renames?: Map<string, string>;
}

export interface DraftState extends Snapshot {
  hash: string | null;
  status: "saved" | "saving" | "failed" | "conflict";
  error?: Error;
  mayEdit: boolean;
  canUndo: boolean;
  canRedo: boolean;
  /** Increases when the server's text is loaded. Use it as a React key, to clear a text editor's own undo history. */
  loadCount: number;
}

export interface EditOptions {
  /** Edits to one field in quick succession are undone together. */
  field?: string;
  rename?: [old: string, name: string];
}

/** The draft's connection to the server and to the rest of the console. */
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
  /** A save that got no answer. The server may have stored it, so it is sent again first to avoid a conflict. */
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
    this.load(stored);
  }

  subscribe = (listener: () => void) => {
    this.listeners.add(listener);
    this.host.onStatusChange();
    return () => {
      this.listeners.delete(listener);
      this.host.onStatusChange();
    };
  };

  /** A save failed and no editor shows the error, because the page was left or the file is gone. */
  get hasUnseenError(): boolean {
    return !!this.error && !this.listeners.size;
  }

  get isSaved(): boolean {
    return this.step === this.saved;
  }

  /** Loads the server's version. Clears the history, because an undo would overwrite another user's edit. */
  load(stored: Stored): void {
    this.stored = stored;
    this.step = this.saved = { text: stored.text ?? "", document: stored.document as YamlMap | null };
    [this.done, this.undone, this.error, this.unanswered] = [[], [], undefined, undefined];
    this.loadCount++;
    this.notify();
  }

  /** Loads a fetched version, unless there are unsaved edits or it is older than the last save. */
  loadIfNewer(stored: Stored): void {
    const isNewer = stored.hash !== this.stored.hash && stored.edited_at > this.stored.edited_at;
    if (!isNewer || !this.isSaved || this.saving) return;
    this.load(stored);
    this.host.onStoredChange();
  }

  edit = (change: (document: YamlMap) => YamlMap, { field, rename }: EditOptions = {}): void => {
    const { text, document } = this.step;
    if (!document || !this.stored.may_edit) return;
    const renames = new Map(this.step.renames);
    if (rename) renames.set([...renames].find(([, name]) => name === rename[0])?.[0] ?? rename[0], rename[1]);
    this.pushStep({ text, document: change(document), edited: "document", renames }, field);
  };

  type = (text: string): void => this.pushStep({ text, document: null, edited: "text" }, "text");
  undo = (): void => this.moveInHistory(this.done, this.undone);
  redo = (): void => this.moveInHistory(this.undone, this.done);

  /** Saves now, and returns whether everything is saved. */
  async flush(): Promise<boolean> {
    clearTimeout(this.timer);
    await (this.saving ??= this.save().finally(() => (this.saving = undefined)));
    return this.isSaved;
  }

  /** Resolves a conflict by keeping this draft. The other version is always kept as a revision. */
  async overwrite(theirs: Stored | undefined): Promise<void> {
    if (theirs?.hash) await this.host.keepRevision({ ...this.place, hash: theirs.hash, message: "" });
    this.stored = theirs ?? { ...this.stored, hash: null };
    this.error = undefined;
    await this.flush();
  }

  /** Resolves a conflict by dropping this draft. If the file is gone, returns to the last saved state. */
  discard(theirs: Stored | undefined): void {
    this.load(theirs ?? this.stored);
  }

  /** Returns to the last saved state after the server refused a save. This can be undone. */
  revertToSaved = (): void => {
    this.error = undefined;
    this.pushStep(this.saved);
  };

  private pushStep(step: Snapshot, field = ""): void {
    const time = performance.now();
    if (!field || field !== this.last.field || time - this.last.time > MERGE_EDITS_MS) {
      this.done = [...this.done.slice(1 - MAX_STEPS), this.step];
    }
    [this.last, this.undone] = [{ field, time }, []];
    this.show(step);
  }

  private moveInHistory(from: Snapshot[], to: Snapshot[]): void {
    const step = from.pop();
    if (!step) return;
    to.push(this.step);
    this.last.field = "";
    this.show({ ...step });
  }

  private show(step: Snapshot): void {
    this.step = step;
    this.scheduleSave(SAVE_DELAY_MS);
    this.notify();
  }

  private scheduleSave(delay: number): void {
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
        if (isTemporary(this.error)) this.scheduleSave(RETRY_MS);
        break;
      }
      const document = sent.edited === "document" ? sent.document : (this.stored.document as YamlMap | null);
      [this.saved, this.error] = [{ text: this.stored.text ?? sent.text, document }, undefined];
      if (this.step === sent) this.step = this.saved;
      this.host.onStoredChange();
    }
    this.notify();
  }

  private notify(): void {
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

/** Whether the same save may succeed later. */
export function isTemporary(error: Error): boolean {
  return error instanceof ApiError && (error.status === 0 || error.status === 401 || error.status >= 500);
}
