"""The edges between blocks."""

from __future__ import annotations

from typing import NamedTuple

from spirv_mlir.ir.graphs import reachable
from spirv_mlir.ir.ops import Block, Op, Region
from spirv_mlir.ir.queries import function_query


class Edge(NamedTuple):
    """The way from a branch to the one of its successors that has this index."""

    branch: Op
    successor: int


def _exits(block: Block) -> list[tuple[Op, int, Block]]:
    """The block's branch, with each successor's index and block. Something may be being typed after it."""
    ops = reversed(block.ops) if block.region.labels else ()
    branch = next((op for op in ops if op.form.successors), None)
    return [(branch, n, target) for n, target in enumerate(branch.successors) if target] if branch else []


def merge_op_of(construct: Op) -> Op | None:
    """The `spirv.mlir.merge` that ends a selection or a loop."""
    ops = construct.regions[0].blocks[-1].ops if construct.regions and construct.regions[0].blocks else []
    return next((op for op in reversed(ops) if op.name == "spirv.mlir.merge"), None)


@function_query
def edges_into(region: Region) -> dict[Block, list[Edge]]:
    """The edges into each block, from those that can be reached."""
    edges: dict[Block, list[Edge]] = {}
    for block in reachable(region.blocks[:1], lambda each: [target for _, _, target in _exits(each)]):
        for branch, successor, target in _exits(block):
            edges.setdefault(target, []).append(Edge(branch, successor))
    return edges
