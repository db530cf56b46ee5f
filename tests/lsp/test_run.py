"""Running a kernel from the editor, over stdio."""

import asyncio

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException, JsonRpcRequestCancelled

from spirv_mlir.analysis.logs.novelty import SHORT_LOG
from tests.lsp.editor import applied, errors
from tests.support import EXAMPLES

RUN, CHOOSE = "spirv-mlir.run", "spirv-mlir.chooseInvocation"
RACE = (EXAMPLES / "race.mlir").read_text()
VERY_LONG = RACE.replace("--buffer 0=64xi32=iota", "--groups 65535,60")


async def hint_at(editor, uri, word):
    line = editor.range_of(uri, word).start.line
    where = types.Range(types.Position(line, 0), types.Position(line, 999))
    return " ".join(each.label for each in await editor.ask("inlayHint", uri, range=where))


async def lenses(editor, uri):
    return {each.command.title: each.command for each in await editor.ask("codeLens", uri)}


async def test_a_run_shows_hazards_and_values_until_the_next_edit(editor):
    uri = editor.open(RACE)
    assert not errors(await editor.current(uri))
    lens = (await lenses(editor, uri))["Run"]
    assert (await editor.execute(lens.command, *lens.arguments))["errors"] == 1
    await editor.actions(uri, "%mirror")
    races = [each for each in await editor.current(uri) if each.code == "data-race"]
    assert races == errors(races) and [each.range.start.line for each in races] == [21]
    assert (await hint_at(editor, uri, "%mirror")).endswith("= 63")
    assert await hint_at(editor, uri, '"Workgroup" %mine') == "stores 0"
    assert "ends as [63, 62" in await hint_at(editor, uri, "@data bind")
    assert "lanes 24-31   39  38  37" in (await editor.ask_at("hover", uri, "%mirror]")).contents.value

    editor.choice = "1,0,0@0,0,0"
    lens = (await lenses(editor, uri))["Showing invocation 0"]
    await editor.execute(lens.command, *lens.arguments)
    assert (await hint_at(editor, uri, "%mirror")).endswith("= 62")
    with pytest.raises(JsonRpcException, match="64"):
        await editor.execute(CHOOSE, uri, None, {"invocation": "64"})
    await editor.execute(CHOOSE, uri, None, {"invocation": "9"})
    assert (await hint_at(editor, uri, "%mirror")).endswith("= 54")

    editor.replace(uri, "Reverses", "Mirrors")
    assert not errors(await editor.current(uri))
    assert "54" not in await hint_at(editor, uri, "%mirror") and "Showing invocation 9" not in await lenses(
        editor, uri
    )


GUARDED = """spirv.module Logical GLSL450 requires #spirv.vce<v1.3, [Shader], []> {
  spirv.GlobalVariable @p : !spirv.ptr<!spirv.struct<(i32 [0])>, PushConstant>
  spirv.GlobalVariable @cell : !spirv.ptr<i32, Workgroup>
  spirv.func @main() "None" {
    %c0 = spirv.Constant 0 : i32
    %c77 = spirv.Constant 77 : i32
    %p = spirv.mlir.addressof @p : !spirv.ptr<!spirv.struct<(i32 [0])>, PushConstant>
    %cell = spirv.mlir.addressof @cell : !spirv.ptr<i32, Workgroup>
    %at = spirv.AccessChain %p[%c0] : !spirv.ptr<!spirv.struct<(i32 [0])>, PushConstant>, i32 -> !spirv.ptr<i32, PushConstant>
    %n = spirv.Load "PushConstant" %at : i32
    %is = spirv.IEqual %n, %c77 : i32
    %never = spirv.ULessThan %n, %n : i32
    spirv.BranchConditional %is, ^then, ^end
  ^then:
    spirv.Store "Workgroup" %cell, %n : i32
    spirv.BranchConditional %never, ^shut, ^end
  ^shut:
    spirv.Store "Workgroup" %cell, %c0 : i32
    spirv.Branch ^end
  ^end:
    spirv.Return
  }
  spirv.EntryPoint "GLCompute" @main
  spirv.ExecutionMode @main "LocalSize", 1, 1, 1
}
"""


