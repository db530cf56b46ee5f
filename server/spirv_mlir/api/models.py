"""Runs a whole model on arrays. NumPy is loaded by the first call."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from spirv_mlir.api.results import TEXT_PATH, Diagnostic, Error, diagnostics_of, error_for
from spirv_mlir.api.running import flagged_request
from spirv_mlir.api.texts import analysed
from spirv_mlir.text.diagnostics import Severity
from spirv_mlir.text.settings import Settings
from spirv_mlir.text.wording import counted

if TYPE_CHECKING:
    from numpy.typing import NDArray


class Dispatch(NamedTuple):
    """`differs` is None where nothing was compared. `diagnostics` are those that this dispatch met first."""

    entry: str
    groups: tuple[int, int, int]
    push: list[int | None]
    differs: bool | None
    diagnostics: list[Diagnostic]


class ModelResult(NamedTuple):
    """The function's results, all that went wrong, the dispatches in order, and what the program printed."""

    outputs: list[NDArray[Any]]
    diagnostics: list[Diagnostic]
    dispatches: list[Dispatch]
    printed: list[str]
    notes: list[str]


def _argument(given: object, what: str) -> NDArray[Any] | str:
    from spirv_mlir.execute.arrays import plain

    return str(given) if type(given) in (bool, int, float) else plain(given, what)


def run_model(
    program: str,
    inputs: Sequence[NDArray[Any] | int | float] = (),
    *,
    function: str | None = None,
    expect: Sequence[NDArray[Any] | int | float | None] = (),
    against: str | os.PathLike[str] | None = None,
    iree_flags: Sequence[str] = (),
    subgroup_size: int | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    max_steps: int | None = None,
) -> ModelResult:
    """Plays a host function, and simulates each of its dispatches. Hazards are returned, and not raised."""
    from spirv_mlir.execute.model import running
    from spirv_mlir.execute.model.outcome import Call
    from spirv_mlir.kernel.refusal import Refusal

    for name, given in (("inputs", inputs), ("expect", expect), ("iree_flags", iree_flags)):
        if not isinstance(given, (list, tuple)):
            raise Error(f"`{name}` must be a list, and is a `{type(given).__name__}`")
    document = analysed(program, Settings(), Severity.WARNING)
    try:
        call = Call(
            function,
            [_argument(each, f"`inputs[{n}]`") for n, each in enumerate(inputs)],
            [None if each is None else _argument(each, f"`expect[{n}]`") for n, each in enumerate(expect)],
            flagged_request(subgroup_size=subgroup_size, rtol=rtol, atol=atol, max_steps=max_steps),
            None if against is None else os.fspath(against),
            iree_flags,
        )
        outcome = running.run_model(document, call)
    except Refusal as refusal:
        raise Error(f"line {refusal.op.line + 1}: {refusal}" if refusal.op else str(refusal)) from None
    if outcome.function is None:
        raise error_for(f"the program has {counted(len(outcome.reports), 'error')}", outcome.reports)
    found = diagnostics_of(TEXT_PATH, outcome.reports)
    dispatches = [
        Dispatch(ran.entry, ran.groups, list(ran.push), ran.differs, []) for ran in outcome.dispatches
    ]
    for diagnostic, index in zip(found, outcome.blamed):
        if index is not None:
            dispatches[index].diagnostics.append(diagnostic)
    return ModelResult(
        [each.array for each in outcome.results], found, dispatches, outcome.printed, outcome.notes
    )
