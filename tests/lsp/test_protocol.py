"""What the LSP specification asks of a server, beyond what common editors depend on."""

import asyncio
import subprocess
import sys

from lsprotocol import types

from spirv_mlir.lsp.workspace.symbols import MAX_SYMBOLS
from tests.lsp.editor import Editor
from tests.lsp.samples import LACKING, TOUR
from tests.support import COMMAND


async def test_capabilities_are_honoured_and_unknown_values_passed_over(start):
    capabilities = types.TextDocumentClientCapabilities(
        hover=types.HoverClientCapabilities(content_format=["asciidoc", "plaintext", "markdown"]),
        folding_range=types.FoldingRangeClientCapabilities(range_limit=2),
        document_symbol=types.DocumentSymbolClientCapabilities(
            symbol_kind=types.ClientSymbolKindOptions([99])
        ),
        code_action=types.CodeActionClientCapabilities(
            code_action_literal_support=types.ClientCodeActionLiteralOptions(
                types.ClientCodeActionKindOptions(["quickfix"])
            )
        ),
    )
    editor = Editor()
    # The test's own converter would refuse the unknown values.
    for enum in (types.MarkupKind, types.SymbolKind):
        editor.protocol._converter.register_unstructure_hook(
            enum, lambda value: getattr(value, "value", value)
        )
    editor = await start(types.ClientCapabilities(text_document=capabilities), editor=editor)
    uri = editor.open(TOUR)
    assert (await editor.ask_at("hover", uri, "no_signed_wrap")).contents.kind == "plaintext"
    assert [each.start_line for each in await editor.ask("foldingRange", uri)] == [2, 10]
    actions = await editor.actions(editor.open(LACKING), "no_signed_wrap", only=["quickfix"])
    assert actions and not any(each.is_preferred for each in actions.values())


async def test_localhost_is_this_machine(editor, tmp_path):
    uri = editor.open(TOUR, (tmp_path / "a.mlir").as_uri().replace("file://", "file://localhost"))
    assert (await editor.execute("spirv-mlir.serialize", uri))["path"] == str(tmp_path / "a.spv")


async def test_the_server_exits_when_the_editor_s_process_dies():
    editor = Editor()
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as process:
        await editor.start_io(*COMMAND, "serve")
        await editor.initialize_session(types.InitializeParams(types.ClientCapabilities(), process.pid))
        process.kill()
    assert await asyncio.wait_for(editor._server.wait(), 120) == 1
    await editor.stop()


async def test_workspace_symbols_are_ranked_before_they_are_cut(editor, tmp_path):
    many = "".join(f"func.func private @a_kernel_{n}()\n" for n in range(MAX_SYMBOLS + 1))
    (tmp_path / "a.mlir").write_text(many)
    (tmp_path / "z.mlir").write_text("func.func private @kernel()")
    editor.progress_reports["mine"] = []
    symbols = await editor.workspace_symbol_async(
        types.WorkspaceSymbolParams("kernel", work_done_token="mine")
    )
    assert (len(symbols), symbols[0].name) == (MAX_SYMBOLS, "@kernel")
    assert editor.progress_reports["mine"][0].percentage == 0


async def test_an_excluded_file_has_no_diagnostics_and_is_not_searched(editor, tmp_path):
    (tmp_path / "spirv-mlir.toml").write_text('exclude = ["build/"]\ntarget = 7')
    (tmp_path / "build").mkdir()
    (tmp_path / "build/b.mlir").write_text(TOUR)
    assert not await editor.workspace_symbol_async(types.WorkspaceSymbolParams("twice"))
    uri = editor.open(LACKING, "build/a.mlir")
    assert await editor.current(uri) == [] and await editor.ask_at("hover", uri, "no_signed_wrap")
    assert await editor.current(editor.open(LACKING))
    # One bad key costs only itself.
    assert ["ignoring `target`" in each.message for each in editor.messages] == [True]
    assert await editor.next_set(uri, (tmp_path / "spirv-mlir.toml").unlink)
