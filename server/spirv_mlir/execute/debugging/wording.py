"""Types and values as the kernel's author would write them."""

from __future__ import annotations

import os

from spirv_mlir.analysis.bindings import is_kernel
from spirv_mlir.execute.debugging.lines import Line, Lines
from spirv_mlir.execute.debugging.views import OUTSIDE, InMemory, View, is_composite, nth, pointee
from spirv_mlir.ir import types as t
from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.findings import Finding
from spirv_mlir.kernel.launch.resolver import Launch
from spirv_mlir.kernel.names import has_source_names, member_names
from spirv_mlir.kernel.wording import worded
from spirv_mlir.simulator.batch import Batch
from spirv_mlir.simulator.memory.pointers import Address
from spirv_mlir.simulator.values import UNSET, Array, Held, Spot, at, signed

# The most parts that a value's text shows, by how deep they lie in it.
_SHOWN_PARTS = (8, 4, 4)
_GLSL_PREFIXES = {"float": "", "double": "d", "int": "i", "uint": "u", "bool": "b"}
_OPENCL_INTEGERS = {8: "char", 16: "short", 32: "int", 64: "long"}
_HLSL_FILES = (".hlsl", ".hlsli", ".fx", ".slang")


def line_name(line: Line, beside: Line | None = None) -> str:
    """Names the file too, unless it is that of the line `beside`."""
    is_elsewhere = beside is not None and line.file != beside.file
    return f"line {line.number}" + f" of {os.path.basename(line.file) or 'the MLIR'}" * is_elsewhere


class Wording:
    def __init__(self, module: Op, lines: Lines) -> None:
        self._module, self._lines = module, lines
        self._is_opencl = is_kernel(module)
        # In a shader's binary a signed integer says so. In other MLIR, few integers have a sign at all.
        self._signless_is_unsigned = has_source_names(module) and not self._is_opencl
        self._is_hlsl = any(file.lower().endswith(_HLSL_FILES) for file in lines.files.values())

    def _is_signed(self, type_: t.Type) -> bool:
        sign = getattr(type_, "sign", "u")
        return sign == "s" or (sign != "u" and not self._signless_is_unsigned)

    def members(self, type_: t.Type) -> list[str]:
        """A name for each member of a struct, which is empty where it is not known."""
        return member_names(self._module, type_) if isinstance(type_, t.StructType) else []

    def _scalar_name(self, type_: t.Type) -> str:
        if isinstance(type_, t.FloatType):
            half = "half" if self._is_hlsl or self._is_opencl else "float16_t"
            return {"f32": "float", "f64": "double", "f16": half, "bf16": "bfloat16_t"}.get(
                type_.name, type_.name
            )
        if not isinstance(type_, t.IntegerType):
            return str(type_)
        if type_.width == 1:
            return "bool"
        if self._is_opencl:
            return _OPENCL_INTEGERS.get(type_.width, str(type_))
        return ("int" if self._is_signed(type_) else "uint") + f"{type_.width}_t" * (type_.width != 32)

    def type_name(self, type_: t.Type) -> str:
        if not (self._lines.files and has_source_names(self._module)):
            return str(type_)
        if isinstance(type_, (t.ArrayType, t.RuntimeArrayType)):
            element, bracket, inner = self.type_name(type_.element).partition("[")
            return f"{element}[{t.part_count(type_) or ''}]{bracket}{inner}"
        if isinstance(type_, t.StructType):
            return type_.name or "struct"
        if isinstance(type_, t.PointerType):
            return self.type_name(type_.pointee) + "*"
        scalar = self._scalar_name(t.scalar_of(type_))
        if isinstance(type_, t.CooperativeMatrixType):
            return f"coopmat<{scalar}, {type_.rows}, {type_.columns}>"
        if not isinstance(type_, (t.VectorType, t.MatrixType)):
            return scalar
        is_matrix = isinstance(type_, t.MatrixType)
        size = f"{type_.count}x{type_.column.count}" if isinstance(type_, t.MatrixType) else str(type_.count)
        if self._is_hlsl or self._is_opencl:
            return scalar + size
        prefix = _GLSL_PREFIXES.get(scalar, scalar[0] + str(getattr(type_.element, "width", "")))
        return prefix + ("mat" if is_matrix else "vec") + size

    def hazard(self, finding: Finding, launch: Launch) -> str:
        """Its message, and a line for each other place."""
        diagnostic, here = worded(finding, launch), self._lines.nearest_line(finding.witness.op)
        notes = [(self._lines.line_at(note.span), note.message) for note in diagnostic.related]
        return diagnostic.message + "".join(
            f"\n{line_name(line, here)}: {message}" for line, message in notes
        )

    def numbers(self, type_: t.Type, held: Held) -> Array:
        """A scalar's numbers with the sign that its type has."""
        data: Array = held.data.bits if isinstance(held.data, Address) else held.data
        return signed(data) if data.dtype.kind == "u" and self._is_signed(type_) else data

    def _why_not(self, batch: Batch, mark: int) -> str:
        if mark == OUTSIDE:
            return "out of bounds"
        if mark == UNSET:
            return "unset"
        origin = batch.origins[mark - 1]
        line = line_name(self._lines.nearest_line(origin.op))
        if origin.unset:
            return f"undefined: {line} read `{origin.unset.name}`, which was unset"
        return f"undefined by {line}"

    def text(self, batch: Batch, spot: Spot, view: View, is_hex: bool = False, depth: int = 0) -> str:
        """The value for one invocation, with only the first parts of a long one."""
        if is_composite(view.type):
            return self._composite(batch, spot, view, is_hex, depth)
        held = view.scalar()
        if held.undefined is not None and (mark := int(at(held.undefined, spot))):
            why = self._why_not(batch, mark)
            return why.partition(":")[0] if depth else why
        number = at(self.numbers(view.type, held), spot)
        if isinstance(view.type, t.PointerType):
            return self._pointer(batch, spot, pointee(batch, spot, view), depth) or hex(number)
        if is_hex and number.dtype.kind in "iu":
            return f"0x{int(number) % (1 << 8 * number.itemsize):x}"
        return str(number).lower()

    def _pointer(self, batch: Batch, spot: Spot, target: InMemory | None, depth: int) -> str:
        if target is None:
            return ""
        if (offset := int(at(target.offset, spot))) < 0:
            return f"out of the bounds of {target.variable.name}"
        name = f"&{target.variable.element(offset, target.type)}"
        return (
            name
            if depth or is_composite(target.type)
            else f"{name} → {self.text(batch, spot, target, depth=1)}"
        )

    def _composite(self, batch: Batch, spot: Spot, view: View, is_hex: bool, depth: int) -> str:
        count, names = view.part_count(batch), self.members(view.type)
        if names == [""]:
            return self.text(batch, spot, nth(batch, view, 0), is_hex, depth)
        shown = range(min(count, _SHOWN_PARTS[depth] if depth < len(_SHOWN_PARTS) else 0))
        parts = [self.text(batch, spot, nth(batch, view, index), is_hex, depth + 1) for index in shown]
        if set(parts) == {"unset"} and len(parts) == count:
            return "unset"
        parts = [f"{name}: {part}" if name else part for name, part in zip(names or [""] * len(parts), parts)]
        inside = ", ".join(parts + ["…"] * (count > len(parts)))
        return f"{{{inside}}}" if names else f"[{inside}]"
