"""The dialect's enums, as they are spelled in text."""

from __future__ import annotations

from functools import cache

from spirv_mlir.spec import khronos
from spirv_mlir.spec.tables import table

_KHRONOS_KINDS = {
    "CooperativeMatrixUseKHR": "CooperativeMatrixUse",
    "CooperativeMatrixLayoutKHR": "CooperativeMatrixLayout",
    "CooperativeMatrixOperandsKHR": "CooperativeMatrixOperands",
}

# What newer MLIR spells, and neither MLIR 22 nor Khronos's grammar does.
_NEWER_MNEMONICS = {
    "FunctionParameterAttribute": "function_parameter_attribute",
    "QuadSwapDirection": "quad_swap_direction",
}
_NEWER_CASES = {
    "Capability": {"WeakLinkageAMD": 5181},
    "LinkageType": {"Weak": 3},
    "QuadSwapDirection": {"Horizontal": 0, "Vertical": 1, "Diagonal": 2},
}
_NEWER_EXTENSIONS = ("SPV_AMD_weak_linkage",)


class Enum:
    """`cases` has MLIR 22's names. Text may also use any other name that Khronos gives: see `value_of`."""

    def __init__(self, kind: str) -> None:
        row = table("dialect_enums").get(kind)
        self.kind = kind
        self.khronos_kind = _KHRONOS_KINDS.get(kind, kind)
        self.mnemonic: str = row["mnemonic"] if row else _NEWER_MNEMONICS.get(kind, "")
        self.mask: bool = row["mask"] if row else self.facts.mask
        self.cases: dict[str, int] = row["cases"] if row else {}

    @property
    def facts(self) -> khronos.Facts:
        return khronos.enumerants(self.khronos_kind)

    def value_of(self, name: str) -> int | None:
        if name in self.cases:
            return self.cases[name]
        if self.kind == "Extension":
            # Extensions have no numbers, and the dialect gains them with every release.
            return -1 if name in known_extensions() else None
        fact = self.facts.get(name)
        return fact.value if fact else _NEWER_CASES.get(self.kind, {}).get(name)

    def fact(self, name: str) -> khronos.Fact | None:
        value = self.value_of(name)
        return None if value is None else self.facts.by_value(value) or self.facts.get(name)

    def names_of(self, value: int) -> tuple[str, ...] | None:
        """Spells a value, in MLIR's names where it has them. None if a case or a bit has no name."""
        parts = [1 << bit for bit in range(32) if value >> bit & 1] if self.mask and value else [value]
        names = []
        cases = _NEWER_CASES.get(self.kind, {}) | self.cases
        for part in parts:
            fact = self.facts.by_value(part)
            name = next((name for name, case in cases.items() if case == part), fact and fact.name)
            if not name:
                return None
            names.append(name)
        return tuple(names)


@cache
def enum(kind: str) -> Enum:
    return Enum(kind)


@cache
def kinds_by_mnemonic() -> dict[str, str]:
    """Maps the word in an attribute such as `#spirv.storage_class<…>` to the name of its enum."""
    mnemonics = {kind: row["mnemonic"] for kind, row in table("dialect_enums").items()} | _NEWER_MNEMONICS
    return {mnemonic: kind for kind, mnemonic in mnemonics.items() if mnemonic}


@cache
def known_extensions() -> frozenset[str]:
    rows = [case for kind in table("enums").values() for case in kind["cases"].values()]
    rows += table(khronos.CORE).values()
    named = {name for row in rows for name in row.get("extensions", ())}
    return frozenset({*named, *_NEWER_EXTENSIONS, *table("dialect_enums")["Extension"]["cases"]})
