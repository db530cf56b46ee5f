"""From `--function` and `--input` to the launches that a model gives each of its kernels."""

from __future__ import annotations

from collections.abc import Sequence

from spirv_mlir.execute.model.arguments import arguments_for, chosen_function, tensor_of
from spirv_mlir.kernel.host.configured import Call, calls_of
from spirv_mlir.kernel.host.program import public_functions
from spirv_mlir.kernel.host.values import type_text
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.model.document import Document
from spirv_mlir.text.files import InputError


def shape_of(text: str) -> str:
    """Spells an input without its file, which another machine lacks. A scalar keeps its number."""
    if "@" not in text:
        return text
    try:
        array, element = tensor_of(text, "`--input`")
    except Refusal as refusal:
        raise InputError(str(refusal)) from None
    return type_text(array.shape, element) + ("" if array.shape else f"={array.item()}")


def model_calls(document: Document, name: str | None, inputs: Sequence[str]) -> dict[str, list[Call]]:
    """With neither a name nor inputs, each public function is played once."""
    functions = [function for piece in document.pieces for function in public_functions(piece)]
    try:
        if name is not None or inputs:
            functions = [chosen_function(document, name)]
        if inputs:
            return calls_of([(functions[0], arguments_for(functions[0], inputs))])
        return calls_of([(each, [None] * len(each.regions[0].blocks[0].arguments)) for each in functions])
    except Refusal as refusal:
        raise InputError(str(refusal)) from None
