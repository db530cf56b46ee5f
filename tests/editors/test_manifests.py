"""What the editors' and pre-commit's files say must stay true of the server."""

import json
import re

from spirv_mlir.text.config import apply_overrides
from spirv_mlir.text.settings import TARGET_ENVS, Settings
from tests.support import PROJECT, cli

EXTENSION = PROJECT / "vscode-extension"
MANIFEST = json.loads((EXTENSION / "package.json").read_text())


def test_settings_match_the_server():
    properties = MANIFEST["contributes"]["configuration"]["properties"]
    defaults = {name.removeprefix("spirv-mlir."): entry["default"] for name, entry in properties.items()}
    del defaults["serverPath"], defaults["trace.server"], defaults["tools"]
    assert len(defaults) == len(set(Settings._fields) - {"exclude"})
    assert apply_overrides(Settings(target="kept"), defaults) == Settings(target="kept")
    assert properties["spirv-mlir.targetEnv"]["enum"] == ["", *TARGET_ENVS]


def test_lock_file_names_no_download_address():
    assert '"resolved"' not in (EXTENSION / "package-lock.json").read_text()


def test_pre_commit_hooks_run(tmp_path):
    (tmp_path / "a.mlir").write_text("module {\n}\n")
    entries = re.findall(r"entry: spirv-mlir (.*)", (PROJECT / ".pre-commit-hooks.yaml").read_text())
    assert [cli(*entry.split(), "a.mlir", cwd=tmp_path).returncode for entry in entries] == [0, 0]
