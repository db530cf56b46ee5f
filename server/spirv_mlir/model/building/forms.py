"""Finds each statement's form, parsing a shape only the first time that it is met."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable

from spirv_mlir.ir.attributes import Attr, TypeAttr
from spirv_mlir.ir.forms import Form
from spirv_mlir.ir.ops import Op, Part, Piece
from spirv_mlir.ir.types import Type
from spirv_mlir.model.findings import crash
from spirv_mlir.syntax import parser
from spirv_mlir.syntax.reading import Aliases
from spirv_mlir.syntax.statements.locations import (
    OPENING,
    LocationAlias,
    defined_location,
    is_location,
    location_start,
    location_uses,
)
from spirv_mlir.syntax.statements.twins import twin_key, twin_of
from spirv_mlir.text.statement import Span

# Forms that use no alias, by shape, for all files. Those met while typing stay out, so it does not grow.
_SHARED: dict[str, Form] = {}
_MAX_SHARED = 40_000
_MAX_SHARED_SHAPE = 4_000


class Forms:
    """The forms and aliases of one piece."""

    def __init__(self, piece: Piece, shares: bool) -> None:
        self.piece = piece
        self.shared = _SHARED if shares else {}
        self.alias_ops: list[Op] = []
        self._ordinals: dict[str, int] = {}
        self._with_aliases: dict[tuple[str, int], Form] = {}
        self._twins: dict[str, Form] = {}
        self._labels: dict[str, Form] = {}
        self._location_alias: Form | None = None
        # Shared forms, by the shape that they have before a location.
        self._before_location: dict[str, Form] = {}
        self.learns = True
        # The aliases of locations that the statements met so far use.
        self._location_uses: list[tuple[Part, str, Span]] = []
        # The same, for a location that ends a shape: the statement, that shape, and where it starts.
        self._located: list[tuple[Part, str, int]] = []

    def _aliases_above(self, statement: Part) -> int:
        ops = self.alias_ops
        if not ops or ops[-1].start < statement.start:
            return len(ops)
        return bisect_left(ops, statement.start, key=lambda op: op.start)

    def aliases_at(self, statement: Part) -> Aliases:
        count, ordinals, aliases = self._aliases_above(statement), self._ordinals, self.piece.aliases

        def value_of(name: str) -> Attr | Type | None:
            if ordinals[name] >= count:
                raise KeyError(name)
            return aliases[name][1]

        return value_of

    def add_alias(self, op: Op) -> Op | None:
        """Returns the earlier definition, if there is one."""
        name, value = op.form.symbol or "", op.form.attr("value")
        if name not in self._ordinals:
            self._ordinals[name] = len(self.alias_ops)
            self.alias_ops.append(op)
        elif (first := self.piece.aliases[name][0]) is not op:
            return first
        self.piece.aliases[name] = (
            op,
            value.value if name[0] == "!" and isinstance(value, TypeAttr) else value,
        )
        return None

    def move_aliases(self, first: dict[str, Op | None]) -> None:
        """Says which op now defines each of some names. Those that are new and all users must be built."""
        aliases = self.piece.aliases
        for name, op in first.items():
            if op is None:
                aliases.pop(name, None)
            elif name not in aliases or aliases[name][0] is not op:
                aliases[name] = op, None
        self._with_aliases.clear()
        # A dump with locations has an alias for each op, which are too many to sort at each keystroke.
        if len(first) == 1 and op and (ordinal := self._ordinals.get(name)) is not None:
            self.alias_ops[ordinal] = op
            starts = [each.start for each in self.alias_ops[max(ordinal - 1, 0) : ordinal + 2]]
            if starts == sorted(starts):
                return
        in_order = sorted(aliases.items(), key=lambda item: item[1][0].start)
        aliases.clear()
        aliases.update(in_order)
        self.alias_ops = [op for op, _ in aliases.values()]
        self._ordinals = {name: ordinal for ordinal, name in enumerate(aliases)}

    def add_location(self, op: Op) -> bool:
        """A quick `of_alias` and `add_alias`, if the op is the first to define a location's alias."""
        name = defined_location(op.shape)
        if name is None or name in self._ordinals:
            return False
        op.form = form = self._of_location(op, name)
        self._ordinals[name] = len(self.alias_ops)
        self.alias_ops.append(op)
        self.piece.aliases[name] = op, form.value
        return True

    def _of_location(self, op: Op, name: str) -> LocationAlias:
        form = LocationAlias(name, op, self._location_alias)
        if form.twin is None:
            self._location_alias = form
        if op.shape.rfind("#"):
            self._located.append((op, op.shape, len(name) + len(" =")))
        return form

    def undefined_locations(self) -> list[tuple[Part, str, Span]]:
        """The uses of locations that no alias defines, in the statements met since the last call."""
        aliases, uses, skipped = self.piece.aliases, self._location_uses, len(OPENING)
        for statement, shape, start in self._located:
            if shape[start + skipped : -1] not in aliases:
                uses += [(statement, name, span) for name, span in location_uses(shape, start)]
        self.forget_locations()
        return [use for use in uses if use[1] not in aliases and "." not in use[1]]

    def forget_locations(self) -> None:
        self._location_uses, self._located = [], []

    def of_alias(self, op: Op) -> Form:
        if name := defined_location(op.shape):
            return self._of_location(op, name)
        return self._noted(op, _guarded(lambda: parser.parse_alias(op, self.aliases_at(op))))

    def of_label(self, label: Part) -> Form:
        form = self._labels.get(label.shape)
        if form is None:
            form = _guarded(lambda: parser.parse_label(label.shape, self.aliases_at(label)))
            if self.learns and not form.alias_uses:
                self._labels[label.shape] = form
        return self._noted(label, form)

    def of_op(self, op: Op, shape: str) -> Form:
        if shape[-1] == ")":
            head, _, place = shape.rpartition(OPENING)
            if (
                head
                and is_location(place)
                and (form := self._before_location.get(head) or self._of_head(op, head))
            ):
                if "#" in place:
                    self._located.append((op, shape, len(head)))
                return form
        return self._noted(op, self._of_shape(op, shape))

    def _of_head(self, op: Op, head: str) -> Form | None:
        """The form of what stands before a location, if the location changes nothing about it."""
        form = None if location_start(head) else self._of_shape(op, head)
        if form is None or form.faults or form.location_uses:
            return None
        if head in self.shared:
            self._before_location[head] = form
        return form

    def _of_shape(self, op: Op, shape: str) -> Form:
        form = self.shared.get(shape)
        if form is None:
            key = shape, self._aliases_above(op)
            form = self._with_aliases.get(key)
            if form is None:
                form = self._parse(op, shape)
                if self.learns and (form.alias_uses or len(shape) > _MAX_SHARED_SHAPE):
                    self._with_aliases[key] = form
                elif self.learns and not form.broken and not form.location_uses:
                    if len(self.shared) >= _MAX_SHARED:
                        self.shared.clear()
                    self.shared[shape] = form
        return form

    def _parse(self, op: Op, shape: str) -> Form:
        key = twin_key(shape) if self.learns else None
        if key and (model := self._twins.get(key[0])) and (form := twin_of(model, *key[1:])):
            return form
        form = _guarded(lambda: parser.parse_op(shape, self.aliases_at(op)))
        if key:
            self._twins[key[0]] = form
        return form

    def _noted(self, statement: Part, form: Form) -> Form:
        if form.location_uses:
            self._location_uses += [(statement, name, span) for name, span in form.location_uses]
        return form


def _guarded(parse: Callable[[], Form]) -> Form:
    try:
        return parse()
    except Exception as error:
        form = Form("")
        form.broken = form.opaque = True
        form.faults = [crash("the parser", error, Span(0, 1))]
        return form
