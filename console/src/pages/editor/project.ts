/** The context with the space that is being edited. */

import { createContext, useContext } from "react";
import type { Schema } from "@/api/client";
import { useGet } from "@/api/queries";
import { kindOf, nameOf, type Kind } from "./paths";

export interface Project extends Schema<"ProjectFiles"> {
  space: string;
  shapes: Schema<"FormFields">;
}

export const ProjectContext = createContext<Project | null>(null);

export function useProject(): Project {
  const project = useContext(ProjectContext);
  if (!project) throw new Error("no space is open");
  return project;
}

/** Loads a project's files and form shapes as one query. */
export function useProjectQuery(space: string) {
  const tree = useGet("/drafts/tree", { space }, { everyMs: 10_000 });
  const shapes = useGet("/forms", undefined, { everyMs: 3_600_000 });
  return {
    data: tree.data && shapes.data && { ...tree.data, space, shapes: shapes.data },
    error: tree.error ?? shapes.error,
    refetch: () => Promise.all([tree.refetch(), shapes.refetch()]),
  };
}

export function namesOf(project: Project, kind: Kind): string[] {
  return project.files.flatMap(({ path }) => (kindOf(path) === kind ? [nameOf(path)] : []));
}

/** Returns a file's problems. The check reads the whole space, so it runs after a save and not after every event. */
export function useCheck(path: string) {
  return useGet("/draft/check", { space: useProject().space, path }, { everyMs: 30_000 }).data;
}
