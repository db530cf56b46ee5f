// Decides which program to run. It knows nothing of the editor, so that it can be tested without one.
import * as fs from "node:fs";
import * as path from "node:path";

export interface Search {
  /** The value of `spirv-mlir.serverPath`. */
  setting: string;
  folders: readonly { name: string; path: string }[];
  trusted: boolean;
  /** The interpreter chosen in the Python extension. */
  interpreter?: string;
  home: string;
  environment: NodeJS.ProcessEnv;
}

export type Found = { program: string } | { problem: string };

const COMMAND = "spirv-mlir";
const ENVIRONMENT_FOLDERS = [".venv", "venv", "env", ".conda"];
const WINDOWS = process.platform === "win32";
export const SCRIPTS = WINDOWS ? "Scripts" : "bin";
export const EXECUTABLE = WINDOWS ? ".exe" : "";

export function findServer(search: Search): Found {
  const setting = search.setting.trim();
  const present = (setting ? configured(setting, search) : customary(search)).flatMap(runnable);
  const program = present.find((file) => search.trusted || !isInWorkspace(file, search));
  if (program) {
    return { program };
  }
  if (present.length > 0) {
    return { problem: "The spirv-mlir server is inside this workspace, which is not trusted." };
  }
  const wrongSetting = "`spirv-mlir.serverPath` names no program that can be run. Clear it, and the extension finds or installs a server.";
  return { problem: setting ? wrongSetting : "The spirv-mlir server was not found." };
}

function configured(setting: string, search: Search): string[] {
  const file = setting.replace(/^~(?=[/\\])|\$\{userHome\}/, () => search.home);
  const variable = /\$\{workspaceFolder(?::([^}]+))?\}/.exec(file);
  if (variable) {
    return search.folders
      .filter((folder) => !variable[1] || folder.name === variable[1])
      .map((folder) => path.resolve(folder.path, file.replace(variable[0], () => folder.path)));
  }
  if (path.isAbsolute(file)) {
    return [file];
  }
  const folders = path.basename(file) === file ? searchPath(search) : search.folders.map((folder) => folder.path);
  return folders.map((folder) => path.join(folder, file));
}

function customary(search: Search): string[] {
  const environments = search.folders.flatMap((folder) => ENVIRONMENT_FOLDERS.map((name) => path.join(folder.path, name)));
  const beside = search.interpreter && path.isAbsolute(search.interpreter) ? path.dirname(search.interpreter) : undefined;
  return [
    ...environments.map((environment) => path.join(environment, SCRIPTS)),
    ...(beside ? [beside, path.join(beside, SCRIPTS)] : []),
    ...searchPath(search),
    // Where pipx and uv install, which is often not on the PATH of an editor started from a desktop.
    path.join(search.home, ".local", "bin"),
  ].map((folder) => path.join(folder, COMMAND));
}

/** A relative entry of PATH would mean whichever folder the editor was started in. */
export function searchPath(search: Search): string[] {
  return (search.environment.PATH ?? "").split(path.delimiter).filter((folder) => path.isAbsolute(folder));
}

function runnable(file: string): string[] {
  return (WINDOWS ? [`${file}.exe`, file] : [file]).filter((candidate) => {
    try {
      fs.accessSync(candidate, fs.constants.X_OK);
      return fs.statSync(candidate).isFile();
    } catch {
      return false;
    }
  });
}

/** A link counts at both ends: the workspace chooses where its own links lead. */
export function isInWorkspace(file: string, search: Search): boolean {
  const roots = search.folders.flatMap((folder) => bothEnds(folder.path));
  return bothEnds(file).some((end) =>
    roots.some((root) => {
      const relative = path.relative(root, end);
      return relative.split(path.sep)[0] !== ".." && !path.isAbsolute(relative);
    }),
  );
}

function bothEnds(name: string): string[] {
  try {
    return [name, fs.realpathSync(name)];
  } catch {
    return [name];
  }
}
