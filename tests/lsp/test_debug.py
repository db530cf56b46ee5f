"""The lens and the action that start the debugger give launches that the adapter takes."""

import pytest
from pygls.exceptions import JsonRpcException

from tests.dap.client import Client
from tests.support import EXAMPLES

RACE = (EXAMPLES / "race.mlir").read_text()
TWO = RACE.replace("@reverse", "@first") + "// -----\n" + RACE


def started(launch, **options):
    client = Client()
    client.ask("launch", **launch, **options)
    client.start()
    frame = client.frames()[0]
    client.close()
    return client.stop["reason"], frame["name"], frame["line"]


async def test_the_lens_and_debug_this(editor, tmp_path):
    (path := tmp_path / "a.mlir").write_text(TWO)
    uri, lines = editor.open(TWO), len(RACE.splitlines()) + 1
    found = [each.command for each in await editor.ask("codeLens", uri)]
    lens = [each for each in found if each.title == "Debug"][1]
    launch = await editor.execute(lens.command, *lens.arguments)
    assert launch["program"] == str(path)
    assert started(launch, stopOnEntry=True) == ("entry", "@reverse", lines + 15)

    await editor.execute("spirv-mlir.run", *next(each for each in found if each.title == "Run").arguments)
    command = (await editor.actions(uri, "%reversed"))["Debug this `data-race`"].command
    assert started(await editor.execute(command.command, *command.arguments)) == ("exception", "@first", 22)
    with pytest.raises(JsonRpcException, match="no hazard here"):
        await editor.execute(command.command, *lens.arguments)


async def test_the_flags_that_were_typed_for_a_run_are_kept(editor):
    uri = editor.open(RACE)
    await editor.execute("spirv-mlir.run", uri, None, {"flags": "--groups 3"})
    assert (await editor.execute("spirv-mlir.debug", uri))["args"][:2] == ["--groups", "3"]
