"""Builds the tree of ops from a run of statements, binding on the way the names that are plainly right."""

from __future__ import annotations

from spirv_mlir.ir.forms import Form
from spirv_mlir.ir.ops import ALIAS, Block, Brace, Label, Op, Part, Region, Tail, Value
from spirv_mlir.ir.types import UNKNOWN
from spirv_mlir.model import scopes
from spirv_mlir.model.building.braces import ends_unclosed
from spirv_mlir.model.building.forms import Forms
from spirv_mlir.model.building.guest_regions import form_in_place
from spirv_mlir.model.building.heads import form_with_regions, is_unclosed, names_arguments
from spirv_mlir.model.findings import Findings
from spirv_mlir.syntax import parser
from spirv_mlir.text.diagnostics import Diagnostic, Edit, Fix, Note
from spirv_mlir.text.statement import Span
from spirv_mlir.text.wording import shortened


def spoils_region(statement: Part) -> bool:
    """Whether it counts toward `Region.broken`."""
    if isinstance(statement, (Op, Label)):
        return statement.form.broken or (bool(statement.form.faults) and not statement.form.opaque)
    return isinstance(statement, Tail) and statement.owner is None


def _dominates_the_rest(block: Block) -> bool:
    """Whether it is the second block and the entry's only way on, as a loop's header is."""
    entry, second = block.region.blocks[:2]
    return block is second and bool(entry.ops) and entry.ops[-1].successors == [block]


class _Frame:
    """An open region."""

    def __init__(
        self, op: Op, brace: Brace, outer_ops: list[Op], visible: dict[str, Value], shadowed: bool
    ) -> None:
        self.op, self.brace = op, brace
        self.outer_ops, self.outer_visible, self.shadowed = outer_ops, visible, shadowed


