"""Names for the values that a fix adds."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count

from spirv_mlir.ir.ops import Op


def fresh_names(function: Op, stem: str) -> Iterator[str]:
    taken = {name for region in function.regions[0].members for name in region.values}
    return (name for n in count() if (name := f"%{stem}{n or ''}") not in taken)
