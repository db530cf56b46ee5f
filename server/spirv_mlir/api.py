"""The functions that `import spirv_mlir` offers. They read no settings file and write nothing."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from spirv_mlir.checks import RULES, analyse
from spirv_mlir.ir.ops import Op, modules_called
from spirv_mlir.rewrite.fixing import work_out_fixes
from spirv_mlir.text.config import ConfigError, apply_overrides, check_names
from spirv_mlir.text.diagnostics import Report, Severity
from spirv_mlir.text.settings import Settings
from spirv_mlir.text.wording import counted, shortened

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from spirv_mlir.model.document import Document

_TEXT_PATH = "<text>"
_MAX_LISTED_MODULES = 30


class RelatedPlace(NamedTuple):
    """Another place that explains a diagnostic. Lines and columns count from 1."""

    line: int
    column: int
    message: str


class Diagnostic(NamedTuple):
    """One finding, as in `lint --format json`. Lines and columns count from 1, and the end is exclusive."""

    path: str
    line: int
    column: int
    end_line: int
    end_column: int
    severity: str
    code: str
    message: str
    related: list[RelatedPlace]
    fixes: list[str]

    def __str__(self) -> str:
        return f"{self.path}:{self.line}:{self.column}: {self.severity}: {self.message} [{self.code}]"


# A binding in set 0, or the set and the binding.
Binding = int | tuple[int, int]


class RunResult(NamedTuple):
    """Every buffer as the kernel left it, what went wrong, and the device with the kernel's time on it."""

    buffers: dict[Binding, NDArray[Any]]
    diagnostics: list[Diagnostic]
    device: str
    seconds: float | None


class Error(Exception):
    """The input or a setting is wrong. `diagnostics` has the errors in the text, if they are the cause."""

    def __init__(self, message: str, diagnostics: Iterable[Diagnostic] = ()) -> None:
        super().__init__(message)
        self.diagnostics = list(diagnostics)


def lint(text: str, **settings: str | int | Sequence[str] | None) -> list[Diagnostic]:
    """Checks MLIR text. Faults in it are returned, in the order of the text, and not raised.

    The settings are `target_env`, `target`, `select`, `ignore`, `banks` and `lanes`.
    """
    try:
        chosen = apply_overrides(Settings(), settings)
        check_settings(chosen)
    except ConfigError as error:
        raise Error(str(error)) from None
    reports = _analysed(text, chosen, Severity.HINT).reports()
    return diagnostics_of(_TEXT_PATH, work_out_fixes(reports, chosen))


def serialize(text: str, module: str | int | None = None) -> bytes:
    """Encodes a `spirv.module`, however deeply nested. Of several, `module` picks one by name or index."""
    from spirv_mlir.binary.output import Refused, encode_checked, errors_in

    document = _analysed(text, Settings(), Severity.WARNING)
    modules = list(document.modules)
    if not modules:
        errors = [report for report in document.reports() if report.severity == Severity.ERROR]
        raise _refusal("there is no `spirv.module` to serialize", errors)
    if isinstance(module, int):
        chosen = [each for index, each in enumerate(modules) if index == module]
    else:
        chosen = modules if module is None else modules_called(str(module), modules)
    if len(chosen) != 1:
        found = counted(len(chosen), "module") + ("" if module is None else f" `{shortened(str(module))}`")
        raise Error(f"the text has {found}; pick one with `module=`:{module_choices(modules)}")
    if errors := errors_in(document, chosen):
        raise _refusal(f"the module has {counted(len(errors), 'error')}", errors)
    try:
        return encode_checked(document, chosen[0]).data
    except Refused as refusal:
        raise Error(str(refusal)) from None


def deserialize(binary: bytes | bytearray | memoryview, module: str | int | None = None) -> str:
    """Decodes a SPIR-V binary as MLIR text. Of several that a file holds, `module` picks one."""
    from spirv_mlir.binary import containers
    from spirv_mlir.binary.decoder import DecodeError, decode
    from spirv_mlir.text.files import InputError

    try:
        data = memoryview(binary).tobytes()
    except TypeError:
        raise Error(
            f"the binary must be `bytes`, not `{type(binary).__name__}`; read the file first"
        ) from None
    try:
        if not (held := containers.held_in(data)):
            return decode(data)
        return containers.as_text(
            held if module is None else [containers.chosen(held, str(module), "the file")]
        )
    except (DecodeError, InputError) as error:
        raise Error(str(error)) from None


