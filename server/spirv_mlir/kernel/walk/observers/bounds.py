"""Finds accesses that leave their array, and those that a decoration forbids."""

from __future__ import annotations

from functools import partial

from spirv_mlir.ir.layout import size_of
from spirv_mlir.kernel.findings import Findings, Forbidden, OutsideMemory, Overrun
from spirv_mlir.kernel.rules import FORBIDDEN_BY
from spirv_mlir.kernel.walk.machine.state import Access, Observer, Walk
from spirv_mlir.kernel.walk.values.lanes import first_lane
from spirv_mlir.kernel.walk.values.numbers import Number
from spirv_mlir.kernel.walk.values.pointers import ANY_LENGTH


def _overrun(access: Access, lane: int) -> Overrun:
    container, picked, chain, position = next(
        (container, index.at(lane), chain, position)
        for container, index, chain, position in access.pointer.indices[::-1]
        if isinstance(index, Number) and not 0 <= index.at(lane) < container.length
    )
    length, variable = (
        container.length if container.length < ANY_LENGTH else None,
        access.pointer.memory.variable,
    )
    return Overrun(
        access.witness(lane), access.kind, chain.op, position, picked, length, container.type, variable
    )


class Bounds(Observer):
    def __init__(self, findings: Findings) -> None:
        self._findings = findings

    def access(self, walk: Walk, access: Access) -> None:
        pointer, op, footprint = access.pointer, access.instruction.op, access.footprint
        if outside := pointer.outside & walk.sure:
            self._findings.add("out-of-bounds", op, partial(_overrun, access, first_lane(outside)))
        for decoration in pointer.pointee.restrictions if access.lanes else ():
            if decoration in FORBIDDEN_BY[access.kind]:
                lane = first_lane(access.lanes)
                element = pointer.element(pointer.address(lane))
                forbidden = partial(Forbidden, access.witness(lane), access.kind, element, decoration)
                self._findings.add("forbidden-access", op, forbidden)
        if footprint and footprint.is_collective and not pointer.memory.is_buffer:
            size = size_of(pointer.memory.variable.type, walk.setup.rules)
            if size is not None and footprint.high + pointer.offset > size:
                (start, lane), chain = (
                    footprint.runs[-1],
                    pointer.indices[-1][2].op if pointer.indices else None,
                )
                place = access.witness(lane), access.kind, pointer.element(start + pointer.offset)
                self._findings.add(
                    "out-of-bounds", op, partial(OutsideMemory, *place, footprint.width, size, chain)
                )
