"""Checks, encodes and decodes a text."""

from __future__ import annotations

from collections.abc import Sequence

from spirv_mlir.api.results import TEXT_PATH, Diagnostic, Error, diagnostics_of, error_for
from spirv_mlir.checks import analyse, check_settings, with_origins
from spirv_mlir.ir.ops import module_choices, modules_called
from spirv_mlir.model.document import Document
from spirv_mlir.rewrite.fixing import work_out_fixes
from spirv_mlir.text.config import ConfigError, apply_overrides
from spirv_mlir.text.diagnostics import Severity
from spirv_mlir.text.settings import Settings
from spirv_mlir.text.wording import counted, shortened


def lint(text: str, **settings: str | int | Sequence[str] | None) -> list[Diagnostic]:
    """Checks MLIR text. Faults in it are returned, in the order of the text, and not raised.

    The settings are `target_env`, `target`, `select`, `ignore`, `banks` and `lanes`.
    """
    try:
        chosen = apply_overrides(Settings(), settings)
        check_settings(chosen)
    except ConfigError as error:
        raise Error(str(error)) from None
    reports = with_origins(analysed(text, chosen, Severity.HINT).reports())
    return diagnostics_of(TEXT_PATH, work_out_fixes(reports, chosen))


def serialize(text: str, module: str | int | None = None) -> bytes:
    """Encodes a `spirv.module`, however deeply nested. Of several, `module` picks one by name or index."""
    from spirv_mlir.binary.output import Refused, encode_checked, errors_in

    document = analysed(text, Settings(), Severity.WARNING)
    modules = list(document.modules)
    if not modules:
        errors = [report for report in document.reports() if report.severity == Severity.ERROR]
        raise error_for("there is no `spirv.module` to serialize", errors)
    if isinstance(module, int):
        chosen = [each for index, each in enumerate(modules) if index == module]
    else:
        chosen = modules if module is None else modules_called(str(module), modules)
    if len(chosen) != 1:
        found = counted(len(chosen), "module") + ("" if module is None else f" `{shortened(str(module))}`")
        raise Error(f"the text has {found}; pick one with `module=`:{module_choices(modules)}")
    if errors := errors_in(document, chosen):
        raise error_for(f"the module has {counted(len(errors), 'error')}", errors)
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


def analysed(text: str, settings: Settings, least: Severity) -> Document:
    if not isinstance(text, str):
        raise Error(f"the text must be a `str`, not `{type(text).__name__}`; read or decode it first")
    # `open()` leaves a byte-order mark in the text, where the command drops it.
    document = analyse(text.removeprefix("\ufeff"), settings, least)
    document.had_mark = text.startswith("\ufeff")
    return document
