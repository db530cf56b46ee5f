"""IREE's `stream` dialect once it is scheduled: resources, timepoints and commands."""

from __future__ import annotations

import re
from typing import Any

from spirv_mlir.analysis.exports import export_of
from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.host.constants import constant_bytes
from spirv_mlir.kernel.host.player import Player
from spirv_mlir.kernel.host.program import launched_kernel
from spirv_mlir.kernel.host.table import host_op, names_in
from spirv_mlir.kernel.host.values import (
    Binding,
    Dispatch,
    Resource,
    Timepoint,
    View,
    bits_of,
    bytes_of,
    part_of,
    shape_and_element,
)
from spirv_mlir.kernel.launch.request import Triple
from spirv_mlir.kernel.refusal import Refusal

_AWAIT = "... `await($after) =>`"


@host_op("util.buffer.constant")
def _constant(player: Player, op: Op) -> Resource:
    def contents() -> bytes:
        assert op.form.body
        return constant_bytes(op, op.form.body.children[-1])

    return Resource(player.backend.constant(op, contents), 0, None)


@host_op("stream.resource.alloc", "... {$size}")
def _alloc(player: Player, op: Op, size: int | None) -> Resource:
    resource = Resource(player.backend.allocate(op, size), 0, size)
    if "uninitialized" not in op.shape:
        player.backend.fill(player.host_command(op), resource, b"\0")
    return resource


@host_op("stream.resource.alloca", f"{_AWAIT} ... {{$size}}")
def _alloca(player: Player, op: Op, after: Timepoint | None, size: int | None) -> list[Any]:
    return [Resource(player.backend.allocate(op, size), 0, size), after]


@host_op("stream.resource.dealloca", f"{_AWAIT} $resource :")
def _dealloca(player: Player, op: Op, after: Timepoint | None, resource: Resource | None) -> Timepoint | None:
    if resource:
        player.backend.free(op, resource)
    return after


@host_op("stream.resource.size", "$resource")
def _size(player: Player, op: Op, resource: Resource | None) -> int | None:
    return resource.size if resource else None


@host_op("stream.resource.subview util.buffer.subspan", "$source[$offset] ... {$whole} -> ... {$size}")
def _subview(player: Player, op: Op, source: Resource | None, offset: Any, whole: Any, size: Any) -> Resource:
    return part_of(source, offset, size)


@host_op("stream.resource.try_map", "... $source[$offset] ... {$size}")
def _try_map(player: Player, op: Op, source: Resource | None, offset: Any, size: Any) -> list[Any]:
    return [1, part_of(source, offset, size)]


@host_op("stream.file.constant", "... $source[$offset for $size]")
def _file(player: Player, op: Op, source: Resource | None, offset: Any, size: Any) -> Resource:
    return part_of(source, offset, size)


