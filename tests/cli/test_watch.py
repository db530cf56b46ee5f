import json

import pytest

from spirv_mlir.cli.main import main
from tests.dap.conftest import compiled
from tests.support import EXAMPLES

GLSL = """#version 450
layout(local_size_x = 2) in;
layout(binding = 0) buffer B { uint count; vec2 data[]; };
void main() {
  float sum = 1.0;
  for (int i = 0; i < 2; i++) sum *= 3.0;
  vec2 v = vec2(sum);
  v.y = atomicAdd(count, 5);
  data[gl_LocalInvocationID.x] = v;
}"""


@pytest.mark.parametrize(
    ("name", "wanted"),
    [
        (
            "sum",
            [(line, n, f"sum = {value}") for line, value in ((5, 1.0), (6, 3.0), (6, 9.0)) for n in (0, 1)],
        ),
        ("v.x", [(7, 0, "v = [9.0, 9.0]"), (7, 1, "v = [9.0, 9.0]")]),
        ("count", [(8, 0, "count = 5"), (8, 1, "count = 10")]),
        ("data[1].y", [(9, 1, "data[1] = [9.0, 5.0]")]),
    ],
)
def test_each_write_has_its_line_and_invocation(tmp_path, capsys, name, wanted):
    binary, _ = compiled(tmp_path, GLSL)
    assert main(["run", str(binary), "--groups", "1", "--buffer", "0=6xi32=0", "--watch", name]) == 0
    rows = capsys.readouterr().out.partition("\n\n")[0].split("\n")
    assert rows == [f"kernel.comp:{line} | invocation {n} writes {what}" for line, n, what in wanted]


def test_in_mlir_and_as_json(capsys):
    assert main(["run", str(EXAMPLES / "race.mlir"), "--watch", "@tile[5]", "--format", "json"]) == 1
    write = {"line": 19, "source": None, "invocation": "invocation 5", "element": "@tile[5]", "value": "5"}
    assert json.loads(capsys.readouterr().out)["writes"] == [write]


@pytest.mark.parametrize(
    ("name", "cause"), [("tiles", "did you mean `@tile`"), ("1 + 2", "a variable"), ("tile[64]", "bounds")]
)
def test_a_wrong_name_is_refused(capsys, name, cause):
    assert main(["run", str(EXAMPLES / "race.mlir"), "--watch", name]) == 2
    assert cause in capsys.readouterr().err
