// The server that the extension installs for itself, from the wheel that it carries. Nothing here needs the editor.
//
// A virtual environment cannot be moved, so each attempt gets a new folder, and is marked once its server has run.
// That also lets two windows install at once.
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import * as path from "node:path";
import { findPython } from "./find-python";
import { EXECUTABLE, findServer, Found, SCRIPTS, Search } from "./find-server";
import { Running, runProgram } from "./processes";
import { isOlder, versionOf } from "./versions";

const PREFIX = "env-";
/** Holds the digest of the wheel. */
const MARK = "installed";
const ABANDONED_AFTER_MS = 24 * 3600 * 1000;

/** `lack` says why the wheel should be installed, if it should. */
export type Choice = Found & { lack?: string };

export class OwnServer {
  readonly version: string;
  private readonly digest: string;

  constructor(
    private readonly wheel: string,
    private readonly storage: string,
  ) {
    this.version = path.basename(wheel).split("-")[1] ?? "";
    this.digest = createHash("sha256").update(fs.readFileSync(wheel)).digest("hex");
  }

  /** The setting's server wins, then one that is found and is not older than ours. An old one serves until ours is installed. */
  async choose(search: Search): Promise<Choice> {
    const result = findServer(search);
    const found = "program" in result ? result.program : undefined;
    if (search.setting.trim()) {
      return result;
    }
    const cwd = path.dirname(this.wheel);
    const version = found && (await versionOf(found, cwd));
    if (found && version && !isOlder(version, this.version)) {
      return { program: found };
    }
    let earlier: string | undefined;
    for (const { folder, digest } of this.environments()) {
      if (digest && (await versionOf(serverIn(folder), cwd))) {
        if (digest === this.digest) {
          return { program: serverIn(folder) };
        }
        earlier = serverIn(folder);
      }
    }
    if (earlier) {
      return { program: earlier, lack: "The spirv-mlir server was installed by another release of this extension." };
    }
    if (found && version) {
      return { program: found, lack: `The server ${found} is version ${version}, which is older than this extension.` };
    }
    const lack = "problem" in result ? result.problem : `The server ${found} does not run.`;
    return { problem: `${lack} Run \`SPIR-V: Install the Server\`.`, lack };
  }

  /** Throws an error with the reason, and then leaves nothing behind. */
  async install(search: Search, watching: Omit<Running, "cwd">): Promise<void> {
    fs.mkdirSync(this.storage, { recursive: true });
    const running = { ...watching, cwd: this.storage };
    const python = await findPython(search, running);
    const folder = fs.mkdtempSync(path.join(this.storage, PREFIX));
    // `-I` keeps PYTHONPATH from making pip think that it has a package already.
    const flags = ["-I", "-X", "utf8", "-u", "-m"];
    const pip = [path.join(folder, SCRIPTS, `python${EXECUTABLE}`), ...flags, "pip"] as const;
    try {
      running.onLine?.(`Making an environment with ${python}`);
      await succeed([python, ...flags, "venv", folder], running);
      await succeed([...pip, "install", "--no-input", "--no-user", "--prefer-binary", "--disable-pip-version-check", this.wheel], running);
      await succeed([serverIn(folder), "--version"], running);
      fs.writeFileSync(path.join(folder, MARK), this.digest);
    } catch (error) {
      await remove(folder);
      throw error;
    }
  }

  /** Keeps the newest of this release, and any that another window may be making or have just made. */
  async tidy(): Promise<void> {
    const environments = this.environments();
    const inUse = environments.find(({ digest }) => digest === this.digest);
    for (const { folder, digest, changed } of environments.filter((each) => each !== inUse)) {
      if ((digest && digest !== this.digest) || Date.now() - changed > ABANDONED_AFTER_MS) {
        await remove(folder);
      }
    }
  }

  /** The newest first. */
  private environments(): { folder: string; digest?: string; changed: number }[] {
    const names = fs.existsSync(this.storage) ? fs.readdirSync(this.storage).filter((name) => name.startsWith(PREFIX)) : [];
    const environments = names.map((name) => {
      const [folder, mark] = [path.join(this.storage, name), path.join(this.storage, name, MARK)];
      const changed = fs.statSync(folder, { throwIfNoEntry: false })?.mtimeMs ?? 0;
      return { folder, digest: fs.existsSync(mark) ? fs.readFileSync(mark, "utf8") : undefined, changed };
    });
    return environments.sort((one, other) => other.changed - one.changed);
  }
}

function serverIn(environment: string): string {
  return path.join(environment, SCRIPTS, `spirv-mlir${EXECUTABLE}`);
}

/** The mark goes first: Windows keeps the files that are in use, and a later `tidy` gets those. */
async function remove(folder: string): Promise<void> {
  fs.rmSync(path.join(folder, MARK), { force: true });
  await fs.promises.rm(folder, { recursive: true, force: true, maxRetries: 3 }).catch(() => undefined);
}

async function succeed(command: readonly [string, ...string[]], running: Running): Promise<void> {
  const { succeeded, lines } = await runProgram(command, running);
  running.signal.throwIfAborted();
  if (!succeeded) {
    throw new Error(reasonIn(lines));
  }
}

/** When pip cannot reach its index, the error says only that a package has no versions. A warning has the cause. */
function reasonIn(lines: string[]): string {
  const causes = lines.flatMap((line) => /after connection broken by '(.*)': \//.exec(line)?.[1] ?? []);
  const network = causes.slice(-1).map((cause) => `pip could not reach its index: ${cause.replace(/<[^>]* object at \w+>[:,] /, "")}`);
  const errors = lines.flatMap((line) => /^\s*error: (.*)/i.exec(line)?.[1] ?? []);
  const told = errors.length > 0 ? errors.slice(0, 3) : lines.filter((line) => line.trim()).slice(-3);
  return [...network, ...told].join("; ") || "A step failed without a message.";
}
