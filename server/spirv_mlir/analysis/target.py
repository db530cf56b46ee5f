"""Finds the GPU that an op is compiled for, and reads its limits."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from spirv_mlir.ir.attributes import Attr, DialectAttr, StringAttr, SymbolRefAttr
from spirv_mlir.ir.constants import integer_of
from spirv_mlir.ir.forms import Form
from spirv_mlir.ir.loose_attributes import integers, items, value_of
from spirv_mlir.ir.ops import Op, Piece
from spirv_mlir.ir.queries import form_query
from spirv_mlir.spec.gpus import GPUS, banks_per_subgroup, driver_memory
from spirv_mlir.text.statement import Span

_INTRINSIC = re.compile(
    r"_([A-Z]+\d\w*?)_(\d{1,9})x(\d{1,9})x(\d{1,9})(?:x\d+B)?_([A-Z0-9]+)(?:_([A-Z0-9]+))?$"
)
_RUN_FLAG = re.compile(r"-iree-(?:gpu-test|vulkan)-target=[\"']?([\w-]+)")
_TARGET_KEYS = (
    "hal.executable.target",
    "target",
    "iree_codegen.target_info",
    "iree.gpu.target",
    "spirv.target_env",
    "hal.device.targets",
    "initial_value",
)
# Each limit's key in `#iree_gpu.target` and in `#spirv.resource_limits`.
_LIMIT_KEYS = {
    "subgroup_size": ("subgroup_size_choices", "subgroup_size"),
    "max_workgroup_size": ("max_workgroup_sizes", "max_compute_workgroup_size"),
    "max_invocations": ("max_thread_count_per_workgroup", "max_compute_workgroup_invocations"),
    "max_memory": ("max_workgroup_memory_bytes", "max_compute_shared_memory_size"),
    "max_workgroup_count": ("max_workgroup_counts", ""),
    "matrices": ("mma", "cooperative_matrix_properties_khr"),
}


class Matrix(NamedTuple):
    """A cooperative matrix product: M, N and K, and the element types of A, B and C in lower case."""

    shape: tuple[int, ...]
    elements: tuple[str, ...]


class Target(NamedTuple):
    """`spans` tells where each field is written. A GPU from the table has none, but a `name`."""

    subgroup_size: int | None
    max_workgroup_size: Sequence[int]
    max_invocations: int | None
    max_memory: int | None
    matrices: Sequence[Matrix]
    name: str = ""
    spans: Mapping[str, Span] = {}
    # It is written as a `#spirv.target_env`.
    is_environment: bool = False
    # The banks of workgroup memory that one subgroup reaches.
    banks: int | None = None
    max_workgroup_count: Sequence[int] = ()
    # Every subgroup size on offer; empty where the target does not list them.
    subgroup_sizes: Sequence[int] = ()
    # The workgroup memory that its Vulkan driver is known to give.
    driver_memory: int | None = None
    architecture: str = ""

    @property
    def is_nvidia(self) -> bool:
        """Only that driver's figure is known."""
        return self.driver_memory is not None

    @property
    def title(self) -> str:
        return f"`{self.name}`" if self.name else "the target"


def find_target(op: Op) -> Target | None:
    """The nearest target around an op; else the RUN line's; else the setting's."""
    return target_inside(op.parent or op)


def target_inside(op: Op) -> Target | None:
    """The target of the ops inside this one."""
    for holder in _holders(op):
        if attr := _written_target(holder.form):
            return (_from_environment if attr.name == "spirv.target_env" else _from_gpu_target)(holder, attr)
    return next((_from_table(name) for name in requested_names(op.piece) if name in GPUS), None)


def requested_names(piece: Piece) -> list[str]:
    names = [name for line in piece.run_lines for name in _RUN_FLAG.findall(line)]
    return [*names, piece.settings.target] if piece.settings.target else names


def _holders(op: Op) -> Iterator[Op]:
    """The ops that may name the target, nearest first."""
    for outer in (op, *op.ancestors()):
        yield outer
        # Before dispatches are formed, a module refers to its device by a global's name.
        if (affinity := outer.form.attr("stream.affinity.default")) and outer.regions:
            for symbol in affinity.walk():
                if isinstance(symbol, SymbolRefAttr) and (device := outer.regions[0].symbol(symbol.name)):
                    yield device


