from pathlib import Path

import pytest

from tests.dap.client import Client
from tests.support import program, run


def compiled(folder, glsl, *flags):
    (source := folder / "kernel.comp").write_text(glsl)
    done = run(
        program("glslc"), "-g", "--target-env=vulkan1.2", *flags, source.name, "-o", "kernel.spv", cwd=folder
    )
    assert done.returncode == 0, done.stderr
    return folder / "kernel.spv", source


@pytest.fixture(scope="session")
def race(tmp_path_factory):
    """The binary and the source of a shader that lacks a barrier."""
    return compiled(tmp_path_factory.mktemp("race"), Path(__file__).with_name("race.comp").read_text())


@pytest.fixture
def client():
    yield (client := Client())
    client.close()
