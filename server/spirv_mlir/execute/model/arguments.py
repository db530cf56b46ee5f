"""Picks the host function, and turns the user's inputs into its arguments and its results into arrays."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from spirv_mlir.execute.arrays import load
from spirv_mlir.execute.model.memory import array_of, dtype_named, element_of, range_of, view_of
from spirv_mlir.execute.model.outcome import Argument, Tensor
from spirv_mlir.ir import types as t
from spirv_mlir.ir.attributes import StringAttr
from spirv_mlir.ir.forms import function_type
from spirv_mlir.ir.loose_attributes import value_of
from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.host.program import public_functions
from spirv_mlir.kernel.host.values import Resource, View, bytes_of, type_text
from spirv_mlir.kernel.launch.arrays import number_bits, parse_spelling
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.model.document import Document
from spirv_mlir.text.wording import counted, listed, shortened

_MAX_LISTED = 30


def chosen_function(document: Document, name: str | None) -> Op:
    """Without a name: the only public function, or else `main`."""
    functions = [each for piece in document.pieces for each in public_functions(piece)]
    if not functions:
        raise Refusal(
            "there is no host function to play; give the output of `iree-compile "
            "--compile-to=executable-targets`, since a `.vmfb` or a `.spv` has none that can be read"
        )
    wanted = (name or "main").removeprefix("@")
    named = [each for each in functions if wanted in (each.form.symbol, f"module.{each.form.symbol}")]
    if len(picked := functions if name is None and len(functions) == 1 else named) == 1:
        return picked[0]
    if picked:
        raise Refusal(f"{len(picked)} pieces of the file have a `@{shortened(wanted)}`; keep only one")
    names = listed([f"`{shortened(each.form.symbol or '')}`" for each in functions[:_MAX_LISTED]])
    problem = f"there is no public function `{shortened(wanted)}`" if name else "there are several functions"
    raise Refusal(f"{problem}; give `--function` {names}")


def tensor_of(given: Argument, what: str, seed: int = 0) -> Tensor:
    if not isinstance(given, str):
        return Tensor(given, element_of(given))
    try:
        spelling = parse_spelling(given)
        array = load(spelling, seed)
    except Refusal as refusal:
        raise Refusal(f"{what}: {refusal}") from None
    return Tensor(array, str(spelling.element or element_of(array)))


def is_scalar(type_: t.Type) -> bool:
    return isinstance(type_, (t.IntegerType, t.FloatType)) or type_ is t.INDEX


def scalar_of(given: Argument, type_: t.Type, what: str) -> int:
    """The bits of `3`, of `i32=3`, or of an array of one number."""
    if isinstance(given, str) and ("=" in given or given.startswith("@")):
        given = tensor_of(given, what).array
    if not isinstance(given, str) and given.size != 1:
        raise Refusal(f"{what} must be one `{type_}`, and {counted(given.size, 'number')} are given")
    word = given.strip() if isinstance(given, str) else str(given.item())
    try:
        return number_bits(word, type_ if isinstance(type_, (t.IntegerType, t.FloatType)) else t.I64)
    except Refusal as refusal:
        raise Refusal(f"{what}: {refusal}") from None


def _is_fence(type_: t.Type) -> bool:
    return str(type_) == "!hal.fence"


def _signature(function: Op) -> t.FunctionType:
    signature = function_type(function.form)
    assert signature is not None
    return signature


def _refuse_wrong_count(function: Op, count: int) -> None:
    types = [each for each in _signature(function).inputs if not _is_fence(each)]
    if count == len(types):
        return
    declared = value_of(function.form.attr("iree.reflection"), "iree.abi.declaration")
    inputs = declared.value.partition("(")[2].partition(") ->")[0] if isinstance(declared, StringAttr) else ""
    problem = f"input {count} is missing" if count < len(types) else f"input {len(types)} is one too many"
    listing = f" ({shortened(inputs or ', '.join(map(str, types)), 400)})" if types else ""
    raise Refusal(
        f"{problem}: `@{function.form.symbol}` takes {counted(len(types), 'input')}{listing}", function
    )


def arguments_for(function: Op, inputs: Sequence[Argument]) -> list[Any]:
    """A fence is not among the inputs, and is null."""
    _refuse_wrong_count(function, len(inputs))
    given, arguments = enumerate(inputs), list[Any]()
    for type_ in _signature(function).inputs:
        index, each = (0, None) if _is_fence(type_) else next(given)
        if each is None or is_scalar(type_):
            arguments.append(None if each is None else scalar_of(each, type_, f"input {index}"))
            continue
        array, element = tensor_of(each, f"input {index}", seed=index)
        if isinstance(type_, t.MemRefType):
            shape = array.shape if type_.shape is None else type_.shape
            fits = len(shape) == array.ndim and all(n in (None, m) for n, m in zip(shape, array.shape))
            if not fits or element.lstrip("su") != str(type_.element).lstrip("su"):
                raise Refusal(
                    f"input {index} must be `{type_}`, and `{type_text(array.shape, element)}` is given"
                )
        view = view_of(array, element, function)
        arguments.append(view.resource if str(type_) == "!hal.buffer" else view)
    return arguments


def result_types(function: Op) -> Sequence[t.Type]:
    return _signature(function).results


def result_of(value: Any, type_: t.Type) -> Tensor:
    if isinstance(value, View):
        return Tensor(array_of(value), value.element)
    if isinstance(value, Resource):
        return Tensor(range_of(value).contents.copy(), "ui8")
    if isinstance(value, int) and (dtype := dtype_named(str(type_))):
        return Tensor(np.frombuffer(bytes_of(value, str(type_)) or b"", dtype).reshape(()), str(type_))
    raise Refusal(f"a result of the type `{shortened(str(type_))}` cannot be read")
