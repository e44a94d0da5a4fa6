import { useNavigate } from "react-router";
import { get, post } from "@/api/client";
import { refresh } from "@/api/queries";
import { counted, defineText } from "@/shared/i18n/text";
import { links } from "@/shared/links";
import { useAction } from "@/shared/useAction";
import { ShortList } from "@/shared/workflows/confirmations";
import { base64Of } from "../base64";
import { forgetDrafts, saveAll } from "../drafts/openDrafts";
import { FOLDERS, isWithin, joinPath, KEEP_FILE, kindOf } from "../paths";
import { useProject } from "../project";

const MAX_BYTES = 32 * 2 ** 20;
const FIRST_TEXTS: Record<keyof typeof FOLDERS, string> = {
  workflow: "tasks:\n",
  dataset: "",
  transform: "outputs:\n",
  stream: "connection: flink\nsavepoints:\n",
};

const useText = defineText({
  removing: (path: string) => [`Delete ${path}?`, `删除 ${path}？`],
  stays: [
    "Published versions and their instances stay. “dawnline pull” deletes these files from the project:",
    "已发布的版本及其实例会保留。执行 dawnline pull 时将从项目中删除以下文件：",
  ],
  replacing: (path: string) => [`Replace ${path}?`, `覆盖 ${path}？`],
  kept: ["The current content stays in the file's history.", "当前内容会保留在修订历史中。"],
  replace: ["Replace", "覆盖"],
  large: (name: string) => [`${name} is over 32 MiB`, `${name} 超过 32 MiB`],
  uploaded: (count: number) => [`Uploaded ${counted(count, "file")}`, `已上传 ${count} 个文件`],
});

export function useFileActions(open: string | null) {
  const [text, navigate, { space, files }] = [useText(), useNavigate(), useProject()];
  const { act, confirm } = useAction();

  async function openAndRefresh(path?: string | null) {
    if (path !== open) await navigate(links.editor(space, path));
    await refresh("all");
  }

  async function send(file: File, path: string): Promise<boolean> {
    if (file.size > MAX_BYTES) throw new Error(text.large(file.name));
    let replaces = null;
    if (files.some((each) => each.path === path)) {
      if (!(await confirm({ title: text.replacing(path), content: text.kept, verb: text.replace }))) return false;
      replaces = (await get("/draft/text", { space, path })).hash;
      await post("/draft/revisions", { space, path, hash: replaces ?? "", message: "" });
    }
    await post("/drafts", { space, path, content: await base64Of(file), replaces });
    return true;
  }

  return {
    async create(path: string) {
      const kind = kindOf(path);
      await post("/draft/text", { space, path, text: kind ? FIRST_TEXTS[kind] : "", replaces: null });
      await openAndRefresh(path.endsWith(KEEP_FILE) ? open : path);
    },
    async move(path: string, to: string) {
      await saveAll(space);
      await post("/draft/move", { space, path, to });
      await openAndRefresh(open && isWithin(open, path) ? to + open.slice(path.length) : open);
      forgetDrafts(space, path);
    },
    async copy(path: string, to: string) {
      await saveAll(space);
      await post("/draft/copy", { space, path, to });
      await openAndRefresh(to);
    },
    async remove(path: string) {
      const plan = await act(() => post("/draft/remove", { space, path, dry_run: true }));
      const content = (
        <>
          {text.stays} <ShortList lines={plan?.paths ?? []} />
        </>
      );
      if (!plan || !(await confirm({ title: text.removing(path), content, verb: text.delete, danger: true }))) return;
      if (!(await act(() => post("/draft/remove", { space, path, confirmed: plan.digest })))) return;
      await openAndRefresh(open && isWithin(open, path) ? null : open);
      forgetDrafts(space, path);
    },
    async upload(folder: string, chosen: File[]) {
      async function work() {
        let count = 0;
        await saveAll(space);
        for (const file of chosen) count += Number(await send(file, joinPath(folder, file.name)));
        return count;
      }
      await act(work, text.uploaded);
      await refresh("all");
    },
  };
}
