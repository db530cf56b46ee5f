"""Builds the SPIR-V dialect's attributes from the grammar's matches."""

from __future__ import annotations

from typing import Any

from spirv_mlir.ir import attributes as a
from spirv_mlir.ir.attributes import Attr, Entry
from spirv_mlir.ir.types import I1
from spirv_mlir.spec.enums import kinds_by_mnemonic
from spirv_mlir.syntax.attributes.builtin import unique
from spirv_mlir.syntax.peg import Item, action
from spirv_mlir.syntax.reading import Fault, Reading, enum_name, enum_value, misspelt, natural
from spirv_mlir.text.statement import Span
from spirv_mlir.text.wording import listed, shortened

_SIZES_AND_TYPES = {
    **dict.fromkeys(("m_size", "n_size", "k_size"), "integer"),
    **dict.fromkeys(("a_type", "b_type", "c_type", "result_type"), "type"),
    "scope": "Scope",
}
# Each field's kind: one of `_KINDS`, or an enum.
RECORDS = {
    "spirv.resource_limits": {
        "max_compute_shared_memory_size": "integer",
        "max_compute_workgroup_invocations": "integer",
        "max_compute_workgroup_size": "list",
        "subgroup_size": "integer",
        "min_subgroup_size": "integer",
        "max_subgroup_size": "integer",
        "cooperative_matrix_properties_khr": "list",
        "cooperative_matrix_properties_nv": "list",
    },
    "spirv.entry_point_abi": {
        "workgroup_size": "list of integers",
        "subgroup_size": "integer",
        "target_width": "integer",
    },
    "spirv.linkage_attributes": {"linkage_name": "string", "linkage_type": "LinkageType"},
    "spirv.coop_matrix_props_khr": {**_SIZES_AND_TYPES, "acc_sat": "boolean"},
    "spirv.coop_matrix_props_nv": _SIZES_AND_TYPES,
    "spirv.cache_control_load_intel": {"cache_level": "integer", "load_cache_control": "LoadCacheControl"},
    "spirv.cache_control_store_intel": {"cache_level": "integer", "store_cache_control": "StoreCacheControl"},
}
_ALL_OPTIONAL = ("spirv.resource_limits", "spirv.entry_point_abi")
_KINDS = {
    "integer": a.IntegerAttr,
    "boolean": a.IntegerAttr,
    "list": a.ArrayAttr,
    "list of integers": a.ArrayAttr,
    "string": a.StringAttr,
    "type": a.TypeAttr,
}


def _invalid(span: Span, message: str) -> Fault:
    return Fault(span, message, "invalid-attribute")


def _entry(name: str, value: Attr, span: Span) -> Entry:
    return Entry(name, value, span, span, span)


def _word(kind: str, token: Item) -> a.KeywordAttr:
    return a.KeywordAttr(enum_name(kind, token)).placed(token.span)


def _record(reading: Reading, name: str, entries: list[Entry], span: Span) -> Attr:
    attr = a.DialectAttr(name, entries, " ".join(reading.text[span.start : span.end].split()))
    attr.depth = 1 + max((entry.value.depth for entry in entries), default=0)
    attr.weight = 1 + sum(entry.value.weight for entry in entries)
    return attr.placed(span)


@action("vce")
def _vce(reading: Reading, items: list[Item], span: Span) -> Attr:
    version = _word("Version", items[0])
    capabilities, extensions = (
        a.ArrayAttr([_word(kind, token) for token in words.value]).placed(words.span)
        for kind, words in zip(("Capability", "Extension"), items[1:])
    )
    return a.VceAttr(version, capabilities, extensions).placed(span)


@action("client_api")
def _client_api(reading: Reading, items: list[Item], span: Span) -> list[Entry]:
    return [_entry("api", _word("ClientAPI", items[0]), items[0].span)]


@action("device")
def _device(reading: Reading, items: list[Item], span: Span) -> list[Entry]:
    fields = zip(("vendor", "device_type"), ("Vendor", "DeviceType"), items)
    entries = [_entry(name, _word(kind, token), token.span) for name, kind, token in fields]
    return entries + [_entry("device_id", a.IntegerAttr(natural(token)), token.span) for token in items[2:]]


