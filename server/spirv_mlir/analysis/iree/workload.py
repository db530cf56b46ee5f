"""What an op computes: its loops, their extents, and which of them are M, N and K."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from spirv_mlir.ir.loose_attributes import items, value_of
from spirv_mlir.ir.ops import Op, Value
from spirv_mlir.ir.types import ShapedType, Type
from spirv_mlir.model.scopes import origin
from spirv_mlir.text.statement import Span

CONTRACTION, CONVOLUTION, OTHER = "contraction", "convolution", "other"

# For each operand, the loop that indexes each of its dimensions; None for a compound index.
Maps = Sequence[Sequence[int | None]]

_CONVOLUTIONS: dict[str, Maps] = {
    "linalg.conv_2d_nhwc_hwcf": ((0, None, None, 6), (4, 5, 6, 3), (0, 1, 2, 3)),
    "linalg.depthwise_conv_2d_nhwc_hwc": ((0, None, None, 3), (4, 5, 3), (0, 1, 2, 3)),
}
_CONVOLUTION_LOOPS = ("N", "OH", "OW", "OC", "KH", "KW", "IC")
MATMULS: dict[str, Maps] = {
    "linalg.matmul": ((0, 2), (2, 1), (0, 1)),
    "linalg.matmul_transpose_a": ((2, 0), (2, 1), (0, 1)),
    "linalg.matmul_transpose_b": ((0, 2), (1, 2), (0, 1)),
    "linalg.batch_matmul": ((0, 1, 3), (0, 3, 2), (0, 1, 2)),
    "linalg.batch_matmul_transpose_a": ((0, 3, 1), (0, 3, 2), (0, 1, 2)),
    "linalg.batch_matmul_transpose_b": ((0, 1, 3), (0, 2, 3), (0, 1, 2)),
}
# As `linalg.generic`, where IREE also drops a batch of one.
_GENERIC_CONVOLUTIONS: Sequence[Maps] = (
    *_CONVOLUTIONS.values(),
    ((None, None, 5), (3, 4, 5, 2), (0, 1, 2)),
    ((None, None, 2), (3, 4, 2), (0, 1, 2)),
    # Pooling, whose filter is only a shape.
    ((0, None, None, 3), (4, 5), (0, 1, 2, 3)),
    ((None, None, 2), (3, 4), (0, 1, 2)),
)
VERIFIED_OPS = frozenset({"linalg.matmul", "linalg.batch_matmul", *_CONVOLUTIONS})
# A loop's role, by whether it indexes the LHS, the RHS and the result.
_ROLES = {
    (True, True, True): "B",
    (True, False, True): "M",
    (False, True, True): "N",
    (True, True, False): "K",
}
_AFFINE_MAP = re.compile(r"affine_map\s*<\s*\(([^()]*)\)[^()]*\((.*)\)\s*>", re.DOTALL)


class Extent(NamedTuple):
    """A loop's length, or None if that is dynamic, and the place of the operand type that gives it."""

    size: int | None
    span: Span


class Workload(NamedTuple):
    """The loop nest of a linalg op. Loops go by their index; `names` has `M`, `OH` and the like for each."""

    kind: str = OTHER
    names: Sequence[str] = ()
    # The loop of each dimension that the rules name. Of several M, N or K loops, that is the innermost.
    roles: Mapping[str, int] = {}
    extents: Mapping[int, Extent] = {}
    parallel: Sequence[int] = ()
    elements: Sequence[Type] = ()
    # IREE's verifier reads M, N and K off a named matmul's operands as if none were transposed.
    misread: Mapping[str, Extent] = {}
    # The op is past tiling, so that its operands' shapes say nothing about the whole problem.
    tiled: bool = False
    maps: Maps = ()
    # Another linalg op of the dispatch reads the result.
    is_fused: bool = False
    # As `maps`, but a window's index, such as `d0 * 2 + d3`, counts as its first loop.
    leading_maps: Maps = ()

    def loop_name(self, index: int) -> str:
        return self.names[index] if index < len(self.names) else f"d{index}"

    @property
    def reductions(self) -> list[int]:
        return sorted(self.extents.keys() - set(self.parallel))

    def size(self, loop: int) -> int | None:
        return self.extents[loop].size if loop in self.extents and not self.tiled else None


