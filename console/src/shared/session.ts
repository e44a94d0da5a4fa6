/** The current user and space. Pages hide what a role may not do, but only the server enforces it. */

import { createContext, useContext } from "react";
import type { Schema } from "@/api/client";
import { useGet } from "@/api/queries";
import { chosenSpace } from "./preferences";

export const ROLES = ["viewer", "operator", "developer", "admin"] as const;
export type Role = (typeof ROLES)[number];

export const CurrentUserContext = createContext<Schema<"CurrentUser"> | null>(null);

export function useCurrentUser(): Schema<"CurrentUser"> {
  const me = useContext(CurrentUserContext);
  if (!me) throw new Error("nobody is signed in");
  return me;
}

export function hasRole(held: Role | null | undefined, needed: Role): boolean {
  return held != null && ROLES.indexOf(held) >= ROLES.indexOf(needed);
}

/** Whether the user has a role in a space, or may have it on one of its workflows by a grant. */
export function useHasRole(): (role: Role, space: string) => boolean {
  const me = useCurrentUser();
  const granted = { viewer: "viewer", user: "operator", owner: "developer" } as const;
  return (role, space) =>
    me.is_admin ||
    hasRole(me.roles[space], role) ||
    me.grants.some((grant) => grant.space === space && grant.level && hasRole(granted[grant.level], role));
}

/** The space chosen in the header, which filters the lists. Undefined means all spaces. */
export function useSpace(): string | undefined {
  const chosen = chosenSpace.use();
  const spaces = useSpaces();
  return chosen && (!spaces || spaces.some((each) => each.name === chosen)) ? chosen : undefined;
}

export function useSpaces() {
  return useGet("/spaces", undefined, { everyMs: 30_000 }).data;
}
