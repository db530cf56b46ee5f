// The gestures with which a driver uses the installed extension. tests/editors/ starts code-server and runs one:
//   node DRIVER.mjs SCENARIO URL WORKSPACE CHROMIUM SCREENSHOT_FOLDER
import * as fs from "node:fs";
import * as path from "node:path";
import { chromium } from "playwright-core";

const [scenario, url, workspace, executablePath, screenshots] = process.argv.slice(2);
const PATIENCE = 180_000;
const ATTEMPT = { timeout: 10_000 };

const browser = await chromium.launch({
  executablePath,
  timeout: PATIENCE,
  args: ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync"],
});
const page = await browser.newPage({ viewport: { width: 1300, height: 1120 } });
page.setDefaultTimeout(PATIENCE);
await page.route((address) => address.protocol.startsWith("http") && address.origin !== new URL(url).origin, (route) => route.abort());

const group = (index) => page.locator(".editor-group-container").nth(index);
const line = (index, text) => group(index).locator(".view-line", { hasText: text }).first();
const toast = (text) => page.locator(".notification-toast", { hasText: text }).first();
const screenshot = (name, clip) => page.screenshot({ path: path.join(screenshots, `${name}.png`), clip });
const status = (icon) => page.locator(".statusbar-item", { hasText: "SPIR-V" }).locator(`.codicon-${icon}`).waitFor();
const problems = (errors, warnings) =>
  page.locator("#status\\.problems", { hasText: new RegExp(`^\\s*${errors}\\s+${warnings}\\b`) }).waitFor();

async function step(name, action) {
  await action();
  console.log(`saw ${name}`);
}

/** The editor drops a gesture that comes before it is ready, so one that shows no effect is made again. */
async function insist(gesture) {
  for (const deadline = Date.now() + PATIENCE; ; await page.keyboard.press("Escape")) {
    try {
      return await gesture();
    } catch (error) {
      if (Date.now() > deadline) {
        throw error;
      }
    }
  }
}

async function runCommand(title) {
  await insist(async () => {
    await page.keyboard.press("F1");
    await page.locator(".quick-input-box input").fill(`>${title}`, ATTEMPT);
    await page.locator(".quick-input-list .monaco-list-row", { hasText: title }).first().click(ATTEMPT);
  });
}

/** The point on the screen of the start of some text in the first editor. */
async function pointAt(text) {
  return line(0, text).evaluate((element, wanted) => {
    let offset = element.textContent.replaceAll("\u00a0", " ").indexOf(wanted);
    const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
    while (offset >= walker.nextNode().length) {
      offset -= walker.currentNode.length;
    }
    const range = document.createRange();
    range.setStart(walker.currentNode, offset);
    range.setEnd(walker.currentNode, offset + 1);
    const { x, y, height } = range.getBoundingClientRect();
    return [x + 2, y + height / 2];
  }, text);
}

/** Lenses and hints move the text as they arrive, so the cursor is placed by the file's own line and column. */
async function putCursorAt(text, file = "broken.mlir") {
  const lines = fs.readFileSync(path.join(workspace, file), "utf8").split("\n");
  const row = lines.findIndex((each) => each.includes(text));
  const [lineNumber, column] = [row + 1, lines[row].indexOf(text) + 1];
  await insist(async () => {
    await page.keyboard.press("Control+g");
    await page.locator(".quick-input-box input").fill(`:${lineNumber}:${column}`, ATTEMPT);
    await page.locator(".quick-input-list", { hasText: new RegExp(`line ${lineNumber}\\b`) }).waitFor(ATTEMPT);
    await page.keyboard.press("Enter");
    await page.locator(".quick-input-widget").waitFor({ state: "hidden", ...ATTEMPT });
    await page.locator("#status\\.editor\\.selection", { hasText: `Ln ${lineNumber}, Col ${column}` }).waitFor(ATTEMPT);
  });
}

async function retype(old, replacement) {
  await putCursorAt(old);
  for (const _ of old) {
    await page.keyboard.press("Shift+ArrowRight");
  }
  await page.keyboard.insertText(replacement);
}

async function quickFix(text, title) {
  await insist(async () => {
    await putCursorAt(text);
    await page.keyboard.press("Control+.");
    await page.locator(".action-widget .monaco-list-row.focused", { hasText: title }).waitFor(ATTEMPT);
  });
  await page.keyboard.press("Enter");
}

async function hover(text, wanted) {
  await insist(async () => {
    await page.mouse.move(0, 0);
    await page.mouse.move(...(await pointAt(text)), { steps: 3 });
    await page.locator(".monaco-hover:visible", { hasText: wanted }).waitFor(ATTEMPT);
  });
}

const openFile = (name) => page.locator(".explorer-item", { hasText: name }).first().dblclick();
const lens = (title) => page.locator(".codelens-decoration a:visible", { hasText: title });
const activeTab = (title) => page.locator(".editor-group-container.active .tab.active", { hasText: title });

/** Opens the workspace and one file, and plays the scenario that the command line names. */
async function play(scenarios, file) {
  try {
    await page.goto(`${url}/?folder=${encodeURIComponent(workspace)}`);
    await openFile(file);
    await scenarios[scenario]();
  } catch (error) {
    await screenshot("failure");
    console.error(`The screen at the failure is in ${screenshots}`);
    throw error;
  } finally {
    await browser.close();
  }
}

export { ATTEMPT, activeTab, group, hover, insist, lens, line, openFile, page, play, pointAt, problems, putCursorAt, quickFix, retype, runCommand, screenshot, status, step, toast, workspace };
