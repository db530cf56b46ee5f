import assert from "node:assert/strict";
import * as fs from "node:fs";
import * as os from "node:os";
import * as path from "node:path";
import { after, test } from "node:test";
import { findServer, Search } from "../src/find-server";

const scratch = fs.mkdtempSync(path.join(os.tmpdir(), "find-server-"));
after(() => fs.rmSync(scratch, { recursive: true }));

/** Lays out a machine with these programs. `find` gives the chosen one, or the problem. */
function machine(...programs: string[]) {
  const root = fs.mkdtempSync(path.join(scratch, "machine-"));
  const at = (name: string) => path.join(root, name);
  for (const program of programs) {
    fs.mkdirSync(path.dirname(at(program)), { recursive: true });
    fs.writeFileSync(at(program), "", { mode: 0o755 });
  }
  const find = (changes: Partial<Search> = {}) => {
    const folders = ["work", "other"].map((name) => ({ name, path: at(name) }));
    const found = findServer({ setting: "", folders, trusted: true, home: at("home"), environment: { PATH: at("bin") }, ...changes });
    return "program" in found ? path.relative(root, found.program) : found.problem;
  };
  return { at, find };
}

test("the setting comes first, then the workspace's environment, then PATH", () => {
  const { find } = machine("work/tools/ls", "work/.venv/bin/spirv-mlir", "bin/spirv-mlir");
  assert.equal(find({ setting: "${workspaceFolder}/tools/ls" }), "work/tools/ls");
  assert.equal(find(), "work/.venv/bin/spirv-mlir");
  assert.equal(find({ folders: [] }), "bin/spirv-mlir");
});

test("the setting may name a folder of the workspace, the home folder, or a command", () => {
  const { find } = machine("work/ls", "other/ls", "home/ls", "bin/ls");
  assert.equal(find({ setting: "${workspaceFolder:other}/ls" }), "other/ls");
  assert.equal(find({ setting: "./ls" }), "work/ls");
  assert.equal(find({ setting: "~/ls" }), "home/ls");
  assert.equal(find({ setting: "ls" }), "bin/ls");
});

test("the chosen interpreter's environment and pipx's folder are searched", () => {
  const { at, find } = machine("conda/bin/spirv-mlir", "home/.local/bin/spirv-mlir");
  assert.equal(find({ interpreter: at("conda/bin/python") }), "conda/bin/spirv-mlir");
  assert.equal(find(), "home/.local/bin/spirv-mlir");
});

test("a missing server is reported, and a wrong setting does not fall back", () => {
  assert.match(machine().find(), /not found/);
  assert.match(machine("bin/spirv-mlir").find({ setting: "/no/such" }), /serverPath` names no program/);
});

test("an untrusted workspace supplies no program, by any route", () => {
  const { at, find } = machine("work/.venv/bin/spirv-mlir", "elsewhere/tool", "bin/unrelated");
  fs.symlinkSync(at("elsewhere/tool"), at("work/link"));
  fs.symlinkSync(at("work/.venv/bin/spirv-mlir"), at("bin/link"));
  const routes = [
    {},
    { setting: "${workspaceFolder}/.venv/bin/spirv-mlir" },
    { setting: "${workspaceFolder}/link" },
    { setting: "link" },
    { setting: "spirv-mlir", environment: { PATH: at("work/.venv/bin") } },
  ];
  for (const route of routes) {
    assert.match(find({ ...route, trusted: false }), /not trusted/);
  }
});

test("an untrusted workspace still gets a server from outside", () => {
  assert.equal(machine("work/.venv/bin/spirv-mlir", "bin/spirv-mlir").find({ trusted: false }), "bin/spirv-mlir");
});
