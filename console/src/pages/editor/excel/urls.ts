/** Where workbooks are downloaded from. */

import { apiUrl } from "@/api/client";
import type { Language } from "@/shared/preferences";

/** Of a whole space, unless a folder or a workflow is given. */
export function exportUrl(
  { space, folder, workflow }: { space: string; folder?: string; workflow?: string },
  language: Language,
): string {
  return apiUrl("/workbook", { space, folder, workflow: workflow ? [workflow] : [], language });
}

export function templateUrl(language: Language): string {
  return apiUrl("/workbook/template", { language });
}
