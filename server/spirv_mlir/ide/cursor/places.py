"""Which enum, decoration or kind of name the brackets around a cursor call for."""

from __future__ import annotations

from typing import NamedTuple

from spirv_mlir.ide.cursor.context import NO_TOKEN, Cursor, Frame, Token
from spirv_mlir.ide.cursor.trace import Trace
from spirv_mlir.spec.decorations import decoration_names
from spirv_mlir.spec.enums import kinds_by_mnemonic
from spirv_mlir.syntax.attributes.spirv import RECORDS
from spirv_mlir.syntax.types import IMAGE_ENUMS

TYPE = "type"
# What each comma-separated parameter of a type or attribute is: `TYPE`, or an enum.
PARAMETERS = {
    "vector": (TYPE,),
    "tensor": (TYPE,),
    "memref": (TYPE,),
    "!spirv.ptr": (TYPE, "StorageClass"),
    "!spirv.array": (TYPE,),
    "!spirv.rtarray": (TYPE,),
    "!spirv.matrix": (TYPE,),
    "!spirv.sampled_image": (TYPE,),
    "!spirv.arm.tensor": (TYPE,),
    "!spirv.coopmatrix": (TYPE, "Scope", "CooperativeMatrixUseKHR"),
    "!spirv.image": (TYPE, *IMAGE_ENUMS),
    "#spirv.vce": ("Version", "Capability", "Extension"),
    "#spirv.interface_var_abi": ("", "StorageClass"),
}
_SUGAR = {"bind": ("DescriptorSet", "Binding"), "built_in": ("BuiltIn",), "spec_id": ("SpecId",)}
_SUGARED_OPS = ("spirv.GlobalVariable", "spirv.Variable", "spirv.SpecConstant")
_STRUCT = "!spirv.struct"
_NO_FRAME = Frame("", "", 0, 0, 0)


class Site(NamedTuple):
    """A place for a decoration, on a `holder`: `op`, `argument`, `member`, `struct` or `array`.

    `name` is empty until one is written. Its tokens run from `start` to `end`, and its value's from `value`.
    `frame` is the bracket that it stands in.
    """

    name: str
    holder: str
    start: int
    value: int
    end: int
    frame: Frame
    # The argument's name, or the member's number.
    subject: str = ""


def _frame(cursor: Cursor, depth: int) -> Frame:
    """An open bracket around the cursor, counted outward from the innermost, which is 1."""
    return cursor.frames[-depth] if depth <= len(cursor.frames) else _NO_FRAME


def record_at(cursor: Cursor) -> dict[str, str]:
    """The fields of the `key = value` attribute that the cursor is directly in."""
    frame = _frame(cursor, 1)
    return RECORDS.get(frame.head[1:], {}) if frame.bracket == "<" else {}


def kind_at(cursor: Cursor, trace: Trace) -> str:
    """The enum whose case belongs at the cursor, or `TYPE`; empty for anything else."""
    inner, outer = _frame(cursor, 1), _frame(cursor, 2)
    if inner.bracket == "[" and outer.head == "#spirv.vce":
        inner = outer
    elif inner.head == "#spirv.vce" and inner.item:
        return ""
    elif inner.bracket == "<" and inner.head == "=":
        inner = outer
    if inner.bracket == "<" and (inner.head[:1] in ("#", "!") or inner.head in PARAMETERS):
        return _parameter_kind(cursor, inner)
    if inner.bracket == "(" and outer.head == _STRUCT:
        return TYPE
    if inner.bracket == "[" and outer.bracket == "(" and _frame(cursor, 3).head == _STRUCT:
        return ""
    if inner.bracket == "{":
        is_built_in = cursor.at(inner.start).text == "built_in" and cursor.index > inner.start + 1
        return "BuiltIn" if is_built_in and cursor.spec else TYPE if cursor.previous == ":" else ""
    if taken := trace.expected("enum"):
        return taken.step.enum
    if taken := trace.expected("type"):
        return TYPE
    is_case_label = trace.expected("case", "block") is not None and inner.bracket == "["
    if cursor.previous in (":", "->") and not is_case_label:
        return TYPE
    if cursor.at(0).kind == "type" and cursor.previous == "=":
        return TYPE
    return TYPE if inner.bracket == "(" and inner.head in (":", "->") else ""


