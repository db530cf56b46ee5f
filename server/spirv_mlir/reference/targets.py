"""What each decoration may be applied to: by the tables of spec/, or else by `[Target]` in data/."""

from __future__ import annotations

from spirv_mlir.ir.constraints import satisfies
from spirv_mlir.ir.types import F32, I32, PointerType
from spirv_mlir.reference.prose import sentence
from spirv_mlir.spec import khronos
from spirv_mlir.spec.decorations import NOT_ON_MEMBERS, PLACES, VULKAN_STORAGE
from spirv_mlir.spec.effects import Effect, ops_that
from spirv_mlir.spec.ops import op_spec
from spirv_mlir.text.wording import listed

_KIND_WORDS = {
    "value": "an op's result",
    "wrapping": "integer arithmetic that can overflow",
    "float": "floating-point arithmetic",
    "rounding": "a conversion to or from floats",
    "saturating": "a conversion to integers",
    "pointer": "a pointer",
    "variable": "a variable",
    "global": "a global variable",
    "argument": "a function's argument",
    "pointer argument": "a pointer argument",
    "function": "a function",
    "member": "a struct member",
    "struct": "a struct type",
    "array": "an array type",
    "specialization": "a scalar specialization constant",
    "foreign": "an instruction that the dialect does not have",
}
# The kinds of holder in each phrase of `PLACES`.
_KINDS = {words: (kind,) for kind, words in _KIND_WORDS.items()} | {
    "a variable or a pointer argument": ("variable", "pointer argument")
}
_DECLARATIONS = {
    "spirv.GlobalVariable": {"variable", "global", "pointer"},
    "spirv.Variable": {"variable", "pointer"},
    "spirv.func": {"function"},
    "spirv.SpecConstant": {"specialization"},
}


def _kinds(decoration: str) -> list[str]:
    if decoration not in PLACES:
        return sentence("Target", decoration).split()
    kinds = [*_KINDS[PLACES[decoration]]]
    return kinds + ["member"] * ("variable" in kinds and decoration not in NOT_ON_MEMBERS)


def applies_to(decoration: str) -> str:
    kinds = _kinds(decoration)
    text = listed(_KIND_WORDS[kind] for kind in kinds)
    if kinds == ["wrapping"]:
        text += ": " + listed(f"`{name.removeprefix('spirv.')}`" for name in sorted(ops_that(Effect.WRAPS)))
    if storages := VULKAN_STORAGE.get(decoration):
        text += f"; in Vulkan, in {listed(f'`{name}`' for name in storages)} storage"
    return text


def may_decorate(decoration: str, holder: str, op_name: str) -> bool:
    """Whether a decoration belongs on a `holder`: an `op`, `argument`, `member`, `struct` or `array`."""
    if holder == "member" and decoration in NOT_ON_MEMBERS:
        return False
    if holder == "struct" and PLACES.get(decoration, "a struct type") != "a struct type":
        return False
    kinds = {"op": _kinds_of_op(op_name), "argument": {"argument", "pointer argument"}}.get(holder, {holder})
    return not kinds.isdisjoint(_kinds(decoration))


def _kinds_of_op(name: str) -> set[str]:
    spec = op_spec(name)
    if name in _DECLARATIONS or not spec or not spec.results or name.startswith("spirv.mlir."):
        return _DECLARATIONS.get(name, set())
    result = spec.results[0].constraint
    category = spec.instruction.category if spec.instruction else ""
    computes = category == "Arithmetic" or spec.instruction_set != khronos.CORE
    constraints = [field.constraint for field in (*spec.operands, *spec.results)]
    on_floats = any(not satisfies(I32, each) and satisfies(F32, each) for each in constraints)
    tests = {
        "wrapping": name in ops_that(Effect.WRAPS),
        "float": (computes and not satisfies(I32, result))
        or (category == "Relational_and_Logical" and on_floats),
        "rounding": category == "Conversion" and on_floats and not name.startswith("spirv.INTEL."),
        "saturating": category == "Conversion" and satisfies(I32, result) and not satisfies(F32, result),
        "pointer": satisfies(PointerType(I32, "Function"), result) and not satisfies(I32, result),
    }
    return {"value", *(kind for kind, holds in tests.items() if holds)}
