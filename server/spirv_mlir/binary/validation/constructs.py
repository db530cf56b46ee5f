"""Structured control flow: how a shader's branches may enter and leave selections and loops."""

from __future__ import annotations

from spirv_mlir.analysis.switches import fall_through_faults
from spirv_mlir.binary.validation.module import Block, Fault, Faults, Function
from spirv_mlir.ir.graphs import depth_first, dominated_ranges, dominators, reachable

_CODE = "unstructured-control-flow"
_MAX_DEPTH = 1023


def _structural_successors(block: Block) -> list[Block]:
    """A header leads to its merge block and continue target even if no branch does."""
    return [*filter(None, (block.merge, block.continue_target)), *block.successors]


def _fault(block: Block, message: str) -> Fault:
    return block.end.fault(_CODE, message)


def construct_faults(function: Function) -> Faults:
    """Only the first, since one wrong edge upsets every construct around it."""
    structure = _Structure(function)
    for faults in (structure.loop_faults(), structure.nesting_faults(), structure.branch_faults()):
        if fault := next(faults, None):
            yield fault
            return


class _Structure:
    """Dominance here is over the structural edges. A block that those do not reach has no rules."""

    def __init__(self, function: Function) -> None:
        self.parents = dominators(function.blocks[0], _structural_successors)
        self.dominated = dominated_ranges(self.parents)
        self.search = depth_first(function.blocks, _structural_successors)
        self.headers = [block for block in self.parents if block.merge]
        self.merging = {block.merge: block for block in self.headers}
        # For each loop's header, the block that branches back to it.
        self.latches: dict[Block, Block] = {}
        # For each block, the header of the innermost construct that it lies in without being its header.
        self.around: dict[Block, Block | None] = {}
        self.predecessors: dict[Block, list[Block]] = {block: [] for block in function.blocks}
        for block in self.parents:
            for target in block.successors:
                self.predecessors[target].append(block)

    def dominates(self, first: Block | None, second: Block) -> bool:
        return (
            first in self.dominated
            and second in self.dominated
            and self.dominated[second].start in self.dominated[first]
        )

    def loop_faults(self) -> Faults:
        for source, target in self.search.back_edges:
            if target not in source.successors:
                continue
            if target.continue_target is None:
                yield _fault(
                    source, f"this branch back to {target.name} forms a cycle, but that is no loop's header"
                )
            if self.latches.setdefault(target, source) is not source and target in self.parents:
                yield _fault(source, f"the loop at {target.name} has a second back edge")
        for header in self.headers:
            assert header.merge
            if not self.dominates(header, header.merge):
                yield _fault(header, f"the merge block {header.merge.name} can be reached without its header")
            if (continued := header.continue_target) is None:
                continue
            if header not in self.latches:
                yield _fault(header, f"the loop at {header.name} has no back edge")
            if not self.dominates(header, continued) or not self.dominates(continued, self.latches[header]):
                yield _fault(
                    header, f"the continue target {continued.name} must lie between header and back edge"
                )
            for block in self._continue_construct(header):
                if not _structural_successors(block) or (
                    block is header and block is not self.latches[header]
                ):
                    yield _fault(block, "every path from a loop's continue target must reach its back edge")

    def _continue_construct(self, header: Block) -> list[Block]:
        assert header.continue_target
        latch = self.latches[header]
        return reachable(
            [header.continue_target], lambda block: () if block is latch else _structural_successors(block)
        )

    def _members(self, header: Block) -> list[Block]:
        """The blocks of a selection, or of a loop without its continue construct."""

        def is_inside(block: Block) -> bool:
            is_past = self.dominates(header.merge, block) or self.dominates(header.continue_target, block)
            return self.dominates(header, block) and not is_past

        return reachable(
            [header] * is_inside(header), lambda block: filter(is_inside, _structural_successors(block))
        )

    def nesting_faults(self) -> Faults:
        depths: dict[Block | None, int] = {None: 0}
        for block, parent in self.parents.items():
            if block in self.merging:
                self.around[block] = self.around[self.merging[block]]
            else:
                self.around[block] = (
                    None if block is parent else parent if parent.merge else self.around[parent]
                )
            depths[block] = depths[self.around[block]] + 1
            if depths[block] > _MAX_DEPTH + 1:
                yield _fault(block, f"constructs nest more than {_MAX_DEPTH} deep")
        for header in self.headers:
            assert header.merge
            kind = "loop" if header.continue_target else "selection"
            yield from self._boundary_faults(kind, header, self._members(header), self._exits(header))
            if header.continue_target:
                blocks = self._continue_construct(header)
                yield from self._boundary_faults(
                    "continue construct", header.continue_target, blocks, {header, header.merge}
                )
                inside = {*self._members(header), self.latches[header], header}
                for source in (
                    self.predecessors[header.continue_target] if header.continue_target is not header else ()
                ):
                    if source not in inside and not self.dominates(header.continue_target, source):
                        yield _fault(
                            source, f"this branches to {header.continue_target.name} from outside its loop"
                        )

    def _exits(self, header: Block) -> set[Block | None]:
        """A selection may also be left for the end of the nearest switch, or as the nearest loop may."""
        exits = {header.merge, header.continue_target}
        may_break = header.end.name != "OpSwitch"
        outer = None if header.continue_target else self.around[header]
        while outer:
            if outer.continue_target:
                return exits | {outer.merge, outer.continue_target}
            if outer.end.name == "OpSwitch" and may_break:
                exits.add(outer.merge)
                may_break = False
            outer = self.around[outer]
        return exits

    def _boundary_faults(
        self, kind: str, start: Block, blocks: list[Block], exits: set[Block | None]
    ) -> Faults:
        inside = set(blocks)
        for block in blocks:
            for target in block.successors:
                if target not in inside and target not in exits:
                    yield _fault(
                        block,
                        f"{target.name} is no exit of the {kind} at {start.name}",
                    )
            if block is start:
                continue
            for source in self.predecessors[block]:
                if source not in inside:
                    yield _fault(
                        source, f"this enters the {kind} at {start.name} other than through that block"
                    )
            if block.merge and block.merge not in inside:
                yield _fault(
                    block, f"the merge block {block.merge.name} lies outside the {kind} at {start.name}"
                )

    def branch_faults(self) -> Faults:
        accounted: set[Block | None] = set()
        for block in depth_first([next(iter(self.parents))], _structural_successors).order:
            accounted |= {block.merge, block.continue_target}
            is_selection = block.merge and not block.continue_target
            if not is_selection and (
                block.end.name == "OpSwitch" or len(set(block.successors) - accounted) == 2
            ):
                yield _fault(block, f"in a shader this `{block.end}` needs an `OpSelectionMerge` before it")
            if block.end.name != "OpBranch":
                accounted.update(block.successors)
            if block.end.name == "OpSwitch":
                yield from self._switch_faults(block)

    def _switch_faults(self, header: Block) -> Faults:
        inside = set(self._members(header))
        for case in header.successors:
            if case is not header.merge and case not in inside:
                yield _fault(header, f"the case {case.name} can be reached without its switch")
        faults = fall_through_faults(header, header.successors, _structural_successors, inside.__contains__)
        yield from (_fault(block, message) for block, message in faults)
