/** The API requests of the instance actions. */

import { post, type Schema } from "@/api/client";
import type { SubmitOptions } from "../plans/usePreview";

export type InstanceAction = "kill" | "rerun" | "resume" | "markSuccess" | "delete" | "release";

export interface Target {
  /** An instance that is not stored has no id. */
  id?: number | null;
  space: string;
  workflow: string;
  slot: string;
  bizdate?: string;
  grain?: Schema<"PlannedInstance">["grain"];
  /** Limits the action to these tasks of this instance. */
  only?: string[];
}

export interface Choices {
  downstream: boolean;
  latest: boolean | undefined;
  unmet: "refuse" | "upstream" | "ignore";
  noRetry: boolean;
  outputs: Record<string, string>;
  skipHeld: boolean;
}

export interface Effect {
  digest?: string | null;
  instances: (Target & Pick<Schema<"SelectedInstance">, "params" | "dropped_params" | "restores">)[];
  leftOut: Schema<"LeftOutInstance">[];
  stale: Target[];
}

export function nameOf(target: Target) {
  return target.id == null ? { workflow: `${target.space}/${target.workflow}`, slot: target.slot } : { id: target.id };
}

/** All targets go in one request, so that one plan puts them in dependency order. A dry run changes nothing. */
export async function send(
  verb: InstanceAction,
  targets: Target[],
  choices: Choices,
  sending: SubmitOptions,
): Promise<Effect> {
  const { dry_run, confirmed, request_id, params } = sending;
  const isWhole = verb === "delete" || verb === "release";
  const instances = targets.map((each) => ({ ...nameOf(each), tasks: isWhole ? undefined : each.only }));
  const nothing = { leftOut: [], stale: [] };
  if (verb === "kill" || verb === "release") {
    if (dry_run) return { ...nothing, instances: targets };
    const answer = await (verb === "kill"
      ? post("/instances/kill", { instances })
      : post("/instances/release", { instances, skip_held: choices.skipHeld }));
    return { ...nothing, ...answer };
  }
  if (verb === "delete") return { ...nothing, ...(await post("/instances/delete", { instances, dry_run, confirmed })) };

  const launch = { instances, dry_run, confirmed, request_id };
  const running = {
    ...launch,
    params,
    latest: choices.latest,
    upstream: choices.unmet === "upstream",
    ignore_dependencies: choices.unmet === "ignore",
    no_retry: choices.noRetry,
  };
  const downstream = choices.downstream && targets.some((each) => each.only?.length);
  const plan = await (verb === "markSuccess"
    ? post("/marks", { ...launch, outputs: choices.outputs })
    : verb === "resume"
      ? post("/resumptions", running)
      : post("/reruns", { ...running, downstream }));
  return {
    digest: plan.digest,
    instances: plan.instances.map((each) => ({ ...each, only: each.tasks ?? undefined })),
    leftOut: plan.left_out ?? [],
    stale: plan.stale ?? [],
  };
}
