// Finds a Python that can make an environment for the server.
import * as fs from "node:fs";
import * as path from "node:path";
import { isInWorkspace, Search, searchPath } from "./find-server";
import { Running, runProgram } from "./processes";
import { isOlder } from "./versions";

const OLDEST = "3.10";
// Where the system's `python3` is too old, a newer one often stands beside it.
const NUMBERED = ["python3.14", "python3.13", "python3.12", "python3.11", "python3.10"];
const PROBE = `
import sys
print("version %d.%d" % sys.version_info[:2])
import ensurepip, venv
`;

/** Throws an error that says what to get. */
export async function findPython(search: Search, running: Running): Promise<string> {
  let tooOld: string | undefined;
  let incomplete: string | undefined;
  for (const python of candidates(search)) {
    const { succeeded, lines } = await runProgram([python, "-I", "-c", PROBE], { ...running, onLine: undefined });
    running.signal.throwIfAborted();
    // Windows and macOS come with a `python3` that only says how to get Python.
    const version = /^version (\d+\.\d+)$/m.exec(lines.join("\n"))?.[1];
    if (version && isOlder(version, OLDEST)) {
      tooOld ??= `${python} is Python ${version}`;
    } else if (version && succeeded) {
      return python;
    } else if (version) {
      incomplete ??= `${python} lacks the module \`venv\` or \`ensurepip\`. On Debian and Ubuntu, run \`sudo apt install python${version}-venv\`.`;
    }
  }
  throw new Error(
    incomplete ??
      `It needs Python ${OLDEST} or newer, and ${tooOld ?? "none is on PATH"}. Get it from https://www.python.org/downloads/ or your package manager, and restart the editor.`,
  );
}

function candidates(search: Search): string[] {
  const names = process.platform === "win32" ? ["py.exe", "python3.exe", "python.exe"] : ["python3", "python", ...NUMBERED];
  const onPath = names.flatMap((name) => searchPath(search).map((folder) => path.join(folder, name)));
  const chosen = search.interpreter && path.isAbsolute(search.interpreter) ? [search.interpreter] : [];
  const present = [...onPath, ...chosen].filter(isPresent);
  // The environment serves every workspace, so it should not rest on a Python that one of them holds.
  const outside = present.filter((file) => !isInWorkspace(file, search));
  return [...new Set([...outside, ...(search.trusted ? present : [])])];
}

/** Follows no link, since the aliases of the Microsoft Store can only be run. */
function isPresent(file: string): boolean {
  try {
    return !fs.lstatSync(file).isDirectory();
  } catch {
    return false;
  }
}
