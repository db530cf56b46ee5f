"""A launch gives the same on several cores as on one."""

import json
import os

import numpy as np
import pytest

from spirv_mlir.cli.main import main
from spirv_mlir.execute import simulating
from spirv_mlir.simulator.simulation import Simulation
from tests.support import program, run

GROUPS = 2000
COUNT = 64 * GROUPS


@pytest.mark.parametrize(
    ("body", "is_shared_out"),
    [
        ("for (uint i = 0; i < t % 3; i++) b[t] += a[t ^ 1];", True),
        ("if (t == 127999) b[3] = 5;", True),
        ("tile[t % 64] = a[t]; barrier(); a[t] = tile[63 - t % 64];", True),
        ("b[t] = 1; if (t == 127999) b[0] = 2;", False),
        ("b[t] = 1; if (t == 127999) b[t] = b[0];", False),
        ("b[t] = atomicAdd(a[0], 1);", False),
        ("b[t + 1] = 1;", False),
        ("made_up[t] = 1;", False),
    ],
)
def test_the_answer_and_the_buffers(tmp_path, monkeypatch, capsys, body, is_shared_out):
    (source := tmp_path / "k.comp").write_text(
        f"""#version 450
        layout(local_size_x = 64) in; shared uint tile[64];
        layout(binding = 0) buffer A {{ uint a[]; }}; layout(binding = 1) buffer B {{ uint b[]; }};
        layout(binding = 2) buffer C {{ uint made_up[]; }};
        void main() {{ uint t = gl_GlobalInvocationID.x; {body} }}"""
    )
    binary = source.with_suffix(".spv")
    assert run(program("glslc"), source, "-o", binary).returncode == 0
    ends, end_at = [], Simulation.end_at
    monkeypatch.setattr(Simulation, "end_at", lambda *given: ends.append(end_at(*given)))
    monkeypatch.setattr(simulating, "_SECONDS_ALONE", 0)
    slots = [n for n, name in enumerate(("a[", "b[")) if name in body]

    def result_on(cores):
        monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(cores))
        flags = [f"--buffer={n}={COUNT}xi32=iota" for n in slots]
        flags += [f"--save={n}={tmp_path}/{cores}-{n}.npy" for n in slots]
        main(["run", str(binary), f"--groups={GROUPS}", "--format=json", *flags])
        answer = json.loads(capsys.readouterr().out)
        saved = [np.load(path).tolist() for path in sorted(tmp_path.glob(f"{cores}-*.npy"))]
        return answer | {"seconds": None}, saved

    assert result_on(1) == result_on(3)
    assert len(ends) == is_shared_out
