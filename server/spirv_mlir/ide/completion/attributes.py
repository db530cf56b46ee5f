"""Offers decorations, enum cases, and the dialect's attributes with their fields."""

from __future__ import annotations

from collections.abc import Iterator

from spirv_mlir.analysis.requirements.needs import (
    FIRST_VERSION,
    Profile,
    capability,
    need_of,
    profile_at,
    spelled,
)
from spirv_mlir.ide.completion.names import alias_offers
from spirv_mlir.ide.completion.offers import Offer, choice, filled_in
from spirv_mlir.ide.cursor.context import Cursor
from spirv_mlir.ide.cursor.meanings import demands_under
from spirv_mlir.ide.cursor.places import Site, site_at
from spirv_mlir.ide.cursor.trace import Trace
from spirv_mlir.reference.availability import lacking, needs_of
from spirv_mlir.reference.cases import case_names, case_sentence, kind_words
from spirv_mlir.reference.prose import sentence
from spirv_mlir.reference.targets import may_decorate
from spirv_mlir.spec import khronos
from spirv_mlir.spec.decorations import attribute_name
from spirv_mlir.spec.enums import enum, kinds_by_mnemonic
from spirv_mlir.syntax.attributes.spirv import RECORDS

_FIELD_SAMPLES = {"integer": "0", "boolean": "false", "list": "[]", "string": '"name"', "type": "f16"}
_LITERAL_SAMPLES = {
    "LiteralInteger": "${1:0} : i32",
    "LiteralString": '"$1"',
    "LiteralFloat": "${1:1.0} : f32",
}
_VCE = "#spirv.vce<${1|v1.0,v1.1,v1.2,v1.3,v1.4,v1.5,v1.6|}, [${2:Shader}], [$3]>"
_OWN_SNIPPETS = {
    "vce": _VCE,
    "target_env": f"#spirv.target_env<{_VCE}, #spirv.resource_limits<$4>>",
    "resource_limits": "#spirv.resource_limits<$1>",
    "entry_point_abi": "#spirv.entry_point_abi<workgroup_size = [${1:64}, ${2:1}, ${3:1}]>",
    "interface_var_abi": "#spirv.interface_var_abi<(${1:0}, ${2:0})>",
}


def _note(lack: str, otherwise: str) -> str:
    return f"needs {lack.replace('`', '')}" if lack else otherwise


def case_offers(cursor: Cursor, kind: str, followed: Trace, site: Site | None) -> Iterator[Offer]:
    """An enum's cases: first those that the module can use or, in a `requires` clause, that it needs."""
    names = case_names(kind)
    if kind == "Decoration" and site:
        names = [name for name, fact in _decorations(cursor, site) if not fact.operands]
    if cursor.frames and cursor.token.kind != "string":
        # A list or a mask has each case once.
        frame = cursor.frames[-1]
        start, end = (
            (frame.opener, cursor.group_end(frame.opener)) if frame.bracket == "[" else (frame.start, None)
        )
        written = {
            token.text for token in cursor.tokens[start : end or cursor.index] if token is not cursor.token
        }
        names = [name for name in names if name not in written]
    if "|" in cursor.previous + cursor.token.text:
        names = [name for name in names if enum(kind).value_of(name)]
    declares = kind in ("Capability", "Extension")
    wanted = _undeclared(cursor) if declares else {}
    profile = None if declares else profile_at(cursor.around)
    opening, closing = _quotes(cursor, kind, followed)
    ranked = []
    for name in names:
        lack = lacking(needs_of(enum(kind).fact(name)), profile)
        detail = wanted.get(name) or _note(lack, kind_words(kind))
        offer = Offer(name, "EnumMember", detail, case_sentence(kind, name), opening + name + closing)
        ranked.append(((name not in wanted, bool(lack)), offer))
    return (offer for _, offer in sorted(ranked, key=lambda entry: entry[0]))


def _quotes(cursor: Cursor, kind: str, followed: Trace) -> tuple[str, str]:
    """What is still to be written around a case."""
    token, taken = cursor.token, followed.expected("enum")
    if token.kind == "string":
        return "", "" if token.text[1:].endswith('"') else '"'
    if taken and taken.start == cursor.index:
        return taken.step.quotes[:1], taken.step.quotes[1:]
    if cursor.previous == "=" and kind in ("BuiltIn", "Scope", "LinkageType"):
        return ('"', '"') if kind == "BuiltIn" else ("<", ">")
    return "", ""


def _undeclared(cursor: Cursor) -> dict[str, str]:
    """The capabilities and extensions that the ops under a half-typed `#spirv.vce` ask for, and why."""
    words = [token.text for token in cursor.tokens if token.kind == "word" and token is not cursor.token]
    versions = [(1, int(word[3:])) for word in words if word in enum("Version").cases]
    profile = Profile(versions[0] if versions else FIRST_VERSION, words, words, "Logical")
    asked = [(f"`{word}`", need_of(fact)) for word in words if (fact := capability(word))]
    if cursor.op:
        asked += [(demand.subject, demand.need) for _, demand in demands_under(cursor.op, profile)]
    wanted: dict[str, str] = {}
    for subject, need in asked:
        lack = profile.lack(need)
        for name in (*lack.capabilities[:1], *lack.extensions) if lack else ():
            wanted.setdefault(spelled(name), f"needed by {subject.replace('`', '').rstrip(',')}")
    return wanted


