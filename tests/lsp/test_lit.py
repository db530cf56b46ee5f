"""Lit tests over stdio: their CHECK lines, and running a piece only when asked and trusted."""

import asyncio

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from spirv_mlir.lsp.editor_process import is_running
from tests.lsp.editor import applied, errors
from tests.lsp.samples import LIT_TEST
from tests.support import program

RUN, WRITE = "spirv-mlir.runPiece", "spirv-mlir.writeChecks"
SECOND = {"line": 11, "character": 0}


@pytest.fixture
def tools():
    return {name: program(name) for name in ("mlir-opt", "FileCheck")}


@pytest.fixture
def stand_in(tmp_path):
    """A `mlir-opt` that records its process, and waits if the file `hold` is there."""
    tool, record = tmp_path / "stand-in", tmp_path / "started"
    tool.write_text(f"#!/bin/sh\necho $$ > '{record}'\n[ -e '{tmp_path}/hold' ] && exec sleep 100\nexit 0\n")
    tool.chmod(0o755)
    return {"mlir-opt": str(tool), "FileCheck": str(tool)}, record


async def test_check_lines_are_code(editor):
    uri = editor.open(LIT_TEST)
    assert "OpISub" in (await editor.ask_at("hover", uri, "ISub")).contents.value
    [definition] = await editor.ask_at("definition", uri, "SUM]]")
    assert definition.range == editor.range_of(uri, "SUM")
    edits = await editor.ask_at("rename", uri, "@second(", new_name="other")
    assert applied(LIT_TEST, edits) == LIT_TEST.replace("@second", "@other")
    tokens = await editor.ask("semanticTokens/range", uri, range=editor.range_of(uri, "CHECK-LABEL"))
    assert [*tokens.data[:3]] == [2, 3, len("CHECK-LABEL")]
    assert [each.range.start.line for each in await editor.ask("codeLens", uri)] == [3, 10]


async def test_a_failed_check_is_marked_and_written_anew(start, tools):
    editor = await start(options={"trusted": True, "tools": tools})
    uri = editor.open(LIT_TEST)
    result = await editor.execute(RUN, uri, SECOND)
    assert not result["passed"] and "spirv.IAdd" in result["text"] and "@first" not in result["text"]
    [error] = errors(await editor.current(uri))
    assert (error.code, error.range.start.line) == ("run-line", 11)
    editor.replace(uri, "@first", "@first ")
    assert not errors(await editor.current(uri))

    await editor.execute(WRITE, uri, SECOND)
    [edit] = await editor.until(lambda: editor.asked_edits)
    assert (await editor.execute(RUN, editor.open(applied(editor.texts[uri], edit)), SECOND))["passed"]


async def test_a_piece_without_directives_is_not_said_to_pass(start, tools):
    editor = await start(options={"trusted": True, "tools": tools})
    result = await editor.execute(RUN, editor.open(LIT_TEST.replace("CHECK", "NOTE")), SECOND)
    [message] = await editor.until(lambda: editor.messages)
    assert result["passed"] is None and "FileCheck did not check" in message.message


PARTLY_NAMED = LIT_TEST.replace("@second\n", "@sec\n")


async def test_a_doubtful_rename_is_for_the_user_to_confirm(start):
    editor = await start("visual-studio-code")
    edit = await editor.ask_at("rename", editor.open(PARTLY_NAMED), "@second(", new_name="other")
    [(name, annotation)] = edit.change_annotations.items()
    assert annotation.needs_confirmation and "holds only `sec`" in annotation.label
    assert {each.annotation_id for each in edit.document_changes[0].edits} == {name}
    assert applied(PARTLY_NAMED, edit) == LIT_TEST.replace("@second", "@other")


async def test_a_doubtful_rename_is_refused_where_the_editor_cannot_ask(start):
    editor = await start(types.ClientCapabilities())
    with pytest.raises(JsonRpcException, match="holds only `sec`"):
        await editor.ask_at("rename", editor.open(PARTLY_NAMED), "@second(", new_name="other")


async def test_nothing_runs_unasked_or_untrusted(start, stand_in):
    tools, record = stand_in
    editor = await start(options={"trusted": False, "tools": tools})
    editor.configure({"spirv-mlir": {"trusted": True}})
    uri = editor.open(LIT_TEST)
    assert "Run this piece of the test" in await editor.actions(uri, "arith.addi")
    for command in (RUN, WRITE):
        with pytest.raises(JsonRpcException, match="only in a trusted workspace"):
            await editor.execute(command, uri, SECOND)
    assert not record.exists() and not editor.questions


async def test_the_user_is_asked_where_the_editor_knows_no_trust(start, stand_in, tmp_path):
    tools, record = stand_in
    editor = await start(options={"tools": tools})
    editor.configure({"spirv-mlir": {"tools": {"mlir-opt": "/from/the/project"}}})
    uri = editor.open(LIT_TEST)
    with pytest.raises(JsonRpcException, match="only in a trusted workspace"):
        await editor.execute(RUN, uri, SECOND)
    assert not record.exists()
    editor.choice = "Trust and run"
    for _ in range(2):
        assert (await editor.execute(RUN, uri, SECOND))["passed"]
    assert record.exists() and [str(tmp_path) in each for each in editor.questions] == [True, True]


@pytest.mark.parametrize("cause", ["edit", "cancel button", "close"])
async def test_a_run_holds_up_nothing_and_can_be_stopped(start, stand_in, tmp_path, cause):
    tools, record = stand_in
    (tmp_path / "hold").touch()
    editor = await start(options={"trusted": True, "tools": tools})
    uri = editor.open(LIT_TEST)
    running = asyncio.ensure_future(editor.execute(RUN, uri, SECOND))
    process = int(await editor.until(lambda: record.exists() and record.read_text()))
    assert await editor.ask_at("hover", uri, "ISub")
    if cause == "edit":
        editor.replace(uri, "ISub", "IAdd")
    elif cause == "close":
        editor.close(uri)
    else:
        [token] = await editor.until(lambda: editor.progress_reports)
        editor.window_work_done_progress_cancel(types.WorkDoneProgressCancelParams(token))
    with pytest.raises(JsonRpcException, match="stopped"):
        await running
    assert not is_running(process)
