import assert from "node:assert/strict";
import * as fs from "node:fs";
import * as os from "node:os";
import * as path from "node:path";
import { after, test } from "node:test";
import { Search } from "../src/find-server";
import { OwnServer } from "../src/own-server";

const scratch = fs.mkdtempSync(path.join(os.tmpdir(), "own-server-"));
after(() => fs.rmSync(scratch, { recursive: true }));

const server = (version: string) => `echo spirv-mlir ${version}`;
const WORKING_PIP = `printf '#!/bin/sh\\n${server("0.10.0")}' > "$bin/spirv-mlir"; chmod +x "$bin/spirv-mlir"`;

/** A mock that answers the probe, makes an environment, and does `pip` in it. */
function python({ probe = "echo version 3.12", pip = WORKING_PIP } = {}): string {
  return `bin=$(dirname "$0"); for last; do :; done
case "$*" in
  *" -c "*) ${probe} ;;
  *"-m venv "*) mkdir "$last/bin"; cp "$0" "$last/bin/python" ;;
  *) ${pip} ;;
esac`;
}

function machine(programs: Record<string, string>) {
  const root = fs.mkdtempSync(path.join(scratch, "a machine-"));
  const at = (name: string) => path.join(root, name);
  const put = (name: string, script: string) => {
    fs.mkdirSync(path.dirname(at(name)), { recursive: true });
    fs.writeFileSync(at(name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  };
  Object.entries(programs).forEach((entry) => put(...entry));
  const release = (contents: string) => {
    put("dist/spirv_mlir_ls-0.10.0-py3-none-any.whl", contents);
    return new OwnServer(at("dist/spirv_mlir_ls-0.10.0-py3-none-any.whl"), at("storage"));
  };
  const environment = { PATH: [at("work/bin"), at("bin")].join(path.delimiter) };
  const search: Search = { setting: "", folders: [{ name: "work", path: at("work") }], trusted: true, home: at("home"), environment };
  const own = release("first");
  return {
    at,
    release,
    search,
    stored: () => fs.readdirSync(at("storage")),
    install: (changes: Partial<Search> = {}, signal = new AbortController().signal, onLine?: () => void) =>
      own.install({ ...search, ...changes }, { signal, onLine }),
    /** The program, and why to install. */
    async choose(changes: Partial<Search> = {}, from = own) {
      const choice = await from.choose({ ...search, ...changes });
      const program = "program" in choice ? path.relative(root, choice.program).replace(/^storage.*/, "own") : "none";
      return choice.lack ? `${program}: ${choice.lack}` : program;
    },
  };
}

test("with no server it offers its own, and then runs that", async () => {
  const { choose, install } = machine({ "bin/python3": python() });
  assert.match(await choose(), /^none: .*not found/);
  await install();
  assert.equal(await choose(), "own");
});

test("an older server serves until ours is installed, or for good if the setting names it", async () => {
  const { choose, install } = machine({ "bin/python3": python(), "bin/spirv-mlir": server("0.9.0") });
  assert.match(await choose(), /^bin\/spirv-mlir: .*version 0\.9\.0, which is older/);
  await install();
  assert.equal(await choose(), "own");
  assert.equal(await choose({ setting: "spirv-mlir" }), "bin/spirv-mlir");
  assert.equal(await choose({ setting: "misspelt" }), "none");
});

test("a server that is not older wins over ours, and a broken one does not", async () => {
  for (const [script, chosen] of [[server("0.10.0"), "bin/spirv-mlir"], [server("1.0"), "bin/spirv-mlir"], ["exit 1", "own"]] as const) {
    const { choose, install } = machine({ "bin/python3": python(), "bin/spirv-mlir": script });
    await install();
    assert.equal(await choose(), chosen);
  }
});

test("a new release of the extension replaces the environment", async () => {
  const { choose, install, release, search, stored } = machine({ "bin/python3": python() });
  await install();
  const next = release("second");
  assert.match(await choose({}, next), /^own: .*another release/);
  await next.install(search, { signal: new AbortController().signal });
  await next.tidy();
  assert.equal(await choose({}, next), "own");
  assert.equal(stored().length, 1);
});

test("an environment that is half made, or no longer runs, is not a server", async () => {
  for (const lost of ["installed", "bin/spirv-mlir"]) {
    const { at, choose, install, stored } = machine({ "bin/python3": python() });
    await install();
    fs.rmSync(at(`storage/${stored()[0]}/${lost}`));
    assert.match(await choose(), /^none: /);
  }
});

test("a failure gives pip's reason and leaves nothing", async () => {
  const pip = `${WORKING_PIP}; cat >&2 <<END
WARNING: Retrying (Retry(total=0)) after connection broken by 'NewConnectionError('<urllib3.HTTPSConnection object at 0x7f>: Name or service not known')': /simple/numpy/
ERROR: No matching distribution found for numpy
END
exit 1`;
  const { install, stored } = machine({ "bin/python3": python({ pip }) });
  await assert.rejects(install(), /could not reach its index: .*\('Name or service not known.*No matching distribution found for numpy/);
  assert.deepEqual(stored(), []);
});

test("cancelling ends pip and its children, and leaves nothing", { timeout: 120_000 }, async () => {
  const { install, stored } = machine({ "bin/python3": python({ pip: `${WORKING_PIP}; sleep 200 & echo Collecting; wait` }) });
  const attempt = new AbortController();
  let lines = 0;
  await assert.rejects(install({}, attempt.signal, () => ++lines === 2 && attempt.abort()), { name: "AbortError" });
  assert.deepEqual(stored(), []);
});

test("without a Python that will do, it says what to get", async () => {
  const withPython = (probe: string) => machine({ "bin/python3": python({ probe }) }).install();
  await assert.rejects(machine({}).install(), /Python 3\.10 or newer, and none is on PATH.*python\.org/);
  await assert.rejects(withPython("echo See the Store; exit 49"), /none is on PATH/);
  await assert.rejects(withPython("echo version 3.9"), /python3 is Python 3\.9/);
  await assert.rejects(withPython("echo version 3.11; exit 1"), /apt install python3\.11-venv/);
  await machine({ "bin/python3": python({ probe: "echo version 3.9" }), "bin/python3.12": python() }).install();
});

test("an untrusted workspace supplies no Python, and no server to ask for its version", async () => {
  const telltale = 'touch "$0.ran"';
  const { at, choose, install } = machine({ "work/bin/python3": telltale, "work/bin/spirv-mlir": telltale });
  await assert.rejects(install({ trusted: false, interpreter: at("work/bin/python3") }), /none is on PATH/);
  assert.match(await choose({ trusted: false }), /^none: .*not trusted/);
  assert.deepEqual(fs.readdirSync(at("work/bin")).sort(), ["python3", "spirv-mlir"]);
});
