// Uses the installed extension as a person would.
import assert from "node:assert/strict";
import * as fs from "node:fs";
import * as path from "node:path";
import { ATTEMPT, activeTab, group, hover, insist, lens, line, openFile, page, play, problems, putCursorAt, quickFix, retype, runCommand, screenshot, status, step, toast, workspace } from "./editor.mjs";

const scenarios = {
  async session() {
    await step("the diagnostics", async () => {
      await problems(2, 1);
      await page.locator(".squiggly-error").first().waitFor();
      await status("check");
      await page.locator(".codelens-decoration", { hasText: "Serialize to SPIR-V binary" }).waitFor();
    });
    await step("the hover", () => hover("no_signed_wrap", /OpDecorate/));
    await step("serialize refuse", async () => {
      await runCommand("SPIR-V: Serialize Module to Binary");
      await toast(/error/).waitFor();
      assert.ok(!fs.existsSync(path.join(workspace, "broken.spv")));
      await runCommand("Notifications: Clear All Notifications");
    });
    await step("the fixes", async () => {
      await quickFix("CompositeExtrakt", "spirv.CompositeExtract");
      await problems(1, 1);
      await quickFix("no_signed_wrap", "SPV_KHR_no_integer_wrap_decoration");
      await problems(1, 0);
      await retype(", 0.0]> : vector<3xf32>", "]> : vector<2xf32>");
      await problems(0, 0);
    });
    await step("serialize succeed", async () => {
      await insist(async () => {
        await page.locator(".codelens-decoration a", { hasText: "Serialize to SPIR-V binary" }).click(ATTEMPT);
        await toast("wrote broken.spv").waitFor(ATTEMPT);
      });
    });
    await step("the instructions follow an edit", async () => {
      await page.locator(".codelens-decoration a", { hasText: "Show encoded instructions" }).click();
      await line(1, /LocalSize\s64\s1\s1/).waitFor();
      await retype("64, 1, 1", "32, 1, 1");
      await line(1, /LocalSize\s32\s1\s1/).waitFor();
      await screenshot("instructions");
      await retype("spirv.IAdd", "spirv.IAd");
      await line(1, /Out\sof\sdate/).waitFor();
      await retype("spirv.IAd", "spirv.ISub");
    });
    await step("a restart", async () => {
      await runCommand("SPIR-V: Restart Server");
      await retype("64, 1, 1", "16, 1, 1");
      await line(1, /LocalSize\s16\s1\s1/).waitFor();
    });
    await step("the instructions follow a change on disk", async () => {
      const source = path.join(workspace, "broken.mlir");
      await page.keyboard.press("Control+s");
      await group(0).locator(".tab.active:not(.dirty)").waitFor();
      const saved = fs.readFileSync(source, "utf8");
      fs.writeFileSync(source, `spirv.module @new Logical GLSL450 {\n}\n${saved.replace("16, 1, 1", "8, 1, 1")}`);
      await line(1, /LocalSize\s8\s1\s1/).waitFor();
    });
    await step("the binary as MLIR", async () => {
      await openFile("broken.spv");
      await group(0).locator(".tab.active", { hasText: "broken.spv.mlir" }).waitFor();
      await line(0, "spirv.MatrixTimesVector").waitFor();
      await group(0).locator(".tab", { hasText: /^broken\.spv$/ }).waitFor({ state: "detached" });
      await screenshot("binary");
    });
    await step("that the binary is gone", async () => {
      const binary = path.join(workspace, "broken.spv");
      fs.renameSync(binary, `${binary}.away`);
      await line(0, /Not\sdecoded/).waitFor();
      fs.renameSync(`${binary}.away`, binary);
      await line(0, "spirv.module").waitFor();
    });
  },

  async compilerWork() {
    await step("the race, and the values", async () => {
      await runCommand("View: Close All Editors");
      await openFile("race.mlir");
      await runCommand("View: Toggle Primary Side Bar Visibility");
      await lens(/^Run$/).click();
      await problems(1, 0);
      await line(0, /%mirror.*=\s63\s*$/).waitFor();
      await lens("Showing invocation 0").waitFor();
    });
    await step("the subgroup", async () => {
      await runCommand("Notifications: Clear All Notifications");
      await page.locator("#status\\.problems").click();
      await page.locator(".markers-panel", { hasText: "no barrier stands between" }).waitFor();
      await hover("%reversed :", /Across its subgroup/);
      const { y, height } = await page.locator(".markers-panel .monaco-list-row").last().boundingBox();
      // This is docs/screenshot.png.
      await screenshot("run", { x: 0, y: 0, width: page.viewportSize().width, height: y + height + 14 });
      await page.mouse.move(0, 0);
    });
    await step("another invocation", async () => {
      await lens("Showing invocation 0").click();
      await page.locator(".quick-input-widget", { hasText: "Whose values" }).locator(".quick-input-box input").fill("5");
      await page.keyboard.press("Enter");
      await line(0, /%mirror.*=\s58\s*$/).waitFor();
      await lens("Showing invocation 5").waitFor();
    });
    await step("the results go", async () => {
      await line(0, "Reverses 64 numbers").click();
      await page.keyboard.insertText(" ");
      await problems(0, 1);
      await line(0, /%mirror.*=\s58\s*$/).waitFor({ state: "detached" });
      await lens("Showing invocation").waitFor({ state: "detached" });
      await runCommand("File: Revert File");
      await runCommand("View: Toggle Panel Visibility");
      await runCommand("View: Toggle Primary Side Bar Visibility");
    });
    await step("the next change", async () => {
      await openFile("log.mlir");
      await lens("Next change").first().waitFor();
      await putCursorAt("IR Dump After ConvertToSPIRVPass", "log.mlir");
      const position = page.locator("#status\\.editor\\.selection");
      const header = new RegExp(`${/Ln \d+/.exec(await position.textContent())[0]},`);
      await runCommand("SPIR-V: Go to the Previous Pass with a Change");
      await position.filter({ hasNotText: header }).waitFor();
      await runCommand("SPIR-V: Go to the Next Pass with a Change");
      await position.filter({ hasText: header }).waitFor();
      await screenshot("log");
    });
    await step("the diffs", async () => {
      await runCommand("SPIR-V: Show What This Pass Did");
      await activeTab("ConvertToSPIRVPass").waitFor();
      await page.locator(".monaco-diff-editor .view-line", { hasText: "spirv.module" }).first().waitFor();
      await screenshot("diff");
      await page.locator(".editor-actions").getByRole("button", { name: /Next Pass/ }).click();
      await activeTab(/dump \d+/).filter({ hasNotText: "ConvertToSPIRVPass" }).waitFor();
    });
    await step("a diff from the list of passes", async () => {
      await openFile("log.mlir");
      await activeTab("log.mlir").waitFor();
      await runCommand("SPIR-V: Browse the Passes of a Log");
      await page.getByPlaceholder("marks a pass").fill("ConvertToSPIRVPass");
      await page.locator(".quick-input-list .monaco-list-row", { hasText: /● \d+ ConvertToSPIRVPass/ }).first().click();
      await activeTab("ConvertToSPIRVPass").waitFor();
    });
    await step("the failed check, and the output", async () => {
      await runCommand("View: Close All Editors");
      await openFile("test.mlir");
      await lens("Run this piece").nth(1).click();
      await toast(/this piece fails the RUN line on line 1; line 12/).waitFor();
      await line(1, "spirv.IAdd").waitFor();
      await group(0).locator(".squiggly-error").first().waitFor();
      await screenshot("lit");
    });
    await step("the new checks pass", async () => {
      await line(0, "arith.addi").click();
      await runCommand("SPIR-V: Write This Piece's CHECK Lines");
      await line(0, /CHECK.*spirv\.IAdd/).waitFor();
      await runCommand("SPIR-V: Run This Piece of the Test");
      await toast("this piece passes").waitFor();
    });
    await step("the held binary", async () => {
      await openFile("held.mlir");
      await lens("Open the SPIR-V binary").click();
      await line(1, "@twice").waitFor();
    });
  },

  async views() {
    const close = () => page.locator(".tab.active .codicon-close").click();
    await step("a closed view leave Problems", async () => {
      await problems(2, 1);
      await close();
      await openFile("race.spv");
      await lens(/^Run$/).click();
      await problems(1, 0);
      assert.equal(await lens("Serialize").count(), 0);
      await close();
      // The editor would forget it by itself after three minutes.
      await page.locator("#status\\.problems", { hasText: /^\s*0\s+0\b/ }).waitFor({ timeout: 60_000 });
    });
    await step("a hint of more than 43 characters", async () => {
      await openFile("race.mlir");
      await lens(/^Run$/).click();
      await line(0, /ends\sas\s.{36,}to\s63/).waitFor();
    });
    await step("the heat map, until an edit", async () => {
      await lens(/^Profile$/).click();
      const bar = page.locator(".glyph-margin-widgets [class*=TextEditorDecorationType]").first();
      assert.match(await bar.evaluate((element) => getComputedStyle(element).backgroundImage), /image\/svg/);
      await screenshot("heat");
      await line(0, "Reverses 64 numbers").click();
      await page.keyboard.insertText(" ");
      await bar.waitFor({ state: "detached" });
      await runCommand("File: Revert File");
    });
    await step("a link at the end of a long log", async () => {
      await openFile("build.log");
      await activeTab("build.log").waitFor();
      await openFile("passes.log");
      await lens("Next change").first().waitFor();
      await putCursorAt("#here)", "passes.log");
      await group(0).locator(".detected-link", { hasText: "here" }).first().waitFor();
      await activeTab("passes.log").waitFor();
      await openFile("build.log");
      await page.locator("#status\\.editor\\.mode", { hasText: "Log" }).waitFor();
    });
  },

  async trust() {
    const record = path.join(workspace, "has-run");
    await step("a server from outside the workspace", async () => {
      await problems(3, 0);
      assert.ok(!fs.existsSync(record));
    });
    await step("a test refused", async () => {
      await openFile("test.mlir");
      await lens("Run this piece").first().click();
      await toast("only in a trusted workspace").waitFor();
    });
    await step("the workspace's server once trusted", async () => {
      await page.locator(".statusbar-item", { hasText: "Restricted Mode" }).click();
      await page.locator(".workspace-trust-editor").getByRole("button", { name: /^Trust\b/ }).first().click();
      await insist(async () => {
        await page.waitForTimeout(200);
        assert.match(fs.readFileSync(record, "utf8"), /tools/);
      });
    });
  },

  async missing() {
    await step("how to install", async () => {
      await toast("names no program").waitFor();
      await status("error");
    });
  },
};

await play(scenarios, "broken.mlir");
