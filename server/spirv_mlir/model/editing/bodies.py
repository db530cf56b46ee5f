"""An edit to the head of an op with regions leaves the ops inside as they are, under a new head."""

from __future__ import annotations

from bisect import bisect_left
from typing import NamedTuple

from spirv_mlir.ir.ops import FUNCTIONS, Block, Label, Op, Part, Region, Tail
from spirv_mlir.model import scopes
from spirv_mlir.model.building.forms import Forms
from spirv_mlir.model.building.guest_regions import depends_on_place, dialect_inside, form_in_place
from spirv_mlir.model.building.heads import form_with_regions, names_arguments
from spirv_mlir.model.editing.damage import Run


class Body(NamedTuple):
    """A region that outlives its op. `head` takes it over, at the brace of `opener`."""

    region: Region
    head: Op
    opener: Part
    statements: list[Part]

    def regions(self) -> list[Region]:
        """It and all inside it, each after the one around it."""
        found = [self.region]
        for region in found:
            for block in region.blocks:
                for op in [op for op in block.ops if op.regions]:
                    found += op.regions
        return found

    def statements_naming(self, names: set[str]) -> list[Op | Label]:
        found = [each for each in self.statements if not names.isdisjoint(each.names)] if names else []
        whole = [each.owner if isinstance(each, Tail) else each for each in found]
        return [each for each in whole if isinstance(each, (Op, Label))]

    def shadowing_names(self) -> set[str]:
        """Those defined both in it and around it. Whether that is allowed depends on the head."""
        names: set[str] = set()
        outer = self.region
        inner = self.regions() if outer.scope is not outer else []
        while outer.scope is not outer and outer.outer:
            outer = outer.outer
            names.update(*(region.values.keys() & outer.values.keys() for region in inner))
        return names

    def drop_arguments(self) -> None:
        """Takes out the values that the old head defined."""
        region, entry = self.region, self.region.blocks[0]
        for value in [*region.threshold.arguments, *(() if entry.label else entry.arguments)]:
            scopes.undefine(region, value)
            region.watchers.pop(value, None)
        region.threshold.arguments, region.stand_ins = [], {}
        if not entry.label:
            entry.arguments = []


def without_bodies(
    run: Run, old: list[Part], new: list[Part], forms: Forms
) -> tuple[list[Part], list[Part], list[Body]]:
    """The old and the new statements of a run, less the bodies that can be kept, and those bodies."""
    bodies: list[Body] = []
    gaps: list[tuple[int, int, int]] = []
    index, head = 0, None
    while index < len(new):
        opener = new[index]
        index += 1
        brace, head = opener.brace, opener if isinstance(opener, Op) else head
        if not brace or not brace.opens or brace.stray:
            continue
        if not brace.partner or not head:
            break
        start, index = index, bisect_left(new, brace.partner.start, key=lambda each: each.start)
        is_below = run.changed.stop <= run.start + start
        if start == index or not (is_below or run.start + index <= run.changed.start):
            continue
        shift = len(old) - len(new) if is_below else 0
        region = _region_between(old, start + shift - 1, index + shift, run.block)
        if region and _fits(region, head, new[start], forms):
            bodies.append(Body(region, head, opener, new[start:index]))
            gaps.append((start, index, shift))
    for start, end, shift in reversed(gaps):
        old, new = old[: start + shift] + old[end + shift :], new[:start] + new[end:]
    return old, new, bodies


def _region_between(old: list[Part], first: int, last: int, block: Block) -> Region | None:
    """The region that two statements opened and closed, if its op stood in the block."""
    if first < 0 or last >= len(old):
        return None
    brace, closer = old[first].brace, old[last]
    if not brace or not brace.opens or not isinstance(closer, Tail) or not closer.owner:
        return None
    region = closer.block.region
    return region if region is brace.region and region.op.block is block else None


def _fits(region: Region, head: Op, first: Part, forms: Forms) -> bool:
    """Whether the region would be built with the same blocks and forms under another head."""
    before = region.op.form
    form = form_in_place(head, form_with_regions(head, forms), forms, region.op.block.region)
    forms.forget_locations()
    if form.name != before.name or isinstance(first, Tail):
        return False
    if form.name in FUNCTIONS and (len(head.parts) > 1 or len(region.op.regions) > 1):
        return False
    if isinstance(first, Label) and (names_arguments(form) or names_arguments(before)):
        return False
    return dialect_inside(form) == dialect_inside(before) or not any(
        depends_on_place(op) for block in region.blocks for op in block.ops
    )