@form_query
def _written_target(form: Form) -> DialectAttr | None:
    """The target in an op's own text, unless it lists several."""
    attrs = [form.entries[key].value for key in _TARGET_KEYS if key in form.entries]
    if form.body and form.name in ("hal.executable.variant", "util.global"):
        attrs.append(form.body)
    inside = [inner for attr in attrs for inner in attr.walk() if isinstance(inner, DialectAttr)]
    for name in ("iree_gpu.target", "spirv.target_env"):
        if len(found := {attr for attr in inside if attr.name == name}) == 1:
            return found.pop()
    return None


def matrix_of(intrinsic: str) -> Matrix | None:
    """Reads `WMMAR3_F32_16x16x16_F16`. The types once stood the other way round; C's is the wider."""
    if not (match := _INTRINSIC.search(intrinsic[-80:])):
        return None
    c, m, n, k, a, b = match.groups()
    c = c.rpartition("_")[2]
    if _width(a) > _width(c):
        a, c = c, a
    return Matrix((int(m), int(n), int(k)), (a.lower(), (b or a).lower(), c.lower()))


def _width(type_name: str) -> int:
    digits = re.search(r"\d+", type_name)
    return int(digits[0]) if digits else 0


def _from_table(name: str) -> Target:
    gpu = GPUS[name]
    matrices = list(filter(None, map(matrix_of, gpu.intrinsics)))
    return Target(
        min(gpu.subgroup_sizes),
        gpu.max_workgroup_size,
        gpu.max_invocations,
        gpu.max_memory,
        matrices,
        name,
        banks=banks_per_subgroup(gpu.banks, gpu.intrinsics),
        max_workgroup_count=gpu.max_workgroup_counts,
        subgroup_sizes=gpu.subgroup_sizes,
        driver_memory=driver_memory(gpu.architecture),
        architecture=gpu.architecture,
    )


def _limits(holder: Op, limits: Attr, spelling: int) -> tuple[dict[str, Attr | None], dict[str, Span]]:
    """Each limit's value and place. One that is left to its default points at them all."""
    values = {field: value_of(limits, keys[spelling]) for field, keys in _LIMIT_KEYS.items()}
    return values, {field: holder.at((value or limits).span) for field, value in values.items()}


def _from_gpu_target(holder: Op, attr: DialectAttr) -> Target:
    values, spans = _limits(holder, attr.get("wgp") or attr, 0)
    names = [str(word) for intrinsic in items(values["matrices"]) for word in intrinsic.children]
    subgroup_sizes = [size for size in integers(values["subgroup_size"]) if size > 0]
    written = attr.get("arch")
    architecture = written.value if isinstance(written, StringAttr) else ""
    return Target(
        min(subgroup_sizes, default=None),
        integers(values["max_workgroup_size"]),
        integer_of(values["max_invocations"]),
        integer_of(values["max_memory"]),
        list(filter(None, map(matrix_of, names))),
        spans=spans,
        banks=banks_per_subgroup(integer_of(value_of(attr.get("wgp"), "workgroup_memory_bank_count")), names),
        max_workgroup_count=integers(values["max_workgroup_count"]),
        subgroup_sizes=subgroup_sizes,
        driver_memory=driver_memory(architecture),
        architecture=architecture,
    )


def _from_environment(holder: Op, attr: DialectAttr) -> Target:
    limits = attr.get("limits") or attr
    values, spans = _limits(holder, limits, 1)
    listed = (*items(values["matrices"]), *items(value_of(limits, "cooperative_matrix_properties_nv")))
    matrices = [
        Matrix(
            tuple(integer_of(value_of(properties, f"{axis}_size")) or 0 for axis in "mnk"),
            tuple(str(value_of(properties, f"{matrix}_type")).lower() for matrix in "abc"),
        )
        for properties in listed
        if "Subgroup" in str(value_of(properties, "scope"))
    ]
    subgroup_size = integer_of(values["subgroup_size"])
    # The dialect's defaults are the least that Vulkan promises.
    return Target(
        32 if subgroup_size is None else max(subgroup_size, 0) or None,
        integers(values["max_workgroup_size"]) or (128, 128, 64),
        integer_of(values["max_invocations"]) or 128,
        integer_of(values["max_memory"]) or 16384,
        matrices,
        spans=spans,
        is_environment=True,
    )
