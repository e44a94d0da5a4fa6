import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { ApiError } from "@/api/errors";
import { Draft, type DraftHost, type Stored } from "@/pages/editor/drafts/Draft";

type Edit = Parameters<DraftHost["save"]>[0];

/** Holds one file, whose text is JSON. Like the real server, it refuses an edit that replaces another version. */
class FakeServer implements DraftHost {
  stored = this.version('{"a":"0"}', 0);
  edits: Edit[] = [];
  revisions: string[] = [];
  /** Thrown by the next saves, in order. */
  failures: Error[] = [];
  private count = 0;

  private version(text: string, count: number) {
    const edited_at = new Date(count * 1000).toISOString();
    return { path: "w.yaml", text, hash: text, document: JSON.parse(text), edited_at, may_edit: true } as Stored;
  }

  write(text: string): Stored {
    return (this.stored = this.version(text, ++this.count));
  }

  async save(edit: Edit) {
    this.edits.push(edit);
    const failure = this.failures.shift();
    if (failure) throw failure;
    if (edit.replaces !== null && edit.replaces !== this.stored.hash) throw new ApiError(409, "changed");
    return this.write(edit.document ? JSON.stringify(edit.document) : edit.text);
  }

  async keepRevision({ hash }: { hash: string }) {
    this.revisions.push(hash);
  }

  onStoredChange() {}
  onStatusChange() {}
}

let server: FakeServer;
let draft: Draft;

const set = (a: string, field?: string) => draft.edit((old) => ({ ...old, a }), { field });
const shown = () => draft.state.document?.a;
const wait = (milliseconds: number) => vi.advanceTimersByTimeAsync(milliseconds);

beforeEach(() => {
  vi.useFakeTimers();
  server = new FakeServer();
  draft = new Draft("sales", server.stored, server);
});

afterEach(() => vi.useRealTimers());

describe("undo", () => {
  test("goes back through the edits, and redo goes forward again", () => {
    expect(draft.state).toMatchObject({ canUndo: false, canRedo: false });
    set("1");
    set("2");
    const seen = [draft.undo, draft.undo, draft.undo, draft.redo, draft.redo, draft.redo].map((step) => {
      step();
      return shown();
    });
    expect(seen).toEqual(["1", "0", "0", "1", "2", "2"]);
  });

  test("a new edit drops what could be redone", () => {
    set("1");
    draft.undo();
    set("2");
    expect(draft.state.canRedo).toBe(false);
  });

  test.each([
    { second: "a", pause: 100, undone: "0" },
    { second: "a", pause: 1600, undone: "1" },
    { second: "b", pause: 100, undone: "1" },
  ])("an edit of $second, $pause ms after one of a, is undone to $undone", async ({ second, pause, undone }) => {
    set("1", "a");
    await wait(pause);
    set("2", second);
    draft.undo();
    expect(shown()).toBe(undone);
  });

  test("an edit after an undo is a step of its own, even in the same field", () => {
    set("1");
    set("2", "a");
    draft.undo();
    set("3", "a");
    draft.undo();
    expect(shown()).toBe("1");
  });

  test("keeps the last 200 steps", () => {
    for (let step = 1; step <= 250; step++) set(String(step));
    while (draft.state.canUndo) draft.undo();
    expect(shown()).toBe("50");
  });

  test("after a save, restores the earlier text exactly", async () => {
    draft.load(server.write('{ "a":  "0" }'));
    set("1");
    await draft.flush();
    draft.undo();
    await draft.flush();
    expect(server.stored.text).toBe('{ "a":  "0" }');
  });

  test("cannot go back past another user's edit", async () => {
    set("1");
    await draft.flush();
    draft.loadIfNewer(server.write('{"a":"theirs"}'));
    expect(draft.state).toMatchObject({ document: { a: "theirs" }, canUndo: false, status: "saved" });
  });
});

