// The editor takes every `*.log` for a plain log. Those that hold a pass's dump near their start are MLIR.
import * as vscode from "vscode";

const HEADER = /\/\/\s-----.*IR\sDump/;
const LINES_READ = 200;

export function claimPassLogs(): vscode.Disposable {
  // A change of language opens the document again, and a user who changes it back must be obeyed.
  const claimed = new WeakSet<vscode.TextDocument>();
  const claim = (document: vscode.TextDocument) => {
    const isCandidate = document.languageId === "log" && document.uri.scheme === "file" && !claimed.has(document);
    if (isCandidate && HEADER.test(document.getText(new vscode.Range(0, 0, LINES_READ, 0)))) {
      claimed.add(document);
      void vscode.languages.setTextDocumentLanguage(document, "mlir");
    }
  };
  vscode.workspace.textDocuments.forEach(claim);
  return vscode.workspace.onDidOpenTextDocument(claim);
}
