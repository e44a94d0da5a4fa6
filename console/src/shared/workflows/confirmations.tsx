/** The confirmations for putting workflows online, taking them offline and unfreezing them. Each shows a dry run. */

import { useMutation, useQuery } from "@tanstack/react-query";
import { Alert, App, Radio } from "antd";
import { useState, type ReactNode } from "react";
import { post, type PostFields, type PostRoute, type Schema } from "@/api/client";
import { refresh } from "@/api/queries";
import { ConfirmError, isPlanChanged } from "../plans/ConfirmError";
import { instanceLabel } from "../times";
import { DialogFooter } from "../ui/buttons";
import { LabeledCheckbox } from "../ui/formFields";
import { QueryResult } from "../ui/QueryResult";
import { useText } from "./text";

const SHOWN = 8;

export interface ConfirmationProps {
  workflows: string[];
  onEnd: (isDone: boolean) => void;
}

function useDryRun<R extends PostRoute>(route: R, fields: PostFields<R>) {
  return useQuery({
    queryKey: ["dry run", route, fields],
    queryFn: () => post(route, { ...(fields as object), dry_run: true } as PostFields<R>),
    gcTime: 0,
    refetchOnWindowFocus: false,
  });
}

export function ShortList({ lines }: { lines: string[] }) {
  const text = useText();
  return (
    <ul className="lines" style={{ margin: 0, paddingLeft: 18 }}>
      {lines.slice(0, SHOWN).map((line, place) => (
        <li key={place}>{line}</li>
      ))}
      {lines.length > SHOWN && <li className="muted">{text.others(lines.length - SHOWN)}</li>}
    </ul>
  );
}

interface ConfirmFormProps extends Pick<ConfirmationProps, "onEnd"> {
  verb: string;
  danger?: boolean;
  isReady: boolean;
  plan: { data?: { digest?: string | null }; refetch: () => Promise<unknown> };
  /** Sends the request with the shown plan's digest, and returns the success message. */
  work: (confirmed?: string | null) => Promise<string>;
  children: ReactNode;
}

function ConfirmForm({ verb, danger, isReady, plan, work, onEnd, children }: ConfirmFormProps) {
  const { message } = App.useApp();
  const mutation = useMutation({
    mutationFn: () => work(plan.data?.digest),
    onSuccess(done) {
      void message.success(done);
      void refresh();
      onEnd(true);
    },
    onError: (error) => isPlanChanged(error) && plan.refetch(),
  });
  return (
    <div className="stack">
      {children}
      {mutation.error && <ConfirmError error={mutation.error} />}
      <DialogFooter
        verb={verb}
        danger={danger}
        disabled={!isReady}
        loading={mutation.isPending}
        onClick={() => mutation.mutate()}
        onCancel={() => onEnd(false)}
      />
    </div>
  );
}

export function ConfirmOnline({
  workflows,
  version,
  verb,
  onEnd,
}: ConfirmationProps & { version?: number; verb: string }) {
  const text = useText();
  const [stops, setStops] = useState(false);
  const plan = useDryRun("/workflows/online", { workflows, version, stop_catchup: true });
  const work = (confirmed?: string | null) =>
    post("/workflows/online", { workflows, version, stop_catchup: stops, confirmed }).then(() => text.wentOnline);
  return (
    <ConfirmForm verb={verb} isReady={!!plan.data?.changes.length} {...{ plan, work, onEnd }}>
      <QueryResult query={plan}>
        {({ changes, warnings = [], stopped_catchups: catchups = [] }) => (
          <>
            <span>{changes.length ? text.onlineEffect : text.alreadyOnline}</span>
            <ShortList lines={changes.map((each) => `${each.workflow} → v${each.version}`)} />
            {warnings.length > 0 && <Alert type="warning" showIcon title={<ShortList lines={warnings} />} />}
            {catchups.length > 0 && (
              <LabeledCheckbox
                label={text.stopCatchup(catchups.map((each) => each.workflow).join(", "))}
                checked={stops}
                onChange={setStops}
              />
            )}
          </>
        )}
      </QueryResult>
    </ConfirmForm>
  );
}

export function ConfirmOffline({ workflows, deleting, onEnd }: ConfirmationProps & { deleting: boolean }) {
  const text = useText();
  const [force, setForce] = useState(false);
  const [deletes, setDeletes] = useState(deleting);
  // Force the dry run, so that it lists the dependent workflows instead of failing because of them.
  const plan = useDryRun("/workflows/offline", { workflows, force: true, delete: deletes });
  const work = (confirmed?: string | null) =>
    post("/workflows/offline", { workflows, force, delete: deletes, confirmed }).then(() => text.wentOffline);
  const isReady = !!plan.data && (force || !plan.data.cut?.length);
  return (
    <ConfirmForm
      verb={deletes ? text.offlineAndDelete : text.offline}
      danger
      isReady={isReady}
      {...{ plan, work, onEnd }}
    >
      <span>{text.offlineEffect}</span>
      {workflows.length > 1 && <ShortList lines={workflows} />}
      <LabeledCheckbox label={text.alsoDelete} checked={deletes} onChange={setDeletes} />
      <QueryResult query={plan}>
        {({ cut = [], deleted = 0 }) => (
          <>
            {deletes && <Alert type="error" showIcon title={text.willDelete(deleted)} />}
            {cut.length > 0 && (
              <>
                <Alert
                  type="warning"
                  showIcon
                  title={text.needed}
                  description={<ShortList lines={cut.map((each) => text.needs(each.reader, each.upstream))} />}
                />
                <LabeledCheckbox label={text.force} checked={force} onChange={setForce} />
              </>
            )}
          </>
        )}
      </QueryResult>
    </ConfirmForm>
  );
}

export function ConfirmUnfreeze({ workflows, onEnd }: ConfirmationProps) {
  const text = useText();
  const [skips, setSkips] = useState(false);
  const plan = useDryRun("/workflows/unfreeze", { workflows });
  function outcome({ instances = [] }: Schema<"FreezeResult">) {
    const held = instances.filter((each) => each.state === "frozen").length;
    return held ? text.stillHeld(held) : text.unfrozen;
  }
  const work = (confirmed?: string | null) =>
    post("/workflows/unfreeze", { workflows, skip_held: skips, confirmed }).then(outcome);
  return (
    <ConfirmForm verb={text.unfreeze} danger={skips} isReady={!!plan.data} {...{ plan, work, onEnd }}>
      {workflows.length > 1 && <ShortList lines={workflows} />}
      <QueryResult query={plan}>
        {({ instances = [], operations = [] }) => (
          <>
            <span>{instances.length ? text.held(instances.length) : text.noneHeld}</span>
            {instances.length > 0 && (
              <>
                <ShortList lines={instances.map((each) => `${each.workflow} ${instanceLabel(each)}`)} />
                <Radio.Group value={skips} onChange={(event) => setSkips(event.target.value)}>
                  <Radio value={false}>{text.runHeld}</Radio>
                  <Radio value={true}>{text.skipHeld}</Radio>
                </Radio.Group>
              </>
            )}
            {operations.length > 0 && <span className="muted">{text.backfillsGoOn}</span>}
          </>
        )}
      </QueryResult>
    </ConfirmForm>
  );
}
