"""The rules that both machines ask about: built-ins, undefined results, and ops that need a whole scope.

No function here branches on a number that may differ by lane, so each takes Python integers and arrays alike.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from enum import IntEnum
from math import prod
from typing import NamedTuple, Protocol

from spirv_mlir.ir import types as t
from spirv_mlir.ir.attributes import EnumAttr
from spirv_mlir.ir.forms import Form
from spirv_mlir.ir.integers import Integers, clamped, integer_ops
from spirv_mlir.ir.queries import form_query
from spirv_mlir.spec.effects import Effect, ops_that

BUFFER_STORAGE = frozenset({"StorageBuffer", "Uniform", "CrossWorkgroup", "PhysicalStorageBuffer"})


class AccessKind(IntEnum):
    READ, WRITE, ATOMIC_READ, ATOMIC_WRITE = range(4)

    @property
    def writes(self) -> bool:
        return self in (AccessKind.WRITE, AccessKind.ATOMIC_WRITE)


# The decorations that forbid each kind of access.
FORBIDDEN_BY = {
    AccessKind.READ: ("NonReadable",),
    AccessKind.WRITE: ("NonWritable",),
    AccessKind.ATOMIC_READ: ("NonReadable",),
    AccessKind.ATOMIC_WRITE: ("NonWritable", "NonReadable"),
}
RESTRICTIONS = ("NonWritable", "NonReadable")


class Shape(Protocol):
    """What the built-ins need to know of a launch."""

    @property
    def groups(self) -> Sequence[int]: ...
    @property
    def workgroup_size(self) -> Sequence[int]: ...
    @property
    def subgroup_size(self) -> int: ...


# The components of a built-in, given the index of a workgroup in the launch and of an invocation in that.
BuiltIn = Callable[[Shape, Integers, Integers], Sequence[Integers]]


def _split(index: Integers, extents: Sequence[int]) -> list[Integers]:
    x, y, z = extents
    return [index % x if x > 1 else 0, index // x % y if y > 1 else 0, index // (x * y) if z > 1 else 0]


def _global_id(shape: Shape, group: Integers, local: Integers) -> list[Integers]:
    parts = zip(_split(group, shape.groups), shape.workgroup_size, _split(local, shape.workgroup_size))
    return [before * size + own for before, size, own in parts]


def _global_size(shape: Shape) -> list[int]:
    return [count * size for count, size in zip(shape.groups, shape.workgroup_size)]


def _global_index(shape: Shape, group: Integers, local: Integers) -> list[Integers]:
    (x, y, z), (width, height, _) = _global_id(shape, group, local), _global_size(shape)
    return [(z * height + y) * width + x]


def _subgroup_mask(bounds: Callable[[Integers, int], tuple[Integers, Integers]]) -> BuiltIn:
    """`bounds` gives the first lane of the mask and the one after its last, from a lane and their count."""

    def words(shape: Shape, group: Integers, local: Integers) -> list[Integers]:
        first, end = bounds(local % shape.subgroup_size, shape.subgroup_size)
        return [(1 << clamped(end - n, 0, 32)) - (1 << clamped(first - n, 0, 32)) for n in (0, 32, 64, 96)]

    return words


def _same_for_all(value: Callable[[Shape], Sequence[int]]) -> BuiltIn:
    return lambda shape, group, local: value(shape)


def _subgroup_count(shape: Shape) -> list[int]:
    return [-(-prod(shape.workgroup_size) // shape.subgroup_size)]


def _dimensions(shape: Shape) -> list[int]:
    return [max(axis for axis, size in enumerate(_global_size(shape), 1) if size > 1 or axis == 1)]


_BUILT_INS: dict[str, BuiltIn] = {
    "LocalInvocationId": lambda shape, group, local: _split(local, shape.workgroup_size),
    "LocalInvocationIndex": lambda shape, group, local: [local],
    "WorkgroupId": lambda shape, group, local: _split(group, shape.groups),
    "GlobalInvocationId": _global_id,
    "GlobalLinearId": _global_index,
    "GlobalSize": _same_for_all(_global_size),
    "GlobalOffset": _same_for_all(lambda shape: [0, 0, 0]),
    "NumWorkgroups": _same_for_all(lambda shape: shape.groups),
    "WorkgroupSize": _same_for_all(lambda shape: shape.workgroup_size),
    "EnqueuedWorkgroupSize": _same_for_all(lambda shape: shape.workgroup_size),
    "WorkDim": _same_for_all(_dimensions),
    "SubgroupSize": _same_for_all(lambda shape: [shape.subgroup_size]),
    "SubgroupMaxSize": _same_for_all(lambda shape: [shape.subgroup_size]),
    "NumSubgroups": _same_for_all(_subgroup_count),
    "NumEnqueuedSubgroups": _same_for_all(_subgroup_count),
    "SubgroupId": lambda shape, group, local: [local // shape.subgroup_size],
    "SubgroupLocalInvocationId": lambda shape, group, local: [local % shape.subgroup_size],
    "SubgroupEqMask": _subgroup_mask(lambda lane, count: (lane, lane + 1)),
    "SubgroupGeMask": _subgroup_mask(lambda lane, count: (lane, count)),
    "SubgroupGtMask": _subgroup_mask(lambda lane, count: (lane + 1, count)),
    "SubgroupLeMask": _subgroup_mask(lambda lane, count: (0, lane + 1)),
    "SubgroupLtMask": _subgroup_mask(lambda lane, count: (0, lane)),
    "DeviceIndex": _same_for_all(lambda shape: [0]),
}


def built_in(name: str) -> BuiltIn | None:
    """None for one that no compute kernel has."""
    return _BUILT_INS.get(name.removesuffix("KHR"))


class UndefinedCase(NamedTuple):
    """`holds` takes an op's operands, read as signed numbers if `is_signed`, and says where it is undefined.

    `reason` follows the name of an invocation, and is formatted with the same numbers. A case that
    `is_immediate` is a fault as soon as it happens; any other is one only once its result is used.
    """

    holds: Callable[..., Integers]
    is_signed: bool
    reason: str
    is_immediate: bool = False


def _overflow(name: str, width: int) -> UndefinedCase:
    """Each test holds whether the arithmetic in it wraps, as an array's does, or not."""
    least, most = -(1 << width >> 1), (1 << width >> 1) - 1

    def is_outside(result: Integers) -> Integers:
        return (result < least) | (result > most)

    def sum_wraps(a: Integers, b: Integers) -> Integers:
        return is_outside(result := a + b) | ((a ^ result) & (b ^ result) < 0)

    def difference_wraps(a: Integers, b: Integers) -> Integers:
        return is_outside(result := a - b) | ((a ^ b) & (a ^ result) < 0)

    def product_wraps(a: Integers, b: Integers) -> Integers:
        is_lost = (a != 0) & ((a * b) // (a + (a == 0)) != b)
        return is_outside(a * b) | is_lost | ((a == -1) & (b == least))

    def shift_wraps(a: Integers, b: Integers) -> Integers:
        result = a << (amount := b & (width - 1))
        return (is_outside(result) | (result >> amount != a)) & (b == amount)

    tests: dict[str, tuple[Callable[..., Integers], str]] = {
        "spirv.IAdd": (sum_wraps, "computes {0} + {1}"),
        "spirv.ISub": (difference_wraps, "computes {0} - {1}"),
        "spirv.IMul": (product_wraps, "computes {0} * {1}"),
        "spirv.ShiftLeftLogical": (shift_wraps, "computes {0} << {1}"),
        "spirv.SNegate": (lambda a: a == least, "negates {0}"),
    }
    test, deed = tests[name]
    return UndefinedCase(test, True, f"{deed}, which overflows {width} bits under `no_signed_wrap`")


def _division_cases(name: str, width: int, is_opencl: bool) -> list[UndefinedCase]:
    is_signed, is_quotient, least = name[6] == "S", name.endswith("Div"), -(1 << width >> 1)
    by_zero = "divides {0} by zero" if is_quotient else "takes the remainder of {0} divided by zero"
    cases = [UndefinedCase(lambda a, b: b == 0, is_signed, by_zero, is_immediate=True)]
    if is_signed and (is_quotient or is_opencl):
        reason = f"divides {{0}} by {{1}}, which overflows {width} bits"
        cases.append(UndefinedCase(lambda a, b: (a == least) & (b == -1), True, reason))
    elif is_signed:
        reason = "takes the remainder of {0} by {1}, and a shader may give it no negative operand"
        cases.append(UndefinedCase(lambda a, b: ((a | b) < 0) & (b != 0), True, reason))
    return cases


@form_query
def undefined_cases(form: Form, is_opencl: bool) -> list[UndefinedCase]:
    """Where an op of `ir/integers.py` is undefined.

    `no_unsigned_wrap` is not checked: IREE puts it on sums with a negative term, which work.
    """
    name, width = form.name, getattr(t.scalar_of(form.operand_types[0]), "width", 32)
    meaning, cases = integer_ops(width).get(name), []
    if name.endswith(("Div", "Mod", "Rem")) and meaning:
        cases = _division_cases(name, width, is_opencl)
    elif meaning and meaning.is_undefined:
        last = meaning.operand_count - 1
        reason, is_signed = f"shifts by {{1}}, and the width is {width}", False
        if "BitField" in name:
            reason = f"names {{{last}}} bits from bit {{{last - 1}}} on, and the width is {width}"
        elif "Shift" not in name:
            reason, is_signed = "clamps to at least {1} and at most {2}", meaning.is_signed
        cases = [UndefinedCase(meaning.is_undefined, is_signed, reason)]
    if "no_signed_wrap" in form.entries and name in ops_that(Effect.WRAPS):
        cases.append(_overflow(name, width))
    return cases


def integer_range(width: int, is_signed: bool) -> tuple[int, int]:
    """The least and the greatest integer. A conversion of a float outside them is undefined."""
    return (-(1 << width >> 1), (1 << width >> 1) - 1) if is_signed else (0, (1 << width) - 1)


def conversion_reason(width: int, is_signed: bool) -> str:
    least, most = integer_range(width, is_signed)
    return f"converts {{0}} to an integer, which must be from {least} to {most}"


USES_UNDEF = "uses a `spirv.Undef`"
READS_INACTIVE_LANE = "reads lane {0}, which is not active here"
REACHES_UNREACHABLE = "gets to `spirv.Unreachable`, so all that it does is undefined"

# A defined operand with this value decides the result, even if the other operand is undefined.
ABSORBING = {
    "spirv.IMul": 0,
    "spirv.BitwiseAnd": 0,
    "spirv.LogicalAnd": 0,
    "spirv.BitwiseOr": -1,
    "spirv.LogicalOr": -1,
}
# These may meet unset memory. Compilers store a part of a word by clearing it with an `AtomicAnd` first.
OVERWRITING_ATOMICS = frozenset({"spirv.AtomicStore", "spirv.AtomicExchange", "spirv.AtomicAnd"})
# The lane of its subgroup that a lane reads, given its own number and the op's operand.
SHUFFLES: dict[str, Callable[[Integers, Integers], Integers]] = {
    "spirv.GroupNonUniformShuffle": lambda lane, operand: operand,
    "spirv.GroupNonUniformBroadcast": lambda lane, operand: operand,
    "spirv.GroupNonUniformShuffleXor": operator.xor,
    "spirv.GroupNonUniformShuffleUp": operator.sub,
    "spirv.GroupNonUniformShuffleDown": operator.add,
}


@form_query
def required_scope(form: Form) -> str | None:
    """`Workgroup` or `Subgroup`, if all invocations of that scope must run the op together."""
    name = form.name
    is_group_op = name.startswith("spirv.OpGroup") and not name.startswith("spirv.OpGroupNonUniform")
    if name not in ops_that(Effect.NEEDS_ALL_LANES) and not is_group_op:
        return None
    types = (*form.result_types, *form.operand_types)
    matrices = [each.scope for each in types if isinstance(each, t.CooperativeMatrixType)]
    written = form.get("execution_scope", EnumAttr)
    scope = written.name if written else matrices[0] if matrices else "Subgroup"
    return {"Invocation": None, "Subgroup": "Subgroup"}.get(scope, "Workgroup")
