"""The requests that follow a name or a location: definition, references, links and rename."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import Any

from lsprotocol import types
from pygls.uris import from_fs_path

from spirv_mlir.ide import providers
from spirv_mlir.ide.names import definitions, occurrences
from spirv_mlir.ide.rename import DoubtfulRename, rename
from spirv_mlir.ide.results import Link, Occurrence, RenameError
from spirv_mlir.kernel.sources import source_file
from spirv_mlir.lsp.features.registry import feature
from spirv_mlir.lsp.open_file import OpenFile
from spirv_mlir.lsp.protocol.transport import RequestFailed
from spirv_mlir.lsp.protocol.uris import viewed_binary
from spirv_mlir.lsp.turns import Urgency
from spirv_mlir.text.interruption import pausing
from spirv_mlir.text.positions import Position, Range

_MAX_LINKS = 20_000


def _mentions(file: OpenFile, position: types.Position) -> list[Occurrence]:
    return occurrences(file.document, file.codec.read_position(position))


@feature(types.TEXT_DOCUMENT_DEFINITION)
def _definition(file: OpenFile, params: types.DefinitionParams) -> list[types.Location] | None:
    position = file.codec.read_position(params.position)
    if found := definitions(file.document, position):
        return [types.Location(file.uri, file.codec.range(where)) for where in found]
    # Not every editor follows links.
    for link in _links_in(file, Range(position, position)):
        if link.range.touches(position) and (uri := _source_uri(file, link.file)):
            place = types.Position(max(link.line - 1, 0), max(link.column - 1, 0))
            return [types.Location(uri, types.Range(place, place))]
    return None


@feature(types.TEXT_DOCUMENT_DOCUMENT_LINK, types.DocumentLinkOptions(), Urgency.PATIENT)
def _links(file: OpenFile, params: types.DocumentLinkParams) -> list[types.DocumentLink]:
    codec, uri_of = file.codec, cache(lambda name: _source_uri(file, name))
    return [
        types.DocumentLink(
            codec.range(link.range), f"{uri}#L{link.line},{link.column or 1}" if link.line else uri
        )
        for link in islice(_links_in(file, Range(Position(0, 0), file.document.buffer.end)), _MAX_LINKS)
        if (uri := uri_of(link.file))
    ]


def _links_in(file: OpenFile, where: Range) -> Iterator[Link]:
    return (link for links in providers.LINKS.ask(file.document, where) for link in links)


def _source_uri(file: OpenFile, name: str) -> str | None:
    found = source_file(name, file.path or viewed_binary(file.uri))
    return from_fs_path(found) if found else None


@feature(types.TEXT_DOCUMENT_REFERENCES)
def _references(file: OpenFile, params: types.ReferenceParams) -> list[dict[str, Any]]:
    codec, found = file.codec, _mentions(file, params.position)
    lines = {mention.range.start.line for mention in found}
    for more in providers.REFERENCES.ask(file.document, codec.read_position(params.position)):
        found += [each for each in more if each.range.start.line not in lines]
    return [
        {"uri": file.uri, "range": codec.plain_range(mention.range)}
        for mention in pausing(sorted(found))
        if params.context.include_declaration or not mention.defines
    ]


@feature(types.TEXT_DOCUMENT_DOCUMENT_HIGHLIGHT, urgency=Urgency.AUTOMATIC)
def _highlight(file: OpenFile, params: types.DocumentHighlightParams) -> list[dict[str, Any]]:
    codec, kinds = file.codec, types.DocumentHighlightKind
    return [
        {"range": codec.plain_range(mention.range), "kind": kinds.Write if mention.defines else kinds.Read}
        for mention in pausing(_mentions(file, params.position))
    ]


@feature(types.TEXT_DOCUMENT_PREPARE_RENAME)
def _prepare_rename(
    file: OpenFile, params: types.PrepareRenameParams
) -> types.PrepareRenamePlaceholder | None:
    position = file.codec.read_position(params.position)
    found = next((each for each in _mentions(file, params.position) if each.range.touches(position)), None)
    if found is None:
        return None
    return types.PrepareRenamePlaceholder(
        file.codec.range(found.range), file.document.buffer.slice(found.range)
    )


@feature(types.TEXT_DOCUMENT_RENAME)
def _rename(file: OpenFile, params: types.RenameParams) -> Any:
    try:
        edits = rename(file.document, file.codec.read_position(params.position), params.new_name)
    except DoubtfulRename as doubt:
        return _to_confirm(file, doubt)
    except RenameError as error:
        raise RequestFailed(str(error)) from None
    return file.workspace_edit(edits)


def _to_confirm(file: OpenFile, doubt: DoubtfulRename) -> Any:
    """An edit that the editor asks its user about. One that cannot ask gets a refusal."""
    edit = file.workspace_edit(doubt.edits)
    can_ask = file.client.declares("workspace.workspace_edit.change_annotation_support") is not None
    if not can_ask or "documentChanges" not in edit:
        raise RequestFailed(f"{doubt}. Nothing was renamed; do this one by hand")
    [change] = edit["documentChanges"]
    change["edits"] = [{**each, "annotationId": "doubt"} for each in change["edits"]]
    file.client.show(types.MessageType.Warning, str(doubt))
    return {**edit, "changeAnnotations": {"doubt": {"label": str(doubt), "needsConfirmation": True}}}
