// Starts, restarts and talks to the language server, and shows its state in the status bar.
import { randomUUID } from "node:crypto";
import * as os from "node:os";
import * as vscode from "vscode";
import {
  ExecuteCommandRequest,
  LanguageClient,
  LSPErrorCodes,
  MessageType,
  Middleware,
  ResponseError,
  RevealOutputChannelOn,
  ShowMessageNotification,
  ShowMessageParams,
  State,
  WorkDoneProgress,
} from "vscode-languageclient/node";
import { Search } from "./find-server";
import { Installer } from "./installer";
import { plain } from "./messages";

export const SECTION = "spirv-mlir";
export const BINARY_SCHEME = "spirv-mlir-binary";
export const DECODED_SCHEME = "spirv-mlir-decoded";
const SERVER_SETTINGS = ["targetEnv", "target", "select", "ignore", "banks", "lanes"];

export class Server implements vscode.Disposable {
  readonly log = vscode.window.createOutputChannel("SPIR-V MLIR", { log: true });
  private readonly status = vscode.window.createStatusBarItem("spirv-mlir.status", vscode.StatusBarAlignment.Right);
  private readonly started = new vscode.EventEmitter<void>();
  readonly onDidStart = this.started.event;
  private readonly subscriptions: vscode.Disposable[];
  private readonly installer: Installer;
  private installing: Promise<void> | undefined;
  private isWanted = false;
  private client: LanguageClient | undefined;
  private problem = "";
  private found = "";
  /** Starts and stops wait for each other. */
  private queue: Promise<void> = Promise.resolve();

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly middleware: Middleware,
  ) {
    this.installer = new Installer(context, this.log);
    this.status.name = "SPIR-V MLIR server";
    this.status.command = "spirv-mlir.showServerMenu";
    this.subscriptions = [
      this.installer,
      this.log,
      this.status,
      this.started,
      vscode.window.onDidChangeActiveTextEditor(() => this.showStatusWhereItMatters()),
      vscode.workspace.onDidOpenTextDocument((document) => this.startFor(document)),
      vscode.workspace.onDidGrantWorkspaceTrust(() => this.isWanted && this.restart()),
      vscode.workspace.onDidChangeConfiguration((change) => {
        if (this.isWanted && ["serverPath", "tools"].some((key) => change.affectsConfiguration(`${SECTION}.${key}`))) {
          void this.restart();
        } else if (change.affectsConfiguration(SECTION) && this.client?.isRunning()) {
          void this.client.sendNotification("workspace/didChangeConfiguration", { settings: { [SECTION]: settings() } });
        }
      }),
    ];
  }

  /** The extension wakes for any log too, which is no reason to start a server or to offer one. */
  startFor(document: vscode.TextDocument): void {
    if (document.languageId === "mlir" && !this.isWanted) {
      void this.restart();
    }
  }

  install(): Promise<void> {
    return (this.installing ??= this.installAndStart().finally(() => (this.installing = undefined)));
  }

  restart(): Promise<void> {
    this.isWanted = true;
    void this.stop();
    this.queue = this.queue.then(() => this.start()).catch((error) => this.fail(`The spirv-mlir server did not start: ${error}`));
    return this.queue;
  }

  stop(): Promise<void> {
    this.queue = this.queue.then(async () => {
      const client = this.client;
      this.client = undefined;
      await client?.dispose().catch((error) => this.log.warn(`The server did not stop cleanly: ${error}`));
    });
    return this.queue;
  }

  /** Runs one of the server's commands. A refusal is thrown, with a message for the user. */
  async execute<Result>(command: string, ...parameters: unknown[]): Promise<Result> {
    return (await this.whenRunning()).sendRequest(ExecuteCommandRequest.type, { command, arguments: parameters });
  }

  /** As `execute`, with a notification that shows progress and has a button to cancel. */
  async runTask<Result>(title: string, command: string, ...parameters: unknown[]): Promise<Result> {
    const client = await this.whenRunning();
    const options = { title, location: vscode.ProgressLocation.Notification, cancellable: true };
    return vscode.window.withProgress(options, async (progress, cancellation) => {
      const workDoneToken = randomUUID();
      let shown = 0;
      const listener = client.onProgress(WorkDoneProgress.type, workDoneToken, (news) => {
        if (news.kind === "report" && news.percentage !== undefined) {
          progress.report({ message: plain(news.message ?? ""), increment: news.percentage - shown });
          shown = news.percentage;
        }
      });
      try {
        return await client.sendRequest(ExecuteCommandRequest.type, { command, arguments: parameters, workDoneToken }, cancellation);
      } finally {
        listener.dispose();
      }
    });
  }

  /** The `spirv-mlir` that runs as the server. */
  async program(): Promise<string> {
    await this.whenRunning();
    return this.found;
  }

  dispose(): void {
    this.subscriptions.forEach((subscription) => subscription.dispose());
  }

  private async installAndStart(): Promise<void> {
    if (await this.installer.install(await search())) {
      await this.restart();
      await this.installer.own.tidy();
      if (this.client?.isRunning()) {
        showMessage({ type: MessageType.Info, message: `The spirv-mlir server is installed. Running ${this.found}` });
      }
    }
  }

  private async whenRunning(): Promise<LanguageClient> {
    await this.installing;
    await (this.isWanted ? this.queue : this.restart());
    if (!this.client?.isRunning()) {
      throw new Error(this.problem || "The spirv-mlir server is not running; run `SPIR-V: Restart Server`.");
    }
    return this.client;
  }

  private async start(): Promise<void> {
    this.problem = "";
    this.setStatus("loading~spin", "Starting the server");
    const found = await this.installer.own.choose(await search());
    if (found.lack) {
      void this.installer.offer(found.lack, "program" in found);
    }
    if ("problem" in found) {
      return found.lack ? this.setProblem(found.problem) : this.fail(found.problem);
    }
    this.found = found.program;
    this.log.info(`Running ${found.program}`);
    const client = new LanguageClient(
      SECTION,
      "SPIR-V MLIR",
      // Not in the workspace: version managers and Python itself pick up files from the working folder.
      { command: found.program, args: ["serve"], options: { cwd: this.context.extensionPath } },
      {
        documentSelector: ["file", "untitled", BINARY_SCHEME, DECODED_SCHEME].map((scheme) => ({ scheme, language: "mlir" })),
        initializationOptions: () => ({ ...settings(), trusted: vscode.workspace.isTrusted, tools: usersTools() }),
        outputChannel: this.log,
        revealOutputChannelOn: RevealOutputChannelOn.Never,
        middleware: this.middleware,
      },
    );
    client.onDidChangeState(({ newState }) => {
      if (this.client !== client) {
        return;
      }
      if (newState === State.Running) {
        this.setStatus("check", `Running ${found.program}`);
        this.started.fire();
      } else if (newState !== State.Starting) {
        this.setStatus("error", "The server has stopped");
      }
    });
    client.onNotification(ShowMessageNotification.type, showMessage);
    this.client = client;
    await client.start();
  }

  private setProblem(problem: string): void {
    this.problem = problem;
    this.log.error(problem);
    this.setStatus("error", problem);
  }

  private fail(problem: string): void {
    this.setProblem(problem);
    const actions: Record<string, [string, ...unknown[]]> = {
      ...(vscode.workspace.isTrusted ? {} : { "Manage Trust": ["workbench.trust.manage"] }),
      "Open Setting": ["workbench.action.openSettings", `${SECTION}.serverPath`],
      "Try Again": ["spirv-mlir.restart"],
    };
    void vscode.window.showErrorMessage(plain(problem), ...Object.keys(actions)).then((choice) => {
      const action = choice && actions[choice];
      return action && vscode.commands.executeCommand(...action);
    });
  }

  private setStatus(icon: string, tooltip: string): void {
    this.status.text = `$(${icon}) SPIR-V`;
    this.status.tooltip = tooltip;
    this.status.backgroundColor = icon === "error" ? new vscode.ThemeColor("statusBarItem.errorBackground") : undefined;
    this.showStatusWhereItMatters();
  }

  private showStatusWhereItMatters(): void {
    if (vscode.window.visibleTextEditors.some((editor) => editor.document.languageId === "mlir")) {
      this.status.show();
    } else {
      this.status.hide();
    }
  }
}

