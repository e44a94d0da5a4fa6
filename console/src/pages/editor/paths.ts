/** Helpers for the paths of a project's files. */

export const FOLDERS = {
  workflow: "workflows",
  dataset: "datasets",
  transform: "transforms",
  stream: "streams",
} as const;
export const SPACE_FILE = "dawnline.yaml";
/** The file that keeps an empty folder, on the server and in git. */
export const KEEP_FILE = ".gitkeep";

export type Kind = keyof typeof FOLDERS;
export const KINDS = Object.keys(FOLDERS) as Kind[];

export function kindOfFolder(path: string): Kind | undefined {
  return KINDS.find((kind) => `${path}/`.startsWith(`${FOLDERS[kind]}/`));
}

export function kindOf(path: string): Kind | undefined {
  return /\.ya?ml$/i.test(path) ? kindOfFolder(path) : undefined;
}

export function folderOf(path: string): string {
  return path.slice(0, Math.max(path.lastIndexOf("/"), 0));
}

export function fileName(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

/** Returns the name of the workflow, dataset or other object that a file defines, or else the file name. */
export function nameOf(path: string): string {
  return kindOf(path) ? fileName(path).replace(/\.\w+$/, "") : fileName(path);
}

export function joinPath(folder: string, name: string): string {
  return folder ? `${folder}/${name}` : name;
}

export function isWithin(path: string, folder: string): boolean {
  return `${path}/`.startsWith(`${folder}/`);
}
