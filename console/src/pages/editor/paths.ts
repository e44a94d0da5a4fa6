/** What a path in a project is. */

export const FOLDERS = {
  workflow: "workflows",
  dataset: "datasets",
  transform: "transforms",
  stream: "streams",
} as const;
export const SPACE_FILE = "dawnline.yaml";
/** What keeps a folder that is empty, on the server and in git. */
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

/** That of what a file defines, or else its own. */
export function nameOf(path: string): string {
  return kindOf(path) ? fileName(path).replace(/\.\w+$/, "") : fileName(path);
}

export function joinPath(folder: string, name: string): string {
  return folder ? `${folder}/${name}` : name;
}

export function isWithin(path: string, folder: string): boolean {
  return `${path}/`.startsWith(`${folder}/`);
}
