"""Which inputs of a launch each number in a program is computed from, as far as the text shows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from spirv_mlir.analysis.bindings import Slot, held_type
from spirv_mlir.analysis.specialization import Specialization, symbol_integer
from spirv_mlir.ir import types as t
from spirv_mlir.ir.attributes import StringAttr, SymbolRefAttr
from spirv_mlir.ir.constants import constant_integer, integer_of
from spirv_mlir.ir.graphs import depth_first, reachable
from spirv_mlir.ir.layout import layout_of
from spirv_mlir.ir.loose_attributes import integers
from spirv_mlir.ir.ops import Op
from spirv_mlir.ir.queries import function_query
from spirv_mlir.kernel.launch.inputs import Parameter, parameters_of
from spirv_mlir.kernel.names import Variable
from spirv_mlir.kernel.program import Block, Instruction, Kind, Program, program_of
from spirv_mlir.kernel.rules import BUFFER_STORAGE, required_scope


class Data(NamedTuple):
    """The contents of a storage buffer. `slot` is None for one that is reached by its address."""

    slot: Slot | None


class Setting(NamedTuple):
    """A part of a launch that is no parameter. `number` is an axis, or a specialization constant's id."""

    name: str
    number: int = 0


GROUPS, WORKGROUP_SIZE, SPEC = "groups", "workgroup-size", "spec"
SUBGROUP_SIZE, MADE_UP_DATA = Setting("subgroup-size"), Setting("data")
Source = Parameter | Data | Setting
Sources = frozenset[Source]

_NONE: Sources = frozenset()
_COPIES = ("spirv.OpCopyLogical", "spirv.OpCopyObject", "spirv.Load", "spirv.mlir.addressof")
_COMPARING = ("Equal", "Than")
# Ops whose constant operand is a size at which a kernel's behaviour may change.
_BOUNDING = (*_COMPARING, "Min", "Max", "Clamp", "Div", "Mod", "Rem")
_GROUP_BUILT_INS = ("WorkgroupId", "GlobalInvocationId", "GlobalLinearId", "NumWorkgroups", "GlobalSize")


def _path_after(instruction: Instruction) -> tuple[int | None, ...] | None:
    """The indices by which an instruction picks a part of its first operand, if that is all it does."""
    if instruction.kind is Kind.INDEX and "Ptr" not in instruction.form.name:
        return tuple(map(constant_integer, instruction.values[1:]))
    if instruction.form.name == "spirv.CompositeExtract":
        return tuple(integers(instruction.form.attr("indices")) or [None])
    return () if instruction.form.name in _COPIES else None


def _spec_ids(op: Op) -> Iterator[Setting]:
    def named(user: Op) -> list[Op]:
        return [found for each in user.form.symbol_refs if (found := user.lookup(each))]

    for each in depth_first([op], named).order:
        if (spec_id := integer_of(each.form.attr("spec_id"))) is not None:
            yield Setting(SPEC, spec_id)


