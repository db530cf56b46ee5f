"""Profiling a kernel from the editor, over stdio."""

import pytest
from pygls.exceptions import JsonRpcException

from tests.support import EXAMPLES

TRANSPOSE = (EXAMPLES / "transpose.mlir").read_text()


async def test_the_lens_gives_heat_and_counts_until_the_next_edit(editor):
    uri = editor.open(TRANSPOSE)
    lens = next(each.command for each in await editor.ask("codeLens", uri) if each.command.title == "Profile")
    heat = (await editor.execute(lens.command, *lens.arguments))["heat"]
    hottest = [each["line"] for each in heat if each["level"] == 5]
    assert hottest == [editor.range_of(uri, 'Load "Workgroup"').start.line]

    async def hover(word):
        return (await editor.ask_at("hover", uri, word)).contents.value

    assert "1,024 turns of the banks" in await hover('Load "Workgroup"')
    shown = await hover('Load "StorageBuffer"')
    assert "128 sectors where 128 would do" in shown and "24  25  26  27  28  29  30  31" in shown
    editor.replace(uri, "%size = ", "%size  = ")
    assert "Profile" not in await hover('Load "StorageBuffer"')


async def test_a_module_with_an_error_is_refused(editor):
    uri = editor.open(TRANSPOSE.replace("%start, %lane", "%start, %gone"))
    with pytest.raises(JsonRpcException, match="error on line 32"):
        await editor.execute("spirv-mlir.profile", uri)
