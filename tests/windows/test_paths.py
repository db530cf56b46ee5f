"""Drive letters, letter case, backslashes and wildcards."""

import json
import os
import re
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from lsprotocol import types

from spirv_mlir.cli.linting.baseline import Baseline
from spirv_mlir.cli.main import main
from spirv_mlir.dap.sources import path_in
from spirv_mlir.kernel.sources import source_file
from spirv_mlir.lsp.protocol.uris import path_of, viewed_binary
from spirv_mlir.text.config import is_excluded, load_settings
from tests.dap.client import Client
from tests.support import EXAMPLES

RACE = (EXAMPLES / "race.mlir").read_text()
FAULTY = "func.func @f() {\n  %a = spirv.Not %x : i32\n  return\n}\n"


def as_vscode_spells(path):
    return re.sub(r"^file:///(\w):", lambda drive: f"file:///{drive[1].lower()}%3A", path.as_uri())


def linted(capsys, *arguments, form="json"):
    assert main(["lint", "--format", form, *map(str, arguments)]) in (0, 1)
    return json.loads(capsys.readouterr().out)


@pytest.mark.windows
@pytest.mark.parametrize("start", ["///C:", "///c:", "///c%3A", "///c%3a", "//localhost/C:"])
def test_every_spelling_of_a_drive_is_one_path(start):
    uri = f"file:{start}/a%20b/k.spv"
    assert path_of(uri) == path_in(uri) == r"C:\a b\k.spv"


@pytest.mark.windows
def test_a_view_of_a_binary_and_a_share():
    assert viewed_binary("spirv-binary:/c%3A/a/k.spv.mlir") == r"C:\a\k.spv"
    assert (
        path_of("file://host/share/k.mlir") == path_in("file://host/share/k.mlir") == r"\\host\share\k.mlir"
    )


async def test_settings_links_and_symbols_of_a_file_as_vscode_names_it(editor, folder):
    (folder / "spirv-mlir.toml").write_text('ignore = ["undefined-value"]')
    (source := folder / "k.comp").write_text("void main() {}")
    (folder / "a.mlir").write_text("func.func private @kernel_on_disk()")
    place = json.dumps(str(source), ensure_ascii=False)
    text = FAULTY.replace("@f", "@kernel").replace("return", f"return loc({place}:1:6)")
    uri = editor.open(text, as_vscode_spells(folder / "a.mlir"))
    assert "undefined-value" not in [each.code for each in await editor.current(uri)]
    [link] = await editor.ask("documentLink", uri)
    assert link.target.endswith("#L1,6") and Path(path_of(link.target.partition("#")[0])) == source
    symbols = await editor.workspace_symbol_async(types.WorkspaceSymbolParams("kernel"))
    assert [(each.name, each.location.uri) for each in symbols] == [("@kernel", uri)]


@pytest.mark.windows
async def test_a_command_finds_the_open_buffer_in_any_letter_case(editor, folder):
    editor.open(RACE, as_vscode_spells(folder / "Unsaved.mlir"))
    assert (await editor.execute("spirv-mlir.run", (folder / "unsaved.MLIR").as_uri()))["errors"] == 1


@pytest.mark.windows
@pytest.mark.parametrize("spelt", [str.lower, str.upper, lambda path: as_vscode_spells(Path(path))])
def test_a_breakpoint_is_met_however_its_file_is_spelt(race, spelt):
    binary, source = map(str, race)
    with closing(Client()) as client:
        client.launch(spelt(binary), "--groups", "1", "--push", "n=7,k[0]=0.5")
        assert client.break_at(spelt(source), 22)[0]["verified"]
        assert client.start()["reason"] == "breakpoint"
        assert (client.line, client.frames()[0]["source"]["path"]) == (22, spelt(source))


def test_a_source_that_was_named_on_windows_is_found_anywhere(folder):
    (folder / "shaders").mkdir()
    (source := folder / "shaders/k.comp").touch()
    assert source_file(r".\shaders\k.comp", str(folder / "out/k.spv")) == str(source)


@pytest.mark.windows
def test_exclude_counts_from_a_folder_in_any_letter_case(folder):
    settings = load_settings(None, {"exclude": ["/generated"]})
    assert is_excluded(os.path.join(str(folder).lower(), "generated", "a.mlir"), settings)
    assert not is_excluded(str(folder / "deep/generated/a.mlir"), settings)


@pytest.mark.windows
def test_a_baseline_holds_in_any_letter_case_and_across_drives(folder, capsys):
    (folder / "Deep").mkdir()
    (path := folder / "Deep/A.mlir").write_text(FAULTY)
    linted(capsys, r"Deep\A.mlir", "--baseline", "known.json", "--update-baseline")
    assert [each["path"] for each in json.loads(Path("known.json").read_text())["findings"]] == [
        "Deep/A.mlir"
    ]
    assert linted(capsys, str(path).lower(), "--baseline", "known.json") == []
    assert Baseline("known.json").key(r"Q:\far\a.mlir") == "Q:/far/a.mlir"


@pytest.mark.windows
def test_services_get_relative_paths_with_slashes(folder, capsys, monkeypatch):
    (folder / "deep").mkdir()
    (path := folder / "deep/a b.mlir").write_text(FAULTY)
    [result] = linted(capsys, str(path).lower(), form="sarif")["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"]["artifactLocation"] == {"uri": "deep/a%20b.mlir"}
    monkeypatch.setenv("GITHUB_WORKSPACE", str(folder))
    assert main(["lint", "--format", "github", str(path).lower()]) == 1
    assert "file=deep/a b.mlir," in capsys.readouterr().out


@pytest.mark.windows
def test_wildcards_match_files_and_folders(folder, capsys):
    (folder / "kernels").mkdir()
    for name in ("a.mlir", "b.txt", "kernels/c.mlir"):
        (folder / name).write_text(FAULTY)
    found = linted(capsys, folder / "*.MLIR", "kern?ls")
    assert [each["path"] for each in found] == [str(folder / "a.mlir"), r"kernels\c.mlir"]
    assert main(["lint", "*.none"]) == 2


def test_a_run_reads_and_replaces_a_file_that_is_named_in_full(folder):
    np.save(data := folder / "data.npy", np.arange(64, dtype=np.int32))
    barrier = "spirv.ControlBarrier <Workgroup>, <Workgroup>, <AcquireRelease|WorkgroupMemory>\n"
    text = RACE.replace("0=64xi32=iota", f'"0:0=@{data}"').replace("%mirror =", f"{barrier}%mirror =")
    (folder / "k.mlir").write_text(text, "utf-8")
    assert main(["run", "k.mlir", "--save", f"0:0={data}"]) == 0
    assert np.load(data).tolist() == [*range(64)][::-1]
