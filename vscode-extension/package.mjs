// Builds the server's wheel, and the .vsix that carries it. Both take their version from the server.
import { createVSIX } from "@vscode/vsce";
import { execFileSync } from "node:child_process";
import { copyFileSync, readdirSync, rmSync } from "node:fs";

const python = process.env.PYTHON ?? (process.platform === "win32" ? "py" : "python3");

rmSync("dist", { recursive: true, force: true });
execFileSync(python, ["-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", "dist", ".."], { stdio: "inherit" });
const [wheel] = readdirSync("dist");
copyFileSync("../examples/race.mlir", "dist/race.mlir");
await createVSIX({
  version: wheel.split("-")[1],
  updatePackageJson: false,
  dependencies: false,
  allowMissingRepository: true,
  packagePath: "spirv-mlir.vsix",
});
