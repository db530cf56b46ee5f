"""Builds an op written in MLIR's generic form, `"dialect.op"(…) : (…) -> …`."""

from __future__ import annotations

from itertools import accumulate, pairwise

from spirv_mlir.ir.attributes import ArrayAttr
from spirv_mlir.ir.forms import Form, Successor
from spirv_mlir.ir.types import I32
from spirv_mlir.spec.ops import newer_spec
from spirv_mlir.syntax.ops import regular
from spirv_mlir.syntax.ops.declarative import share_out
from spirv_mlir.syntax.ops.draft import Draft
from spirv_mlir.syntax.reading import Fault

_SEGMENT_NAMES = ("operandSegmentSizes", "operand_segment_sizes")


def _ranges(sizes: list[int], start: int = 0) -> list[range]:
    return [range(*ends) for ends in pairwise(accumulate(sizes, initial=start))]


def _sizes(form: Form, name: str, total: int) -> list[int] | None:
    attr = form.get(name, ArrayAttr)
    sizes = attr.integers() if attr and attr.element is I32 else None
    return sizes if sizes is not None and sum(sizes) == total and min(sizes, default=0) >= 0 else None


def build(draft: Draft) -> None:
    form = draft.form
    form.generic = True
    inputs, results = draft.signature(draft.items[-1])
    draft.operands("", draft.all("use"), inputs)
    draft.results(results)
    form.groups.clear()
    count = len(form.uses)
    segments = next((_sizes(form, name, count) for name in _SEGMENT_NAMES if name in form.entries), None)
    if form.spec and form.spec.regular:
        regular.finish_op(form)
    elif form.spec:
        newer = newer_spec(form.spec)
        if any(name in form.entries for name in newer.attributes.keys() - form.spec.attributes.keys()):
            form.spec = newer
        if not form.spec.attributes and not newer.attributes:
            for properties in draft.all("properties"):
                message = f"`{form.name}` has no attributes of its own for `<{{…}}>`; write `{{…}}` instead"
                raise Fault(properties.span, message, "invalid-attribute")
        fields = form.spec.operands
        if "AttrSizedOperandSegments" not in form.spec.traits:
            segments = share_out(fields, count)
        elif segments is None or len(segments) != len(fields) or segments[0] != 1:
            message = (
                f"`operandSegmentSizes` must be an `array<i32: …>` of {len(fields)} that add up to {count}"
            )
            raise Fault(form.attr_span(_SEGMENT_NAMES[0]), message, "operand-count")
        else:
            for name in _SEGMENT_NAMES:
                form.entries.pop(name, None)
        form.groups.update(zip((field.name for field in fields), _ranges(segments or [])))
    elif form.name.startswith("linalg.") and segments and len(segments) == 2:
        form.groups.update(zip(("ins", "outs"), _ranges(segments)))
    labels = draft.all("caret_id")
    passed = _successor_operands(form, segments) if labels else []
    passed += [range(0)] * (len(labels) - len(passed))
    draft.successors += [
        Successor(label.value, label.span, operands) for label, operands in zip(labels, passed)
    ]


def _successor_operands(form: Form, segments: list[int] | None) -> list[range]:
    if form.name in ("spirv.Branch", "cf.br"):
        return [range(len(form.uses))]
    if form.name in ("spirv.BranchConditional", "cf.cond_br"):
        return _ranges(segments or [])[1:]
    if form.name == "spirv.Switch":
        cases = form.groups["targetOperands"]
        sizes = _sizes(form, "case_operand_segments", len(cases))
        if sizes is None:
            message = f"`case_operand_segments` must share out the {len(cases)} operands of the cases"
            raise Fault(form.attr_span("case_operand_segments"), message, "operand-count")
        return [form.groups["defaultOperands"], *_ranges(sizes, cases.start)]
    return []