@host_op("stream.resource.load", "$source[$offset] ... {$whole} -> &type_")
def _load(player: Player, op: Op, source: Resource | None, offset: Any, whole: Any, type_: str) -> int | None:
    data = player.backend.load(op, part_of(source, offset, (bits_of(type_) + 7) // 8))
    return None if data is None else int.from_bytes(data, "little") % (1 << bits_of(type_))


@host_op("stream.resource.store", "$value, $target[$offset] : &type_")
def _store(player: Player, op: Op, value: Any, target: Resource | None, offset: Any, type_: str) -> Any:
    part = part_of(target, offset, (bits_of(type_) + 7) // 8)
    player.backend.fill(player.host_command(op), part, bytes_of(value, type_))
    return target


@host_op("stream.tensor.import", "... $source : ... `{$extents*}` in ... {$size}")
def _import(
    player: Player, op: Op, source: View | Resource | None, extents: list[Any], size: Any
) -> Resource:
    whole = source.resource if isinstance(source, View) else source if isinstance(source, Resource) else None
    return part_of(whole, 0, size)


@host_op("stream.tensor.export", "... $source : &type_ `{$extents*}` in")
def _export(player: Player, op: Op, source: Resource | None, type_: str, extents: list[Any]) -> View | None:
    shape, element = shape_and_element(type_)
    return source and View(source, tuple(extents.pop(0) if n is None else n for n in shape), element)


@host_op("stream.tensor.trace", "~names ]")
def _trace(player: Player, op: Op, names: list[str]) -> None:
    values = player.get(op, names)
    for type_ in re.findall(r":\s*(tensor<[^ ]*>)", op.shape):
        shape, element = shape_and_element(type_)
        resource = values.pop(0)
        view = View(resource, tuple(values.pop(0) if n is None else n for n in shape), element)
        values.pop(0)
        player.backend.show(op, view)


@host_op("stream.timepoint.immediate")
def _immediate(player: Player, op: Op) -> Timepoint:
    return 0


@host_op("stream.timepoint.join", "max($timepoints*)")
def _join(player: Player, op: Op, timepoints: list[Timepoint | None]) -> Timepoint:
    joined = 0
    for each in timepoints:
        joined |= each or 0
    return joined


@host_op("stream.timepoint.await", "... $timepoint => $resources*")
def _await(player: Player, op: Op, timepoint: Timepoint | None, resources: list[Any]) -> list[Any]:
    player.awaited |= timepoint or 0
    return resources


@host_op("stream.cmd.execute", f"{_AWAIT} with(~captures) {{")
def _execute(player: Player, op: Op, after: Timepoint | None, captures: list[str]) -> Timepoint:
    """Each capture has three names: the resource, its name inside, and its size."""
    player.after = after or 0
    player.play_region(op.regions[0], player.get(op, captures[::3]), captures[1::3])
    return player.after


@host_op("stream.cmd.serial")
def _serial(player: Player, op: Op) -> None:
    player.play_region(op.regions[0])


@host_op("stream.cmd.concurrent")
def _concurrent(player: Player, op: Op) -> None:
    before = joined = player.after
    for each in op.body:
        player.after = before
        player.play_op(each)
        joined |= player.after
    player.after = joined


@host_op("stream.cmd.flush stream.cmd.invalidate stream.cmd.discard stream.resource.retain")
def _no_effect(player: Player, op: Op) -> None:
    pass


@host_op("stream.cmd.fill", "$value, $target[$offset for $size] : &type_")
def _fill(
    player: Player, op: Op, value: Any, target: Resource | None, offset: Any, size: Any, type_: str
) -> None:
    player.backend.fill(player.command(op), part_of(target, offset, size), bytes_of(value, type_))


@host_op("stream.cmd.copy", "$source[$start], $target[$offset], $size")
def _copy(player: Player, op: Op, source: Any, start: Any, target: Any, offset: Any, size: Any) -> None:
    player.backend.copy(player.command(op), part_of(source, start, size), part_of(target, offset, size))


@host_op("stream.file.read", f"{_AWAIT} $source[$start], $target[$offset], $size")
def _read(player: Player, op: Op, after: Timepoint | None, **ranges: Any) -> Timepoint:
    player.after = after or 0
    _copy(player, op, **ranges)
    return player.after


def export_groups(player: Player, export: Op | None, workload: list[Any]) -> Triple | None:
    """Plays the export's `count` region, whose first argument is the device."""
    assert export
    shape = export.whole_shape
    if "count(" not in shape or len(export.regions) != 1:
        raise Refusal("only an export with a `count` region and no `condition` can be played", export)
    counts = player.call(export, [None, *workload], names_in(export, shape.index("count("), len(shape)))
    x, y, z = counts
    return None if None in counts else (x, y, z)


@host_op("stream.cmd.dispatch", "... `[$workload*]` `($push* : ...)` {}", has_code=False)
def _dispatch(player: Player, op: Op, workload: list[Any], push: list[Any]) -> None:
    """Each binding is written with four names: the resource, the offset, the length and the whole size."""
    kernel, bindings = launched_kernel(op), []
    if kernel is None:
        raise Refusal("the kernel of this dispatch is not SPIR-V")
    for line in op.body:
        values = player.get(op, names_in(line, 0, len(line.shape)))
        for index, access in enumerate(re.findall(r"\b(ro|wo|rw)\s+%", line.shape)):
            bindings.append(Binding(part_of(*values[4 * index : 4 * index + 3]), access != "ro"))
    groups = export_groups(player, export_of(kernel), workload)
    player.backend.dispatch(Dispatch(player.command(op), kernel, groups, push, bindings))
