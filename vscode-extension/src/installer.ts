// Offers to install the extension's own server, and shows how that goes.
import * as fs from "node:fs";
import * as path from "node:path";
import * as vscode from "vscode";
import { Search } from "./find-server";
import { plain, reasonOf } from "./messages";
import { OwnServer } from "./own-server";

const INSTALL = "spirv-mlir.installServer";

export class Installer implements vscode.Disposable {
  private loaded: OwnServer | undefined;
  private underWay: AbortController | undefined;

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly log: vscode.LogOutputChannel,
  ) {}

  get own(): OwnServer {
    if (!this.loaded) {
      const folder = this.context.asAbsolutePath("dist");
      const wheel = fs.readdirSync(folder).find((name) => name.endsWith(".whl"));
      if (!wheel) {
        throw new Error("This build of the extension has no wheel; build it with `npm run package`.");
      }
      this.loaded = new OwnServer(path.join(folder, wheel), this.context.globalStorageUri.fsPath);
    }
    return this.loaded;
  }

  async offer(lack: string, hasServer: boolean): Promise<void> {
    if (this.underWay) {
      return;
    }
    const offer = `Install version ${this.own.version} into an environment of the extension's own? pip will download the packages that it needs.`;
    // Only an error stays on the screen until it is answered.
    const show = hasServer ? vscode.window.showWarningMessage : vscode.window.showErrorMessage;
    const choice = await show(plain(`${lack} ${offer}`), "Install", "Choose a Server");
    if (choice === "Install") {
      await vscode.commands.executeCommand(INSTALL);
    } else if (choice) {
      await vscode.commands.executeCommand("workbench.action.openSettings", "spirv-mlir.serverPath");
    }
  }

  /** Whether it was installed. The user has been told of a failure. */
  async install(search: Search): Promise<boolean> {
    const attempt = (this.underWay = new AbortController());
    const options = { title: "Installing the spirv-mlir server", location: vscode.ProgressLocation.Notification, cancellable: true };
    try {
      await vscode.window.withProgress(options, (progress, cancellation) => {
        cancellation.onCancellationRequested(() => attempt.abort());
        const onLine = (line: string) => {
          this.log.info(line);
          const step = /^Making an environment|^Collecting [\w.-]+|^Installing collected packages|Retrying/.exec(line);
          return step && progress.report({ message: step[0] });
        };
        return this.own.install(search, { signal: attempt.signal, onLine });
      });
      return true;
    } catch (error) {
      if (!attempt.signal.aborted) {
        void this.tellFailure(`The spirv-mlir server was not installed. ${reasonOf(error)}`);
      }
      return false;
    } finally {
      this.underWay = undefined;
    }
  }

  dispose(): void {
    this.underWay?.abort();
  }

  private async tellFailure(message: string): Promise<void> {
    this.log.error(message);
    const choice = await vscode.window.showErrorMessage(plain(message), "Try Again", "Show Log");
    if (choice) {
      await vscode.commands.executeCommand(choice === "Try Again" ? INSTALL : "spirv-mlir.showLog");
    }
  }
}
