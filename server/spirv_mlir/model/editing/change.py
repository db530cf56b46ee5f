"""What one replacement of sibling ops touched, and so which queries and checks it outdates."""

from __future__ import annotations

from collections.abc import Iterable

from spirv_mlir.ir.ops import ALIAS, FUNCTIONS, REMOVED, Label, Op, Part, Region, Value

_HOST_CODE = frozenset({"util.func", "func.func", "util.initializer", "util.global", "hal.executable.export"})


class Change:
    """What the old and the new ops of a replacement in `region` define and mention."""

    def __init__(self, region: Region) -> None:
        self.region = region
        self.names: set[str] = set()
        self.symbols: set[str] = set()
        self.mentions_symbols = self.mentions_functions = False
        self.users: list[Op] = []
        self.watchers: list[Op] = []
        self.new_values: list[Value] = []
        # The regions that were kept under a new head, with all inside them.
        self.kept: list[Region] = []
        # Whether the version, capabilities and extensions that hold in those may have changed.
        self.moves_environment = False
        # The functions among the new heads, each under the one that it replaces.
        self.successors: dict[Op, Op] = {}
        # Whether the ops directly in the region are only aliases and functions, which no other reads unasked.
        self._is_self_contained = True
        self._has_host_code = False

    def note(self, statements: list[Part], top: list[Op]) -> None:
        """Called for the old ops and then for the new ones."""
        base = self.region
        values: list[Value] = []
        for statement in statements:
            in_scope = statement.block.region.scope is base.scope
            if isinstance(statement, Label) and in_scope and statement.block.label is statement:
                values += statement.block.arguments
            elif isinstance(statement, Op):
                if statement.form.symbol_refs:
                    self.note_mentions(statement)
                if in_scope:
                    values += statement.results
                    for value in statement.operands:
                        self.watchers += value.block.region.watchers.get(value, ())
                    for inner in statement.regions:
                        self.watchers += [op for ops in inner.watchers.values() for op in ops]
        self.new_values = values
        self.names.update(value.name for value in values)
        for op in top:
            for value in op.results:
                self.users += value.uses
                self.watchers += base.watchers.get(value, ())
            if op.form.symbol is not None:
                self.symbols.add(op.form.symbol)
            self._has_host_code |= op.form.name in _HOST_CODE
            self._is_self_contained &= op.form.name == ALIAS or op.form.name in FUNCTIONS

    def note_mentions(self, op: Op) -> None:
        self.mentions_symbols = True
        for reference in op.form.symbol_refs:
            target = op.lookup(reference)
            self.mentions_functions |= target is None or target.form.name in FUNCTIONS

    def symbol_users(self) -> set[Op]:
        """The ops that mention a changed symbol, or a constant made of one."""
        users = self.region.symbol_users
        found = {op for name in self.symbols for op in users.get(name, ())}
        stack = list(found)
        while stack:
            op = stack.pop()
            if op.form.symbol is not None and not op.regions:
                stack += users.get(op.form.symbol, set()) - found
                found.update(users.get(op.form.symbol, ()))
        return found

    @property
    def reaches_module(self) -> bool:
        """Whether it outdates what was worked out about the symbol table around it."""
        return self.mentions_symbols or self.region.table is self.region

    @property
    def _may_change_launches(self) -> bool:
        """Whether it is in host code, which says how the kernels of its piece are launched."""
        region = self.region
        if region.module or not region.piece.modules:
            return False
        holders = (region.op, *region.op.ancestors())
        return self._has_host_code or any(op.form.name in _HOST_CODE for op in holders)

    def outdated_units(self, units: Iterable[Op]) -> set[Op]:
        """Those among some functions, and the root, that are gone or may have read what changed."""
        if self.mentions_functions or self._may_change_launches:
            return set(units)
        return self._readers(units) | {region.unit for region in self.kept} | self.successors.keys()

    def _readers(self, units: Iterable[Op]) -> set[Op]:
        region = self.region
        if region.function:
            return _with_callers([region.function])
        users = [op.unit for op in self.symbol_users()] if self._is_self_contained else []
        outdated = _with_callers(users) | {region.piece.root}
        # An export counts the workgroups of a function beside it.
        if region.op.name == "hal.executable.export" and region.outer:
            region = region.outer
        return outdated | {
            unit
            for unit in units
            if unit.block is REMOVED
            or (self._is_self_contained and unit.form.symbol in self.symbols)
            or (not self._is_self_contained and encloses(region, unit.block.region))
        }


def _with_callers(functions: list[Op]) -> set[Op]:
    found = set(functions)
    for function in functions:
        for user in function.block.region.symbol_users.get(function.form.symbol or "", ()):
            if (caller := user.function) and caller not in found:
                found.add(caller)
                functions.append(caller)
    return found


def encloses(outer: Region, inner: Region | None) -> bool:
    while inner is not None and inner.depth > outer.depth:
        inner = inner.outer
    return inner is outer


def symbol_values(statements: Iterable[Part]) -> set[Value]:
    """The operands of some statements that stand for a symbol, such as the address of a variable."""
    operands = (value for op in statements if isinstance(op, Op) for value in op.operands)
    return {value for value in operands if value.op and value.op.form.symbol_refs}
