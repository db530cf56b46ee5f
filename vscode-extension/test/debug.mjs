// Debugs kernels that lack a barrier.
import { activeTab, ATTEMPT, insist, lens, openFile, page, play, putCursorAt, runCommand, screenshot, step, toast } from "./editor.mjs";

const row = (view, text) => page.locator(`.${view} .monaco-list-row`, { hasText: text }).first();
const frameAt = (number) => row("debug-call-stack", new RegExp(`main.*reverse.comp\\s*${number}\\b`)).waitFor();
const hazard = () => page.locator(".exception-widget", { hasText: "no barrier stands between" }).waitFor();

const scenarios = {
  async race() {
    await step("Debug this", async () => {
      await lens(/^Debug$/).waitFor();
      await insist(async () => {
        await lens(/^Run$/).click(ATTEMPT);
        await toast("1 error").waitFor({ timeout: 60_000 });
      });
      const action = page.locator(".action-widget .monaco-list-row", { hasText: "Debug this" }).first();
      await insist(async () => {
        await putCursorAt("%theirs :", "race.mlir");
        await page.keyboard.press("Control+.");
        await action.waitFor(ATTEMPT);
      });
      while (!(await action.getAttribute("class")).includes("focused")) {
        await page.keyboard.press("ArrowDown");
      }
      await page.keyboard.press("Enter");
      await hazard();
      await page.keyboard.press("Shift+F5");
      await page.locator(".debug-toolbar").waitFor({ state: "hidden" });
      await runCommand("Notifications: Clear All Notifications");
    });
    await step("F5 on a binary stop at the race, in the source", async () => {
      await runCommand("View: Show Explorer");
      await openFile("reverse.spv");
      await activeTab("reverse.spv.mlir").waitFor();
      await lens(/^Debug$/).waitFor();
      await page.keyboard.press("F5");
      await activeTab("reverse.comp").waitFor();
      await page.keyboard.press("Control+Shift+D");
      await frameAt(11);
      await page.keyboard.press("F5");
      await hazard();
      await frameAt(15);
      await row("debug-variables", /mirror\s*=\s*7/).waitFor();
      // This is docs/reference/debugging.png.
      await screenshot("debugging");
    });
    await step("a variable at the other access", async () => {
      await page.locator(".debug-toolbar .codicon-debug-reverse-continue").click();
      await frameAt(13);
      await row("debug-variables", /doubled\s*=\s*14\.0/).waitFor();
    });
  },
};

await page.setViewportSize({ width: 1300, height: 860 });
await play(scenarios, "race.mlir");