def _decorations(cursor: Cursor, site: Site) -> Iterator[tuple[str, khronos.Fact]]:
    """The decorations that MLIR can spell and that belong on the site's holder."""
    for name in case_names("Decoration"):
        fact = enum("Decoration").fact(name)
        takes_id = fact and any(operand.kind.startswith("Id") for operand in fact.operands)
        if fact and not takes_id and may_decorate(fact.name, site.holder, cursor.name):
            yield name, fact


def decoration_offers(cursor: Cursor, site: Site) -> Iterator[Offer]:
    if site.frame.bracket == "(":
        return
    has_value = bool(cursor.token.kind) and cursor.at(cursor.index + 1).text == "="
    if site.holder == "array":
        yield _keyed("stride", "=${1:4}", has_value, "decoration", sentence("Decoration", "ArrayStride"))
        return
    others = cursor.tokens[site.frame.opener : cursor.group_end(site.frame.opener)]
    written = {token.text for token in others if token is not cursor.token}
    profile = profile_at(cursor.around)
    ranked = []
    for name, fact in _decorations(cursor, site):
        label, value = attribute_name(name), _value_snippet(fact)
        if site.holder in ("member", "struct"):
            label, value = name, value and "=" + value.removesuffix(" : i32")
        elif site.holder == "argument" and not fact.operands:
            label, value = f"spirv.decoration = #spirv.decoration<{name}>", ""
        else:
            value = value and f" = {value}"
        if (
            label not in written
            and bool(value) == bool(fact.operands)
            and name != "Offset" * (site.holder == "member")
        ):
            lack = lacking(needs_of(fact), profile)
            offer = _keyed(
                label, value, has_value, _note(lack, "decoration"), sentence("Decoration", fact.name)
            )
            ranked.append((bool(lack), offer))
    yield from (offer for _, offer in sorted(ranked, key=lambda entry: entry[0]))


def _keyed(label: str, value: str, has_value: bool, detail: str, documentation: str = "") -> Offer:
    snippet = label + value if value and not has_value else ""
    return Offer(label, "Property", detail, documentation, filled_in(snippet), snippet)


def _value_snippet(fact: khronos.Fact) -> str:
    """A snippet for a decoration's value; empty if it takes none, or one that MLIR has no attribute for."""
    kinds, record = [operand.kind for operand in fact.operands], attribute_name(fact.name)
    if f"spirv.{record}" in RECORDS:
        return f"[{_attribute_snippet(record)}]" if record.startswith("cache") else _attribute_snippet(record)
    if kinds == ["BuiltIn"]:
        return f'"{choice(1, case_names("BuiltIn"))}"'
    if len(kinds) != 1:
        return ""
    if kinds[0] in _LITERAL_SAMPLES:
        return _LITERAL_SAMPLES[kinds[0]]
    return _attribute_snippet(mnemonic) if (mnemonic := enum(kinds[0]).mnemonic) else ""


def _attribute_snippet(name: str) -> str:
    if name in _OWN_SNIPPETS:
        return _OWN_SNIPPETS[name]
    if name in kinds_by_mnemonic():
        return f"#spirv.{name}<{choice(1, case_names(kinds_by_mnemonic()[name]))}>"
    fields = enumerate(RECORDS[f"spirv.{name}"].items(), 1)
    written = ", ".join(f"{key} = {_field_snippet(kind, number)}" for number, (key, kind) in fields)
    return f"#spirv.{name}<{written}>"


def _field_snippet(kind: str, number: int) -> str:
    if kind in _FIELD_SAMPLES:
        return f"${{{number}:{_FIELD_SAMPLES[kind]}}}"
    cases = choice(number, case_names(kind))
    return cases if kind.endswith("CacheControl") else f"<{cases}>"


def field_offers(cursor: Cursor, fields: dict[str, str]) -> Iterator[Offer]:
    frame = cursor.frames[-1]
    others = cursor.tokens[frame.opener : cursor.group_end(frame.opener)]
    written = {token.text for token in others if token is not cursor.token}
    has_value = bool(cursor.token.kind) and cursor.at(cursor.index + 1).text == "="
    for key, kind in fields.items():
        if cursor.index == frame.start and key not in written:
            yield _keyed(key, f" = {_field_snippet(kind, 1)}", has_value, kind)


def attribute_offers(cursor: Cursor) -> Iterator[Offer]:
    """The dialect's attributes: the one that the key or keyword before the cursor calls for, or else all."""
    site = site_at(cursor)
    fact = khronos.enumerants("Decoration").get(site.name) if site else None
    key = "vce" if cursor.previous == "requires" else cursor.at(cursor.index - 2).text.removeprefix("spirv.")
    names = list(dict.fromkeys([*_OWN_SNIPPETS, *(name[6:] for name in RECORDS), *kinds_by_mnemonic()]))
    own = cursor.spec.attributes.get(key) if cursor.spec else None
    if fact:
        names = [name for name in names if f"#spirv.{name}<" in _value_snippet(fact)]
    elif own and own.enum:
        names = [enum(own.enum).mnemonic]
    elif key in names:
        names = [key]
    elif not cursor.token.kind:
        names = []
    has_body = cursor.token.kind and cursor.at(cursor.index + 1).text == "<"
    for name in names:
        snippet = _attribute_snippet(name)
        documentation = sentence("Attribute", name) or sentence(kinds_by_mnemonic().get(name, ""), "*")
        yield Offer(
            f"#spirv.{name}", "Struct", filled_in(snippet), documentation, "", "" if has_body else snippet
        )
    yield from alias_offers(cursor, "#")