def read_workload(op: Op) -> Workload:
    form = op.form
    operands = [*form.groups.get("ins", ()), *form.groups.get("outs", ())] or list(range(len(form.uses)))
    maps = maps_in(op) or MATMULS.get(op.name) or _CONVOLUTIONS.get(op.name) or ()
    if not maps or len(maps) != len(operands) or max(operands) >= len(form.operand_types):
        return Workload()
    types = [form.operand_types[index] for index in operands]
    shapes = [type_.shape or () if isinstance(type_, ShapedType) else () for type_ in types]
    if any(len(shape) != len(loops) for shape, loops in zip(shapes, maps)):
        return Workload()
    spans = [op.at(form.operand_type_span(index)) for index in operands]
    is_convolution = op.name in _CONVOLUTIONS or (
        op.name == "linalg.generic" and tuple(map(tuple, maps)) in _GENERIC_CONVOLUTIONS
    )

    def extents_by(maps: Maps) -> dict[int, Extent]:
        found: dict[int, Extent] = {}
        order = range(len(maps))
        for operand in reversed(order) if is_convolution else order:
            for loop, size in zip(maps[operand], shapes[operand]):
                if loop is not None:
                    found.setdefault(loop, Extent(size, spans[operand]))
        return found

    extents = extents_by(maps)
    workload = contraction(maps)._replace(
        extents=extents,
        elements=[type_.element for type_ in types if isinstance(type_, ShapedType)],
        tiled=_is_tiled(op),
        is_fused=any(map(_is_linalg_input, op.results)),
        leading_maps=maps_in(op, leading=True) or _with_windows_as_outputs(maps),
    )
    if is_convolution:
        names = _CONVOLUTION_LOOPS[4 - len(maps[-1]) :][: len(extents)]
        roles = {role: names.index(role) for role in ("OH", "OW", "OC")}
        return workload._replace(kind=CONVOLUTION, names=names, roles=roles)
    assumed = extents_by(MATMULS[op.name]) if op.name in VERIFIED_OPS else extents
    misread = {
        role: assumed[loop]
        for role, loop in workload.roles.items()
        if loop in assumed and assumed[loop].size != extents[loop].size
    }
    return workload._replace(misread=misread)


def contraction(maps: Maps) -> Workload:
    """What the indexing maps alone say. Its kind is `OTHER` unless they are those of a matrix product."""
    parallel = sorted({loop for loop in maps[-1] if loop is not None}) if maps else ()
    letters = _contraction_letters(maps)
    roles = {letter: loop for loop, letter in enumerate(letters) if letter in "MNK"}
    numbered = [
        letter + (str(letters[:loop].count(letter)) if letters.count(letter) > 1 else "")
        for loop, letter in enumerate(letters)
    ]
    return Workload(CONTRACTION if letters else OTHER, numbered, roles, parallel=parallel, maps=maps)


def _is_linalg_input(value: Value) -> bool:
    return any(
        origin(use.operands[index]) is value
        for use in value.uses
        if use.name.startswith("linalg.")
        for index in use.form.groups.get("ins", ())
        if index < len(use.operands)
    )


def _with_windows_as_outputs(maps: Maps) -> Maps:
    """A named convolution's image has its windows where its result has rows and columns."""
    return [[maps[-1][at] if loop is None else loop for at, loop in enumerate(row)] for row in maps]


def maps_in(op: Op, leading: bool = False) -> Maps:
    written = op.form.attr("indexing_maps")
    if written is None and "indexing_maps" in op.shape:
        written = value_of(op.form.body, "indexing_maps")
    maps = []
    for attr in items(written):
        if not (match := _AFFINE_MAP.fullmatch(str(attr))):
            return [[]]
        loops = {name.strip(): loop for loop, name in enumerate(match[1].split(","))}
        indices = [index.strip() for index in match[2].split(",") if index.strip()]
        maps.append([loops.get(index.split()[0] if leading else index) for index in indices])
    return maps


def _contraction_letters(maps: Maps) -> str:
    """B, M, N or K for each loop; nothing unless the maps are those of a matrix product."""
    loops = {loop for indices in maps for loop in indices}
    if len(maps) != 3 or loops != set(range(len(loops))):
        return ""
    lhs, rhs, result = maps
    letters = "".join(
        _ROLES.get((loop in lhs, loop in rhs, loop in result), "?") for loop in range(len(loops))
    )
    return letters if set(letters) - {"B"} == set("MNK") else ""


def _is_tiled(op: Op) -> bool:
    # IREE takes `compilation_info` apart before it tiles anything.
    if "compilation_info" in op.form.entries:
        return False
    sources = {source.name for value in op.operands if (source := origin(value).op)}
    around = {outer.name for outer in op.ancestors()}
    if "scf.forall" in around or sources & {"memref.subview", "memref.alloc"}:
        return True
    # Each of these alone is common in a kernel that is not tiled yet.
    return ("tensor.extract_slice" in sources) + ("scf.for" in around) + op.piece.partial > 1
