"""A request's arguments, checked as they are read."""

from __future__ import annotations

from typing import Any, TypeVar

from spirv_mlir.kernel.refusal import Refusal

Item = TypeVar("Item")
_NOUNS = {str: "a string", int: "a whole number", bool: "true or false", list: "a list", dict: "an object"}


class Arguments:
    def __init__(self, given: object) -> None:
        self._given: dict[str, Any] = given if isinstance(given, dict) else {}

    def get(self, name: str, default: Item) -> Item:
        """It must be of the default's type. A Lua client writes an empty list and an empty object alike."""
        value = self._given.get(name)
        if value is None or value in ([], {}):
            return default
        if type(value) is not type(default):
            raise Refusal(f"`{name}` must be {_NOUNS[type(default)]}")
        found: Item = value
        return found

    def has(self, name: str) -> bool:
        return self._given.get(name) is not None

    def inner(self, name: str) -> Arguments:
        return Arguments(self.get(name, dict[str, Any]()))

    def each(self, name: str) -> list[Arguments]:
        return [Arguments(each) for each in self.get(name, list[object]())]

    def words(self, name: str) -> list[str]:
        """A number in the list counts as its digits."""
        listed = self.get(name, list[object]())
        if not all(type(each) in (str, int, float) for each in listed):
            raise Refusal(f"`{name}` must be a list of strings")
        return [str(each) for each in listed]
