// The example of the walkthrough.
import * as fs from "node:fs";
import * as path from "node:path";
import * as vscode from "vscode";

const NAME = "race.mlir";

/** Opens a copy that the user may edit, beside the walkthrough. */
export async function openExample(context: vscode.ExtensionContext): Promise<void> {
  const copy = path.join(context.globalStorageUri.fsPath, NAME);
  if (!fs.existsSync(copy)) {
    fs.mkdirSync(path.dirname(copy), { recursive: true });
    fs.writeFileSync(copy, fs.readFileSync(context.asAbsolutePath(`dist/${NAME}`)));
  }
  await vscode.window.showTextDocument(vscode.Uri.file(copy), { viewColumn: vscode.ViewColumn.Two, preview: false });
}
