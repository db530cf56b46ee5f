"""The variables that an invocation can see where it stands, by the names that its author gave them."""

from __future__ import annotations

from collections.abc import Iterator
from enum import Enum
from functools import cached_property
from typing import NamedTuple

from spirv_mlir.execute.debugging.lines import Lines, Point
from spirv_mlir.ir import types as t
from spirv_mlir.ir.attributes import SymbolRefAttr
from spirv_mlir.ir.graphs import dominated_ranges, dominators
from spirv_mlir.ir.ops import Op, Value
from spirv_mlir.kernel.names import Variable, is_generated, member_names, name_of
from spirv_mlir.kernel.program import Instruction, Kind, Program
from spirv_mlir.kernel.sources import embedded_sources

Calls = tuple[Op, ...]


class Scope(Enum):
    LOCALS = "Locals"
    PRIVATE = "Globals"
    BUILT_INS = "Built-ins"
    PUSH = "Push constants"
    SPECIALIZED = "Specialization constants"
    WORKGROUP = "Workgroup memory"
    BUFFERS = "Buffers"


_SCOPES = {
    "Input": Scope.BUILT_INS,
    "PushConstant": Scope.PUSH,
    "Workgroup": Scope.WORKGROUP,
    "Private": Scope.PRIVATE,
    "UniformConstant": Scope.PRIVATE,
}


class Symbol(NamedTuple):
    """A name for a register's value, or if it has a `variable`, for that or one `member` of it."""

    name: str
    scope: Scope
    register: int
    type: t.Type
    variable: Variable | None = None
    member: int | None = None


def function_at(program: Program, calls: Calls) -> Op:
    reference = calls[-1].form.get("callee", SymbolRefAttr) if calls else None
    return (reference and calls[-1].lookup(reference)) or program.function


class Scopes:
    def __init__(self, program: Program, lines: Lines) -> None:
        self._program, self._lines, self._module = program, lines, program.function.module
        self._sources = (
            "\n".join(map("\n".join, embedded_sources(self._module).values())) if self._module else ""
        )
        # Where each register is set. A block's parameters are set before its first step.
        self._homes = {r: Point(block, -1) for block in program.blocks for r in block.parameters}
        for block in program.blocks:
            self._homes.update((each.result, Point(block, n)) for n, each in enumerate(block.instructions))
        self.globals = [each for made in program.blocks[0].instructions for each in self._global(made)]
        self.locals = {calls: list(self._locals(calls)) for calls in program.frames}

    def _global(self, instruction: Instruction) -> Iterator[Symbol]:
        declared, register = instruction.declared, instruction.result
        if instruction.kind is Kind.CONSTANT:
            reference = instruction.op.form.get("spec_const", SymbolRefAttr)
            if reference and (constant := instruction.op.lookup(reference)):
                yield Symbol(name_of(constant), Scope.SPECIALIZED, register, instruction.form.result_types[0])
        if declared is None:
            return
        type_ = declared.type if isinstance(declared, Value) else instruction.form.result_types[0]
        if not isinstance(type_, t.PointerType):
            return
        variable, scope = Variable(declared, type_.pointee), _SCOPES.get(type_.storage, Scope.BUFFERS)
        if variable.is_anonymous_block and isinstance(block := variable.type, t.StructType):
            for index, name in enumerate(member_names(self._module, block)):
                yield Symbol(name or f"{variable.name}[{index}]", scope, register, type_, variable, index)
        else:
            yield Symbol(variable.name, scope, register, type_, variable)

    def _locals(self, calls: Calls) -> Iterator[Symbol]:
        prologue = set(self._program.blocks[0].instructions)
        for value, register in self._program.frames[calls].items():
            maker = self._program.makers.get(register)
            is_pointer_argument = maker and maker.declared is value and isinstance(value.type, t.PointerType)
            is_global = is_pointer_argument or (self._lines.files and value.op and maker in prologue)
            type_ = maker.form.result_types[0] if maker and maker.op is value.op else value.type
            name = name_of(value) if self._lines.files else value.name
            if register not in self._homes or not register or not self._is_the_authors(name):
                continue
            # A function's parameter may stand for its caller's variable.
            if maker and maker.kind is Kind.LOCAL and isinstance(type_, t.PointerType):
                yield Symbol(
                    name, Scope.LOCALS, register, type_, Variable(maker.op.results[0], type_.pointee)
                )
            elif not is_global:
                yield Symbol(name, Scope.LOCALS, register, type_)

    def _is_the_authors(self, name: str) -> bool:
        """A compiler adds variables of its own, such as glslang's `param` for each argument."""
        if not self._lines.files or self.shows_all_values:
            return True
        return (
            not name.startswith("%")
            and not is_generated(name)
            and (name in self._sources or not self._sources)
        )

    @cached_property
    def shows_all_values(self) -> bool:
        """The MLIR's values are all that there is where the program has no names from its source."""
        values = (value for frame in self._program.frames.values() for value in frame)
        return not self._lines.files or all(name_of(value).startswith("%") for value in values)

    @property
    def kept(self) -> frozenset[int]:
        """The registers that must outlive their last use."""
        symbols = [*self.globals, *(each for symbols in self.locals.values() for each in symbols)]
        return frozenset(each.register for each in symbols)

    @cached_property
    def _dominated(self) -> dict[object, range]:
        parents = dominators(self._program.blocks[0], lambda block: [edge.target for edge in block.edges])
        return dict(dominated_ranges(parents).items())

    def _is_set(self, register: int, point: Point) -> bool:
        home, ranges = self._homes[register], self._dominated
        if home.block is point.block:
            return home.position < point.position
        return (
            home.block in ranges and point.block in ranges and ranges[point.block].start in ranges[home.block]
        )

    def _distance(self, symbol: Symbol, line: int) -> tuple[bool, int]:
        """Of two variables with one name, the one that is used around a line wins, and then the nearer."""
        users = (
            symbol.variable.declared.uses
            if symbol.variable and isinstance(symbol.variable.declared, Value)
            else ()
        )
        used = [each.number for op in users if (each := self._lines.line_of(op))] or [0]
        return not min(used) <= line <= max(used), line - min(used) if min(used) <= line else 1 << 30

    def visible(self, point: Point, calls: Calls) -> list[Symbol]:
        """The locals of one of the open `calls`, for an invocation that stands before `point`."""
        open_calls = point.block.calls
        is_outer = len(calls) < len(open_calls)
        line = self._lines.nearest_line(open_calls[len(calls)]) if is_outer else self._lines.shown(point)
        found: dict[str, Symbol] = {}
        for each in self.locals[calls]:
            other = found.get(each.name)
            if self._is_set(each.register, point) and (
                not other or self._distance(each, line.number) <= self._distance(other, line.number)
            ):
                found[each.name] = each
        return list(found.values())

    def is_listed(self, symbol: Symbol) -> bool:
        """A constant or the address of a global can be asked for, but would only crowd a list of locals."""
        maker = self._program.makers.get(symbol.register)
        return not (maker and maker.kind in (Kind.CONSTANT, Kind.GLOBAL) and symbol.name.startswith("%"))
