"""`run` finds the races of random programs that the reference does, and no others."""

import random

import pytest

import spirv_mlir
from tests.ordering.programs import kernel_of, racing_steps, random_program
from tests.ordering.reference import Execution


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
