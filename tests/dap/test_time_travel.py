"""However the debugger gets to a step, the state there is that of a run that never went back."""

from functools import cache, partial
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from spirv_mlir.cli.debug import open_target
from spirv_mlir.execute.debugging import timeline as timelines
from spirv_mlir.execute.debugging.debugger import Debugger, Stride
from spirv_mlir.execute.debugging.inspecting import Naming
from spirv_mlir.execute.debugging.invocations import point_of
from spirv_mlir.execute.debugging.scopes import Scope
from spirv_mlir.execute.debugging.stops import Reason
from spirv_mlir.simulator import checkpoints, simulation
from spirv_mlir.simulator.memory.pointers import Address
from tests.dap.conftest import compiled

SHADERS = sorted((Path(__file__).parents[1] / "execute/shaders").glob("*.comp"))
SEEDED = partial(
    settings, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
STEPS = 1500


class Silence:
    def print(self, lines):
        pass


@pytest.fixture(scope="module", params=SHADERS, ids=lambda path: path.stem)
def target(request, tmp_path_factory):
    binary, _ = compiled(tmp_path_factory.mktemp("kernel"), request.param.read_text())
    return open_target(str(binary), ["--groups", "3"], None, None)


@pytest.fixture(autouse=True)
def many_small_checkpoints(monkeypatch):
    """Checkpoints come often, are paged and are dropped, and a launch has several batches."""
    monkeypatch.setattr(timelines, "_CHECKPOINT_SECONDS", 0.001)
    monkeypatch.setattr(checkpoints, "MAX_CHECKPOINTS", 5)
    monkeypatch.setattr(checkpoints, "_PAGE_BYTES", 256)
    monkeypatch.setattr(simulation, "_BATCH_INVOCATIONS", 128)


def bits(held):
    if held is None or isinstance(held.data, tuple):
        return held and [bits(part) for part in held.data]
    data = held.data.bits if isinstance(held.data, Address) else held.data
    return data.tobytes(), held.undefined is None or held.undefined.tobytes()


def state(running):
    batch, machine = running.batch, running.machine
    memories = [*batch.memories.values(), *running.host.memories.values()]
    return (
        (running.clock, running.groups_done, batch.block.index, machine.position, batch.active.tobytes()),
        {index: mask.tobytes() for index, mask in machine.waiting.items()},
        [bits(held) for held in batch.registers],
        [[np.asarray(each).tobytes() for each in memory.storage.snapshot()] for memory in memories],
    )


@cache
def naming_of(launch, path, wants_source):
    return Naming(launch, path, wants_source)


@SEEDED(max_examples=6)
@given(st.lists(st.integers(0, STEPS), min_size=4, max_size=8), st.booleans())
def test_any_order_of_seeks_gives_the_states_of_a_plain_run(target, clocks, wants_source):
    start = partial(target.start, kept=naming_of(target.launch, target.path, wants_source).scopes.kept)
    plain, wanted = start([]), {}
    for clock in sorted(clocks):
        plain.run(clock - plain.clock)
        wanted[clock] = state(plain)
    timeline = timelines.Timeline(start)
    for clock in clocks + clocks[::-1]:
        timeline.seek(clock)
        assert state(timeline.simulation) == wanted[clock]


def shown(debugger):
    frames = debugger.frames(debugger.stop.invocation)
    texts = [frame.text(item) for frame, _ in frames for scope in Scope for item in frame.items(scope)]
    return [line for _, line in frames], texts, state(debugger.simulation)


@SEEDED(max_examples=4)
@given(st.integers(0, 40), st.integers(1, 6), st.booleans())
def test_stepping_back_and_forward_again_shows_the_same(target, lead, count, wants_source):
    debugger = Debugger(target, naming_of(target.launch, target.path, wants_source), Silence())
    debugger.stops_at_hazards = False
    who = debugger.to_workgroup(0)().invocation
    for _ in range(lead):
        debugger.step(who, Stride.INTO)()
    if debugger.stop.reason is Reason.END or not point_of(debugger.simulation, (0, who.local)):
        return
    there, clock = shown(debugger), debugger.timeline.clock
    for _ in range(count):
        debugger.step(who, Stride.BACK)()
        shown(debugger)
    assert debugger.timeline.clock < clock or not lead
    while debugger.timeline.clock < clock:
        debugger.step(who, Stride.INTO)()
    assert shown(debugger) == there


def test_checkpoints_share_what_is_unchanged_and_keep_to_their_budget(tmp_path, monkeypatch):
    glsl = """#version 450
    layout(local_size_x = 64) in;
    layout(binding = 0) buffer B { uint data[]; };
    void main() { for (uint i = gl_LocalInvocationID.x; i < 65536; i += 64) data[i] = i + 1; }"""
    size = 1 << 18
    monkeypatch.setattr(checkpoints, "_PAGE_BYTES", 4096)
    monkeypatch.setattr(checkpoints, "MAX_CHECKPOINTS", 1000)
    monkeypatch.setattr(checkpoints, "MAX_BYTES", 3 * size)
    running = open_target(
        str(compiled(tmp_path, glsl)[0]), ["--groups", "1", "--buffer", "0=65536xi32=0"], None, None
    )
    running, saved = running.start([], frozenset()), checkpoints.Checkpoints()
    while not running.is_done:
        saved.save(running)
        assert saved.bytes <= 3 * size
        running.run(200)
    assert 10 < len({saved.latest(clock) for clock in range(0, running.clock, 200)}) < running.clock // 200
    again = saved.restored(saved.latest(running.clock // 2))
    again.run()
    assert state(again) == state(running)