export function isCancellation(error: unknown): boolean {
  return error instanceof vscode.CancellationError || (error instanceof ResponseError && error.code === LSPErrorCodes.RequestCancelled);
}

async function search(): Promise<Search> {
  return {
    setting: vscode.workspace.getConfiguration(SECTION).get("serverPath") ?? "",
    folders: (vscode.workspace.workspaceFolders ?? []).map(({ name, uri }) => ({ name, path: uri.fsPath })),
    trusted: vscode.workspace.isTrusted,
    interpreter: vscode.workspace.isTrusted ? await chosenInterpreter() : undefined,
    home: os.homedir(),
    environment: process.env,
  };
}

/** Never the workspace's value: no file of a project may name a program that a test runs. */
function usersTools(): unknown {
  return vscode.workspace.getConfiguration(SECTION).inspect("tools")?.globalValue;
}

function showMessage({ type, message }: ShowMessageParams): void {
  if (type === MessageType.Error) {
    void vscode.window.showErrorMessage(plain(message));
  } else if (type === MessageType.Warning) {
    void vscode.window.showWarningMessage(plain(message));
  } else {
    void vscode.window.showInformationMessage(plain(message));
  }
}

function settings(): Record<string, unknown> {
  const configuration = vscode.workspace.getConfiguration(SECTION);
  return Object.fromEntries(SERVER_SETTINGS.map((key) => [key, configuration.get(key)]));
}

interface PythonApi {
  environments: { getActiveEnvironmentPath(): { path: string } };
}

async function chosenInterpreter(): Promise<string | undefined> {
  try {
    const python = await vscode.extensions.getExtension<PythonApi>("ms-python.python")?.activate();
    return python?.environments.getActiveEnvironmentPath().path;
  } catch {
    return undefined; // The other places are still searched.
  }
}
