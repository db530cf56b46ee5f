"""The registry of ops that touch memory or order it. Their closures get the whole `Batch`."""

from __future__ import annotations

from collections.abc import Callable

from spirv_mlir.ir.layout import Rules
from spirv_mlir.kernel.names import layout_rules
from spirv_mlir.simulator.registry import Site
from spirv_mlir.simulator.values import Held

# Called with the `Batch` and a `Held` for each operand.
Effect = Callable[..., "Held | None"]
Builder = Callable[[Site], Effect]

# By the op's full name.
EFFECTS: dict[str, Builder] = {}


def effect(names: str) -> Callable[[Builder], Builder]:
    """Registers ops, named without `spirv.`."""

    def register(build: Builder) -> Builder:
        EFFECTS.update({f"spirv.{name}": build for name in names.split()})
        return build

    return register


def rules_at(site: Site) -> Rules:
    return layout_rules(site.op.module)
