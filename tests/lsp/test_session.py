"""What a user does in an editor, over stdio."""

import os
import struct

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException, JsonRpcInvalidParams

from spirv_mlir.binary.output import serialize
from spirv_mlir.checks import analyse
from tests.lsp.editor import applied, errors
from tests.lsp.samples import LACKING, TOUR
from tests.support import COMMAND, program, run

SERIALIZE = "Serialize to SPIR-V binary"
HINT, WARNING = types.DiagnosticSeverity.Hint, types.DiagnosticSeverity.Warning


@pytest.mark.parametrize("client", ["neovim", "visual-studio-code", "emacs"])
async def test_break_mend_hover_and_serialize(start, tmp_path, client):
    editor = await start(client)
    uri = editor.open(TOUR, "my kernel é.mlir")
    assert not errors(await editor.current(uri))

    editor.replace(uri, "dense<[1.0, 0.0]> : vector<2xf32>", "dense<[1.0, 0.0, 0.0]> : vector<3xf32>")
    [error] = errors(await editor.current(uri))
    assert (error.source, error.range.start.line) == ("spirv-mlir", 11)
    assert error.code.startswith("constant-column")

    editor.replace(uri, "dense<[1.0, 0.0, 0.0]> : vector<3xf32>", "dense<[7.0, 0.0]> : vector<2xf32>")
    assert not errors(await editor.current(uri))
    assert [each.version for each in editor.published[uri]] == [1, 2, 3]

    hover = await editor.ask_at("hover", uri, "no_signed_wrap")
    assert "NoSignedWrap" in hover.contents.value
    assert hover.range == editor.range_of(uri, "no_signed_wrap")

    command = (await editor.actions(uri, "spirv.ReturnValue"))[SERIALIZE].command
    result = await editor.execute(command.command, *command.arguments)
    written = tmp_path / "my kernel é.spv"
    document = analyse(editor.texts[uri])
    assert result == {"path": str(written), "bytes": written.stat().st_size}
    assert written.read_bytes() == serialize(document, document.modules[0]).data
    assert struct.pack("<f", 7.0) in written.read_bytes()
    assert run(program("spirv-val"), written).returncode == 0


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32"])
async def test_positions_count_in_the_client_s_encoding(start, encoding):
    general = types.GeneralClientCapabilities(position_encodings=[encoding])
    editor = await start(types.ClientCapabilities(general=general))
    assert editor.offered.position_encoding == encoding
    uri = editor.open('// \f \u2028\n%def = x.a {s = "é𝔁ab"} %ok = spirv.IAdd %def, %missing : i32\n')
    for old, new in [("%ok", "%okay"), ("ab", "𝔁€"), ("é𝔁𝔁€", "abcd"), ("abcd", "𝔁bcd")]:
        editor.replace(uri, old, new)
        assert [error.range for error in errors(await editor.current(uri))] == [
            editor.range_of(uri, "%missing")
        ]
    [found] = await editor.ask_at("definition", uri, "%def,")
    assert found.range == editor.range_of(uri, "%def")
    renamed = await editor.ask_at("rename", uri, "%okay", new_name="z")
    assert [edit.range for edit in renamed.changes[uri]] == [editor.range_of(uri, "%okay")]
    data = (await editor.ask("semanticTokens/full", uri)).data
    last_type = editor.range_of(uri, "i32")
    assert (sum(data[1::5]), data[-3]) == (last_type.start.character, 3)


async def test_navigation_symbols_and_formatting(editor):
    uri = editor.open(TOUR.replace("  ", " "))
    for declaration, count in ((True, 3), (False, 2)):
        context = types.ReferenceContext(declaration)
        assert len(await editor.ask_at("references", uri, "@main", context=context)) == count
    highlights = await editor.ask_at("documentHighlight", uri, "%sum")
    assert [each.kind for each in highlights] == [
        types.DocumentHighlightKind.Write,
        types.DocumentHighlightKind.Read,
    ]
    assert (await editor.ask_at("prepareRename", uri, "^body")).placeholder == "^body"
    assert await editor.ask_at("prepareRename", uri, "spirv.IAdd") is None
    with pytest.raises(JsonRpcException, match="`%x` is already in use on line 5"):
        await editor.ask_at("rename", uri, "%sum", new_name="%x")
    symbols = await editor.ask("documentSymbol", uri)
    assert [child.name for child in symbols[-1].children] == ["@data", "@twice", "@main"]
    edits = await editor.ask("formatting", uri, options=types.FormattingOptions(8, False))
    assert applied(editor.texts[uri], edits) == TOUR


