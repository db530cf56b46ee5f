"""From `--function` and `--input` to the launches that a model gives each of its kernels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from spirv_mlir.execute.arrays import load, type_name
from spirv_mlir.ir.ops import Op, Piece
from spirv_mlir.kernel.host.configured import Call, calls_of
from spirv_mlir.kernel.host.program import public_functions
from spirv_mlir.kernel.host.values import Resource, View
from spirv_mlir.kernel.launch.arrays import parse_spelling
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.text.files import InputError
from spirv_mlir.text.wording import counted, listed, shortened


def shape_of(text: str) -> str:
    """Spells an input with no file and no contents, but for a scalar's number, which may be a size."""
    text = f"i64={text}" if text.strip().isdecimal() else text
    try:
        spelling = parse_spelling(text)
        if spelling.element is None:
            return type_name(load(spelling))
    except Refusal as refusal:
        raise InputError(f"--input: {refusal}") from None
    return text.partition("=")[0].strip() if spelling.shape or spelling.path else text


def model_calls(piece: Piece, name: str | None, inputs: Sequence[str]) -> dict[str, list[Call]]:
    """With neither a name nor inputs, each public function is played once."""
    functions = public_functions(piece)
    known = listed([f"`@{each.form.symbol}`" for each in functions[:30]], "and") or "none"
    if name is not None:
        functions = [each for each in functions if each.form.symbol == name.removeprefix("@")]
        if not functions:
            raise InputError(f"there is no function `{shortened(name)}`; the file has {known}")
    if inputs and len(functions) != 1:
        raise InputError(f"`--input` is for one function, which `--function` names; the file has {known}")
    try:
        return calls_of([(function, _arguments(function, inputs)) for function in functions])
    except Refusal as refusal:
        raise InputError(f"--input: {refusal}") from None


def _arguments(function: Op, inputs: Sequence[str]) -> list[Any]:
    parameters = function.regions[0].blocks[0].arguments
    wanted = [each for each in parameters if "fence" not in str(each.type)]
    if inputs and len(inputs) != len(wanted):
        raise Refusal(
            f"`@{function.form.symbol}` takes {counted(len(wanted), 'argument')}, not {len(inputs)}"
        )
    given: dict[object, Any] = {}
    for parameter, spelling in zip(wanted, map(parse_spelling, inputs)):
        if "buffer_view" in str(parameter.type):
            given[parameter] = View(Resource(None, 0, None), spelling.shape, str(spelling.element))
        elif (data := spelling.tobytes()) and not spelling.shape:
            given[parameter] = int.from_bytes(data, "little")
    return [given.get(each) for each in parameters]
