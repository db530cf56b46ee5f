"""On random programs, `run` and `lint` find the races that the reference does, and their fixes end them."""

import random

import pytest

import spirv_mlir
from spirv_mlir.text.lines import apply_edits
from tests.ordering.programs import group_by_group, kernel_of, racing_pairs, racing_steps, random_program
from tests.ordering.reference import Execution
from tests.support import reports


def verdicts(program):
    """The steps that must be reported, and those that may: a race behind a later store is that store's."""
    execution = Execution(program)
    races = execution.races()
    return {y.number for x, y in races if not execution.is_overwritten(x, y)}, {y.number for _, y in races}


@pytest.mark.parametrize("first_seed", range(0, 240, 80))
def test_run_agrees_with_the_specification(first_seed):
    racing = 0
    for seed in range(first_seed, first_seed + 80):
        program = random_program(random.Random(seed), with_atomics=seed % 4 > 0)
        text, (required, allowed) = kernel_of(program), verdicts(program)
        assert required <= racing_steps(text, spirv_mlir.run(text).diagnostics) <= allowed, (seed, text)
        racing += bool(required)
    assert 20 < racing < 60


def pairs_that_race(program, numbers=None):
    numbers = numbers or range(len(program.steps))
    return {frozenset((numbers[x.number], numbers[y.number])) for x, y in Execution(program).races()}


def found_by_lint(text):
    return racing_pairs(text, spirv_mlir.lint(text, select=["data-race"]))


@pytest.mark.parametrize("with_atomics", [False, True])
def test_lint_warns_only_of_races_and_misses_few(with_atomics):
    racing = missed = 0
    for seed in range(100):
        program = random_program(random.Random(seed), with_atomics)
        found, races = found_by_lint(kernel_of(program)), pairs_that_race(program)
        # Nothing waits in these programs, so either workgroup may run first.
        others = [pairs_that_race(*group_by_group(program, order)) for order in ((0, 1), (1, 0))]
        assert found <= races.union(*others), seed
        racing, missed = racing + bool(races), missed + bool(races and not found)
    assert racing > 15 and missed <= racing // 5 * with_atomics


def test_a_fix_ends_the_race_that_offers_it():
    fixed = 0
    for seed in range(80):
        text = kernel_of(random_program(random.Random(seed)))
        races = [report for report in reports(text) if report.code == "data-race"]
        if len(races) == 1 and (remedies := races[0].remedies()):
            result = apply_edits(text, remedies[0].edits)
            assert not [each for each in spirv_mlir.lint(result) if each.severity == "error"], seed
            if "no barrier" not in races[0].message or "NonPrivatePointer" not in races[0].message:
                assert found_by_lint(result).isdisjoint(found_by_lint(text)), (seed, remedies[0].title)
                fixed += 1
    assert fixed > 8


def test_the_switch_to_the_vulkan_model_brings_no_race():
    programs = (random_program(random.Random(seed)) for seed in range(150))
    sound = [each for each in programs if each.model == "GLSL450" and not Execution(each).races()]
    assert len(sound) > 20
    for program in sound:
        text = kernel_of(program).replace("[Shader, ", "[Shader, VulkanMemoryModel, ")
        [report] = [report for report in reports(text) if report.code == "memory-model-mismatch"]
        result = apply_edits(text, report.remedies()[0].edits)
        assert "Logical Vulkan" in result and not racing_steps(result, spirv_mlir.run(result).diagnostics), (
            result
        )
