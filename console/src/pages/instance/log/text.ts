import { defineText } from "@/shared/i18n/text";

export const useText = defineText({
  search: ["Search the whole log", "搜索整个日志"],
  matchCase: ["Match case", "区分大小写"],
  previous: ["Previous match", "上一个匹配"],
  next: ["Next match", "下一个匹配"],
  none: ["No match", "没有匹配"],
  noMore: ["No more matches", "没有更多匹配"],
  searching: (percent: number) => [`Searching, ${percent}%`, `搜索中 ${percent}%`],
  start: ["Go to the start", "跳到开头"],
  end: ["Go to the end", "跳到末尾"],
  position: ["Position in the log", "日志位置"],
  following: ["Following", "实时跟随"],
  paused: ["Not following", "已暂停跟随"],
  gap: (size: string) => [
    `${size} left out here, as the log is over its limit`,
    `日志超出大小上限，此处省略了 ${size}`,
  ],
  empty: ["This attempt wrote nothing.", "本次尝试没有任何输出。"],
  silent: ["This attempt has no output yet.", "暂时还没有输出。"],
  purged: [
    "This log has been purged because it was older than the retention period.",
    "该日志已超过保留期限，已被清理。",
  ],
  elsewhere: (server: string) => [
    `This log is on ${server}, which ran the task. Open that server's console.`,
    `该日志保存在运行此任务的服务器 ${server} 上，请到那台服务器的控制台查看。`,
  ],
});

export function sizeOf(bytes: number): string {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 3);
  return `${(bytes / 1024 ** power).toFixed(power ? 1 : 0)} ${["B", "KiB", "MiB", "GiB"][power]}`;
}