def _parameter_kind(cursor: Cursor, frame: Frame) -> str:
    name, key = frame.head.removeprefix("#spirv."), cursor.at(frame.start).text
    if frame.head in PARAMETERS:
        kinds = PARAMETERS[frame.head]
        return kinds[frame.item] if frame.item < len(kinds) else ""
    if name == "target_env":
        if not frame.item or cursor.token.kind == "attribute":
            return ""
        if key == "api":
            return "ClientAPI" if cursor.index > frame.start else ""
        return {0: "Vendor", 2: "DeviceType"}.get(cursor.index - frame.start, "")
    if frame.head[1:] in RECORDS:
        kind = RECORDS[frame.head[1:]].get(key, "") if cursor.index > frame.start + 1 else ""
        return kind if kind == TYPE or kind[:1].isupper() else ""
    return kinds_by_mnemonic().get(name, "") if name != frame.head else ""


def site_at(cursor: Cursor) -> Site | None:
    """The decoration whose name or value the cursor is in, or the place for a new one."""
    if sugar := sugar_at(cursor):
        return sugar[0]
    for depth in range(1, min(len(cursor.frames), 4) + 1):
        frame, outer, outermost = (_frame(cursor, depth + step) for step in range(3))
        first = cursor.at(frame.start)
        if frame.bracket == "{":
            return _in_dictionary(cursor, frame, outer, len(cursor.frames) - depth)
        if frame.bracket == "[" and outer.bracket == "(" and outermost.head == _STRUCT:
            if first.kind == "number":
                return _site(cursor, frame, "Offset", "member", 0, str(outer.item))
            return _site(cursor, frame, first.text, "member", 2, str(outer.item))
        if frame.bracket == "(" and outer.head == "#spirv.interface_var_abi" and frame.item < 2:
            return _site(cursor, frame, _SUGAR["bind"][frame.item], "argument", 0)
        if frame.bracket == "(" and frame.head in _SUGAR and cursor.name in _SUGARED_OPS:
            names = _SUGAR[frame.head]
            return _site(cursor, frame, names[frame.item], "op", 0) if frame.item < len(names) else None
        if frame.head in ("!spirv.array", "!spirv.rtarray") and frame.item:
            return _site(cursor, frame, "ArrayStride" * (first.text == "stride"), "array", 2)
        if frame.head == _STRUCT and frame.item:
            is_named = cursor.at(frame.opener + 1).text != "("
            in_members = first.text == "(" or (is_named and frame.item == 1)
            return None if in_members else _site(cursor, frame, first.text, "struct", 2)
        if frame.head.startswith("!") or frame.head == "vector":
            break
    return None


def sugar_at(cursor: Cursor) -> list[Site]:
    """The decorations of the `bind`, `built_in` or `spec_id` keyword at the cursor."""
    names = _SUGAR.get(cursor.token.text, ()) if cursor.name in _SUGARED_OPS and not cursor.frames else ()
    frame = Frame("(", cursor.token.text, cursor.index + 1, 0, cursor.index + 2)
    sites = []
    for name in names if cursor.at(frame.opener).text == "(" else ():
        sites.append(_site(cursor, frame, name, "op", 0))
        frame = frame._replace(item=1, start=sites[-1].end + (cursor.at(sites[-1].end).text == ","))
    return sites


def _site(cursor: Cursor, frame: Frame, name: str, holder: str, name_tokens: int, subject: str = "") -> Site:
    end = cursor.item_end(frame.start)
    return Site(name, holder, frame.start, min(frame.start + name_tokens, end), end, frame, subject)


def _in_dictionary(cursor: Cursor, frame: Frame, outer: Frame, depth: int) -> Site | None:
    key = cursor.at(frame.start).text.strip('"')
    holder, subject = "op", NO_TOKEN
    if cursor.in_function_header and depth == 1 and outer.bracket == "(":
        holder, subject = "argument", cursor.at(outer.start)
    elif depth == 3 - (cursor.frames[0].bracket == "{") and cursor.at(outer.opener - 2).text == "arg_attrs":
        holder = "argument"
    elif depth and not (depth == 1 and outer.bracket == "<" and cursor.generic):
        return None
    if key == "spirv.decoration":
        case = cursor.at(frame.start + 4)
        site = _site(cursor, frame, case.text if case.kind == "word" else "", holder, 0, _name(subject))
        return site._replace(value=site.end)
    if not cursor.name.startswith("spirv."):
        return None
    own = cursor.spec.attributes.get(key) if cursor.spec else None
    name = "" if own and own.constraint == "alignment" else decoration_names().get(key, "")
    return _site(cursor, frame, name, holder, 2, _name(subject))


def _name(token: Token) -> str:
    return token.text if token.kind == "value" else ""
