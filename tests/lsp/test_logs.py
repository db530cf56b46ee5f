"""Pass logs, locations and binaries held in text, over stdio."""

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from spirv_mlir.analysis.logs.novelty import SHORT_LOG
from spirv_mlir.binary.output import serialize
from spirv_mlir.checks import analyse
from tests.binary.helpers import module
from tests.lsp.editor import errors
from tests.lsp.samples import TOUR


def dump(name, op="IAdd", operand="%x"):
    return f"""\
// -----// IR Dump After {name} ({name.lower()}) //----- //
spirv.module @m Logical GLSL450 {{
  spirv.func @f(%x: i32) -> i32 "None" {{
    %0 = spirv.{op} %x, {operand} : i32
    spirv.ReturnValue %0 : i32
  }}
}}

"""


LOG = (
    dump("First") + dump("Idle") + dump("Swap", "IMul") + dump("Break", "IMul", "%gone") + dump("Last", "IMul", "%gone")
)  # fmt: skip
LONG_LOG = dump("Filler") * (SHORT_LOG // 8) + LOG


def place(editor, uri, word):
    return {"line": editor.range_of(uri, word).start.line, "character": 0}


async def test_the_outline_is_the_passes_and_a_finding_shows_once(editor):
    uri = editor.open(LOG)
    [error] = errors(await editor.current(uri))
    assert error.range.start.line == 27 and "brought in by `Break`" in error.message
    names = [each.name for each in await editor.ask("documentSymbol", uri)]
    assert names == ["○ 0 First", "1 Idle", "● 2 Swap", "● 3 Break", "4 Last"]


async def test_stepping_and_diffs(editor):
    uri = editor.open(LOG)
    assert await editor.execute("spirv-mlir.nextChange", uri, place(editor, uri, "First")) == {"line": 16}
    await editor.until(lambda: editor.shown_documents)
    assert editor.shown_documents[0].selection.start.line == 16
    assert await editor.execute("spirv-mlir.previousChange", uri, place(editor, uri, "Last")) == {"line": 24}
    with pytest.raises(JsonRpcException, match="no later pass"):
        await editor.execute("spirv-mlir.nextChange", uri, place(editor, uri, "Break"))

    lenses = [each for each in await editor.ask("codeLens", uri) if each.command.command.endswith("passDiff")]
    assert [each.range.start.line for each in lenses] == [16, 24]
    diff = await editor.execute(lenses[0].command.command, *lenses[0].command.arguments)
    assert diff["old"]["text"].replace("IAdd", "IMul") == diff["new"]["text"] != diff["old"]["text"]


@pytest.mark.parametrize("module", ["@m", "@first_seen"])
async def test_stepping_through_diffs_goes_past_a_failed_pass(editor, module):
    failed = dump("Crash").replace("Crash", "Crash Failed").replace("@m", module)
    uri = editor.open(dump("First") + failed + dump("Swap", "IMul"))

    async def step(line, by):
        return await editor.execute("spirv-mlir.passDiff", uri, {"line": line, "character": 0}, {"step": by})

    diff = await step(0, 1)
    assert diff["line"] == 8 and "Crash failed" in diff["new"]["name"]
    assert [(await step(8, 1))["line"], (await step(16, -1))["line"]] == [16, 8]


async def test_a_log_that_the_editor_has_not_sent_is_read_from_the_disk(editor, tmp_path):
    log = tmp_path / "passes.log"
    log.write_text(LOG)
    passes = await editor.execute("spirv-mlir.passes", log.as_uri())
    assert [each["line"] for each in passes] == [0, 8, 16, 24, 32]
    diff = await editor.execute(
        "spirv-mlir.passDiff", log.as_uri(), {"line": 16, "character": 0}, {"step": 1}
    )
    assert diff["line"] == 24 and "%gone" in diff["new"]["text"]
    log.write_text(TOUR)
    with pytest.raises(JsonRpcException, match="not a pass log"):
        await editor.execute("spirv-mlir.passes", log.as_uri())
    assert not editor.published


async def test_a_long_log_is_analysed_as_its_dumps_come_into_use(editor):
    def serialize_lines(lenses):
        return [each.range.start.line for each in lenses if each.command.command.endswith("serialize")]

    uri = editor.open(LONG_LOG)
    assert await editor.current(uri) == []
    assert len(await editor.ask("foldingRange", uri)) == SHORT_LOG // 8 + 5
    with pytest.raises(JsonRpcException, match="by ranges"):
        await editor.ask("semanticTokens/full", uri)

    assert "OpIMul" in (await editor.ask_at("hover", uri, "spirv.IMul %x, %gone")).contents.value
    [error] = await editor.until(lambda: errors(editor.published[uri][-1].diagnostics))
    assert error.range == editor.range_of(uri, "%gone") and "`Break`" in error.message
    assert serialize_lines(await editor.ask("codeLens", uri)) == [1, error.range.start.line - 2]


async def test_the_editor_asks_again_for_the_links_of_a_dump_that_comes_into_use(start, tmp_path):
    editor = await start("visual-studio-code")
    (tmp_path / "model.py").write_text("")
    located = dump("Located", "ISub").replace("%x : i32", "%x : i32 loc(#here)")
    uri = editor.open(f'{LONG_LOG}{located}#here = loc("model.py":12:3)\n')
    assert not await editor.ask("documentLink", uri)
    await editor.ask_at("hover", uri, "spirv.ISub")
    await editor.until(lambda: "textDocument/documentLink" in [each.method for each in editor.registered])
    assert editor.range_of(uri, "#here") in [each.range for each in await editor.ask("documentLink", uri)]


async def test_the_view_of_a_binary_offers_no_serializing(editor):
    for name, count in (("a.mlir", 2), ("spirv-mlir-binary:/a.spv.mlir", 0)):
        uri = editor.open(TOUR, name)
        titles = [each.command.title for each in await editor.ask("codeLens", uri) or ()]
        titles += await editor.actions(uri, "spirv.module")
        assert titles.count("Serialize to SPIR-V binary") == count


async def test_a_location_leads_to_its_source_and_to_its_ops(editor, tmp_path):
    (tmp_path / "my model.py").write_text("")
    text = """\
#here = loc("my model.py":12:3)
func.func @f(%x: i32) {
  %0 = spirv.IAdd %x, %gone : i32 loc(#here)
  %1 = spirv.IMul %x, %x : i32 loc(fused["my model.py":12:3, "absent.py":1:1])
  return
}
"""
    uri, source = editor.open(text, "build/a.mlir"), (tmp_path / "my model.py").as_uri()
    assert errors(await editor.current(uri))[0].message.endswith("(from my model.py:12:3)")
    links = await editor.ask("documentLink", uri)
    assert [(each.range.start.line, each.target) for each in links] == [
        (n, f"{source}#L12,3") for n in (0, 2, 3)
    ]
    [target] = await editor.ask_at("definition", uri, "my model")
    assert (target.uri, target.range.start) == (source, types.Position(11, 2))
    assert "my model.py:12:3" in (await editor.ask_at("hover", uri, "spirv.IAdd")).contents.value
    found = await editor.ask_at("references", uri, "#here", context=types.ReferenceContext(False))
    assert [each.range.start.line for each in found] == [2, 3]


async def test_binaries_inside_other_files(editor, tmp_path):
    document = analyse(TOUR)
    data = serialize(document, document.modules[0]).data
    payload = f'dense<"0x0000{data.hex()}"> : vector<{len(data) + 2}xi8>'
    escaped = "".join(f"\\{byte:02X}" for byte in data).replace("\\23", "#")
    uri = editor.open(f"""\
#bytes = {payload}
hal.executable.binary public @inline attributes {{data = {payload}}}
hal.executable.binary public @other attributes {{data = dense<"0x0102"> : vector<2xi8>}}
hal.executable.binary public @aliased attributes {{data = #bytes}}
gpu.binary @object [#gpu.object<#spirv.target_env<#spirv.vce<v1.0, [], []>, #spirv.resource_limits<>>, "{escaped}">]
""")
    lenses = await editor.ask("codeLens", uri)
    assert [each.range.start.line for each in lenses] == [1, 3, 4]
    for lens in lenses:
        assert "@twice" in (await editor.execute(lens.command.command, *lens.command.arguments))["text"]
    with pytest.raises(JsonRpcException, match="no op on line 3"):
        await editor.execute("spirv-mlir.deserialize", uri, place(editor, uri, "@other"))

    (container := tmp_path / "a.vmfb").write_bytes(b"PK\3\4" + data + bytes(8) + data)
    text = (await editor.execute("spirv-mlir.deserialize", container.as_uri()))["text"]
    assert text.count("spirv.module @main") == 2


@pytest.mark.parametrize(
    ("name", "codes"),
    [("a.mlir", ["portability"]), ("spirv-mlir-binary:/a.spv.mlir", []), ("spirv-mlir://2/a.spv.mlir", [])],
)
async def test_the_text_of_a_binary_gets_no_hint_on_portability(editor, name, codes):
    text = module('spirv.func @f(%x: f32) "None" {\n%r = spirv.GL.NMax %x, %x : f32\nspirv.Return\n}')
    assert [each.code for each in await editor.current(editor.open(text, name))] == codes
