// Which release a server is.
import { runProgram } from "./processes";

const PATIENCE_MS = 60_000;

export function isOlder(version: string, than: string): boolean {
  return version.localeCompare(than, "en", { numeric: true }) < 0;
}

/** Undefined if it does not run, as when the Python that it was installed for is gone. */
export async function versionOf(server: string, cwd: string): Promise<string | undefined> {
  const { lines } = await runProgram([server, "--version"], { cwd, signal: AbortSignal.timeout(PATIENCE_MS) });
  return /^spirv-mlir (\S+)$/m.exec(lines.join("\n"))?.[1];
}