class Influences:
    """Follows operands and variables, not branches. What is loaded does not depend on its address."""

    def __init__(self, program: Program) -> None:
        self.program = program
        # The keys are registers, and the negated register of a variable for what it holds.
        self._sources: dict[int, Sources] = {}
        self._users: dict[int, list[int]] = {}
        # For a part of a built-in or of a block of parameters, that variable and the indices into it.
        self._parts: dict[int, tuple[Instruction, tuple[int | None, ...]]] = {}
        written = (each.operands[n] for each in program.instructions for n in each.pointers(writes=True))
        self._writes = Counter(map(program.root_of, written))
        for block in program.blocks:
            for instruction in block.instructions:
                self._add(instruction)
            for target, passed in block.edges:
                for register, parameter in zip(passed, target.parameters):
                    self._flow([register], parameter)
        self._spread()

    def of(self, registers: Iterable[int]) -> Sources:
        """For a pointer, the sources of its indices."""
        return _NONE.union(*(self._sources.get(each, _NONE) for each in registers))

    def _flow(self, sources: Iterable[int], target: int) -> None:
        for source in sources:
            self._users.setdefault(source, []).append(target)

    def _spread(self) -> None:
        pending = list(self._sources)
        while pending:
            sources = self._sources[node := pending.pop()]
            for user in self._users.get(node, ()):
                if user and not sources <= (known := self._sources.get(user, _NONE)):
                    self._sources[user] = known | sources if known else sources
                    pending.append(user)

    def _add(self, each: Instruction) -> None:
        kind, result, operands = each.kind, each.result, each.operands
        if kind in (Kind.GLOBAL, Kind.ARGUMENT) and list(self._inputs_at(each, ())):
            self._parts[result] = each, ()
        elif operands and operands[0] in self._parts and (path := _path_after(each)) is not None:
            root, before = self._parts[operands[0]]
            self._parts[result] = root, (*before, *path)
        elif each.form.name == "spirv.CompositeConstruct" and (whole := self._rebuilt(operands)):
            self._parts[result] = whole
        elif kind is Kind.STORE and operands[1] in self._parts and self._is_set_once(operands[0]):
            self._parts[operands[0]] = self._parts[operands[1]]
            return
        if result in self._parts:
            if kind is Kind.INDEX:
                self._flow(operands, result)
            elif kind is not Kind.GLOBAL:
                self._sources[result] = frozenset(self._inputs_at(*self._parts[result]))
        elif kind is Kind.CONSTANT:
            self._sources[result] = frozenset(_spec_ids(each.op) if each.form.symbol_refs else ())
        elif kind is Kind.LOCAL:
            self._flow(operands, -result)
        else:
            self._add_computation(each)

    def _rebuilt(self, registers: Sequence[int]) -> tuple[Instruction, tuple[int | None, ...]] | None:
        """The struct whose members these are, in order. glslang copies one so."""
        root, path = self._parts.get(registers[0], (None, ())) if registers else (None, ())
        is_whole = all(self._parts.get(each) == (root, (*path[:-1], n)) for n, each in enumerate(registers))
        return (root, path[:-1]) if root and is_whole else None

    def _is_set_once(self, pointer: int) -> bool:
        """A copy of a block of parameters, as a call makes one, keeps its members apart."""
        maker = self.program.makers.get(pointer)
        return maker is not None and maker.kind is Kind.LOCAL and self._writes[maker] == 1

    def _add_computation(self, each: Instruction) -> None:
        read, written = each.pointers(writes=False), each.pointers(writes=True)
        given = [register for n, register in enumerate(each.operands) if n not in (*read, *written)]
        targets = [-root.result for n in written if (root := self._own_root(each.operands[n]))]
        for position in read:
            root = self.program.root_of(each.operands[position])
            if getattr(each.form.operand_types[position], "storage", "") in BUFFER_STORAGE:
                self._sources[each.result] = frozenset([Data(root.slot if root else None)])
                self._flow([each.result], targets[0] if targets else 0)
            elif root:
                given.append(-root.result)
        if each.kind is Kind.CROSS_LANES:
            self._sources[each.result] = frozenset([SUBGROUP_SIZE])
        for target in (each.result, *targets):
            self._flow(given, target)

    def _own_root(self, pointer: int) -> Instruction | None:
        root = self.program.root_of(pointer)
        return root if root and not root.slot else None

    def _inputs_at(self, root: Instruction, path: tuple[int | None, ...]) -> Iterator[Source]:
        if (declared := root.declared) is None:
            return
        if built_in := declared.form.get("built_in", StringAttr) if isinstance(declared, Op) else None:
            axes = range(3) if not path or path[0] is None else [path[0]]
            if "ubgroup" in built_in.value:
                yield SUBGROUP_SIZE
            elif built_in.value in _GROUP_BUILT_INS:
                yield from (Setting(GROUPS, axis) for axis in axes)
            if built_in.value not in ("WorkgroupId", "NumWorkgroups"):
                yield from (Setting(WORKGROUP_SIZE, axis) for axis in axes)
            return
        slot, type_ = root.slot, root.form.result_types[0] if root.kind is Kind.GLOBAL else None
        if slot is None and getattr(type_, "storage", "") != "PushConstant":
            return
        if own := [each for each in parameters_of(self.program.function) if each.slot == slot]:
            variable = Variable(declared, held_type(declared))
            layout, start = layout_of(variable.type, variable.rules), 0
            for index in path:
                if index is None or not layout.parts or (offset := layout.offset(index)) is None:
                    break
                layout, start = layout.part(index), start + offset
            yield from (each for each in own if start <= each.offset < start + layout.extent)

    def _into(self, *marks: str, operands: slice) -> Sources:
        instructions = (each for each in self.program.instructions if any(m in each.form.name for m in marks))
        return self.of(register for each in instructions for register in each.operands[operands])

    @cached_property
    def everything(self) -> Sources:
        """All that is used. To load a vector and pick one component is no use of the others."""
        return self.tested.union(*{self._sources.get(each, _NONE) for each in self._users})

    @cached_property
    def tested(self) -> Sources:
        return self.of(block.selector for block in self.program.blocks if block.selector)

    @cached_property
    def factors(self) -> Sources:
        return self._into(".IMul", operands=slice(2))

    @cached_property
    def divisors(self) -> Sources:
        return self._into(".UDiv", ".SDiv", ".UMod", ".SMod", ".SRem", operands=slice(1, 2))

    @cached_property
    def shifts(self) -> Sources:
        return self._into(".Shift", operands=slice(1, 2))

    @cached_property
    def copies(self) -> dict[Op, list[Instruction]]:
        """An op has an instruction for each call that leads to it."""
        found: dict[Op, list[Instruction]] = {}
        for each in self.program.instructions:
            found.setdefault(each.op, []).append(each)
        return found

    def of_operands(self, op: Op, positions: slice = slice(None)) -> Sources:
        if op in self.copies:
            return self.of(register for each in self.copies[op] for register in each.operands[positions])
        return self.of(block.selector for block in self.program.blocks if block.exit is op)

    def of_address(self, op: Op) -> Sources:
        return self.of(
            register
            for each in self.copies.get(op, ())
            for register, type_ in zip(each.operands, each.form.operand_types)
            if isinstance(type_, t.PointerType) or each.kind in (Kind.LOAD_MATRIX, Kind.STORE_MATRIX)
            if not isinstance(type_, t.CooperativeMatrixType)
        )

    def of_exit(self, block: Block) -> Sources:
        return self._sources.get(block.selector, _NONE) if block.selector else _NONE

    @cached_property
    def _feeders(self) -> dict[int, list[int]]:
        found: dict[int, list[int]] = {}
        for source, users in self._users.items():
            for user in filter(None, users):
                found.setdefault(user, []).append(source)
        return found

    def feeding(self, registers: Iterable[int]) -> list[Instruction]:
        """The instructions that these registers are computed by, nearest first."""
        makers = self.program.makers
        return [
            makers[each]
            for each in reachable(registers, lambda n: self._feeders.get(n, ()))
            if each in makers
        ]

    @cached_property
    def comparisons(self) -> frozenset[Instruction]:
        named = (each for each in self.program.instructions if any(m in each.form.name for m in _COMPARING))
        return frozenset(each for each in named if each.kind is Kind.COMPUTE and len(each.operands) == 2)

    @cached_property
    def subgroup_ops(self) -> list[Instruction]:
        """Those that cross lanes, need a whole subgroup, or load a built-in that speaks of subgroups."""
        return [
            each
            for each in self.program.instructions
            if each.kind is Kind.CROSS_LANES
            or required_scope(each.form) == "Subgroup"
            or (
                each.kind is Kind.LOAD
                and each.result in self._parts
                and SUBGROUP_SIZE in self.of([each.result])
            )
        ]

    def integers_in(self, instructions: Iterable[Instruction], spec: Specialization) -> list[int]:
        """The distinct values of the integer constants among them."""
        found: list[int | None] = []
        for each in instructions:
            if each.kind is Kind.CONSTANT and isinstance(each.form.result_types[0], t.IntegerType):
                reference = each.form.get("spec_const", SymbolRefAttr)
                found.append(
                    symbol_integer(each.op, reference, spec)
                    if reference
                    else constant_integer(each.op.results[0])
                )
        return [each for each in dict.fromkeys(found) if each is not None]

    @cached_property
    def _bounding(self) -> list[tuple[Instruction, Sources]]:
        named = (each for each in self.program.instructions if any(m in each.form.name for m in _BOUNDING))
        return [(each, self.of(each.operands)) for each in named]

    def integers_met_by(self, source: Source, spec: Specialization) -> list[int]:
        """The constants that numbers from a source are compared with, limited to or divided by."""
        registers = [
            register for each, sources in self._bounding if source in sources for register in each.operands
        ]
        return self.integers_in(filter(None, map(self.program.makers.get, registers)), spec)


@function_query
def influences_in(function: Op, spec: Specialization) -> Influences:
    """Raises `Refusal`, as `program_of` does."""
    return Influences(program_of(function, spec))
