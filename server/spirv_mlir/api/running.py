"""Runs a kernel on arrays. NumPy is loaded by the first call."""

from __future__ import annotations

import argparse
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from spirv_mlir.api.results import (
    TEXT_PATH,
    Coverage,
    Diagnostic,
    Error,
    Need,
    coverage_of,
    diagnostics_of,
    error_for,
    needs_of,
)
from spirv_mlir.api.texts import analysed, deserialize
from spirv_mlir.text.diagnostics import Severity
from spirv_mlir.text.settings import Settings
from spirv_mlir.text.wording import counted

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from spirv_mlir.execute.outcome import Outcome
    from spirv_mlir.kernel.launch.conditions import Condition
    from spirv_mlir.kernel.launch.request import Request

# A binding in set 0, the set and the binding, or the name of a variable, its block or its only member.
Binding = int | tuple[int, int] | str


class RunResult(NamedTuple):
    """Every buffer as the kernel left it, what went wrong, where it ran, and how much was checked."""

    buffers: dict[Binding, NDArray[Any]]
    diagnostics: list[Diagnostic]
    device: str
    seconds: float | None
    coverage: Coverage
    needs: list[Need]
    launches: int
    printed: list[str]


def run(
    program: str | bytes | bytearray | memoryview,
    buffers: Mapping[Any, NDArray[Any]] | None = None,
    groups: int | Sequence[int] | None = None,
    *,
    module: str | int | None = None,
    entry: str | None = None,
    push: NDArray[Any] | bytes | Mapping[str, int | float] | None = None,
    uniform: Mapping[str, int | float] | None = None,
    spec: Mapping[Any, int | float] | None = None,
    alias: Mapping[Any, Any] | None = None,
    workgroup_size: int | Sequence[int] | None = None,
    subgroup_size: int | None = None,
    expect: Mapping[Any, NDArray[Any]] | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    max_steps: int | None = None,
    assume: str | Sequence[str] = (),
    launches: int | None = None,
    data: str | None = None,
    device: str = "simulator",
) -> RunResult:
    """Runs a compute kernel, as text or as a binary. Hazards are returned, and not raised.

    The given arrays stay as they are. The keys of `buffers`, `expect` and `alias` are bindings, pairs of a
    set and a binding, or names. Without buffers, it searches over the parts of the launch that are not given.
    """
    from spirv_mlir.execute.running import Options, run_document
    from spirv_mlir.kernel.refusal import Refusal

    if not isinstance(program, str):
        program, module = deserialize(program, module), None
    document = analysed(program, Settings(), Severity.WARNING)
    try:
        request = flagged_request(
            module=module,
            entry=entry,
            groups=groups,
            workgroup_size=workgroup_size,
            subgroup_size=subgroup_size,
            rtol=rtol,
            atol=atol,
            max_steps=max_steps,
            launches=launches,
            data=data,
        )
        request = _with_push(request, push)._replace(
            buffers=_arrays(buffers, "buffers"),
            expect=_arrays(expect, "expect"),
            aliases={_slot(key): _slot(other) for key, other in _mapping(alias, "alias").items()},
            uniform_numbers=_numbers(uniform, "uniform"),
            spec=_numbers(spec, "spec"),
            assume=_conditions(assume),
        )
        outcome = run_document(document, request, Options(device=str(device), wants_buffers=bool(buffers)))
    except Refusal as refusal:
        raise Error(f"line {refusal.op.line + 1}: {refusal}" if refusal.op else str(refusal)) from None
    if outcome.launch is None:
        raise error_for(f"the module has {counted(len(outcome.reports), 'error')}", outcome.reports)
    arrays = _results(outcome, [*(buffers or ()), *(expect or ()), *(alias or ())])
    found = zip(diagnostics_of(TEXT_PATH, outcome.reports), map(outcome.replay_of, outcome.reports))
    return RunResult(
        arrays,
        [each._replace(replay=replay) for each, replay in found],
        outcome.device,
        outcome.seconds,
        coverage_of(len(outcome.places), outcome.unreached),
        needs_of(outcome.needs),
        outcome.launches,
        outcome.printed,
    )


def _written(value: Any) -> str:
    is_listed = isinstance(value, (tuple, list)) or getattr(value, "ndim", 0) == 1
    return ",".join(map(str, value)) if is_listed else str(value)


def flagged_request(**flags: object) -> Request:
    """Numbers and names are read as the command reads them."""
    from spirv_mlir.kernel.launch.request import add_flags, request_of

    add_flags(parser := argparse.ArgumentParser())
    options = parser.parse_args([])
    vars(options).update({name: _written(value) for name, value in flags.items() if value is not None})
    return request_of(options)


def _conditions(assume: object) -> dict[str, Condition]:
    from spirv_mlir.kernel.launch.conditions import parse_condition
    from spirv_mlir.kernel.launch.request import read_flag

    texts = map(str, assume if isinstance(assume, (list, tuple)) else [assume] if assume else [])
    return {text: read_flag("assume", text, parse_condition) for text in texts}


def _mapping(given: object, name: str) -> Mapping[Any, Any]:
    if given is not None and not isinstance(given, Mapping):
        raise Error(f"`{name}` must map each binding or name to its value, and is a `{type(given).__name__}`")
    return given or {}


def _slot(key: object) -> str:
    return _written(key).replace(",", ":")


def _numbers(given: object, name: str) -> dict[str, str]:
    return {str(key): str(value) for key, value in _mapping(given, name).items()}


def _arrays(given: object, name: str) -> dict[str, NDArray[Any]]:
    from spirv_mlir.execute.arrays import plain

    return {_slot(key): plain(array, f"`{name}[{key!r}]`") for key, array in _mapping(given, name).items()}


def _with_push(request: Request, push: object) -> Request:
    from spirv_mlir.execute.arrays import plain

    if push is None or isinstance(push, Mapping):
        return request._replace(push_numbers=_numbers(push, "push"))
    return request._replace(push_arrays=[plain(push, "`push`")])


def _results(outcome: Outcome, keys: Sequence[Binding]) -> dict[Binding, NDArray[Any]]:
    """Each buffer under its binding, and under any other key by which the caller named it."""
    from spirv_mlir.kernel.launch.inputs import slot_called

    assert outcome.launch is not None
    arrays: dict[Binding, NDArray[Any]] = {
        s if s[0] else s[1]: each.array for s, each in outcome.buffers.items()
    }
    slots = {key: slot_called(outcome.launch.function, _slot(key)) for key in keys}
    return arrays | {
        key: outcome.buffers[slot].array for key, slot in slots.items() if slot in outcome.buffers
    }
