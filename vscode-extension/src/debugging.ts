// Starts `spirv-mlir debug` from F5, a lens or a hazard. The editor speaks the protocol to it by itself.
import * as fs from "node:fs";
import * as path from "node:path";
import * as vscode from "vscode";
import { Target, targetOf } from "./places";
import { BINARY_SCHEME, Server } from "./server";

const TYPE = "spirv-mlir";
type Launch = Partial<vscode.DebugConfiguration>;

export class Debugging implements vscode.DebugConfigurationProvider, vscode.DebugAdapterDescriptorFactory, vscode.Disposable {
  private readonly subscriptions: vscode.Disposable[];

  constructor(
    private readonly server: Server,
    private readonly extensionPath: string,
  ) {
    this.subscriptions = [
      vscode.debug.registerDebugConfigurationProvider(TYPE, this),
      vscode.languages.registerEvaluatableExpressionProvider("mlir", { provideEvaluatableExpression: nameAt }),
      vscode.debug.registerDebugAdapterDescriptorFactory(TYPE, this),
    ];
  }

  async start(command: string, target: Target): Promise<void> {
    const launch = await this.launchAt(command, target);
    await vscode.debug.startDebugging(vscode.workspace.getWorkspaceFolder(vscode.Uri.file(launch.program)), launch);
  }

  /** F5 without a `launch.json` gives an empty configuration. */
  async resolveDebugConfiguration(folder: vscode.WorkspaceFolder | undefined, given: Launch): Promise<vscode.DebugConfiguration> {
    const launch = given.program ? given : { ...(await this.launchInEditor()), ...given };
    return { type: TYPE, request: "launch", name: "Kernel", cwd: folder?.uri.fsPath, stopAtEnd: true, ...launch };
  }

  async createDebugAdapterDescriptor(): Promise<vscode.DebugAdapterExecutable> {
    // As for the server, the workspace is not the folder that it starts in.
    return new vscode.DebugAdapterExecutable(await this.server.program(), ["debug"], { cwd: this.extensionPath });
  }

  async chooseWorkgroup(): Promise<void> {
    const session = vscode.debug.activeDebugSession;
    if (session?.type !== TYPE) {
      throw new Error("Start debugging a kernel first.");
    }
    const prompt = "The workgroup to show and to stop in, as X,Y,Z; or `any`, to stop in all again.";
    const workgroup = await vscode.window.showInputBox({ prompt });
    if (workgroup) {
      await session.customRequest("chooseWorkgroup", { workgroup });
    }
  }

  dispose(): void {
    this.subscriptions.forEach((subscription) => subscription.dispose());
  }

  private async launchInEditor(): Promise<Launch> {
    const document = vscode.window.activeTextEditor?.document;
    if (!document || document.languageId === "mlir") {
      return this.launchAt("spirv-mlir.debug", targetOf([]));
    }
    const { dir, name, base } = path.parse(document.fileName);
    const program = [base, name].map((stem) => path.join(dir, `${stem}.spv`)).find(fs.existsSync);
    if (!program) {
      throw new Error(`Compile it first, as with \`glslc -g ${base} -o ${name}.spv\`.`);
    }
    return { name: path.basename(program), program, stopOnEntry: !hasBreakpoints(document.uri) };
  }

  private async launchAt(command: string, target: Target): Promise<vscode.DebugConfiguration> {
    const uri = vscode.Uri.parse(target[0]);
    const isBinary = uri.scheme === BINARY_SCHEME;
    const launch = await this.server.execute<vscode.DebugConfiguration>(command, ...target, { starts: true });
    const showMlir = hasBreakpoints(uri);
    return { ...launch, view: isBinary ? target[0] : undefined, showMlir, stopOnEntry: !showMlir };
  }
}

/** By itself the editor would take `%5` for the number 5. */
function nameAt(document: vscode.TextDocument, position: vscode.Position): vscode.EvaluatableExpression | undefined {
  const range = document.getWordRangeAtPosition(position, /[%@][\w$]+/);
  return range && new vscode.EvaluatableExpression(range);
}

function hasBreakpoints(uri: vscode.Uri): boolean {
  return vscode.debug.breakpoints.some(
    (each) => each.enabled && each instanceof vscode.SourceBreakpoint && each.location.uri.toString() === uri.toString(),
  );
}
