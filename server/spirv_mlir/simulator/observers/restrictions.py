"""Finds an access that a decoration forbids."""

from __future__ import annotations

from spirv_mlir.kernel.findings import Forbidden, Witness
from spirv_mlir.kernel.names import Element
from spirv_mlir.kernel.rules import FORBIDDEN_BY
from spirv_mlir.simulator.batch import Access, Batch, Observer
from spirv_mlir.simulator.values import Spot, at


class Restrictions(Observer):
    def access(self, batch: Batch, access: Access) -> None:
        for decoration in FORBIDDEN_BY[access.kind]:
            if decoration in access.pointer.restrictions:
                _report(batch, access, decoration)
                break


def _report(batch: Batch, access: Access, decoration: str) -> None:
    def finding(witness: Witness, spot: Spot) -> Forbidden:
        element = Element(access.memory.variable, int(at(access.offset, spot)))
        return Forbidden(witness, access.kind, element, decoration)

    batch.report("forbidden-access", access.active, finding)
