"""Holds an instruction's result and operands to its row in `spec/signatures.py`."""

from __future__ import annotations

import re
from functools import cache
from typing import NamedTuple

from spirv_mlir.checks.registry import describe
from spirv_mlir.ir.instructions import COOPERATIVE_MATRICES, UNKNOWN, VECTORS, Instruction
from spirv_mlir.spec import khronos
from spirv_mlir.spec.signatures import signatures
from spirv_mlir.text.diagnostics import Severity
from spirv_mlir.text.wording import listed, shortened

SIGNATURE_CODE = "instruction-types"
describe(
    SIGNATURE_CODE,
    Severity.WARNING,
    """Finds an instruction, in a binary or in the regular spelling, with a result or operand of a wrong type.

    Bad:  `"spirv.OpFNegate"(%i) : (i32) -> i32`
    Good: `"spirv.OpSNegate"(%i) : (i32) -> i32`
    """,
    invalid_binary=True,
)

_SCALARS = {
    "bool": (("OpTypeBool",), "boolean"),
    "int": (("OpTypeInt",), "integer"),
    "uint": (("OpTypeInt",), "unsigned integer"),
    "float": (("OpTypeFloat",), "float"),
    "number": (("OpTypeInt", "OpTypeFloat"), "number"),
    "scalar": (("OpTypeInt", "OpTypeFloat", "OpTypeBool"), "scalar"),
}
_ALTERNATIVE = re.compile(r"([A-Za-z]+?|\d)(\d*)(s\+?|x\d|xN)?(\*)?(?:/(\w+)=(\w))?")
_RELATIONS = {
    "lanes": "the shape",
    "size": "the shape and width",
    "scalar": "the scalar type",
    "like": "the type",
}


class _Class(NamedTuple):
    """One alternative of a column."""

    base: str
    width: int
    shape: str
    is_behind_pointer: bool
    relation: str
    other: str


class _Column(NamedTuple):
    classes: list[_Class]
    is_constant: bool
    repeats: bool


@cache
def _column(text: str) -> _Column:
    classes = []
    for each in text.lstrip("!").rstrip(".").split("|"):
        match = _ALTERNATIVE.fullmatch(each)
        assert match, text
        base, width, shape, star, relation, other = match.groups("")
        classes.append(_Class(base, int(width or 0), shape, bool(star), relation, other))
    return _Column(classes, text.startswith("!"), text.endswith("..."))


@cache
def _row(name: str) -> tuple[_Column | None, list[_Column]] | None:
    if name not in signatures():
        return None
    result, *operands = signatures()[name]
    return None if result == "-" else _column(result), [*map(_column, operands)]


def agree(first: int | None, second: int | None) -> bool:
    """A number that a specialization constant gives may turn out to be any."""
    return first is None or second is None or first == second


def have_one_shape(first: Instruction, second: Instruction) -> bool:
    """Of cooperative matrices, the scope, the rows and the columns count."""
    if first.name in COOPERATIVE_MATRICES or second.name in COOPERATIVE_MATRICES:
        sizes = zip(first.ids[1:4], second.ids[1:4])
        return first.name == second.name and all(agree(one.value, other.value) for one, other in sizes)
    return agree(first.lanes, second.lanes)


def _referred(reference: str, instruction: Instruction) -> Instruction:
    return instruction.type if reference == "R" else instruction.id(int(reference)).type


def _is_of_class(type_: Instruction, wanted: _Class, instruction: Instruction) -> bool:
    base, width, shape = wanted[:3]
    if wanted.is_behind_pointer:
        if type_.name != "OpTypePointer":
            return False
        type_ = type_.pointee
    if len(base) == 1:
        return type_.is_same(_referred(base, instruction))
    if base not in _SCALARS:
        return type_.is_pointer if base == "pointer" else base == "any" or type_.name == f"OpType{base}"
    is_vector = type_.name in VECTORS
    if is_vector or (shape == "s+" and type_.name in COOPERATIVE_MATRICES):
        if not shape or (shape[1:].isdigit() and not agree(type_.count, int(shape[1:]))):
            return False
        type_ = type_.id(0)
    if shape.startswith("x") and not is_vector:
        return False
    is_wrongly_signed = base == "uint" and type_.is_signed
    return type_.name in _SCALARS[base][0] and width in (0, type_.width) and not is_wrongly_signed