def run(
    program: str | bytes | bytearray | memoryview,
    buffers: Mapping[Any, NDArray[Any]] | None = None,
    groups: int | Sequence[int] | None = None,
    *,
    module: str | int | None = None,
    entry: str | None = None,
    push: NDArray[Any] | bytes | None = None,
    spec: Mapping[Any, int | float] | None = None,
    workgroup_size: int | Sequence[int] | None = None,
    subgroup_size: int | None = None,
    expect: Mapping[Any, NDArray[Any]] | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    max_steps: int | None = None,
    device: str = "simulator",
) -> RunResult:
    """Runs a compute kernel, as text or as a binary. Hazards are returned, and not raised.

    The given arrays stay as they are. The keys of `buffers` and `expect` are bindings, or pairs of a set
    and a binding.
    """
    from spirv_mlir.execute.request import request_from_values
    from spirv_mlir.execute.running import run_document
    from spirv_mlir.simulator.dispatch import Refusal

    if not isinstance(program, str):
        program, module = deserialize(program, module), None
    document = _analysed(program, Settings(), Severity.WARNING)
    flags = {"module": module, "entry": entry, "groups": groups, "workgroup_size": workgroup_size}
    flags |= {"subgroup_size": subgroup_size, "rtol": rtol, "atol": atol, "max_steps": max_steps}  # type: ignore[dict-item]
    try:
        request = request_from_values(flags, buffers or {}, push, spec or {}, expect or {})
        outcome = run_document(document, request, device=str(device))
    except Refusal as refusal:
        raise Error(f"line {refusal.op.line + 1}: {refusal}" if refusal.op else str(refusal)) from None
    if outcome.dispatch is None:
        raise _refusal(f"the module has {counted(len(outcome.reports), 'error')}", outcome.reports)
    arrays: dict[Binding, NDArray[Any]] = {
        s if s[0] else s[1]: each.array for s, each in outcome.buffers.items()
    }
    arrays |= {key: arrays[key[1]] for key in buffers or () if isinstance(key, tuple) and not key[0]}
    return RunResult(arrays, diagnostics_of(_TEXT_PATH, outcome.reports), outcome.device, outcome.seconds)


def _analysed(text: str, settings: Settings, least: Severity) -> Document:
    if not isinstance(text, str):
        raise Error(f"the text must be a `str`, not `{type(text).__name__}`; read or decode it first")
    # `open()` leaves a byte-order mark in the text, where the command drops it.
    document = analyse(text.removeprefix("\ufeff"), settings, least)
    document.had_mark = text.startswith("\ufeff")
    return document


def _refusal(summary: str, errors: Sequence[Report]) -> Error:
    first = f"; line {errors[0].range.start.line + 1}: {errors[0].message}" if errors else ""
    return Error(summary + first, diagnostics_of(_TEXT_PATH, work_out_fixes(errors, Settings())))


# The rest is shared with the commands, and is not public.


def check_settings(settings: Settings) -> None:
    """Raises `ConfigError` if the settings name a diagnostic code or a GPU that does not exist."""
    if settings.select or settings.ignore or settings.target:
        from spirv_mlir.spec.gpus import GPUS

        check_names(settings, RULES, GPUS)


def diagnostics_of(path: str, reports: Iterable[Report]) -> list[Diagnostic]:
    return [
        Diagnostic(
            path,
            report.range.start.line + 1,
            report.range.start.column + 1,
            report.range.end.line + 1,
            report.range.end.column + 1,
            report.severity.label,
            report.code,
            report.message,
            [
                RelatedPlace(where.start.line + 1, where.start.column + 1, message)
                for where, message, _ in report.related
            ],
            [remedy.title for remedy in report.remedies()],
        )
        for report in reports
    ]


def module_choices(modules: Sequence[Op]) -> str:
    """A line for each module, to follow a message that asks the user to pick one."""
    rows = []
    for index, module in enumerate(modules[:_MAX_LISTED_MODULES]):
        function = next((op.form.symbol for op in module.body if op.name == "spirv.func"), None)
        name = f"@{shortened(module.form.symbol)}" if module.form.symbol else "unnamed"
        rows.append(
            f"\n  {index}: {name}, line {module.line + 1}" + (f", with @{function}" if function else "")
        )
    more = len(modules) - len(rows)
    return "".join(rows) + (f"\n  and {more} more" if more else "")
