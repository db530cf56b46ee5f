"""Queries: functions whose result is worked out when first asked for, and kept until an edit outdates it.

The decorator says what the function may read, and so when the model drops its results. Further arguments
are positional and hashable. A result is stored only once it is whole, and nobody changes it afterwards,
except for a table that a function query hands out to be filled as it is read.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from spirv_mlir.ir.forms import Facts, Form
from spirv_mlir.ir.ops import Op, Piece, Region

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
InFunction = TypeVar("InFunction", bound=Op | Region)
_MISSING = object()


def _kept_in(facts_of: Callable[[Any], Facts], function: Callable[..., Result]) -> Callable[..., Result]:
    @wraps(function)
    def query(subject: Any, *arguments: Any) -> Any:
        facts, key = facts_of(subject), (function, subject, *arguments)
        result = facts.get(key, _MISSING)
        if result is _MISSING:
            result = facts[key] = function(subject, *arguments)
        return result

    return query


def form_query(
    function: Callable[Concatenate[Form, Arguments], Result],
) -> Callable[Concatenate[Form, Arguments], Result]:
    """Reads one form. Forms never change, and files and threads share them."""

    # Written out because it runs for every form, and the form in the key would make each a cycle.
    @wraps(function)
    def query(form: Form, *arguments: Any) -> Any:
        key = (function, *arguments) if arguments else function
        result = form.facts.get(key, _MISSING)
        if result is _MISSING:
            result = form.facts[key] = function(form, *arguments)  # type: ignore[call-arg]
        return result

    return query  # type: ignore[return-value]


def function_query(
    function: Callable[Concatenate[InFunction, Arguments], Result],
) -> Callable[Concatenate[InFunction, Arguments], Result]:
    """Reads a function, its callees, its launch (host code and `run` comments) and the ops outside functions.

    Its subject is the function, or an op or region in it. The ops outside functions count as one more.
    """
    return _kept_in(_function_facts, function)


def module_query(
    function: Callable[Concatenate[Op, Arguments], Result],
) -> Callable[Concatenate[Op, Arguments], Result]:
    """Reads a module's direct children, the ops in it that mention a symbol, and whether those have uses."""
    return _kept_in(lambda module: module.regions[0].facts if module.regions else {}, function)


def piece_query(
    function: Callable[Concatenate[Piece, Arguments], Result],
) -> Callable[Concatenate[Piece, Arguments], Result]:
    """Reads anything in one `// -----` piece."""
    return _kept_in(lambda piece: piece.facts, function)


def file_query(
    function: Callable[Concatenate[Piece, Arguments], Result],
) -> Callable[Concatenate[Piece, Arguments], Result]:
    """Reads only the lines of a piece's file, so all its pieces share the result until the next edit."""

    @wraps(function)
    def query(piece: Piece, *arguments: Any) -> Any:
        if (key := (function, *arguments)) not in piece.file_facts:
            piece.file_facts[key] = function(piece, *arguments)  # type: ignore[call-arg]
        return piece.file_facts[key]

    return query  # type: ignore[return-value]


def _function_facts(subject: Op | Region) -> Facts:
    unit = subject.unit
    return unit.piece.function_facts.setdefault(unit, {})
