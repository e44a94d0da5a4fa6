import { counted, defineText } from "../i18n/text";

function some(names: string[]): string {
  return names.length === 1 ? `${names[0]}` : counted(names.length, "workflow");
}

function several(names: string[]): string {
  return names.length === 1 ? `${names[0]}` : `${names.length} 个工作流`;
}

export const useText = defineText({
  askOnline: (names: string[]) => [`Put ${some(names)} online?`, `上线 ${several(names)}？`],
  askRollback: (names: string[]) => [`Roll back ${some(names)}?`, `回滚 ${several(names)}？`],
  askOffline: (names: string[]) => [`Take ${some(names)} offline?`, `下线 ${several(names)}？`],
  askFreeze: (names: string[]) => [`Freeze ${some(names)}?`, `冻结 ${several(names)}？`],
  askUnfreeze: (names: string[]) => [`Unfreeze ${some(names)}?`, `解冻 ${several(names)}？`],
  askTimerOn: (names: string[]) => [`Switch on the timer of ${some(names)}?`, `开启 ${several(names)} 的定时？`],
  askTimerOff: (names: string[]) => [`Switch off the timer of ${some(names)}?`, `关闭 ${several(names)} 的定时？`],
  timerOnEffect: [
    "It fires from the next slot. Slots that have passed do not run; a backfill runs them.",
    "从下一个计划时间开始触发。已经过去的周期不会运行，如有需要请补数据。",
  ],
  timerOffEffect: [
    "The timer creates no instances, so downstream workflows will wait. Existing instances continue, and it can still be run by hand. Publishing does not switch it back.",
    "到点后不再生成实例，下游会因此等待。已有实例不受影响，也仍可手动运行。再次发布不会改变此开关。",
  ],
  switchOn: ["Switch on", "开启"],
  switchOff: ["Switch off", "关闭定时"],
  timerIsOn: ["The timer is on", "定时已开启"],
  timerIsOff: ["The timer is off", "定时已关闭"],
  onlineEffect: [
    "Instances that have not begun move to the version below. Past slots do not run, unless the workflow asks to catch up.",
    "尚未开始的实例将改用下列版本。除非工作流配置了历史补跑，否则不会触发过去的周期。",
  ],
  alreadyOnline: ["That is online already.", "所选版本已经在线上。"],
  stopCatchup: (names: string) => [
    `Stop the catch-up that is running for ${names}`,
    `停止 ${names} 正在进行的历史补跑`,
  ],
  wentOnline: ["Put online", "已上线"],
  offlineEffect: [
    "No new instances are made, waiting ones are cancelled and running ones finish. Nothing can be rerun while it is offline. Versions stay.",
    "不再生成新实例，等待中的实例将被取消，运行中的实例会继续到结束。下线期间无法重跑，版本仍会保留。",
  ],
  needed: ["Online workflows depend on it", "仍有线上工作流依赖于此"],
  needs: (reader: string, upstream: string) => [`${reader} needs ${upstream}`, `${reader} 依赖 ${upstream}`],
  force: [
    "Force: they run without waiting for it while it is offline",
    "强制下线：下线期间，这些下游不再等待而直接运行",
  ],
  alsoDelete: ["Also delete all instances and their logs", "同时删除全部实例及其日志"],
  willDelete: (count: number) => [
    `${counted(count, "instance")} will be deleted. This cannot be undone.`,
    `将删除 ${count} 个实例，且无法恢复。`,
  ],
  wentOffline: ["Taken offline", "已下线"],
  freezeEffect: [
    "Tasks that have not started are held at once, and their downstream waits. Running tasks finish. Slots still become instances.",
    "尚未开始的任务会立即暂缓运行，下游随之等待；运行中的任务不受影响。到点后仍会生成实例。",
  ],
  frozen: ["Frozen", "已冻结"],
  noneHeld: ["No instance is being held.", "当前没有被冻结的实例。"],
  held: (count: number) => [`The freeze is holding ${counted(count, "instance")}:`, `当前有 ${count} 个实例被冻结：`],
  runHeld: ["Let them go on", "继续运行这些实例"],
  skipHeld: ["Skip them, as cancelled", "跳过，记为已取消"],
  backfillsGoOn: ["Backfills that are waiting go on either way.", "无论选择哪一项，等待中的补数据都会继续运行。"],
  unfrozen: ["Unfrozen", "已解冻"],
  stillHeld: (count: number) => [
    `Unfrozen. Still held: ${counted(count, "instance")}`,
    `已解冻，仍有 ${count} 个实例处于冻结状态`,
  ],
  others: (count: number) => [`and ${count.toLocaleString("en")} more`, `另有 ${count} 项`],
});