def _fits(type_: Instruction, wanted: _Class, instruction: Instruction) -> bool:
    if not _is_of_class(type_, wanted, instruction):
        return False
    if not wanted.relation:
        return True
    other = _referred(wanted.other, instruction)
    if wanted.relation in ("scalar", "like") and not type_.scalar.is_same(other.scalar):
        return False
    if wanted.relation == "size" and type_.width != other.width:
        return False
    return wanted.relation == "scalar" or have_one_shape(type_, other)


def _words(wanted: _Class, instruction: Instruction) -> str:
    base, width, shape = wanted[:3]
    if len(base) == 1:
        return f"`{shortened(str(_referred(base, instruction)))}`"
    if base in _SCALARS:
        noun = f"{width}-bit " * bool(width) + _SCALARS[base][1]
        words = f"{noun}s" if shape else f"{'an' if noun[0] in 'iu' else 'a'} {noun}"
        if shape.startswith("x"):
            words = f"a vector of {shape[1:].strip('N')} {words}".replace("  ", " ")
    else:
        words = "a pointer" if base.lower() == "pointer" else f"an `OpType{base}`"
    if wanted.relation:
        words += (
            f" with {_RELATIONS[wanted.relation]} of `{shortened(str(_referred(wanted.other, instruction)))}`"
        )
    return "a pointer to " * wanted.is_behind_pointer + words


def _mismatch(type_: Instruction, column: _Column, instruction: Instruction) -> tuple[str, str] | None:
    """Words for what is wanted, and for what is there."""
    for each in column.classes:
        if _fits(type_, each, instruction):
            return None
    wanted, found = listed(_words(each, instruction) for each in column.classes), f"`{shortened(str(type_))}`"
    return wanted, "another declaration of it" if wanted == found else found


def _operand_name(instruction: Instruction, index: int) -> str:
    """Khronos's, since the dialect's ops write some operands as attributes and so count otherwise."""
    prefix, _, name = instruction.name.rpartition(".")
    fact = khronos.instructions(
        {"GLSL": khronos.GLSL, "OpenCL": khronos.OPENCL}.get(prefix, khronos.CORE)
    ).get(name)
    ids = [each for each in fact.operands if each.kind.startswith("Id") and each.name] if fact else []
    return (
        f"`{ids[index].name}`"
        if index < len(ids) and ids[index].quantifier != "*"
        else f"operand {index + 1}"
    )


def _operand_fault(operand: Instruction, column: _Column, instruction: Instruction) -> tuple[str, str] | None:
    """Words for what is wanted, and perhaps for what is there."""
    base = column.classes[0].base
    if not operand.name and operand.type is UNKNOWN:
        return None
    if base == "type" or operand.is_type:
        return (
            None if (base == "type") == operand.is_type else ("a value" if operand.is_type else "a type", "")
        )
    if (base == "function") != (operand.name == "OpFunction") or operand.type is UNKNOWN:
        return "a function" if base == "function" else "a value", ""
    if base != "function" and (mismatch := _mismatch(operand.type, column, instruction)):
        return mismatch
    return ("a constant", "") if column.is_constant and operand.is_computed else None


def signature_fault(instruction: Instruction) -> str | None:
    if (row := _row(instruction.name)) is None:
        return None
    result, columns = row
    if result and (mismatch := _mismatch(instruction.type, result, instruction)):
        return f"`{instruction}` gives {mismatch[0]}, not {mismatch[1]}"
    if columns and columns[-1].repeats:
        columns = columns + columns[-1:] * len(instruction.ids)
    for index, (operand, column) in enumerate(zip(instruction.ids, columns)):
        if fault := _operand_fault(operand, column, instruction):
            subject, (wanted, found) = instruction.name if instruction.is_type else instruction, fault
            return f"`{subject}` takes {wanted} as {_operand_name(instruction, index)}" + (
                found and f", not {found}"
            )
    return None