@action("target_env")
def _target_env(reading: Reading, items: list[Item], span: Span) -> Attr:
    vce, *middle, limits = items
    if not isinstance(vce.value, a.VceAttr):
        raise _invalid(vce.span, "a target environment starts with a `#spirv.vce<…>`")
    if getattr(limits.value, "name", "") != "spirv.resource_limits":
        raise _invalid(limits.span, "a target environment ends with a `#spirv.resource_limits<…>`")
    entries = [_entry("vce", vce.value, vce.span), *(entry for item in middle for entry in item.value)]
    return _record(reading, "spirv.target_env", [*entries, _entry("limits", limits.value, limits.span)], span)


@action("interface_var_abi")
def _interface_var_abi(reading: Reading, items: list[Item], span: Span) -> Attr:
    entries = [
        _entry(name, a.IntegerAttr(token.value).placed(token.span), token.span)
        for name, token in zip(("descriptor_set", "binding"), items)
    ]
    entries += [_entry("storage_class", enum_value("StorageClass", [t], t.span), t.span) for t in items[2:]]
    return _record(reading, "spirv.interface_var_abi", entries, span)


@action("record_field")
def _record_field(reading: Reading, items: list[Item], span: Span) -> list[Item]:
    return items


def _enum_field(kind: str, name: str, item: Item, text: str) -> Any:
    # A cache control is a bare word, and any other enum has brackets.
    if kind.endswith("CacheControl"):
        if item.rule == "bare_id" or isinstance(item.value, a.StringAttr):
            return enum_value(kind, [item._replace(value=text)], item.span)
        spelling = "without brackets"
    elif item.rule == "enum_body":
        return enum_value(kind, item.value, item.span)
    elif isinstance(item.value, a.EnumAttr) and item.value.kind == kind:
        return item.value
    else:
        spelling = "in angle brackets"
    raise _invalid(item.span, f"`{name}` takes a `{kind}` {spelling}, not `{shortened(text)}`")


def _field_value(kind: str, name: str, item: Item, text: str) -> Any:
    if kind not in _KINDS:
        return _enum_field(kind, name, item, text)
    value = item.value
    fits = isinstance(value, _KINDS[kind])
    if fits and kind == "list of integers":
        fits = value.integers() is not None and not value.element
    if not fits or (kind == "boolean" and value.type is not I1 and value.value not in (0, 1)):
        article = "an" if kind == "integer" else "a"
        raise _invalid(item.span, f"`{name}` takes {article} {kind}, not `{shortened(text)}`")
    if "integer" in kind and ":" in text:
        raise _invalid(item.span, f"`{name}` takes numbers without a type, not `{shortened(text)}`")
    return value


@action("record_attribute")
def _record_attribute(reading: Reading, items: list[Item], span: Span) -> Attr:
    name = items[0].value[1:]
    fields, entries = RECORDS[name], []
    for _, (key, value), place in items[1].value:
        if key.value not in fields:
            raise misspelt(key.span, key.value, f"a field of `#{name}`", fields, "invalid-attribute")
        text = reading.text[value.span.start : value.span.end]
        attr = _field_value(fields[key.value], key.value, value, text)
        entries.append(Entry(key.value, attr, place, key.span, value.span))
    given = unique(entries)
    if name not in _ALL_OPTIONAL and (missing := [f"`{field}`" for field in fields if field not in given]):
        raise _invalid(span, f"`#{name}` also needs {listed(missing, 'and')}")
    return _record(reading, name, entries, span)


@action("enum_attribute")
def _enum_attribute(reading: Reading, items: list[Item], span: Span) -> Attr:
    name, cases = items
    mnemonic = name.value.removeprefix("#spirv.")
    if mnemonic.startswith("tosa_") or mnemonic == "opcode":
        return _record(reading, name.value[1:], [], span)
    if mnemonic not in kinds_by_mnemonic():
        known = [*(f"spirv.{each}" for each in (*kinds_by_mnemonic(), "vce", "target_env")), *RECORDS]
        raise misspelt(
            name.span, name.value, "a SPIR-V attribute", (f"#{each}" for each in known), "invalid-attribute"
        )
    return enum_value(kinds_by_mnemonic()[mnemonic], cases.value, span)
