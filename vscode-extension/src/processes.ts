// Runs a program to its end.
import { spawn } from "node:child_process";
import * as path from "node:path";
import * as readline from "node:readline";

export interface Running {
  /** Never a workspace: version managers and Python itself pick up files from the working folder. */
  cwd: string;
  signal: AbortSignal;
  onLine?: (line: string) => void;
}

export interface Outcome {
  succeeded: boolean;
  /** Both of its outputs, or why it did not start. */
  lines: string[];
}

/** The signal ends the program and its children, which counts as a failure. */
export function runProgram([program, ...words]: readonly [string, ...string[]], { cwd, signal, onLine }: Running): Promise<Outcome> {
  const lines: string[] = [];
  return new Promise<boolean>((resolve) => {
    signal.throwIfAborted();
    const child = spawn(program, words, { cwd, stdio: ["ignore", "pipe", "pipe"], windowsHide: true, detached: process.platform !== "win32" });
    const end = () => child.pid && endTree(child.pid);
    signal.addEventListener("abort", end);
    for (const input of [child.stdout, child.stderr]) {
      readline.createInterface({ input }).on("line", (line) => {
        lines.push(line);
        onLine?.(line);
      });
    }
    child.on("error", (error) => lines.push(error.message));
    child.on("close", (status) => {
      signal.removeEventListener("abort", end);
      resolve(status === 0);
    });
  }).then(
    (succeeded) => ({ succeeded, lines }),
    (error) => ({ succeeded: false, lines: [String(error)] }),
  );
}

function endTree(pid: number): void {
  if (process.platform === "win32") {
    const taskkill = path.join(process.env.SystemRoot ?? "C:\\Windows", "System32", "taskkill.exe");
    spawn(taskkill, ["/pid", String(pid), "/t", "/f"], { windowsHide: true }).on("error", () => undefined);
    return;
  }
  try {
    process.kill(-pid, "SIGKILL");
  } catch {
    // It has just ended by itself.
  }
}
