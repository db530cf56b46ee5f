"""Switches a module to the Vulkan memory model, under which nothing is shared unless the text says so.

`spirv-opt --upgrade-memory-model` gives each shared access a scope, which MLIR cannot spell. So that is done
only for `Coherent` memory. For the rest, accesses become non-private and the barriers make them available and
visible, which means the same and stays within the dialect.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from spirv_mlir.analysis.coherence import declarations_behind, qualifiers_of
from spirv_mlir.analysis.memory_edits import access_edit, enum_edits, semantics_with
from spirv_mlir.analysis.memory_operands import enum_operand, is_atomic, is_barrier, pointer_uses
from spirv_mlir.analysis.requirements.demands import is_complete
from spirv_mlir.ir.attributes import EnumAttr
from spirv_mlir.ir.ops import Op, Value
from spirv_mlir.text.diagnostics import Edit
from spirv_mlir.text.statement import Span

_WORDS = {
    "Workgroup": "WorkgroupMemory",
    **dict.fromkeys(("StorageBuffer", "Uniform", "PhysicalStorageBuffer"), "UniformMemory"),
}
_MEMORIES = {"WorkgroupMemory", "UniformMemory", "ImageMemory", "OutputMemory"}
_SCOPES = ("Invocation", "Subgroup", "Workgroup", "QueueFamily")
# The ops on texels, and whether each writes.
_TEXEL_OPS = {
    **dict.fromkeys(("spirv.ImageRead", "spirv.OpImageRead", "spirv.OpImageSparseRead"), False),
    **dict.fromkeys(("spirv.ImageWrite", "spirv.OpImageWrite"), True),
}
_QUALIFIER = r"(?:Coherent|Volatile)"
_ATTRIBUTE = r"(?:coherent|volatile)(?:\s*=\s*unit)?"
# The two decorations in a list of a member's, or in a variable's attributes, with the punctuation that goes.
_IN_TYPE = re.compile(
    rf"\s*\[\s*{_QUALIFIER}(?:\s*,\s*{_QUALIFIER})?\s*\]|(?<=\[)(?:\s*{_QUALIFIER}\s*,\s*)+"
    rf"|\s*,\s*{_QUALIFIER}(?=\s*[,\]])"
)
_ON_VARIABLE = re.compile(
    rf"\s*\{{\s*{_ATTRIBUTE}(?:\s*,\s*{_ATTRIBUTE})?\s*\}}|(?<=\{{)(?:\s*{_ATTRIBUTE}\s*,\s*)+"
    rf"|\s*,\s*{_ATTRIBUTE}(?=\s*[,}}])"
)


def explicit_ordering(module: Op) -> list[Edit]:
    """The edits that spell out what the old model implied of each access and barrier."""
    edits, upgrade = list[Edit](), _Upgrade(module)
    for op in list(module.walk())[1:]:
        if is_complete(op.form) and (rewritten := upgrade.access(op)):
            edits.append(rewritten._replace(text=_IN_TYPE.sub("", rewritten.text)))
            continue
        if is_complete(op.form) and (is_barrier(op) or is_atomic(op)):
            edits += enum_edits(op, upgrade.synchronization(op))
        edits += _without_qualifiers(op)
    for alias, _ in module.piece.aliases.values():
        edits += _without_qualifiers(alias)
    return edits


def _without_qualifiers(op: Op) -> Iterator[Edit]:
    labels = [block.label for region in op.regions for block in region.blocks if block.label]
    for statement in (op, *labels):
        for pattern in (_IN_TYPE, *[_ON_VARIABLE] * (op.name == "spirv.GlobalVariable")):
            for match in pattern.finditer(statement.whole_shape):
                yield Edit(statement.at(Span(*match.span())), "")


def _names(op: Op, operand: str) -> tuple[str, ...]:
    found = enum_operand(op, operand)
    return found.names or () if found else ()


def _scope(op: Op, operand: str = "memory") -> str:
    """`Device` meant the queue family, and under the new model needs a feature of its own."""
    name = "".join(_names(op, operand))
    return "QueueFamily" if name == "Device" else name


def _width(scope: str) -> int:
    return _SCOPES.index(scope) if scope in _SCOPES else len(_SCOPES)


class _Upgrade:
    def __init__(self, module: Op) -> None:
        ops = [op for op in module.walk() if is_complete(op.form)]
        self._ordered = {
            word
            for op in ops
            if is_barrier(op) or is_atomic(op)
            for word in _names(op, "semantics") + _names(op, "equal")
        }
        # The old model needs no acquire after a control barrier that follows one of these.
        self._fences = [
            op
            for op in ops
            if is_barrier(op)
            and not _names(op, "execution")
            and "AcquireRelease" in semantics_with(_names(op, "semantics"), ())
        ]
        stages = (op.form.get("execution_model", EnumAttr) for op in ops if op.name == "spirv.EntryPoint")
        self._orders_outputs = any(stage and stage.name == "TessellationControl" for stage in stages)
        self._has_buffer_atomics = any(
            use.storage != "Workgroup" for op in ops if is_atomic(op) for use in pointer_uses(op)
        )

    def access(self, op: Op) -> Edit | None:
        flags: dict[bool, list[str]] = {}
        if op.name in _TEXEL_OPS:
            writes = _TEXEL_OPS[op.name]
            flags[writes] = self._flags(op.operands[0], "ImageMemory", writes)
        elif not is_atomic(op) and ("Load" in op.name or "Store" in op.name or "Copy" in op.name):
            for use in pointer_uses(op):
                if use.storage in _WORDS:
                    flags[use.writes] = self._flags(use.pointer, _WORDS[use.storage], use.writes)
        return access_edit(op, flags, "QueueFamily") if any(flags.values()) else None

    def _flags(self, pointer: Value, word: str, writes: bool) -> list[str]:
        qualifiers, noun = qualifiers_of(pointer), "Texel" if word == "ImageMemory" else "Pointer"
        flags = ["VolatileTexel" if noun == "Texel" else "Volatile"] * ("Volatile" in qualifiers)
        # MLIR has no flags for texels at all, so those get their scope too.
        is_shared = word in self._ordered and not _is_read_only(pointer)
        if (qualifiers and word != "WorkgroupMemory") or (is_shared and noun == "Texel"):
            return [*flags, f"Make{noun}{'Available' if writes else 'Visible'}", f"NonPrivate{noun}"]
        return flags + ["NonPrivatePointer"] * (is_shared or word == "WorkgroupMemory")

    def synchronization(self, op: Op) -> dict[str, list[str]]:
        scope, added = _scope(op), list[str]()
        if execution := _scope(op, "execution"):
            for fence in self._fences:
                words = _MEMORIES.intersection(_names(fence, "semantics"))
                hands_over = self._has_buffer_atomics and words - {"WorkgroupMemory"}
                reach = _scope(fence) if hands_over else min(_scope(fence), execution, key=_width)
                scope, added = max(scope, reach, key=_width), [*added, "AcquireRelease", *words]
            if self._orders_outputs:
                scope, added = max(scope, "Workgroup", key=_width), [*added, "AcquireRelease", "OutputMemory"]
        if is_atomic(op) and any("Volatile" in qualifiers_of(use.pointer) for use in pointer_uses(op)):
            added.append("Volatile")
        changes = {"memory": [scope]}
        for operand in ("semantics", "equal", "unequal"):
            words = set(semantics_with(_names(op, operand), added))
            if "AcquireRelease" in words and (operand == "unequal" or op.name.endswith(("Load", "Store"))):
                words ^= {"AcquireRelease", "Release" if op.name.endswith("Store") else "Acquire"}
            if words & _MEMORIES:
                words |= {"MakeAvailable"} if words & {"Release", "AcquireRelease"} else set()
                words |= {"MakeVisible"} if words & {"Acquire", "AcquireRelease"} else set()
            changes[operand] = semantics_with(words, ())
        return changes


def _is_read_only(pointer: Value) -> bool:
    variables = declarations_behind(pointer)
    return bool(variables) and all("non_writable" in variable.form.entries for variable in variables)
