// Debugs a shader that lacks a barrier.
import { activeTab, ATTEMPT, insist, lens, openFile, page, play, putCursorAt, runCommand, screenshot, status, step } from "./editor.mjs";

const row = (view, text) => page.locator(`.${view} .monaco-list-row`, { hasText: text }).first();
const frameAt = (file, number) => row("debug-call-stack", new RegExp(`main.*${file}\\s*${number}\\b`)).waitFor();

const scenarios = {
  async race() {
    await step("F5 stop at the race, in the source", async () => {
      await activeTab("reverse.spv.mlir").waitFor();
      await status("check");
      await page.keyboard.press("F5");
      await activeTab("reverse.comp").waitFor();
      await runCommand("View: Show Run and Debug");
      await frameAt("reverse.comp", 11);
      await page.keyboard.press("F5");
      await page.locator(".exception-widget", { hasText: "no barrier stands between" }).waitFor();
      await frameAt("reverse.comp", 15);
      await row("debug-variables", /mirror\s*=\s*7/).waitFor();
      // This is docs/debugging.png.
      await screenshot("debugging", { x: 0, y: 0, width: 1300, height: 760 });
    });
    await step("a variable at the other access", async () => {
      await page.locator(".debug-toolbar .codicon-debug-reverse-continue").click();
      await frameAt("reverse.comp", 13);
      await row("debug-variables", /id\s*=\s*7/).waitFor();
      await row("debug-variables", /doubled\s*=\s*14\.0/).waitFor();
      await page.keyboard.press("Shift+F5");
      await page.locator(".debug-toolbar").waitFor({ state: "hidden" });
    });
    await step("Debug this", async () => {
      await runCommand("View: Show Explorer");
      await openFile("race.mlir");
      await lens(/^Debug$/).waitFor();
      await lens(/^Run$/).click();
      await page.locator(".squiggly-error").first().waitFor();
      await insist(async () => {
        await putCursorAt("%reversed =", "race.mlir");
        await page.keyboard.press("Control+.");
        await page.locator(".action-widget .monaco-list-row", { hasText: "Debug this `data-race`" }).waitFor(ATTEMPT);
      });
      await page.mouse.move(0, 0);
      await page.locator(".action-widget .monaco-list-row", { hasText: "Debug this `data-race`" }).click({ force: true });
      await page.locator(".exception-widget", { hasText: "data-race" }).waitFor();
    });
  },
};

await page.setViewportSize({ width: 1300, height: 760 });
await play(scenarios, "reverse.spv");
