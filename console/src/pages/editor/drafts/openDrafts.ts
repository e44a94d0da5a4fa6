/** The drafts that have been opened in this browser tab, and their connection to React and to the server. */

import { useEffect, useSyncExternalStore } from "react";
import { post } from "@/api/client";
import { ApiError } from "@/api/errors";
import { queryClient } from "@/api/queries";
import { isWithin } from "../paths";
import { Draft, type DraftHost, type DraftState, type Stored } from "./Draft";

const DEPENDENT_QUERIES = [
  "/draft/text",
  "/draft/check",
  "/draft/script",
  "/draft/revisions",
  "/draft/revisions/diff",
  "/drafts/changes",
  "/stream/draft",
];

const HOST: DraftHost = {
  save: (edit) => post("/draft/text", edit),
  keepRevision: (revision) => post("/draft/revisions", revision),
  onStoredChange: refreshDraftQueries,
  onStatusChange: findUnseenErrors,
};

/** Refetches the queries that are computed from drafts. */
export function refreshDraftQueries(): void {
  void queryClient.invalidateQueries({
    predicate: ({ queryKey }) => DEPENDENT_QUERIES.includes(queryKey[0] as string),
  });
}

const drafts = new Map<string, Draft>();
const watchers = new Set<() => void>();
let failedDrafts: Draft[] = [];

function findUnseenErrors(): void {
  const found = [...drafts.values()].filter((draft) => draft.hasUnseenError);
  if (!found.length && !failedDrafts.length) return;
  failedDrafts = found;
  watchers.forEach((watcher) => watcher());
}

function watch(watcher: () => void) {
  watchers.add(watcher);
  return () => watchers.delete(watcher);
}

export function useUnsavedDrafts(): Draft[] {
  return useSyncExternalStore(watch, () => failedDrafts);
}

addEventListener("beforeunload", (event) => {
  if ([...drafts.values()].some((draft) => !draft.isSaved)) event.preventDefault();
});

function draftOf(space: string, stored: Stored): Draft {
  const key = joinedKey(space, stored.path);
  const draft = drafts.get(key) ?? new Draft(space, stored, HOST);
  drafts.set(key, draft);
  return draft;
}

export function useDraft(space: string, stored: Stored): [Draft, DraftState] {
  const draft = draftOf(space, stored);
  useEffect(() => draft.loadIfNewer(stored), [draft, stored]);
  return [draft, useSyncExternalStore(draft.subscribe, () => draft.state)];
}

/** Saves the space's drafts, or throws. Call it before any request that reads drafts on the server. */
export async function saveAll(space: string): Promise<void> {
  for (const draft of drafts.values()) {
    if (draft.place.space === space && !(await draft.flush())) {
      throw new ApiError(409, `${draft.place.path}: ${draft.state.error?.message}`);
    }
  }
}

/** Drops the drafts of a file or folder that was moved or deleted. */
export function forgetDrafts(space: string, path: string): void {
  for (const key of drafts.keys()) if (isWithin(key, joinedKey(space, path))) drafts.delete(key);
  findUnseenErrors();
}

function joinedKey(space: string, path: string): string {
  return `${space}/${path}`;
}
