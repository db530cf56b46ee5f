"""MLIR's own host code: memrefs, `gpu.launch_func`, and the functions that its Vulkan runner links in."""

from __future__ import annotations

import re
from collections.abc import Callable
from math import prod
from typing import Any

from spirv_mlir.ir.attributes import DenseAttr
from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.host.constants import constant_bytes
from spirv_mlir.kernel.host.ops.hal import scalar_view
from spirv_mlir.kernel.host.player import Player
from spirv_mlir.kernel.host.program import launched_kernel
from spirv_mlir.kernel.host.table import host_op
from spirv_mlir.kernel.host.values import (
    Binding,
    Dispatch,
    Resource,
    View,
    bits_of,
    bytes_of,
    part_of,
    shape_and_element,
)
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.text.wording import shortened


def _element_size(element: str) -> int:
    return (bits_of(element) + 7) // 8


@host_op("memref.alloc memref.alloca", "($extents*) ... : &type_")
def _alloc(player: Player, op: Op, extents: list[Any], type_: str) -> View:
    written, element = shape_and_element(type_)
    if element == "vector" or re.search("strided|affine_map|#map", type_):
        raise Refusal("only a memref of scalars with the default layout can be played")
    shape = [extents.pop(0) if extent is None else extent for extent in written]
    size = None if None in shape else prod(shape) * _element_size(element)
    return View(Resource(player.backend.allocate(op, size), 0, size), tuple(shape), element)


@host_op("memref.dealloc", "$view")
def _dealloc(player: Player, op: Op, view: View | None) -> None:
    if view:
        player.backend.free(op, view.resource)


@host_op("memref.cast", "$view")
def _cast(player: Player, op: Op, view: View | None) -> View | None:
    return view


@host_op("memref.dim", "$view, $axis")
def _extent(player: Player, op: Op, view: View | None, axis: int | None) -> int | None:
    return None if view is None or axis is None else view.shape[axis]


def _elements(view: View | None, indices: list[Any], count: int = 1) -> Resource:
    if view is None or None in indices or None in view.shape:
        return Resource(None, 0, None)
    first = 0
    for index, extent in zip(indices, view.shape):
        if index >= extent:
            raise Refusal(f"the host indexes {extent} elements at {index}")
        first = first * (extent or 0) + index
    size = _element_size(view.element)
    return part_of(view.resource, first * size, count * size)


@host_op("memref.load", "$view[$indices*]")
def _load(player: Player, op: Op, view: View | None, indices: list[Any]) -> int | None:
    data = player.backend.load(op, _elements(view, indices))
    return None if data is None else int.from_bytes(data, "little")


@host_op("memref.store vector.store", "$value, $view[$indices*]")
def _store(player: Player, op: Op, value: Any, view: View | None, indices: list[Any]) -> None:
    if isinstance(value, DenseAttr):
        target, data = _elements(view, indices, value.count), constant_bytes(op, value)
        player.backend.fill(player.host_command(op), target, data)
    elif view:
        player.backend.fill(player.host_command(op), _elements(view, indices), bytes_of(value, view.element))


@host_op("memref.copy", "$source, $target")
def _copy(player: Player, op: Op, source: View | None, target: View | None) -> None:
    if source and target:
        size = source.resource.size
        player.backend.copy(player.host_command(op), source.resource, part_of(target.resource, 0, size))


@host_op("gpu.launch_func", "... blocks in ($groups*) threads in ($threads*) `: &index` `args(~names)`")
def _launch(
    player: Player, op: Op, groups: list[Any], threads: list[Any], index: Any, names: list[str]
) -> None:
    """Each argument is a binding, and a scalar gets a buffer of its own."""
    if (kernel := launched_kernel(op)) is None:
        raise Refusal("the kernel of this launch is not SPIR-V")
    types = re.findall(r"%(?:#\d+)?\s*:\s*(\w+)", op.shape.partition("args")[2])
    views = [
        value if type_ == "memref" else scalar_view(player, op, value, type_)
        for value, type_ in zip(player.get(op, names), types)
    ]
    bindings = [Binding(view.resource if view else Resource(None, 0, None), True) for view in views]
    counts, size = (None if None in each else (each[0], each[1], each[2]) for each in (groups, threads))
    player.backend.dispatch(Dispatch(player.host_command(op), kernel, counts, (), bindings, size))


def _fill_resource(player: Player, op: Op, view: View | None, value: int | None) -> None:
    if view:
        player.backend.fill(player.host_command(op), view.resource, bytes_of(value, view.element))


def _print_memref(player: Player, op: Op, view: View | None) -> None:
    if view:
        player.backend.show(op, view)


def runtime_function(call: Op, callee: Op) -> Callable[..., None]:
    """What stands in for a function that has no body."""
    name = callee.form.symbol or ""
    if re.fullmatch(r"fillResource\dD(Float|Int|Int8)", name):
        return _fill_resource
    if re.fullmatch(r"printMemref(I\d+|B?F\d+)", name):
        return _print_memref
    raise Refusal(f"`@{shortened(name)}` has no body, so this call cannot be played", call)
