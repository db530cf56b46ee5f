"""The built-in variables of a compute kernel."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from spirv_mlir.simulator.batch import Batch
from spirv_mlir.simulator.values import Array

# The components of a built-in, each a number or an array over workgroups and invocations.
Components = Sequence["Array | int"]


def _split(index: Array, extents: Sequence[int]) -> list[Array]:
    x, y, z = extents
    parts = (index % x, index // x % y, index // (x * y))
    return [part if extent > 1 else part[:1, :1] for part, extent in zip(parts, (x, y, z))]


def _local(batch: Batch) -> list[Array]:
    return _split(batch.local_ids, batch.launch.dispatch.workgroup_size)


def _group(batch: Batch) -> list[Array]:
    return _split(batch.group_ids, batch.launch.dispatch.groups)


def _global(batch: Batch) -> list[Array]:
    sizes = batch.launch.dispatch.workgroup_size
    return [group * size + local for group, size, local in zip(_group(batch), sizes, _local(batch))]


def _global_size(batch: Batch) -> list[int]:
    dispatch = batch.launch.dispatch
    return [count * size for count, size in zip(dispatch.groups, dispatch.workgroup_size)]


def _linear(batch: Batch) -> Components:
    (x, y, z), (width, height, _) = _global(batch), _global_size(batch)
    return [(z * height + y) * width + x]


def _mask(compare: Callable[[Array, Array], Array]) -> Callable[[Batch], Components]:
    def words(batch: Batch) -> Components:
        others = np.arange(128).reshape(4, 32, 1, 1)
        chosen = compare(others, batch.local_ids % batch.subgroup_size) & (others < batch.subgroup_size)
        return list((chosen.astype(np.int64) << others % 32).sum(axis=1))

    return words


BUILT_INS: dict[str, Callable[[Batch], Components]] = {
    "LocalInvocationId": _local,
    "LocalInvocationIndex": lambda batch: [batch.local_ids],
    "WorkgroupId": _group,
    "GlobalInvocationId": _global,
    "GlobalLinearId": _linear,
    "GlobalSize": _global_size,
    "GlobalOffset": lambda batch: [0, 0, 0],
    "NumWorkgroups": lambda batch: batch.launch.dispatch.groups,
    "WorkgroupSize": lambda batch: batch.launch.dispatch.workgroup_size,
    "EnqueuedWorkgroupSize": lambda batch: batch.launch.dispatch.workgroup_size,
    "WorkDim": lambda batch: [max(n for n, size in enumerate(_global_size(batch), 1) if size > 1 or n == 1)],
    "SubgroupSize": lambda batch: [batch.subgroup_size],
    "SubgroupMaxSize": lambda batch: [batch.subgroup_size],
    "NumSubgroups": lambda batch: [batch.subgroups],
    "NumEnqueuedSubgroups": lambda batch: [batch.subgroups],
    "SubgroupId": lambda batch: [batch.local_ids // batch.subgroup_size],
    "SubgroupLocalInvocationId": lambda batch: [batch.local_ids % batch.subgroup_size],
    "SubgroupEqMask": _mask(np.equal),
    "SubgroupGeMask": _mask(np.greater_equal),
    "SubgroupGtMask": _mask(np.greater),
    "SubgroupLeMask": _mask(np.less_equal),
    "SubgroupLtMask": _mask(np.less),
    "DeviceIndex": lambda batch: [0],
}
