import type { GetFields } from "@/api/client";

export type Filters = GetFields<"/workflows">;

export const MATCHES = ["fuzzy", "exact", "prefix", "suffix"] as const;
export const CYCLES = ["minute", "hour", "day", "week", "month", "year", "none"] as const;
export const STATES = ["online", "online_with_new_version", "published", "draft"] as const;
export const SWITCHES = ["mine", "changed_today", "frozen"] as const;

/** Reads the filters from the URL, which uses the API's field names. `folder` is `space` or `space/path`. */
export function filtersOf(fields: URLSearchParams, chosenSpace: string | undefined): Filters {
  const [space, ...path] = (fields.get("folder") ?? "").split("/");
  const isWithin = !!space && (!chosenSpace || space === chosenSpace);
  return {
    space: isWithin ? space : chosenSpace,
    folder: (isWithin && path.join("/")) || undefined,
    search: fields.get("search") ?? undefined,
    match: MATCHES.find((each) => each === fields.get("match")),
    owner: fields.getAll("owner"),
    type: fields.getAll("type"),
    cycle: CYCLES.filter((each) => fields.has("cycle", each)),
    state: STATES.filter((each) => fields.has("state", each)),
    published_from: fields.get("published_from") ?? undefined,
    published_to: fields.get("published_to") ?? undefined,
    ...Object.fromEntries(SWITCHES.map((name) => [name, fields.has(name) || undefined])),
  };
}
