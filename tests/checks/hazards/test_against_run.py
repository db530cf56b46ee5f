"""`lint` and the simulator confirm each other, and a quick fix leaves the simulator less to report."""

import pytest

from tests.checks.hazards import shaders
from tests.checks.hazards.generated import fixed, generated, linted, mutant, simulated, unmatched


def hold_for(texts):
    """Gives the codes that were confirmed."""
    confirmed = set()
    for text in texts:
        found, happened = linted(text), simulated(text)
        assert unmatched(found, happened) == [], text
        confirmed |= {each.code for each in found}
        for code, after in fixed(text):
            # Another fault may remain, or come to light, but not this one.
            counts = [sum(each.code == code for each in some) for some in (simulated(after), happened)]
            assert counts[0] < counts[1] or (code == "needless-barrier" and not happened), after
            assert happened or not simulated(after), after
    return confirmed


def test_on_generated_kernels(tmp_path):
    codes = hold_for(generated(seed, tmp_path) for seed in range(30))
    assert codes >= {"data-race", "divergent-barrier", "uninitialized-read", "undefined-result"}


def test_each_finds_what_the_other_does_where_no_address_or_branch_depends_on_data(tmp_path):
    compared = 0
    for seed in range(24):
        text = generated(seed, tmp_path, reads_data=False)
        found, happened = linted(text), simulated(text)
        assert unmatched(found, happened) == [], text
        # A bad result is data: the simulator goes on with some number, and `lint` with none.
        causes = [each for each in happened if each.code in ("undefined-result", "out-of-bounds")]
        missed = unmatched(causes or happened, found)
        assert len(missed) < len(causes) if causes else missed == [], text
        compared += len(causes or happened)
    assert compared >= 15


def test_on_mutants_of_real_kernels():
    assert hold_for(map(mutant, range(10))) >= {"data-race", "out-of-bounds"}


@pytest.mark.parametrize(
    ("code", "name"),
    [
        *[("data-race", name) for name in ("tree", "scan in place", "buffer not named", "in a call")],
        *[("uninitialized-read", name) for name in ("sum", "histogram", "private", "array")],
        ("divergent-barrier", "tree"),
    ],
)
def test_run_is_quiet_after_the_fix(code, name, tmp_path):
    text = shaders.kernel(shaders.variant(shaders.FAULTS[code][name], True), tmp_path)
    assert code in {each.code for each in simulated(text)}
    assert simulated(dict(fixed(text))[code]) == []
