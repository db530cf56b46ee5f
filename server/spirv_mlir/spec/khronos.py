"""Khronos's grammar: instructions and enumerants, with their operands and what makes them available."""

from __future__ import annotations

import re
from functools import cache
from typing import Any, NamedTuple

from spirv_mlir.spec.tables import table

Version = tuple[int, int]
# The instruction sets; an extended set has the name by which a module imports it.
CORE, GLSL, OPENCL = "instructions", "GLSL.std.450", "OpenCL.std"
# The loop controls that `DontUnroll` contradicts.
UNROLLING = frozenset({"Unroll", "PeelCount", "PartialCount"})
# A case that is newer than the grammar goes by this word and its number, as in `Newer6265`.
NEWER = "Newer"


class Operand(NamedTuple):
    kind: str
    quantifier: str  # "", "?" or "*"
    name: str


class Fact(NamedTuple):
    """An instruction (`value` is its opcode) or an enumerant.

    It needs one of `capabilities`, if it has any; and `version` or one of `extensions`. With no `version`
    it is in no core version. For a capability, `capabilities` are those that it implies.
    """

    name: str
    value: int
    operands: tuple[Operand, ...]
    version: Version | None
    last_version: Version | None
    capabilities: tuple[str, ...]
    extensions: tuple[str, ...]
    category: str


def _version(text: str) -> Version | None:
    return None if text == "None" else (int(text[0]), int(text[2:]))


def _fact(name: str, row: dict[str, Any]) -> Fact:
    return Fact(
        name,
        row["opcode"] if "opcode" in row else row["value"],
        tuple(Operand(*operand) for operand in row.get("operands", ())),
        _version(row.get("version", "1.0")),
        _version(row.get("lastVersion", "None")),
        tuple(row.get("capabilities", ())),
        tuple(row.get("extensions", ())),
        row.get("class", ""),
    )


class Facts:
    """One instruction set or enum. A fact is found by any of its names, and carries the main one."""

    def __init__(self, rows: dict[str, Any], mask: bool = False, takes_newer: bool = False) -> None:
        self.mask, self._takes_newer = mask, takes_newer
        self._rows = rows
        self._facts: dict[str, Fact] = {}
        self.names = {alias: name for name, row in rows.items() for alias in (name, *row.get("aliases", ()))}
        self._by_value = {row.get("opcode", row.get("value")): name for name, row in rows.items()}

    def get(self, name: str) -> Fact | None:
        main = self.names.get(name)
        if main is not None and main not in self._facts:
            self._facts[main] = _fact(main, self._rows[main])
        return self._newer(name) if main is None else self._facts[main]

    def _newer(self, name: str) -> Fact | None:
        number = name.removeprefix(NEWER)
        if not self._takes_newer or number == name or not re.fullmatch(r"[1-9][0-9]{0,8}", number):
            return None
        literals = (Operand("LiteralInteger", "*", ""),)
        return self.by_value(int(number)) or Fact(name, int(number), literals, (1, 0), None, (), (), "")

    def by_value(self, value: int) -> Fact | None:
        return self.get(self._by_value.get(value, ""))

    def all(self) -> list[Fact]:
        return [fact for name in self._rows if (fact := self.get(name))]


@cache
def instructions(instruction_set: str = CORE) -> Facts:
    return Facts(table(instruction_set))


@cache
def enumerants(kind: str) -> Facts:
    """The cases of an operand kind such as `StorageClass`; none if the kind is not an enum."""
    row = table("enums").get(kind, {"cases": {}, "mask": False})
    return Facts(row["cases"], row["mask"], takes_newer=bool(row["cases"]) and not row["mask"])


def is_non_semantic(instruction_set: str) -> bool:
    """Whether a program means the same without the instructions of this extended set."""
    return instruction_set.startswith("NonSemantic.") or "DebugInfo" in instruction_set


def literal_places(instruction_set: str, number: int) -> range | list[int]:
    """Which operands are no ids, in an extended set without a table. Only the older debug sets have any."""
    places = table("literals").get(instruction_set, {}).get(str(number), [])
    return places if isinstance(places, list) else range(places, 2**16)
