"""One piece's tree: built once, then mended by replacing runs of sibling ops."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Iterator

from spirv_mlir.ir.ops import ALIAS, FUNCTIONS, REMOVED, Block, Label, Op, Part, Piece, Region, Tail, Value
from spirv_mlir.model import scopes
from spirv_mlir.model.building.braces import pair_up
from spirv_mlir.model.building.builder import Builder, spoils_region
from spirv_mlir.model.building.forms import Forms
from spirv_mlir.model.editing.bodies import Body, without_bodies
from spirv_mlir.model.editing.change import Change, encloses, symbol_values
from spirv_mlir.model.editing.damage import Run
from spirv_mlir.model.findings import Findings
from spirv_mlir.model.runner import Runner


class Tree:
    def __init__(self, piece: Piece, statements: list[Part], findings: Findings, shares_forms: bool) -> None:
        self.piece, self.statements, self.findings = piece, statements, findings
        self.forms = Forms(piece, shares_forms)
        # The statements that open or close a region, in order.
        self.braces = [statement for statement in statements if statement.brace]
        # The ops that found no value for each name, and the other way round.
        self._waiting: dict[str, set[Op]] = {}
        self._missing: dict[Op, list[str]] = {}
        pair_up(self.braces)
        builder = Builder(self.forms, findings, self.root_block)
        builder.build(statements)
        self.root_block.ops = builder.top
        self.forms.learns = False
        self._resolve(builder.pending)
        self._add_modules(builder.pending)

    @property
    def root_block(self) -> Block:
        return self.piece.root.regions[0].blocks[0]

    def rebuild(self, run: Run, old: list[Part], runner: Runner | None) -> list[Part]:
        """Returns the statements that it built. `runner` is None while the piece has not been checked."""
        old, new, bodies = without_bodies(run, old, self.statements[run.start : run.end], self.forms)
        self.replace(runner, run, bodies, old, new)
        return new

    def replace(
        self, runner: Runner | None, run: Run, bodies: list[Body], old: list[Part], new: list[Part]
    ) -> None:
        """`old` has the statements of the run's ops but for `bodies`; some may stand in `new` again."""
        block, region, stop = run.block, run.block.region, run.stop
        previous = self.statements[run.start - 1] if run.start else None
        start = bisect_right(block.ops, previous.start, key=lambda op: op.start) if previous else 0
        end = block.ops.index(stop, start) if stop else len(block.ops)
        change = Change(region)
        change.note(old, block.ops[start:end])
        labels = self._release(bodies, [*old, *new], change) if bodies else []
        used_symbols, was_broken = symbol_values([*old, *change.users]), bool(region.broken)
        if runner:
            runner.remove(old)
        self._unlink(old, region)
        builder = Builder(self.forms, self.findings, block)
        builder.kept = {body.opener: body.region for body in bodies}
        block.open = True
        builder.build(new)
        block.ops[start:end] = builder.top
        for inner in change.kept:
            inner.belong_to(inner.op)
            inner.facts.clear()
            change.moves_environment |= inner.environment is not region.environment
        change.note(new, builder.top)

        fresh = set(new)
        rebound = {op for op in change.users if op.block is not REMOVED} - fresh
        self._resolve([*builder.pending, *labels, *rebound, *self._namesakes(change, fresh, rebound)])
        self._add_modules(builder.pending)
        # Only now are the new ops' operands known.
        for op in (*builder.pending, *rebound):
            for value in op.operands if isinstance(op, Op) else ():
                change.watchers += value.block.region.watchers.get(value, ())
        # A symbol counts as used only once the value that stands for it is.
        change.mentions_symbols |= used_symbols != symbol_values([*new, *rebound])
        rebound |= change.symbol_users()
        rebound.update(block.ops[max(start - 1, 0) : start])
        if was_broken != bool(region.broken):
            change.watchers += region.watchers.get(region, ())
        rebound.update(op for op in change.watchers if op.block is not REMOVED)
        self._drop_facts(change)
        if runner:
            runner.check_change(change, new, rebound - fresh, builder.regions)

    def _release(self, bodies: list[Body], around: list[Part], change: Change) -> list[Label]:
        """Frees bodies from their old heads. Returns their labels whose names need another look."""
        names, labels = {name for statement in around for name in statement.names}, []
        for body in bodies:
            regions, head = body.regions(), body.region.op
            change.kept += regions
            change.moves_environment |= any(r.environment is not change.region.environment for r in regions)
            if head.form.name in FUNCTIONS:
                change.successors[head] = body.head
                for op in body.statements:
                    if type(op) is Op and op.form.symbol_refs:
                        change.note_mentions(op)
            named = body.statements_naming(names | body.shadowing_names())
            change.users += [each for each in named if isinstance(each, Op)]
            labels += [each for each in named if isinstance(each, Label)]
            body.drop_arguments()
        return labels

    def _drop_facts(self, change: Change) -> None:
        piece = self.piece
        piece.facts.clear()
        for unit in change.outdated_units(piece.function_facts) if piece.function_facts else ():
            piece.function_facts.pop(unit, None)
        if change.reaches_module:
            change.region.table.facts.clear()
            if module := change.region.module:
                module.regions[0].facts.clear()

    def _add_modules(self, statements: list[Op | Label]) -> None:
        if modules := {op for op in statements if op.form.name == "spirv.module" and isinstance(op, Op)}:
            self.piece.modules = sorted([*self.piece.modules, *modules], key=lambda op: op.start)

    def _resolve(self, statements: Iterable[Op | Label]) -> None:
        findings = self.findings
        for statement in dict.fromkeys(statements):
            if isinstance(statement, Label):
                faults = [
                    fault for value in statement.block.arguments for fault in scopes.redefinition(value)
                ]
            else:
                faults, missing = scopes.resolve(statement)
                if statement in self._missing:
                    self._stop_waiting(statement)
                if missing:
                    self._missing[statement] = missing
                    for name in missing:
                        self._waiting.setdefault(name, set()).add(statement)
            if faults or statement in findings.names:
                findings.drop(findings.names, statement)
                findings.add(findings.names, statement, statement, faults)

    def _stop_waiting(self, op: Op) -> None:
        for name in set(self._missing.pop(op)):
            self._waiting[name].remove(op)
            if not self._waiting[name]:
                del self._waiting[name]

    def _namesakes(self, change: Change, fresh: set[Part], rebound: set[Op]) -> Iterator[Op | Label]:
        """The statements whose names may mean something else now. Adds the users among them to `rebound`."""
        base, names = change.region, change.names
        users = [op for name in self._waiting.keys() & names for op in self._waiting[name]]
        clashing: set[str] = set()
        for region in base.scope.members if names else ():
            common = (
                names.intersection(region.values)
                if len(region.values) < len(names)
                else region.values.keys() & names
            )
            if region.stand_ins:
                users += [
                    op for name in region.stand_ins.keys() & names for op in region.stand_ins[name].uses
                ]
            if not common or region.op in fresh or not (encloses(region, base) or encloses(base, region)):
                continue
            for name in common:
                for value in region.repeats.get(name) or [region.values[name]]:
                    if (statement := scopes.definer(value)) not in fresh:
                        clashing.add(name)
                        yield statement
                        users += [
                            op for each in (value.op.results if value.op else [value]) for op in each.uses
                        ]
        yield from (scopes.definer(value) for value in change.new_values if value.name in clashing)
        users += [op for value in change.new_values if value.name in clashing for op in value.uses]
        users = [op for op in users if op.block.region.scope is base.scope]
        rebound.update(op for op in users if op not in fresh)
        yield from users
        for name in change.symbols:
            yield from base.symbols.get(name, ())

    def _unlink(self, statements: list[Part], base: Region) -> None:
        findings, gone = self.findings, set(statements)
        for table in (findings.syntax, findings.names):
            for statement in gone.intersection(table) if len(table) < len(gone) else table.keys() & gone:
                findings.drop(table, statement)
        used: list[tuple[Value, Op]] = []
        for statement in statements:
            region = statement.block.region
            if region is base:
                base.broken -= spoils_region(statement)
            if not isinstance(statement, Op):
                continue
            op, form = statement, statement.form
            if op in self._missing:
                self._stop_waiting(op)
            used += [
                (value, op)
                for value in op.operands
                if value.block.region.op not in gone and value.op not in gone
            ]
            if region is base:
                for value in op.results:
                    scopes.undefine(base, value)
                    base.watchers.pop(value, None)
                if form.symbol is not None and form.name != ALIAS:
                    base.symbols[form.symbol].remove(op)
                    if not base.symbols[form.symbol]:
                        del base.symbols[form.symbol]
            for name in {reference.name for reference in form.symbol_refs}:
                region.table.symbol_users[name].remove(op)
                if not region.table.symbol_users[name]:
                    del region.table.symbol_users[name]
            for inner in op.regions:
                inner.scope.members.discard(inner)
            if form.name == "spirv.module":
                self.piece.modules.remove(op)
        if len(used) < 16:
            for value, op in used:
                if value.block is not REMOVED:
                    value.uses.remove(op)
        else:
            for value in {value for value, _ in used}:
                value.uses = [op for op in value.uses if op not in gone]
        for statement in statements:
            statement.block = REMOVED
            if isinstance(statement, Tail):
                statement.owner = None
