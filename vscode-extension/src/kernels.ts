// Runs a kernel on the server's simulator. What it finds comes as diagnostics, inlay hints and hovers.
import * as vscode from "vscode";
import { Target } from "./places";
import { Server } from "./server";
import { TextViews } from "./text-views";

interface Run {
  invocation: string;
  flags: string;
  text: string;
}

export class Kernels {
  /** Each file's last run, by URI. */
  private readonly shown = new Map<string, Run>();

  constructor(
    private readonly server: Server,
    private readonly outputs: TextViews,
  ) {}

  run(target: Target): Promise<void> {
    return this.start("spirv-mlir.run", target);
  }

  /** A view of a binary has no place for a `run` comment. */
  async runWithFlags(target: Target): Promise<void> {
    const prompt = "Flags of `spirv-mlir run`, such as --groups 2 --push rows=4. What you leave out is searched.";
    const flags = await vscode.window.showInputBox({ prompt, value: this.shown.get(target[0])?.flags });
    if (flags !== undefined) {
      await this.start("spirv-mlir.runWithFlags", target, { flags });
    }
  }

  async chooseInvocation(target: Target): Promise<void> {
    const prompt = "Whose values to show: X,Y,Z in the workgroup, then @X,Y,Z of the workgroup. What you leave out is 0.";
    const invocation = await vscode.window.showInputBox({ prompt, value: this.shown.get(target[0])?.invocation });
    if (invocation) {
      await this.start("spirv-mlir.chooseInvocation", target, { invocation });
    }
  }

  private async start(command: string, target: Target, options = {}): Promise<void> {
    const result = await this.server.runTask<Run>("Running the kernel", command, ...target, options);
    this.shown.set(target[0], result);
    if (result.text) {
      await this.outputs.showBeside(target[0], "printed", result.text);
    }
  }
}