async def test_a_plain_client_gets_no_markdown_snippets_or_literals(start):
    rich, plain = await start("neovim"), await start(types.ClientCapabilities())
    for editor in (rich, plain):
        uri = editor.open(TOUR.replace("spirv.Return\n", "spirv.IMu\n"))
        hover = await editor.ask_at("hover", uri, "no_signed_wrap")
        items = (await editor.ask("completion", uri, position=editor.range_of(uri, "spirv.IMu").end)).items
        action = (await editor.actions(uri, "%sum"))[SERIALIZE]
        assert "spirv.IMul" in [item.label for item in items]
        assert ("`" in hover.contents.value) == (hover.contents.kind == "markdown") == (editor is rich)
        assert any("${" in item.text_edit.new_text for item in items) == (editor is rich)
        assert isinstance(action, types.CodeAction) == (editor is rich)


async def test_quick_fix_suppression_and_fix_all(editor):
    uri = editor.open(LACKING)
    [warning] = [each for each in await editor.current(uri) if each.severity == WARNING]
    actions = await editor.actions(uri, "no_signed_wrap")
    fix = next(action for action in actions.values() if action.is_preferred)
    assert list(fix.diagnostics) == [warning]
    assert "SPV_KHR_no_integer_wrap_decoration" in applied(LACKING, fix.edit)
    everything = await editor.actions(uri, "spirv.module", only=["source.fixAll"])
    [fix_all] = everything.values()
    for action in (fix, fix_all, actions[f"Ignore `{warning.code}` on this line"]):
        assert warning.code not in [
            report.code for report in analyse(applied(LACKING, action.edit)).reports()
        ]


async def test_an_announced_error_is_a_hint_only_in_a_verifying_test(editor):
    text = "// RUN: mlir-opt -verify-diagnostics %s\n// expected-error @+1 {{x}}\n%a = spirv.Not %b : i32\n%c = spirv.Not %d : i32\n"
    uri = editor.open(text)
    assert [error.range.start.line for error in errors(await editor.current(uri))] == [3]
    assert (2, HINT) in [(each.range.start.line, each.severity) for each in await editor.current(uri)]
    editor.replace(uri, "-verify-diagnostics", "")
    assert [error.range.start.line for error in errors(await editor.current(uri))] == [2, 3]


async def test_foreign_input_gets_one_message(editor):
    uri = editor.open("; SPIR-V\nOpCapability Shader\n%1 = OpTypeVoid\n%2 = OpTypeFunction %1\n")
    [only] = await editor.current(uri)
    assert "SPIR-V assembly" in only.message
    assert not await editor.ask("formatting", uri, options=types.FormattingOptions(2, True))


async def test_settings_follow_the_file_and_the_editor(start, tmp_path):
    editor = await start(options={"banks": 16, "serverPath": "not ours to judge"})
    uri = editor.open(LACKING)
    assert not errors(await editor.current(uri))
    config = tmp_path / "spirv-mlir.toml"
    assert errors(await editor.next_set(uri, lambda: config.write_text('target-env = "universal"')))
    [code] = {error.code for error in errors(await editor.current(uri))}

    assert not errors(
        await editor.next_set(uri, lambda: editor.configure({"spirv-mlir": {"ignore": [code]}}))
    )
    editor.set_configuration({"ignore": []}, section="spirv-mlir")
    assert errors(await editor.next_set(uri, lambda: editor.configure(None)))
    assert editor.messages == []

    assert not errors(await editor.next_set(uri, lambda: config.write_text('target-env = "vulkan9"')))
    [complaint] = editor.messages
    assert "spirv-mlir.toml" in complaint.message and "vulkan9" in complaint.message
    settings = {"spirv-mlir": {"lanes": "many", "targetEnv": "universal"}}
    assert errors(await editor.next_set(uri, lambda: editor.configure(settings)))
    assert "`lanes`" in editor.messages[-1].message


async def test_workspace_symbols_prefer_the_buffer_and_follow_the_disk(editor, tmp_path):
    async def found(query):
        symbols = await editor.workspace_symbol_async(types.WorkspaceSymbolParams(query))
        return sorted((symbol.name, symbol.location.uri.rpartition("/")[2]) for symbol in symbols)

    (tmp_path / "deep").mkdir()
    (tmp_path / "deep/b.mlir").write_text(LACKING, "utf-16")
    (tmp_path / "a.mlir").write_text("func.func private @twin_on_disk()")
    (tmp_path / "junk.mlir").write_bytes(bytes(range(256)))
    editor.open(TOUR)
    assert await found("twi") == [("@twice", "a.mlir"), ("@twice", "b.mlir")]
    (tmp_path / "deep/b.mlir").write_text("func.func private @Two_In_one()")
    assert await found("twi") == [("@Two_In_one", "b.mlir"), ("@twice", "a.mlir")]
    reports = await editor.until(
        lambda: next((r for r in editor.progress_reports.values() if len(r) > 1), None)
    )
    assert reports[0].title == "Indexing symbols"


