// Read-only editors for texts that the server returned.
import * as vscode from "vscode";

/** `showTextDocument` would keep the document, and so its problems, for minutes after its tab is closed. */
export async function showView(uri: vscode.Uri, options: vscode.TextDocumentShowOptions): Promise<void> {
  await vscode.commands.executeCommand("vscode.open", uri, options);
}

export class TextViews implements vscode.TextDocumentContentProvider, vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changed.event;
  /** By the URI of the view. */
  private readonly texts = new Map<string, string>();
  private readonly subscriptions: vscode.Disposable[];

  constructor(private readonly scheme: string) {
    this.subscriptions = [
      this.changed,
      vscode.workspace.registerTextDocumentContentProvider(scheme, this),
      vscode.workspace.onDidCloseTextDocument(({ uri }) => this.texts.delete(uri.toString())),
    ];
  }

  /** A view with the same name and query gets the new text. */
  put(name: string, query: string, text: string): vscode.Uri {
    const uri = vscode.Uri.from({ scheme: this.scheme, path: `/${name}.mlir`, query });
    this.texts.set(uri.toString(), text);
    this.changed.fire(uri);
    return uri;
  }

  async showBeside(source: string, suffix: string, text: string): Promise<void> {
    const name = vscode.Uri.parse(source).path.replace(/^.*\/|\.mlir$/g, "");
    const options = { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true, preview: false };
    await showView(this.put(`${name}.${suffix}`, source, text), options);
  }

  provideTextDocumentContent(uri: vscode.Uri): string {
    return this.texts.get(uri.toString()) ?? "// This text is not kept when the window closes. Ask for it again.\n";
  }

  dispose(): void {
    this.subscriptions.forEach((subscription) => subscription.dispose());
  }
}
