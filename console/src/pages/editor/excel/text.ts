import { counted, defineText } from "@/shared/i18n/text";

export const useText = defineText({
  title: ["Import from Excel", "从 Excel 导入"],
  choose: ["Choose a workbook", "选择 Excel 文件"],
  another: ["Choose again", "重新选择"],
  drop: ["or drop an .xlsx file here", "或将 .xlsx 文件拖到此处"],
  template: ["Download the template", "下载模板"],
  drafts: ["Workflows are saved as drafts. Nothing is published.", "工作流只保存为草稿，不会发布或上线。"],
  into: (folder: string) => [
    `New workflows without a folder go to ${folder}.`,
    `未填写文件夹的新工作流将放入 ${folder}。`,
  ],
  tooLarge: ["The workbook is over 16 MiB. Split it into several.", "文件超过 16 MiB，请拆分为多个文件。"],
  confirm: (count: number) => [`Import ${counted(count, "workflow")}`, `导入 ${count} 个工作流`],
  import: ["Import", "导入"],
  imported: (count: number) => [
    `Imported ${counted(count, "workflow")}, not yet published`,
    `已导入 ${count} 个工作流，尚未发布`,
  ],
  overtaken: [
    "A draft has changed since the preview, so nothing was imported. This is what the import would do now.",
    "预览之后有草稿被修改，本次未导入任何内容。以下是最新的预览。",
  ],
  problems: (count: number) => [
    `${counted(count, "problem")} to fix. Nothing has been imported.`,
    `有 ${count} 处问题需要修改，未导入任何内容。`,
  ],
  notes: ["Notes", "提示"],
  sheet: ["Sheet", "工作表"],
  row: ["Row", "行"],
  column: ["Column", "列"],
  problem: ["Problem", "问题"],
  note: ["Note", "说明"],
  new: ["New", "新建"],
  changed: ["Changed", "修改"],
  moved: ["Moved", "移动"],
  same: (count: number) => [`${counted(count, "workflow")} unchanged`, `${count} 个工作流没有变化`],
  nothing: ["The drafts already match the workbook.", "草稿与文件内容一致，无需导入。"],
});
