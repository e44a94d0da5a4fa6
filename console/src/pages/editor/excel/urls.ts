/** The URLs for downloading workbooks. */

import { apiUrl } from "@/api/client";
import type { Language } from "@/shared/preferences";

/** Exports the whole space, unless a folder or a workflow is given. */
export function exportUrl(
  { space, folder, workflow }: { space: string; folder?: string; workflow?: string },
  language: Language,
): string {
  return apiUrl("/workbook", { space, folder, workflow: workflow ? [workflow] : [], language });
}

export function templateUrl(language: Language): string {
  return apiUrl("/workbook/template", { language });
}