class Builder:
    """Adds statements to a block, and leaves for its caller what needs the finished tree."""

    def __init__(self, forms: Forms, findings: Findings, block: Block) -> None:
        self.forms, self.findings = forms, findings
        self.block = block
        # The ops added to the first block itself. It is for the caller to put them in place.
        self.top: list[Op] = []
        self.ops = self.top
        self.regions: list[Region] = []
        # Statements whose names must be resolved the slow way.
        self.pending: list[Op | Label] = []
        # The innermost definition so far of each name; a name that is missing here is looked up later.
        self.visible: dict[str, Value] = {}
        self.repeated: set[str] = set()
        self.frames: list[_Frame] = []
        # The finished regions that some statements open. What is in those is not among the statements.
        self.kept: dict[Part, Region] = {}

    def build(self, statements: list[Part]) -> None:
        shared, pending = self.forms.shared.get, self.pending
        block, ops, visible = self.block, self.ops, self.visible
        values, find = block.region.values, visible.get
        unhurried = False
        for op in statements:
            if unhurried or type(op) is not Op or op.brace:
                form = None
            elif (form := shared(op.shape)) is None:
                if op.shape[0] == "#" and not block.region.outer and self.forms.add_location(op):
                    op.block = block
                    op.operands = op.results = op.regions = ()
                    ops.append(op)
                    continue
                if op.shape[0] not in "#!" or not parser.is_alias(op.shape):
                    form = self.forms.of_op(op, op.shape)
            if form is None or not (plain := form.plain) or type(op) is not Op:
                self._add(op, form)
                block, ops, visible = self.block, self.ops, self.visible
                values, find = block.region.values, visible.get
                unhurried = block is block.region.threshold or bool(
                    self.frames and self.frames[-1].brace.unclosed
                )
                continue
            # Nearly every op of real input comes this way.
            op.form, op.block, op.regions = form, block, ()
            ops.append(op)
            op.operands = operands = []
            names = op.names
            result_type, slots = plain
            for slot, wanted in slots:
                value = find(names[slot])
                if value is None or value.type is not wanted or not value.block.open:
                    pending.append(op)
                    break
                value.uses.append(op)
                operands.append(value)
            if result_type is None:
                op.results = ()
                continue
            value = Value(result := names[0], result_type, op, block, 0)
            op.results = (value,)
            if result in visible or result in values:
                self._define(value, op)
            else:
                visible[result] = values[result] = value
        while self.frames:
            self._close(None)
        self._check_locations()

    def _fault(self, statement: Part, span: Span, message: str, code: str, *related: Note) -> None:
        self.findings.add(
            self.findings.syntax, statement, statement, [Diagnostic(span, message, related, code=code)]
        )

    def _add(self, statement: Part, form: Form | None) -> None:
        while (
            self.frames and self.frames[-1].brace.unclosed and ends_unclosed(self.frames[-1].brace, statement)
        ):
            self._close(None)
        statement.block = self.block
        if isinstance(statement, Op):
            self._add_op(statement, form)
        elif isinstance(statement, Label):
            self._add_label(statement)
        elif isinstance(statement, Tail) and statement.brace:
            statement.owner = None
            if statement.brace.stray:
                fix = Fix("Remove the `}`", [Edit(Span(0, 1), "")], automatic=False)
                stray = Diagnostic(
                    Span(0, 1), "this `}` closes nothing", fixes=[fix], code="unbalanced-brace"
                )
                self.findings.add(self.findings.syntax, statement, statement, [stray])
            else:
                self._close(statement)
        statement.block.region.broken += spoils_region(statement)

    def _define(self, value: Value, statement: Op | Label) -> None:
        region = value.block.region
        if value.name in self.visible or value.name in region.values:
            self.pending.append(statement)
            self.repeated.add(value.name)
        scopes.define(region, value)
        self.visible[value.name] = region.values[value.name]

    def _start_block(self, label: Label | None) -> Block:
        region = self.block.region
        if len(region.blocks) > 1 and not _dominates_the_rest(self.block):
            self.block.open = False
        self.block = block = Block(region, label)
        self.ops = block.ops
        region.blocks.append(block)
        return block

    def _arguments(self, block: Block, holder: Op | Label) -> None:
        names = holder.whole_names
        for index, argument in enumerate(holder.form.arguments):
            value = Value(
                names[argument.slot] if argument.slot >= 0 else "", argument.type, None, block, index
            )
            block.arguments.append(value)
            if value.name:
                self._define(value, holder)

    def _add_label(self, label: Label) -> None:
        label.form = form = self.forms.of_label(label)
        self.findings.add(self.findings.syntax, label, label, form.faults)
        if not self.frames:
            self._fault(label, form.name_span, "a block label can stand only inside a region", "syntax")
            return
        region = self.block.region
        if len(region.blocks) == 1 and not region.blocks[0].label and not region.blocks[0].ops:
            message = "the entry block takes the function's named arguments, so it cannot have a label"
            self._fault(label, form.name_span, message, "syntax")
        label.block = block = self._start_block(label)
        first = region.labels.setdefault(form.name, block).label
        if first and first is not label:
            note = Note(first.at(first.form.name_span), "first defined here")
            message = f"this region already has a block `{shortened(form.name)}`"
            self._fault(label, form.name_span, message, "redefined-block", note)
        self._arguments(block, label)

    def _add_op(self, op: Op, form: Form | None) -> None:
        if self.block is self.block.region.threshold:
            op.block = self._start_block(None)
        op.operands = op.results = op.regions = op.parts = ()
        self.ops.append(op)
        if op.brace:
            form = form_with_regions(op, self.forms)
        elif form is None:
            form = self._alias(op) if parser.is_alias(op.shape) else self.forms.of_op(op, op.shape)
        if form.name != ALIAS:
            form = form_in_place(op, form, self.forms, op.block.region)
        op.form = form
        if not (op.brace and is_unclosed(op) and form.broken):
            self.findings.add(self.findings.syntax, op, op, form.faults)
        self.pending.append(op)
        if form.name != ALIAS:
            if form.symbol is not None:
                scopes.define_symbol(op, form.symbol)
            for reference in form.symbol_refs:
                op.block.region.table.symbol_users.setdefault(reference.name, set()).add(op)
        if op.brace:
            op.regions = []
            self._open(op, op, op.brace)
        else:
            self._finish(op)

    def _alias(self, op: Op) -> Form:
        op.form = form = self.forms.of_alias(op)
        if op.block.region.outer:
            self._fault(
                op, form.name_span, "an alias can be defined only at the top level of a file", "syntax"
            )
        # The compiler's output may follow the last dump of a log, and name all its aliases again.
        elif (first := self.forms.add_alias(op)) and not op.piece.partial:
            note = Note(first.at(first.form.name_span), "first defined here")
            self._fault(
                op,
                form.name_span,
                f"`{shortened(form.symbol or '')}` is already defined",
                "redefined-alias",
                note,
            )
        return form

    def _new_region(self, op: Op, kept: Region | None = None) -> Region:
        region = kept or Region(op, op.block.region.piece, op.block.region)
        if kept:
            kept.belong_to(op)
        op.regions = [*op.regions, region]
        self.regions.append(region)
        return region

    def _open(self, op: Op, opener: Part, brace: Brace) -> None:
        form = op.form
        offset = -1
        for part in (op, *op.parts):
            offset += len(part.shape)
            if part is opener:
                break
        if not form.opaque:
            while form.region_starts[len(op.regions)] < offset:
                self._new_region(op)
        kept = self.kept.get(opener)
        brace.region = region = self._new_region(op, kept)
        # An opaque op's stand-ins hide outer names, so start afresh and let the slow way find those.
        afresh = region.scope is region or form.opaque or kept is not None
        self.frames.append(_Frame(op, brace, self.ops, self.visible, afresh))
        self.block = region.blocks[-1] if kept else region.threshold
        if afresh:
            self.visible = {}
        if brace.unclosed:
            region.broken += 1
            span = Span(max(offset, 0), offset + 1)
            if opener.shape.endswith("{"):
                self._fault(op, span, "this `{` is never closed", "unbalanced-brace")
            else:
                self._fault(op, span, "expected `{` after this", "syntax")
        if form.opaque:
            names = op.whole_names
            for index, argument in enumerate(form.arguments):
                value = Value(names[argument.slot], UNKNOWN, None, region.threshold, index)
                region.threshold.arguments.append(value)
                region.stand_ins.setdefault(value.name, value)
        elif names_arguments(form):
            self._arguments(region.blocks[0] if kept else self._start_block(None), op)

    def _close(self, tail: Tail | None) -> None:
        frame = self.frames.pop()
        op, region = frame.op, self.block.region
        for block in region.blocks:
            block.open = False
        if not frame.shadowed:
            for name in region.values:
                self.visible.pop(name, None)
                # It hid an outer value, which is an error; a later repeat of that must still be noticed.
                if (
                    name in self.repeated
                    and region.outer
                    and (outer := scopes.lookup(region.outer, name, op.start))
                ):
                    self.visible[name] = outer
        self.block, self.ops, self.visible = op.block, frame.outer_ops, frame.outer_visible
        if tail is not None:
            tail.owner = op
            if tail.brace and tail.brace.opens:
                self._open(op, tail, tail.brace)
                return
        self._finish(op)

    def _finish(self, op: Op) -> None:
        form = op.form
        while len(op.regions) < len(form.region_starts):
            self._new_region(op)
        names = [op.names[result.slot] for result in form.result_names for _ in range(result.size)]
        names += [""] * (len(form.result_types) - len(names))
        op.results = [
            Value(name, type_, op, op.block, i)
            for i, (name, type_) in enumerate(zip(names, form.result_types))
        ]
        index = 0
        for result in form.result_names if op.results else ():
            self._define(op.results[index], op)
            index += result.size

    def _check_locations(self) -> None:
        for statement, name, span in self.forms.undefined_locations():
            if not self.forms.piece.partial:
                self._fault(
                    statement, span, f"the location `{shortened(name)}` is not defined", "undefined-alias"
                )