async def test_a_long_first_analysis_shows_progress(editor):
    editor.open("".join(f"%c{n} = spirv.Constant 1 : i32\n" for n in range(6000)))
    reports = await editor.until(
        lambda: next((r for r in editor.progress_reports.values() if len(r) > 1), None)
    )
    assert [report.kind for report in reports] == ["begin", "end"]


class TestCommands:
    async def test_each_module_has_a_lens_and_a_file(self, editor, tmp_path):
        uri = editor.open(TOUR + "\n" + LACKING.replace("spirv.module", 'spirv.module @"../../out"'))
        with pytest.raises(JsonRpcException, match="2 modules, on lines 3 and 38"):
            await editor.execute("spirv-mlir.serialize", uri)
        assert SERIALIZE not in await editor.actions(uri, "!buffer")
        lenses = [each for each in await editor.ask("codeLens", uri) if each.command.title == SERIALIZE]
        paths = [
            (await editor.execute(lens.command.command, *lens.command.arguments))["path"] for lens in lenses
        ]
        assert sorted(paths) == sorted(map(str, tmp_path.iterdir())) and len(paths) == 2
        assert paths[0].endswith("a.tour.spv")

    async def test_an_invalid_binary_is_written_with_the_first_reason(self, editor):
        await editor.execute("spirv-mlir.serialize", editor.open(LACKING))
        [said] = editor.messages
        assert "not valid SPIR-V; line 3" in said.message and said.type == types.MessageType.Warning

    async def test_a_listing_follows_its_module_through_a_new_text(self, editor):
        uri = editor.open(TOUR + LACKING)
        known = (await editor.execute("spirv-mlir.disassemble", uri, {"line": 37, "character": 0}))["module"]
        editor.open(LACKING + TOUR)
        for stale in (None, {"line": 37, "character": 0}):
            listing = await editor.execute("spirv-mlir.disassemble", uri, stale, {"module": known})
            assert "OpIAdd" in listing["text"] and "OpLoopMerge" not in listing["text"]
        editor.open(TOUR)
        with pytest.raises(JsonRpcException, match="no longer in this file"):
            await editor.execute("spirv-mlir.disassemble", uri, None, {"module": known})

    async def test_listing_and_reading_back_need_no_open_file(self, editor, tmp_path):
        source = tmp_path / "closed.mlir"
        source.write_text(TOUR)
        assert "OpLoopMerge" in (await editor.execute("spirv-mlir.disassemble", source.as_uri()))["text"]
        await editor.execute("spirv-mlir.serialize", source.as_uri())
        text = (await editor.execute("spirv-mlir.deserialize", source.with_suffix(".spv").as_uri()))["text"]
        assert "spirv.func @twice" in text
        assert not editor.published

    async def test_refusals_say_why_and_keep_the_old_binary(self, editor, tmp_path):
        (tmp_path / "a.spv").write_bytes(b"old")
        for command, uri, reason in [
            ("serialize", editor.open(TOUR.replace("%x, %x", "%x, %y")), "1 error.*line 6"),
            ("serialize", editor.open(TOUR, "untitled:Untitled-1"), "save it"),
            ("serialize", editor.open("module {}", "none.mlir"), "no `spirv.module`"),
            ("serialize", editor.open(TOUR, "gone/b.mlir"), "folder does not exist"),
            ("serialize", (tmp_path / "absent.mlir").as_uri(), "cannot read"),
            ("deserialize", (tmp_path / "a.spv").as_uri(), "word 0"),
        ]:
            with pytest.raises(JsonRpcException, match=reason) as refusal:
                await editor.execute(f"spirv-mlir.{command}", uri)
            assert refusal.value.code == types.LSPErrorCodes.RequestFailed
        for call in (["spirv-mlir.serialize"], ["spirv-mlir.serialize", 1], ["spirv-mlir.other", "x"]):
            with pytest.raises(JsonRpcInvalidParams):
                await editor.execute(*call)
        assert (tmp_path / "a.spv").read_bytes() == b"old"

    @pytest.mark.linux
    async def test_a_read_only_folder_leaves_the_old_binary_whole(self, start, tmp_path):
        # Permissions bind root only once it has given up the right to override them.
        humble = ["--bounding-set=-dac_override", "--inh-caps=-dac_override"]
        launcher = [] if os.geteuid() else [program("setpriv"), *humble]
        editor = await start(command=[*launcher, *COMMAND, "serve"])
        old = tmp_path / "locked/a.spv"
        old.parent.mkdir()
        old.write_bytes(b"old")
        old.parent.chmod(0o555)
        with pytest.raises(JsonRpcException, match=r"a\.spv: cannot write it: permission denied"):
            await editor.execute("spirv-mlir.serialize", editor.open(TOUR, "locked/a.mlir"))
        assert [path.read_bytes() for path in old.parent.iterdir()] == [b"old"]
