// Draws the heat of a profile in the gutter, until the file is edited. The counts come as hovers.
import * as vscode from "vscode";
import { Target } from "./places";
import { Server } from "./server";

type Heat = { line: number; level: number }[];

const COLOURS = ["#4575b4", "#91bfdb", "#fee090", "#fc8d59", "#d73027"];

function decorationFor(colour: string, level: number): vscode.TextEditorDecorationType {
  // A hotter line has a wider bar too, for those who cannot tell the colours apart.
  const bar = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 10 10"><rect width="${2 * level}" height="10" fill="${colour}"/></svg>`;
  return vscode.window.createTextEditorDecorationType({
    gutterIconPath: vscode.Uri.parse(`data:image/svg+xml;base64,${Buffer.from(bar).toString("base64")}`),
    gutterIconSize: "contain",
    overviewRulerColor: level > 3 ? colour : undefined,
  });
}

export class HeatMaps implements vscode.Disposable {
  private readonly decorations = COLOURS.map((colour, index) => decorationFor(colour, index + 1));
  /** By the file's URI. */
  private readonly shown = new Map<string, Heat>();
  private readonly subscriptions = [
    vscode.window.onDidChangeVisibleTextEditors(() => this.draw()),
    vscode.workspace.onDidChangeTextDocument((event) => event.contentChanges.length && this.forget(event.document)),
    vscode.workspace.onDidCloseTextDocument((document) => this.forget(document)),
  ];

  constructor(private readonly server: Server) {}

  async profile(target: Target): Promise<void> {
    const { heat } = await this.server.runTask<{ heat: Heat }>("Profiling the kernel", "spirv-mlir.profile", ...target);
    this.shown.set(vscode.Uri.parse(target[0]).toString(), heat);
    this.draw();
  }

  dispose(): void {
    [...this.decorations, ...this.subscriptions].forEach((each) => each.dispose());
  }

  private forget(document: vscode.TextDocument): void {
    if (this.shown.delete(document.uri.toString())) {
      this.draw();
    }
  }

  private draw(): void {
    for (const editor of vscode.window.visibleTextEditors) {
      const heat = this.shown.get(editor.document.uri.toString()) ?? [];
      this.decorations.forEach((decoration, index) => {
        const lines = heat.filter(({ level }) => level === index + 1);
        editor.setDecorations(decoration, lines.map(({ line }) => new vscode.Range(line, 0, line, 0)));
      });
    }
  }
}
