import shutil
import sys
from pathlib import Path

import pytest

from tests.dap.client import Client
from tests.support import PROJECT, program, run


def compiled(folder, glsl, *flags):
    (source := folder / "kernel.comp").write_text(glsl)
    done = run(
        program("glslc"), "-g", "--target-env=vulkan1.2", *flags, source.name, "-o", "kernel.spv", cwd=folder
    )
    assert done.returncode == 0, done.stderr
    return folder / "kernel.spv", source


def compiled_race(tmp_path_factory):
    """The binary and the source of a shader that lacks a barrier."""
    return compiled(tmp_path_factory.mktemp("race"), Path(__file__).with_name("race.comp").read_text())


def copied_race(tmp_path_factory):
    """Wine has no glslc, so `.ci/windows` compiles the shader beforehand."""
    folder = shutil.copytree(PROJECT / ".tools/race", tmp_path_factory.mktemp("race"), dirs_exist_ok=True)
    return folder / "kernel.spv", folder / "kernel.comp"


race = pytest.fixture(copied_race if sys.platform == "win32" else compiled_race, scope="session", name="race")


@pytest.fixture
def client():
    yield (client := Client())
    client.close()
