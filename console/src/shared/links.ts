/** The routes of the console's pages. */

const part = encodeURIComponent;

function query(fields: Record<string, string | number | null | undefined>): string {
  const pairs = Object.entries(fields).flatMap(([name, value]) => (value == null ? [] : [[name, String(value)]]));
  return pairs.length ? `?${new URLSearchParams(pairs)}` : "";
}

export type WorkflowTab = "grid" | "plan" | "report" | "versions" | "log" | "code" | "permissions";

export const links = {
  workflow: (space: string, name: string, tab?: WorkflowTab, task?: string) =>
    `/workflows/${part(space)}/${part(name)}${tab ? `/${tab}` : ""}${query({ task })}`,
  /** An instance that is not stored yet has no id. With a task, the page opens that task's log. */
  instance: (it: { id?: number | null; space: string; workflow: string; slot: string }, task?: string | null) =>
    it.id == null
      ? `/instances/${part(it.space)}/${part(it.workflow)}${query({ slot: it.slot, task })}`
      : `/instances/${it.id}${query({ task })}`,
  editor: (space: string, path?: string | null, view: { task?: string; mode?: string } = {}) =>
    `/editor/${part(space)}${query({ path, ...view })}`,
  stream: (space: string, name: string) => `/streams/${part(space)}/${part(name)}`,
  operation: (id: number) => `/operations/${id}`,
  graph: (space: string, name: string) => `/graph${query({ workflow: `${space}/${name}` })}`,
  /** `workflow` is `space/name`. A state filter means the current state, so it leaves out earlier runs. */
  runs: (filters: { workflow?: string; state?: string; from?: string; to?: string; stale?: "true" } = {}) =>
    `/runs${query({ ...filters, latest: filters.state && "true" })}`,
};
