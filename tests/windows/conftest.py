"""What Windows does differently. `.ci/windows` runs these there; those without a marker run on Linux too."""

import pytest

from tests.dap.conftest import race
from tests.lsp.conftest import editor, start

__all__ = ["editor", "race", "start"]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working folder. Its name fits no one code page, and needs escaping in a URI and in a glob."""
    (folder := tmp_path / "Zoë 漢字 [1]").mkdir()
    monkeypatch.chdir(folder)
    return folder
