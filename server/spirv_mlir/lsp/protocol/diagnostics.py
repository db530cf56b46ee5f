"""Writes `publishDiagnostics` as JSON text. A keystroke encodes only the reports that it changed."""

from __future__ import annotations

from collections.abc import Sequence
from json.encoder import encode_basestring_ascii as _string

from spirv_mlir.lsp.protocol.codec import Codec
from spirv_mlir.text.diagnostics import Related, Report

SOURCE = "spirv-mlir"
# It gets the tag `Unnecessary`, which is how an editor is told to dim a range.
_DIMMED_CODE = "not-reached"


class DiagnosticsWriter:
    def __init__(self, uri: str, related_information: bool) -> None:
        self._uri = _string(uri)
        self._related_information = related_information
        # By the report's identity. Holding the report keeps another from taking its id.
        self._written: dict[int, tuple[Report, str]] = {}

    def forget(self) -> None:
        """Call it when the same column may have come to mean another number of code units."""
        self._written = {}

    def message(self, version: int, reports: Sequence[Report], codec: Codec) -> str:
        known = self._written.get
        entries = [known(id(report)) or (report, self._report(report, codec)) for report in reports]
        self._written = dict(zip(map(id, reports), entries))
        return self._notification(version, ",".join([text for _, text in entries]))

    def cleared(self, version: int) -> str:
        return self._notification(version, "")

    def _notification(self, version: int, diagnostics: str) -> str:
        return (
            '{"jsonrpc":"2.0","method":"textDocument/publishDiagnostics","params":'
            f'{{"uri":{self._uri},"version":{version:d},"diagnostics":[{diagnostics}]}}}}'
        )

    def _report(self, report: Report, codec: Codec) -> str:
        written = [self._diagnostic(report, report.related, codec)]
        for note in report.related:
            if note.marked and note.range != report.range:
                echo = report._replace(range=note.range, message=f"{report.message} ({note.message})")
                written.append(self._diagnostic(echo, [Related(report.range, "reported here")], codec))
        return ",".join(written)

    def _diagnostic(self, report: Report, related: Sequence[Related], codec: Codec) -> str:
        text = (
            f'{{"range":{codec.range_json(report.range)},"severity":{report.severity:d},'
            f'"code":{_string(report.code)},"source":"{SOURCE}","message":{_string(report.message)}'
        )
        if report.code == _DIMMED_CODE:
            text += ',"tags":[1]'
        if related and self._related_information:
            notes = ",".join(
                f'{{"location":{{"uri":{self._uri},"range":{codec.range_json(note.range)}}},'
                f'"message":{_string(note.message)}}}'
                for note in related
            )
            text += f',"relatedInformation":[{notes}]'
        return text + "}"
