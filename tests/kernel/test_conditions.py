import pytest

from spirv_mlir.kernel.launch.conditions import Undecidable, parse_condition, spelt_path, value_of
from spirv_mlir.kernel.refusal import Refusal

NUMBERS = {"cols": 12, "p.sizes[2]": 5, "x": 0.5, "%3": 7, "order": 1}


def lookup(name, path):
    return NUMBERS[spelt_path(name, path)]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("cols % 4 == 0 and cols >= 12", True),
        ("cols %5", 2),
        ("%3 % 4 + order", 4),
        ("1 + 2 * 3 - -1", 8),
        ("-7 / 2", -3),
        ("-7 % 2", -1),
        ("cols & 3 == 0", True),
        ("1 << 4 | 0x1u", 17),
        ("0 < cols <= 8", False),
        ("not cols == 3", True),
        ("!cols == 3", False),
        ("cols == 0 && 1 / 0 || true", True),
        ("p.sizes[cols / 6] * x", 2.5),
        ("x < 1e-1f", False),
    ],
)
def test_value(text, value):
    assert value_of(parse_condition(text).expression, lookup) == value


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "a name or a number is wanted at the end"),
        ("cols = 3", "to compare, write `==`"),
        ("(cols", r"`\)` is wanted"),
        ("open('f')", "an operator is wanted"),
        ("2 ** 8", "a name or a number is wanted at `\\* 8`"),
        ("(" * 5000, "may have 200"),
    ],
)
def test_bad_condition(text, message):
    with pytest.raises(Refusal, match=message):
        parse_condition(text)


@pytest.mark.parametrize("text", ["cols / 0", "x & 1", "1 << -1"])
def test_condition_with_no_value(text):
    with pytest.raises(Undecidable):
        parse_condition(text).holds(lookup)
