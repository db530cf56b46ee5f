"""The tuner's parts, with a stand-in for the device where a test needs times that it can foresee."""

import functools
from types import SimpleNamespace

import numpy as np
import pytest

from spirv_mlir.analysis.iree.candidates import candidate_with
from spirv_mlir.analysis.iree.space import configured_kernels
from spirv_mlir.checks import analyse
from spirv_mlir.execute.tuning.agreement import difference
from spirv_mlir.execute.tuning.budget import shares
from spirv_mlir.execute.tuning.compiler import Build
from spirv_mlir.execute.tuning.inputs import Inputs, Tensor, inputs_of, made_up_buffers
from spirv_mlir.execute.tuning.measuring import Bench
from spirv_mlir.execute.tuning.merits import Counts, merits
from spirv_mlir.execute.tuning.model import cost, ranked
from spirv_mlir.execute.tuning.search import Search
from spirv_mlir.execute.tuning.vetting import Job, Vetted, vet
from spirv_mlir.execute.vulkan import DeviceError, DeviceRun
from spirv_mlir.text.files import InputError
from tests.binary.helpers import compiled
from tests.binary.vulkan import device
from tests.support import shared

RESULT = Inputs("main", (Tensor((0, 0), 0, (8, 8), "f4", "readwrite"),), b"")


def dump(name="matmul-f16"):
    return shared(f"corpus/iree/2026-08/chosen-{name}.mlir").read_text()


def kernel_in(text):
    (kernel,) = configured_kernels(analyse(text))
    return kernel


@functools.cache
def space():
    kernel = kernel_in(dump())
    return kernel.config, ranked(kernel)


def test_the_model_prefers_reuse_and_even_copies():
    kernel = kernel_in(dump("matmul-f32").replace("256x", "4096x"))

    def guess(m, n, k, x, y):
        sizes = {(0, 0): m, (0, 1): n, (0, 2): k, (-1, 0): x, (-1, 1): y}
        return cost(kernel.config, candidate_with(kernel.config, {**kernel.config.sizes, **sizes}))

    assert guess(64, 64, 16, 16, 8) < guess(16, 64, 16, 16, 4)
    assert 2 * guess(64, 128, 16, 32, 8) < guess(64, 128, 4, 32, 8)
    # A row of 24 vectors is no whole share of 256 invocations.
    assert 2 * guess(64, 128, 32, 32, 8) < guess(64, 96, 32, 8, 32)


def test_picks_never_repeat_and_end_with_the_space():
    config, costs = space()
    search = Search(config, costs[:10])
    picked = [*search.pick(7), *search.pick(7)]
    assert picked[0] == costs[0][1]
    assert len({str(each) for each in picked}) == len(picked) == 10
    assert search.pick(1) == Search(config, []).pick(1) == []


def test_measurements_steer_the_search():
    config, costs = space()
    guesses = {str(candidate): guess for guess, candidate in costs}

    def deep_picks(gain):
        search = Search(config, costs)
        for _ in range(20):
            (candidate,) = search.pick(1)
            search.record(candidate, gain**candidate.pipeline_depth / guesses[str(candidate)])
        return sum(candidate.pipeline_depth for candidate in search.pick(10))

    assert deep_picks(1.6) > deep_picks(0.6) + 10


def test_inputs_follow_the_subspans():
    inputs = inputs_of(kernel_in(dump()), [])
    assert inputs.sizes == {(0, 0): 2**18, (0, 1): 2**18, (0, 2): 2**17}
    assert inputs.result_slots == [(0, 2)]
    assert set(inputs.tensors[0].inside(made_up_buffers(inputs)).flat) == {-0.125, 0, 0.125}


@pytest.mark.parametrize(
    ("shape", "words"), [("?x512", "line 13 has a dynamic shape"), ("9999999x512", "2 GiB")]
)
def test_buffers_that_cannot_be_made_up_are_refused(shape, words):
    with pytest.raises(InputError, match=words):
        inputs_of(kernel_in(dump().replace("readonly:tensor<256x512", f"readonly:tensor<{shape}")), [])


@pytest.mark.parametrize(
    ("shared_floats", "body", "words"),
    [
        (64, "s[I] = b[I]; barrier(); b[I] = s[63 - I];", None),
        (64, "s[I] = b[I]; b[I] = s[63 - I];", "data-race in the simulator"),
        (64, "b[I + 1] = 0.0;", "out-of-bounds in the simulator"),
        (2**18, "s[I] = b[I];", "1048576 bytes of workgroup memory"),
    ],
)
def test_only_a_kernel_that_fits_and_has_no_hazard_is_let_through(shared_floats, body, words, tmp_path):
    glsl = f"""#version 450
    #define I gl_LocalInvocationIndex
    layout(local_size_x = 64) in;
    layout(binding = 0) buffer B {{ float b[]; }};
    shared float s[{shared_floats}];
    void main() {{ {body} }}"""
    binary = compiled(glsl, tmp_path)
    verdict = vet(Job(Build(None, binary), RESULT, device().info, None))
    assert words in verdict if words else verdict.kernel.binary == binary


class StandIn:
    """A kernel here is a name. `times` has the seconds of each of its bursts; the last repeats."""

    info = SimpleNamespace(kind="discrete GPU")

    def __init__(self, **times):
        self.times = times

    def load(self, buffers):
        self.buffers = buffers

    def run(self, kernel, wanted):
        if kernel == ("hangs",):
            raise DeviceError("did not finish")
        result = np.ones(64, np.float32)
        result[9] += kernel == ("wrong",)
        result[0] += kernel == ("miscompiled",)
        return DeviceRun({(0, 0): result.view(np.uint8)}, "stand-in", 1.0)

    def time(self, kernel, repeats, warming):
        times = self.times[kernel[0]]
        return [times.pop(0) if len(times) > 1 else times[0]] * repeats