async def test_a_search_dims_what_it_did_not_reach_and_its_launch_can_be_kept(editor):
    uri = editor.open(GUARDED)
    assert "push=77" in (await editor.execute(RUN, uri))["flags"]
    assert await hint_at(editor, uri, "%n = ") == "= 77"
    [dimmed] = [each for each in await editor.current(uri) if each.tags]
    assert (dimmed.range.start.line, [*dimmed.tags]) == (17, [types.DiagnosticTag.Unnecessary])

    command = (await editor.actions(uri, "%never"))["Keep this launch as a `run` comment"].command
    await editor.execute(command.command, *command.arguments)
    [edit] = await editor.until(lambda: editor.asked_edits)
    kept = editor.open(
        applied(GUARDED, edit.document_changes[0].edits if edit.document_changes else edit.changes[uri]),
        "b.mlir",
    )
    assert "push" not in (await editor.execute(RUN, kept))["flags"]
    assert await hint_at(editor, kept, "%n = ") == "= 77"


async def test_a_view_of_a_binary_asks_for_flags(editor):
    uri = editor.open(GUARDED, "spirv-mlir-decoded:/k.mlir")
    await editor.execute(RUN, uri)
    offered = await lenses(editor, uri)
    assert not any("comment" in title for title in offered)
    await editor.execute(offered["Run with flags"].command, uri, None, {"flags": "--push i32=5"})
    await editor.execute(CHOOSE, uri, None, {"invocation": "0"})
    assert await hint_at(editor, uri, "%n = ") == "= 5"
    assert [each.code for each in errors(await editor.current(uri))] == ["nothing-checked"]


async def test_another_invocation_is_of_the_kernel_at_the_cursor(editor):
    uri = editor.open(GUARDED + RACE)
    await editor.execute(RUN, uri, {"line": 4, "character": 0})
    cursor = {"line": editor.range_of(uri, "%mirror").start.line, "character": 0}
    await editor.execute(CHOOSE, uri, cursor, {"invocation": "9"})
    assert (await hint_at(editor, uri, "%mirror")).endswith("= 54")


async def test_a_loop_s_rounds_and_the_only_kernel_of_a_file(editor):
    uri = editor.open((EXAMPLES / "collatz.mlir").read_text())
    await editor.execute(RUN, uri, None, {"invocation": "7"})
    whole = types.Range(types.Position(0, 0), types.Position(999, 0))
    hint = next(each for each in await editor.ask("inlayHint", uri, range=whole) if "last of" in each.label)
    column = editor.texts[uri].split("\n")[hint.position.line].index("%")
    hover = await editor.ask("hover", uri, position=types.Position(hint.position.line, column))
    assert " rounds:" in hover.contents.value


async def test_refusals_and_a_dump_of_a_long_log(editor):
    broken = editor.open(RACE.replace("%c63, %id", "%c63, %gone"))
    with pytest.raises(JsonRpcException, match="error on line 20"):
        await editor.execute(RUN, broken)
    with pytest.raises(JsonRpcException, match="no compute kernel"):
        await editor.execute(RUN, editor.open("", "empty.mlir"))

    header = "// -----// IR Dump After Pass (pass) //----- //\n"
    uri = editor.open((header + "module {\n}\n\n") * (SHORT_LOG // 4) + header + RACE, "log.mlir")
    command = (await editor.actions(uri, "%mirror"))["Run this kernel"].command
    await editor.execute(command.command, *command.arguments)
    assert [each.range.start.line for each in errors(await editor.current(uri))] == [SHORT_LOG + 22]


@pytest.mark.parametrize("cause", ["edit", "cancellation"])
async def test_a_long_run_holds_up_nothing_and_stops(editor, cause):
    uri = editor.open(VERY_LONG)
    params = types.ExecuteCommandParams(RUN, [uri])
    running = asyncio.wrap_future(
        editor.protocol.send_request(types.WORKSPACE_EXECUTE_COMMAND, params, msg_id="run")
    )
    progress = await editor.until(
        lambda: next((r for r in editor.progress_reports.values() if len(r) > 1), None)
    )
    assert progress[0].cancellable and "workgroups" in progress[1].message
    assert await editor.ask_at("hover", uri, "spirv.ISub")
    if cause == "edit":
        editor.replace(uri, "Reverses", "Mirrors")
    else:
        editor.cancel_request(types.CancelParams("run"))
    with pytest.raises(JsonRpcRequestCancelled):
        await running
    await editor.until(lambda: progress[-1].kind == "end")
    assert not errors(await editor.current(uri))
