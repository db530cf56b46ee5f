import * as vscode from "vscode";
import { BinaryViews } from "./binary-view";
import { Debugging } from "./debugging";
import { openExample } from "./example";
import { HeatMaps } from "./heat-map";
import { InstructionViews } from "./instruction-view";
import { Kernels } from "./kernels";
import { plain, reasonOf } from "./messages";
import { claimPassLogs } from "./pass-logs";
import { Passes } from "./passes";
import { targetOf } from "./places";
import { DECODED_SCHEME, isCancellation, Server } from "./server";
import { TextViews } from "./text-views";

type Handlers = Record<string, (...parameters: unknown[]) => unknown>;

let running: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const server: Server = new Server(context, {
    // The client library registers the server's own commands, which code lenses and code actions name.
    executeCommand: (command, parameters) =>
      tellingFailure(() => {
        const handler = ofLenses[command.replace("spirv-mlir.", "")];
        return handler ? handler(...parameters) : server.execute(command, ...parameters);
      }),
    provideCodeLenses: async (document, token, next) => (await next(document, token))?.flatMap(withInstructionsLens),
  });
  const instructions = new InstructionViews(server);
  const binaries = new BinaryViews(server);
  const heatMaps = new HeatMaps(server);
  const passes = new Passes(server);
  const [outputs, decoded] = [new TextViews("spirv-mlir-output"), new TextViews(DECODED_SCHEME)];
  const kernels = new Kernels(server, outputs);
  const debugging = new Debugging(server, context.extensionPath);

  const ofLenses: Handlers = {
    profile: (...parameters) => heatMaps.profile(targetOf(parameters)),
    passDiff: (...parameters) => passes.showDiff(targetOf(parameters)),
    runPiece: async (...parameters) => {
      const target = targetOf(parameters);
      const { text } = await server.runTask<{ text: string }>("Running the piece", "spirv-mlir.runPiece", ...target);
      await outputs.showBeside(target[0], "output", text);
    },
    writeChecks: (...parameters) => server.runTask("Running the piece", "spirv-mlir.writeChecks", ...targetOf(parameters)),
    run: (...parameters) => kernels.run(targetOf(parameters)),
    runWithFlags: (...parameters) => kernels.runWithFlags(targetOf(parameters)),
    chooseInvocation: (...parameters) => kernels.chooseInvocation(targetOf(parameters)),
    debug: (...parameters) => debugging.start("spirv-mlir.debug", targetOf(parameters)),
    debugHazard: (...parameters) => debugging.start("spirv-mlir.debugHazard", targetOf(parameters)),
    deserialize: async (...parameters) => {
      const result = await server.execute<{ text: string }>("spirv-mlir.deserialize", ...parameters);
      const [source, place] = targetOf(parameters);
      if (place) {
        await decoded.showBeside(source, `line-${place.line + 1}`, result.text);
      }
      return result;
    },
  };

  const commands: Handlers = {
    serializeModule: () => server.execute("spirv-mlir.serialize", ...targetOf([])),
    showInstructions: (...parameters) => instructions.show(...targetOf(parameters)),
    runKernel: () => ofLenses.run?.(),
    showInvocation: () => ofLenses.chooseInvocation?.(),
    debugKernel: () => ofLenses.debug?.(),
    chooseWorkgroup: () => debugging.chooseWorkgroup(),
    profileKernel: () => ofLenses.profile?.(),
    showPassDiff: () => ofLenses.passDiff?.(),
    goToNextChange: (...parameters) => passes.step(1, parameters),
    goToPreviousChange: (...parameters) => passes.step(-1, parameters),
    browsePasses: (given) => passes.browse(given),
    runTestPiece: () => ofLenses.runPiece?.(),
    writePieceChecks: () => ofLenses.writeChecks?.(),
    openBinary: async (given) => {
      const filters = { "SPIR-V binary": ["spv", "vmfb"], "Any file": ["*"] };
      const binary = given instanceof vscode.Uri ? given : (await vscode.window.showOpenDialog({ filters }))?.[0];
      return binary && binaries.show(binary);
    },
    openExample: () => openExample(context),
    runExample: () => openExample(context).then(() => ofLenses.run?.()),
    debugExample: () => openExample(context).then(() => ofLenses.debug?.()),
    installServer: () => server.install(),
    restart: () => server.restart(),
    showLog: () => server.log.show(),
    showServerMenu,
  };
  for (const [name, run] of Object.entries(commands)) {
    const guarded = (...parameters: unknown[]) => tellingFailure(() => run(...parameters));
    context.subscriptions.push(vscode.commands.registerCommand(`spirv-mlir.${name}`, guarded));
  }
  context.subscriptions.push(server, instructions, binaries, heatMaps, passes, outputs, decoded, debugging, claimPassLogs());
  running = server;
  vscode.workspace.textDocuments.forEach((document) => server.startFor(document));
}

export function deactivate(): Promise<void> | undefined {
  return running?.stop();
}

async function tellingFailure(run: () => unknown): Promise<unknown> {
  try {
    return await run();
  } catch (error) {
    if (!isCancellation(error)) {
      void vscode.window.showErrorMessage(plain(reasonOf(error)));
    }
    return undefined;
  }
}

function withInstructionsLens(lens: vscode.CodeLens): vscode.CodeLens[] {
  if (lens.command?.command !== "spirv-mlir.serialize") {
    return [lens];
  }
  const command = { ...lens.command, title: "Show encoded instructions", command: "spirv-mlir.showInstructions" };
  return [lens, new vscode.CodeLens(lens.range, command)];
}

async function showServerMenu(): Promise<void> {
  const choice = await vscode.window.showQuickPick([
    { label: "Restart Server", command: "spirv-mlir.restart" },
    { label: "Install the Server", command: "spirv-mlir.installServer" },
    { label: "Show Server Log", command: "spirv-mlir.showLog" },
    { label: "Open Settings", command: "workbench.action.openSettings", argument: "spirv-mlir." },
  ]);
  if (choice) {
    await vscode.commands.executeCommand(choice.command, choice.argument);
  }
}