describe("saving", () => {
  test("quick edits are sent once, after a pause", async () => {
    set("1");
    await wait(500);
    set("2");
    await wait(500);
    expect([draft.state.status, server.edits.length]).toEqual(["saving", 0]);
    await wait(100);
    expect([draft.state.status, server.edits.length, server.stored.text]).toEqual(["saved", 1, '{"a":"2"}']);
  });

  test("an edit made during a save is saved after it", async () => {
    set("1");
    const saving = draft.flush();
    set("2");
    expect(await saving).toBe(true);
    expect(server.edits.map((edit) => edit.replaces)).toEqual(['{"a":"0"}', '{"a":"1"}']);
  });

  test("two renames of one task are sent as one", async () => {
    draft.edit((old) => old, { rename: ["x", "y"] });
    draft.edit((old) => old, { rename: ["y", "z"] });
    await draft.flush();
    expect(server.edits[0]?.renames).toEqual({ x: "z" });
  });

  test("a save that got no answer is sent again before later edits", async () => {
    server.failures = [new ApiError(0, "offline")];
    set("1");
    await draft.flush();
    set("2");
    await wait(600);
    expect(server.edits.map((edit) => edit.document)).toEqual([{ a: "1" }, { a: "1" }, { a: "2" }]);
  });

  test.each([
    { status: 503, later: "saved" },
    { status: 401, later: "saved" },
    { status: 400, later: "failed" },
  ])("three seconds after the status $status, the draft is $later", async ({ status, later }) => {
    server.failures = [new ApiError(status, "no")];
    set("1");
    expect(await draft.flush()).toBe(false);
    await wait(3000);
    expect(draft.state.status).toBe(later);
  });

  test("a refused edit can be reverted, and that can be undone", async () => {
    server.failures = [new ApiError(400, "no")];
    set("1");
    await draft.flush();
    draft.revertToSaved();
    expect([shown(), draft.state.status]).toEqual(["0", "saved"]);
    draft.undo();
    expect(shown()).toBe("1");
  });

  test("a read that is older than the last save is ignored", async () => {
    const old = server.stored;
    set("1");
    await draft.flush();
    draft.loadIfNewer(old);
    expect(shown()).toBe("1");
  });

  test("a user who may not edit changes nothing", () => {
    draft.load({ ...server.stored, may_edit: false });
    set("1");
    expect([shown(), draft.isSaved]).toEqual(["0", true]);
  });
});

describe("a conflict", () => {
  const THEIRS = '{"a":"theirs"}';

  beforeEach(async () => {
    set("mine");
    draft.loadIfNewer(server.write(THEIRS));
    await draft.flush();
  });

  test("keeps both versions, and sends nothing more until it is resolved", async () => {
    expect([draft.state.status, shown()]).toEqual(["conflict", "mine"]);
    set("mine again");
    await wait(10_000);
    expect([draft.state.status, server.edits.length, server.stored.text]).toEqual(["conflict", 1, THEIRS]);
  });

  test("keeping mine first saves theirs as a revision", async () => {
    await draft.overwrite(server.stored);
    expect([draft.state.status, server.revisions, server.stored.text]).toEqual(["saved", [THEIRS], '{"a":"mine"}']);
  });

  test("keeping mine conflicts again if the file has changed once more", async () => {
    const theirs = server.stored;
    server.write('{"a":"newer"}');
    await draft.overwrite(theirs);
    expect([draft.state.status, server.stored.text]).toEqual(["conflict", '{"a":"newer"}']);
  });

  test("keeping mine creates a deleted file again", async () => {
    await draft.overwrite(undefined);
    expect([draft.state.status, server.revisions, server.edits.at(-1)?.replaces]).toEqual(["saved", [], null]);
  });

  test("discarding mine shows theirs, with nothing to undo", () => {
    draft.discard(server.stored);
    expect(draft.state).toMatchObject({ document: { a: "theirs" }, status: "saved", canUndo: false });
  });

  test("discarding mine for a deleted file shows what was last saved", () => {
    draft.discard(undefined);
    expect([shown(), draft.state.status]).toEqual(["0", "saved"]);
  });

  test("is reported as unseen only while no editor shows the draft", () => {
    const unsubscribe = draft.subscribe(() => {});
    expect(draft.hasUnseenError).toBe(false);
    unsubscribe();
    expect(draft.hasUnseenError).toBe(true);
  });
});