class Sleepy(StandIn):
    """After a run it is four times slower, until it has been kept busy for half a second."""

    def run(self, kernel, wanted):
        self.busy = 0
        return super().run(kernel, wanted)

    def time(self, kernel, repeats, warming):
        self.busy += warming
        return [each * (4 if self.busy < 0.5 else 1) for each in super().time(kernel, repeats, warming)]


def bench_of(*others, kind=StandIn, **times):
    simulated = [(np.array([0]), np.ones(1, np.float32))]
    bench = Bench(kind(**times), RESULT)
    batch = [(name, Vetted((name,), simulated)) for name in (*times, *others)]
    assert len([*bench.add(batch[:1]), *bench.add(batch[1:])]) == len(batch)
    bench.settle()
    return bench


def test_failures_are_listed_and_tuning_goes_on():
    bench = bench_of("wrong", "hangs", own=[4.0], slow=[8.0], fast=[2.0])
    assert [(each.candidate, each.speed_up, each.failure) for each in bench.trials] == [
        ("fast", 2, ""),
        ("own", 1, ""),
        ("slow", 0.5, ""),
        ("wrong", None, "wrong numbers: 1 of 64 results differ; [1, 1] is 2, not 1"),
        ("hangs", None, "did not finish"),
    ]


def test_one_lucky_time_does_not_win():
    assert (
        bench_of(own=[4.0], lucky=[1.0, 5.0], luckier=[0.5, 6.0], steady=[3.0]).winner.candidate == "steady"
    )


def test_a_gpu_that_idled_is_warmed_up_first():
    bench = bench_of(kind=Sleepy, own=[4.0], slow=[8.0], fast=[2.0])
    assert [each.seconds for each in bench.trials] == [2, 4, 8]


def test_noise_does_not_change_the_file():
    assert bench_of(own=[4.0], same=[3.99]).winner.is_original


def test_each_speed_up_is_the_ratio_of_the_times_that_are_shown():
    trials = bench_of(own=[4.0, 8.0, 4.0], slow=[16.0], fast=[2.0]).trials
    assert [(each.seconds, each.speed_up) for each in trials] == [(2, 2), (4, 1), (8, 0.5)]


def test_a_reference_that_the_simulator_contradicts_loses_to_a_slower_one_that_is_right():
    bench = bench_of("wrong", miscompiled=[1.0], right=[4.0])
    assert (bench.winner.candidate, bench.winner.speed_up) == ("right", 0.25)
    assert bench.own.failure == (
        "wrong numbers on this device: 1 of 1 results differ from the simulator's; [0, 0] is 2, not 1"
    )
    assert bench.trials[-1].failure.endswith("[1, 1] is 2, not 1")


def test_small_numbers_get_a_small_tolerance():
    inputs, right = Inputs("main", (Tensor((0, 0), 0, (4,), "f2", "writeonly"),), b""), np.full(4, 1e-3, "f2")
    assert difference(inputs, [right * np.float16(1.005)], [right]) == ""
    assert difference(inputs, [right * 2], [right]).startswith("4 of 4 results differ")


@pytest.mark.parametrize(
    ("capacities", "expected"),
    [((99, 99, 99), [12, 5, 3]), ((4, 99, 99), [4, 13, 3]), ((1, 0, 2), [1, 0, 2])],
)
def test_the_budget_goes_where_the_time_is(capacities, expected):
    assert shares([70, 29, 1], 20, capacities.__getitem__) == expected


def test_sixteen_bit_brain_floats_are_filled_with_numbers():
    inputs = inputs_of(kernel_in(dump().replace("f16", "bf16")), [])
    assert set(inputs.tensors[0].numbers(made_up_buffers(inputs)).flat) == {-0.125, 0, 0.125}


def test_some_picks_stay_near_the_file_s_own_though_the_model_prefers_others():
    config, costs = space()
    own = candidate_with(config, config.sizes)
    disliked = [(1.3 * costs[0][0] if c.tile_sizes == own.tile_sizes else guess, c) for guess, c in costs]
    picked = Search(config, sorted(disliked, key=lambda pair: pair[0])).pick(2)
    assert [each.tile_sizes == own.tile_sizes for each in picked] == [False, True]


@pytest.mark.parametrize(
    ("winner", "words"),
    [
        (
            Counts(250, 0, 500, 95, 64),
            "takes 25% of the sectors of buffers, 50% of the instructions and no turns of workgroup memory",
        ),
        (Counts(1000, 10, 1000, 100, 256), "spreads the work over 256 invocations, not 64"),
        (
            Counts(900, 20, 2000, 100, 32),
            "saves nothing that a profile counts, which leaves out latency and caches",
        ),
    ],
)
def test_the_largest_savings_are_named(winner, words):
    assert merits(Counts(1000, 10, 1000, 100, 64), winner) == words


def test_a_vetted_kernel_is_counted_for_its_whole_launch(tmp_path):
    glsl = """#version 450
    layout(local_size_x = 8) in;
    layout(binding = 0) buffer B { float b[]; };
    void main() { b[gl_GlobalInvocationID.x] = 1.0; }"""
    build = Build(None, compiled(glsl, tmp_path), (8, 1, 1))
    counts = vet(Job(build, RESULT, device().info, None, wants_counts=True)).counts
    assert (counts.sectors, counts.barriers, counts.invocations) == (8, 0, 64)


def test_a_bench_that_was_interrupted_at_once_has_no_trials():
    assert Bench(StandIn(), RESULT).trials == []
