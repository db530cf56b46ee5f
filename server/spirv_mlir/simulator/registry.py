"""How an op without effect on memory or control is given to the simulator.

A builder is called once for each op, before anything runs, and returns the closure that computes it. It
raises `Unsupported` for a use that cannot be simulated. Closures run with NumPy's warnings off.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from types import MappingProxyType
from typing import NamedTuple

from spirv_mlir.analysis.specialization import Specialization
from spirv_mlir.ir import types as t
from spirv_mlir.ir.forms import Form
from spirv_mlir.ir.ops import Op, Value
from spirv_mlir.simulator.lanes import Lanes
from spirv_mlir.simulator.values import Array, Held, joined, per_invocation, rounded_to_bf16, with_marks


class Site(NamedTuple):
    """An op to build. Read `form`, not `op.form`: in a `SpecConstantOperation` it is the wrapped op's."""

    op: Op
    form: Form
    subgroup_size: int
    # The module has the `Kernel` capability or memory model, so OpenCL's rules hold and not Vulkan's.
    is_kernel: bool
    # The operands as the text has them, or for an entry point's argument, that argument.
    values: Sequence[Value] = ()
    spec: Specialization = MappingProxyType({})

    @property
    def result_type(self) -> t.Type:
        return self.form.result_types[0]


class Flagged(NamedTuple):
    """A result that is undefined `where`. The other fields are as for `Lanes.undefined`."""

    data: Array
    where: Array
    reason: str
    numbers: tuple[Array, ...] = ()
    is_immediate: bool = False


# Called with the `Lanes` and a `Held` for each operand.
Compute = Callable[..., Held]
# Called with each operand's array. It may return a list of `Flagged` for several reasons; the last
# has the data.
Formula = Callable[..., "Array | Flagged | list[Flagged]"]
Builder = Callable[[Site], Compute]
FormulaBuilder = Callable[[Site], Formula]

# By the op's full name.
OPERATIONS: dict[str, Builder] = {}


def operation(names: str) -> Callable[[Builder], Builder]:
    """Registers ops, named without `spirv.`, whose closures see the lanes and pass marks on themselves."""

    def register(build: Builder) -> Builder:
        OPERATIONS.update({f"spirv.{name}": build for name in names.split()})
        return build

    return register


def formula(names: str, *, mixes: bool = False) -> Callable[[FormulaBuilder], FormulaBuilder]:
    """Registers ops that are a function of arrays. A bf16 result is rounded for them.

    A component of the result is undefined where that of an operand is. With `mixes`, as for a dot product,
    all of it is undefined where any component of an operand is.
    """

    def register(build: FormulaBuilder) -> FormulaBuilder:
        operation(names)(lambda site: from_formula(site, build(site), mixes))
        return build

    return register


def from_formula(site: Site, function: Formula, mixes: bool = False) -> Compute:
    op, is_bf16 = site.op, t.scalar_of(site.result_type) is t.BF16

    def compute(lanes: Lanes, *operands: Held) -> Held:
        result = function(*[operand.data for operand in operands])
        marks = None
        for operand in operands:
            if operand.undefined is not None:
                marks = joined((marks, per_invocation(operand) if mixes else operand.undefined))
        if isinstance(result, (Flagged, list)):
            flags = result if isinstance(result, list) else [result]
            for flag in flags:
                # What follows from an undefined operand is blamed on that operand.
                where = flag.where if marks is None else flag.where & (marks == 0)
                own = lanes.undefined(op, where, flag.reason, *flag.numbers, is_immediate=flag.is_immediate)
                marks = joined((marks, own))
            result = flags[-1].data
        value = Held(rounded_to_bf16(result) if is_bf16 else result)
        return value if marks is None else with_marks(value, marks)

    return compute
