"""Integer ops on values that all lanes share, done on Python's numbers in a fraction of NumPy's time."""

from __future__ import annotations

from spirv_mlir.ir import types as t
from spirv_mlir.ir.integers import integer_ops
from spirv_mlir.kernel.rules import undefined_cases
from spirv_mlir.simulator.lanes import Lanes
from spirv_mlir.simulator.registry import Compute, Site
from spirv_mlir.simulator.values import Held, Shared, dtype_of


def with_shared_numbers(site: Site, general: Compute) -> Compute:
    """`general` is for all other operands, and for a result that is undefined."""
    name, types, result = site.form.name, site.form.operand_types, site.result_type
    if name == "spirv.Select" and types[0] is t.I1:
        return lambda lanes, test, a, b: (
            (a if test.number else b) if type(test) is Shared else general(lanes, test, a, b)
        )
    integers = [each for each in (*types, result) if isinstance(each, t.IntegerType)]
    if not types or len(integers) <= len(types):
        return general
    if name == "spirv.Bitcast":
        return lambda lanes, value: value
    meaning, cases = integer_ops(integers[0].width).get(name), undefined_cases(site.form, site.is_kernel)
    if meaning is None or len(types) > 2:
        return general
    compute, dtype, mask = meaning.compute, dtype_of(result), (1 << integers[-1].width) - 1
    # Below this, a number is the same whether it is read as signed or not.
    limit = 1 << min(each.width for each in integers[:-1]) - bool(meaning.is_signed or cases)
    tests = [case.holds for case in cases]

    def unary(lanes: Lanes, a: Held) -> Held:
        if type(a) is Shared and a.number < limit and not tests:
            return Shared(compute(a.number) & mask, dtype)
        return general(lanes, a)

    def binary(lanes: Lanes, a: Held, b: Held) -> Held:
        if type(a) is Shared and type(b) is Shared and (x := a.number) < limit > (y := b.number):
            for holds in tests:
                if holds(x, y):
                    break
            else:
                return Shared(compute(x, y) & mask, dtype)
        return general(lanes, a, b)

    return binary if len(types) == 2 else unary
