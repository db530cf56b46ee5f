"""A variable, an element and an invocation, as the author of a kernel would write them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from spirv_mlir.analysis.bindings import is_kernel
from spirv_mlir.ir import types as t
from spirv_mlir.ir.attributes import StringAttr
from spirv_mlir.ir.layout import OPENCL, STD430, Rules, steps_to
from spirv_mlir.ir.loose_attributes import items, value_of
from spirv_mlir.ir.ops import Op, Value
from spirv_mlir.ir.queries import module_query
from spirv_mlir.kernel.sources import embedded_sources

_SHADER_RULES = STD430._replace(pointer_size=8)
# What the decoder calls a symbol or a value that the binary does not name.
_GENERATED = re.compile(r"(var|spec|arg)(_?\d+)?|\d+")
_NUMBERED = re.compile(r"(.+)_\d+")


def layout_rules(module: Op | None) -> Rules:
    """How a module's variables lie in memory where no decoration says."""
    return OPENCL if module and is_kernel(module) else _SHADER_RULES


def is_generated(name: str) -> bool:
    return bool(_GENERATED.fullmatch(name))


def _module_of(declared: Op | Value) -> Op | None:
    return declared.block.region.module


@module_query
def _source_words(module: Op) -> frozenset[str]:
    lines = (line for file in embedded_sources(module).values() for line in file)
    return frozenset(word for line in lines for word in re.findall(r"\w+", line))


def has_source_names(module: Op | None) -> bool:
    """Whether a module was compiled from another language, and has kept that program's names."""
    if module is None:
        return False
    return (
        "member_names" in module.form.entries
        or "sources" in module.form.entries
        or bool(embedded_sources(module))
    )


def name_of(declared: Op | Value) -> str:
    """A global variable's, a constant's or a value's name in the source, and else its name in the MLIR."""
    written = f"@{declared.form.symbol}" if isinstance(declared, Op) else declared.name
    name, module = written[1:], _module_of(declared)
    if module is None or not has_source_names(module) or is_generated(name):
        return written
    # The decoder numbers a name that the source uses twice.
    if isinstance(declared, Value) and (numbered := _NUMBERED.fullmatch(name)):
        words = _source_words(module)
        if words and name not in words and numbered[1] in words:
            return numbered[1]
    return name


def member_names(module: Op | None, struct: t.StructType) -> list[str]:
    """A name for each member, which is empty where the source's is not known."""
    listed = value_of(module.form.attr("member_names"), struct.name) if module and struct.name else None
    names = [each.value if isinstance(each, StringAttr) else "" for each in items(listed)]
    # glslang and Slang wrap the elements of a structured buffer in a member that no source has.
    names = [""] if names in (["@data"], ["__member0"]) else names
    return (names + [""] * len(struct.members))[: len(struct.members)]


class Variable(NamedTuple):
    """Memory with a name. `declared` is a global's op, or the value that is a local variable or an argument.

    A buffer that is only reached by its address has a `label`, and is `declared` by an op that uses it.
    """

    declared: Op | Value
    type: t.Type
    label: str = ""

    @property
    def op(self) -> Op:
        declared = self.declared
        return declared if isinstance(declared, Op) else declared.op or declared.block.region.op

    @property
    def rules(self) -> Rules:
        return layout_rules(_module_of(self.declared))

    @property
    def name(self) -> str:
        """A block without a name goes by that of its only member, or else of its type."""
        if self.label or not self.is_anonymous_block:
            return self.label or name_of(self.declared)
        assert isinstance(self.type, t.StructType)
        first, *others = member_names(_module_of(self.declared), self.type)
        return self.type.name or first if others else first

    @property
    def is_anonymous_block(self) -> bool:
        return (
            isinstance(self.declared, Op)
            and isinstance(self.type, t.StructType)
            and is_generated(self.declared.form.symbol or "")
            and any(member_names(_module_of(self.declared), self.type))
        )

    def path(self, offset: int, reached: t.Type | None = None) -> str:
        """The members and indices down to the byte at `offset`, as in `.size[1]`."""
        module, words = _module_of(self.declared), []
        for container, index in steps_to(self.type, offset, self.rules, reached):
            names = member_names(module, container) if isinstance(container, t.StructType) else None
            if names and names[index]:
                words.append(f".{names[index]}")
            elif names is None or len(names) > 1:
                words.append(f"[{index}]")
        return "".join(words)

    def element(self, offset: int, reached: t.Type | None = None) -> str:
        """The name of the scalar at a byte offset, or of the part there that has the type `reached`."""
        path = self.path(offset, reached)
        if not self.label and self.is_anonymous_block and path.startswith("."):
            return path[1:]
        return self.name + path


def is_overlaid(variable: Variable) -> bool:
    """Whether a variable in workgroup memory is a block. All of those start at the same byte."""
    is_block = any(each.name == "Block" for each in getattr(variable.type, "decorations", ()))
    return is_block or (isinstance(variable.declared, Op) and "aliased" in variable.declared.form.entries)


class Element(NamedTuple):
    """The part of a variable that starts at a byte offset. Without a `type` it is a scalar."""

    variable: Variable
    offset: int
    type: t.Type | None = None

    def __str__(self) -> str:
        return self.variable.element(self.offset, self.type)


def coordinates(index: int, extents: Sequence[int]) -> tuple[int, int, int]:
    """Counts with x running fastest."""
    rest, x = divmod(index, extents[0])
    z, y = divmod(rest, extents[1])
    return x, y, z


def place_in(index: int, extents: Sequence[int]) -> str:
    """An invocation or a workgroup by its coordinates, without the last axes that have only one."""
    x, y, z = coordinates(index, extents)
    return f"({x},{y},{z})" if extents[2] > 1 else f"({x},{y})" if extents[1] > 1 else str(x)
