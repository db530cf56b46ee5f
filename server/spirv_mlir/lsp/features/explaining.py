"""The requests that explain the text: hover, completion, signature help and inlay hints."""

from __future__ import annotations

from itertools import chain

from lsprotocol import types

from spirv_mlir.ide.inlay_hints import inlay_hints
from spirv_mlir.lsp.features.registry import feature
from spirv_mlir.lsp.open_file import OpenFile
from spirv_mlir.lsp.turns import Urgency
from spirv_mlir.text.interruption import pausing
from spirv_mlir.text.markdown import plain_text
from spirv_mlir.text.positions import TextEdit


@feature(types.TEXT_DOCUMENT_HOVER)
def _hover(file: OpenFile, params: types.HoverParams) -> types.Hover | None:
    from spirv_mlir.ide.hover import hover

    position = file.codec.read_position(params.position)
    of_run = file.last_run.hover(position) if file.last_run else None
    of_profile = file.last_profile.hover(position) if file.last_profile else None
    found = [each for each in (of_run, hover(file.document, position), of_profile) if each]
    if not found:
        return None
    markdown = "\n\n---\n\n".join(each.markdown for each in found)
    contents = file.client.markup("text_document.hover.content_format", markdown)
    return types.Hover(contents, file.codec.range(found[0].range))


@feature(types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(trigger_characters=[*'.%@^#!<"{[|']))
def _completion(file: OpenFile, params: types.CompletionParams) -> types.CompletionList:
    from spirv_mlir.ide.completion import MAX_COMPLETIONS, completions

    codec, client = file.codec, file.client
    snippets = client.declares("text_document.completion.completion_item.snippet_support")
    formats = "text_document.completion.completion_item.documentation_format"
    items = []
    for rank, found in enumerate(completions(file.document, codec.read_position(params.position))):
        snippet = found.snippet if snippets else ""
        items.append(
            types.CompletionItem(
                found.label,
                kind=types.CompletionItemKind[found.kind],
                detail=found.detail or None,
                documentation=client.markup(formats, found.documentation) if found.documentation else None,
                filter_text=found.filter_text or None,
                sort_text=f"{rank:05}",
                insert_text_format=types.InsertTextFormat.Snippet if snippet else None,
                text_edit=codec.edits([TextEdit(found.range, snippet or found.text or found.label)])[0],
            )
        )
    return types.CompletionList(len(items) >= MAX_COMPLETIONS, items)


@feature(types.TEXT_DOCUMENT_SIGNATURE_HELP, types.SignatureHelpOptions(["(", ","], [" ", ":"]))
def _signature(file: OpenFile, params: types.SignatureHelpParams) -> types.SignatureHelp | None:
    from spirv_mlir.ide.signature import signature_help

    found = signature_help(file.document, file.codec.read_position(params.position))
    if found is None:
        return None
    label, length = found.label, file.codec.length
    declared = "text_document.signature_help.signature_information"
    offsets = file.client.declares(f"{declared}.parameter_information.label_offset_support")
    parameters = [
        types.ParameterInformation(
            (length(label[:start]), length(label[:end])) if offsets else label[start:end]
        )
        for start, end in found.parameters
    ]
    text = file.client.markup(f"{declared}.documentation_format", found.documentation)
    signature = types.SignatureInformation(label, text if found.documentation else None, parameters)
    return types.SignatureHelp([signature], 0, len(parameters) if found.active is None else found.active)


@feature(types.TEXT_DOCUMENT_INLAY_HINT, urgency=Urgency.AUTOMATIC)
def _inlay_hints(file: OpenFile, params: types.InlayHintParams) -> list[types.InlayHint]:
    codec, where = file.codec, file.codec.read_range(params.range)
    of_run = [*file.last_run.inlay_hints(where)] if file.last_run else []
    taken = {hint.position for hint in of_run}
    hints = chain((hint for hint in inlay_hints(file.document, where) if hint.position not in taken), of_run)
    return [
        types.InlayHint(
            codec.position(hint.position),
            hint.label,
            kind=types.InlayHintKind.Type if hint.label.startswith(":") else None,
            tooltip=plain_text(hint.tooltip) or None,
            padding_left=not hint.label.startswith(":") and not hint.label.endswith(":"),
            padding_right=hint.label.endswith(":"),
        )
        for hint in pausing(hints)
    ]
