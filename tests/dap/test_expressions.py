"""A breakpoint's condition means, in each invocation, what it means to `--assume`."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from spirv_mlir.execute.debugging.expressions import Numbers, evaluated
from spirv_mlir.kernel.launch.conditions import Undecidable, parse_condition, value_of

LANES = {
    "u": np.array([[0, 1, 7, 2**32 - 1]], np.uint32),
    "i": np.array([[-5, 0, 3, -(2**31)]], np.int32),
    "f": np.array([[0.5, -2.0, 0.0, 1e9]], np.float32),
    "b": np.array([[True, False, False, True]]),
}
SIGNS = st.sampled_from(["+", "-", "*", "/", "%", "&", "|", ">>", "<", "==", ">=", "and", "or"])
TEXTS = st.recursive(
    st.sampled_from([*LANES, "0", "3", "0.5", "4294967295"]),
    lambda inner: (
        st.builds("({} {} {})".format, inner, SIGNS, inner)
        | st.builds("({} {})".format, st.sampled_from(["-", "not"]), inner)
    ),
    max_leaves=5,
)


@settings(max_examples=400, derandomize=True, database=None, deadline=None)
@given(TEXTS)
def test_all_lanes_at_once_agree_with_one_at_a_time(text):
    expression = parse_condition(text).expression
    numbers, known = (
        np.broadcast_to(each, (1, 4))[0]
        for each in evaluated(expression, lambda name: Numbers(LANES[name.name]))
    )
    for lane in range(4):
        try:
            wanted = value_of(expression, lambda name, _, lane=lane: LANES[name].item(lane))
        except Undecidable:
            continue
        assert known[lane] and numbers.item(lane) == wanted
