// A `.spv` file as read-only MLIR, which follows the file on disk.
import * as vscode from "vscode";
import { commented, reasonOf } from "./messages";
import { watchFile } from "./places";
import { BINARY_SCHEME, Server } from "./server";
import { showView } from "./text-views";

export class BinaryViews implements vscode.TextDocumentContentProvider, vscode.CustomReadonlyEditorProvider, vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changed.event;
  /** By the URI of the view. */
  private readonly watchers = new Map<string, vscode.Disposable>();
  private readonly subscriptions: vscode.Disposable[];

  constructor(private readonly server: Server) {
    this.subscriptions = [
      this.changed,
      vscode.workspace.registerTextDocumentContentProvider(BINARY_SCHEME, this),
      vscode.window.registerCustomEditorProvider("spirv-mlir.binary", this),
      server.onDidStart(() => this.watchers.forEach((_, view) => this.changed.fire(vscode.Uri.parse(view)))),
      vscode.workspace.onDidCloseTextDocument(({ uri }) => {
        this.watchers.get(uri.toString())?.dispose();
        this.watchers.delete(uri.toString());
      }),
    ];
  }

  async show(binary: vscode.Uri, viewColumn?: vscode.ViewColumn): Promise<void> {
    const uri = vscode.Uri.from({ scheme: BINARY_SCHEME, path: `${binary.path}.mlir`, query: binary.toString() });
    this.changed.fire(uri);
    await showView(uri, { viewColumn, preview: false });
  }

  async provideTextDocumentContent(uri: vscode.Uri): Promise<string> {
    if (!this.watchers.has(uri.toString())) {
      this.watchers.set(uri.toString(), watchFile(uri.query, () => this.changed.fire(uri)));
    }
    try {
      return (await this.server.execute<{ text: string }>("spirv-mlir.deserialize", uri.query)).text;
    } catch (error) {
      return commented("//", `Not decoded: ${reasonOf(error)}`);
    }
  }

  openCustomDocument(uri: vscode.Uri): vscode.CustomDocument {
    return { uri, dispose: () => undefined };
  }

  /** Only a custom editor can claim a binary file. Ours hands over to a text editor, which has hover and search. */
  resolveCustomEditor({ uri }: vscode.CustomDocument, panel: vscode.WebviewPanel): void {
    void this.show(uri, panel.viewColumn).finally(() => panel.dispose());
  }

  dispose(): void {
    [...this.subscriptions, ...this.watchers.values()].forEach((subscription) => subscription.dispose());
  }
}
