"""The requests that offer to do something: code actions, lenses and formatting."""

from __future__ import annotations

from typing import Any

from lsprotocol import types

from spirv_mlir.ide import providers
from spirv_mlir.ide.actions import FIX_ALL, LONG_LINES, Offer, code_actions
from spirv_mlir.ide.command_names import APPLY_ACTION, SERIALIZE
from spirv_mlir.ide.results import Action, Lens
from spirv_mlir.lsp.deferred_actions import ticket_for, warn_of_failures
from spirv_mlir.lsp.features.registry import feature
from spirv_mlir.lsp.open_file import OpenFile
from spirv_mlir.lsp.protocol.diagnostics import SOURCE
from spirv_mlir.lsp.turns import Urgency
from spirv_mlir.rewrite.formatting import format_edits
from spirv_mlir.text.positions import Position, Range

_ACTION_KINDS = ["quickfix", "refactor.rewrite", "source", "source.fixAll"]
# Up to here every action comes with its edits, which is quick and gives exact titles.
_SHORT_LINES = 500


@feature(types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions(_ACTION_KINDS, resolve_provider=True))
def _code_actions(file: OpenFile, params: types.CodeActionParams) -> list[types.CodeAction | types.Command]:
    only = [getattr(kind, "value", kind) for kind in params.context.only or ()]
    invoked = params.context.trigger_kind == types.CodeActionTriggerKind.Invoked
    where = file.codec.read_range(params.range)
    defer = _defers(file, only)
    offers = code_actions(file.document, where, only, invoked, defer, file.run_reports)
    if file.last_run and not only:
        offers += [
            Offer(Action(lens.title, ""), runs=lens) for lens in file.last_run.commands_at(where.start)
        ]
    offers = [offer for offer in offers if not offer.runs or _can_run(file, offer.runs)]
    warn_of_failures(file, [offer.action for offer in offers])
    if not file.client.declares("text_document.code_action.code_action_literal_support"):
        return [_command_of(file, offer.runs) for offer in offers if offer.runs]
    shows_disabled = file.client.declares("text_document.code_action.disabled_support")
    return [
        _code_action(file, offer, params.context, where)
        for offer in offers
        if shows_disabled or not offer.action.disabled
    ]


def _defers(file: OpenFile, only: list[str]) -> bool:
    lines = len(file.document.lines)
    if _resolves(file):
        return lines > _SHORT_LINES
    # Asked for by its kind, as on saving, fix-all has been chosen already.
    return lines > LONG_LINES and bool(file.client.declares("workspace.apply_edit")) and FIX_ALL not in only


def _resolves(file: OpenFile) -> bool:
    declares = file.client.declares
    properties = declares("text_document.code_action.resolve_support.properties") or ()
    return "edit" in properties and bool(declares("text_document.code_action.data_support"))


def _code_action(
    file: OpenFile, offer: Offer, context: types.CodeActionContext, where: Range
) -> types.CodeAction:
    action, fixed = offer.action, []
    if report := offer.report:
        places = [report.range, *(note.range for note in report.related if note.marked)]
        ranges = [*map(file.codec.range, places)]
        fixed = [
            d
            for d in context.diagnostics
            if (d.source, d.code) == (SOURCE, report.code) and d.range in ranges
        ]
    data, command = None, _command_of(file, offer.runs) if offer.runs else None
    if action.later:
        data = ticket_for(file, action, where)
        if not _resolves(file):
            place = file.codec.plain_range(where)["start"]
            data, command = None, types.Command(action.title, APPLY_ACTION, arguments=[file.uri, place, data])
    return types.CodeAction(
        action.title,
        kind=action.kind or None,
        diagnostics=fixed or None,
        is_preferred=(
            offer.preferred and file.client.declares("text_document.code_action.is_preferred_support")
        )
        or None,
        disabled=types.CodeActionDisabled(action.disabled) if action.disabled else None,
        edit=file.workspace_edit(action.edits) if action.edits else None,
        command=command,
        data=data,
    )


@feature(types.TEXT_DOCUMENT_CODE_LENS, urgency=Urgency.PATIENT)
def _code_lens(file: OpenFile, params: types.CodeLensParams) -> list[types.CodeLens]:
    everywhere = Range(Position(0, 0), file.document.buffer.end)
    found = [*providers.LENSES.ask(file.document, everywhere), file.last_run.lenses if file.last_run else ()]
    return [
        types.CodeLens(file.codec.range(lens.range), _command_of(file, lens))
        for lenses in found
        for lens in lenses
        if _can_run(file, lens)
    ]


@feature(types.TEXT_DOCUMENT_FORMATTING)
@feature(types.TEXT_DOCUMENT_RANGE_FORMATTING)
def _format(file: OpenFile, params: Any) -> list[types.TextEdit]:
    where: Range | None = None
    if isinstance(params, types.DocumentRangeFormattingParams):
        where = file.codec.read_range(params.range)
    return file.codec.edits(format_edits(file.document, where))


def _can_run(file: OpenFile, lens: Lens) -> bool:
    """The view of a binary has no file for another binary to stand beside."""
    return not (file.is_decoded and lens.command == SERIALIZE)


def _command_of(file: OpenFile, lens: Lens) -> types.Command:
    line, column = lens.range.start
    place = {"line": line, "character": file.codec.units(line, column)}
    return types.Command(title=lens.title, command=lens.command, arguments=[file.uri, place])
