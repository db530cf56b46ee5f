// A first start, on a machine that has Python and no server.
import { activeTab, line, page, play, problems, runCommand, screenshot, status, step, toast } from "./editor.mjs";

async function takeStep(title, button) {
  await page.locator(".getting-started-step", { hasText: title }).click();
  await page.locator(".getting-started-step .monaco-button", { hasText: button }).click();
}

const scenarios = {
  async firstStart() {
    await step("the offer, and then a diagnostic", async () => {
      await toast("server was not found").getByRole("button", { name: "Install", exact: true }).click();
      await toast("Installing the spirv-mlir server").waitFor();
      await toast(/server (is|was not) installed/).waitFor();
      await toast("server is installed").waitFor({ timeout: 1000 });
      await problems(2, 1);
      await status("check");
    });
    await step("the walkthrough run its example", async () => {
      await runCommand("Notifications: Clear All Notifications");
      await runCommand("Welcome: Open Walkthrough");
      await page.locator(".quick-input-list .monaco-list-row", { hasText: "Find a Race" }).click();
      await takeStep("Open a kernel", "Open the Example");
      await activeTab("race.mlir").waitFor();
      await takeStep("Run it", "Run the Example");
      await line(1, /%mirror.*=\s63\s*$/).waitFor();
      await screenshot("walkthrough");
    });
    await step("the debugger of the same server", async () => {
      await takeStep("Debug it", "Debug the Example");
      await page.locator(".debug-toolbar .codicon-debug-continue").click();
      await page.locator(".exception-widget", { hasText: "no barrier stands between" }).waitFor();
    });
  },
};

await page.setViewportSize({ width: 1800, height: 1000 });
await play(scenarios, "broken.mlir");
