"""The requests for a file's structure: outline, folds, selections and colours."""

from __future__ import annotations

from typing import Any

from lsprotocol import types

from spirv_mlir.ide.logs.long_logs import dump_folds, is_log, is_long_log
from spirv_mlir.ide.structure import semantic_tokens
from spirv_mlir.ide.structure.outline import Symbol, flattened, outline
from spirv_mlir.ide.structure.ranges import folds, selections, widest
from spirv_mlir.lsp.features.registry import feature
from spirv_mlir.lsp.open_file import OpenFile
from spirv_mlir.lsp.protocol.token_data import TokenData
from spirv_mlir.lsp.protocol.transport import ServerCancelled
from spirv_mlir.lsp.turns import Urgency
from spirv_mlir.text.interruption import pausing
from spirv_mlir.text.positions import Range


@feature(types.TEXT_DOCUMENT_DOCUMENT_SYMBOL, urgency=Urgency.PATIENT)
def _document_symbols(file: OpenFile, params: types.DocumentSymbolParams) -> list[Any]:
    from spirv_mlir.ide.logs import passes as logs

    codec, symbols = file.codec, (logs.outline if is_log(file.document) else outline)(file.document)

    def nested(symbol: Symbol) -> types.DocumentSymbol:
        return types.DocumentSymbol(
            symbol.name,
            types.SymbolKind[symbol.kind],
            codec.range(symbol.range),
            codec.range(symbol.selection),
            detail=symbol.detail or None,
            children=[*map(nested, symbol.children)],
        )

    if file.client.declares("text_document.document_symbol.hierarchical_document_symbol_support"):
        return [*map(nested, symbols)]
    return [
        types.SymbolInformation(
            location=types.Location(file.uri, codec.range(symbol.range)),
            name=symbol.name,
            kind=types.SymbolKind[symbol.kind],
            container_name=container or None,
        )
        for symbol, container in flattened(symbols)
    ]


@feature(types.TEXT_DOCUMENT_FOLDING_RANGE, urgency=Urgency.PATIENT)
def _folding(file: OpenFile, params: types.FoldingRangeParams) -> list[types.FoldingRange]:
    found = (dump_folds if is_long_log(file.document) else folds)(file.document)
    limit = file.client.declares("text_document.folding_range.range_limit")
    if limit is not None:
        found = widest(found, limit)
    return [types.FoldingRange(first, last, kind=kind) for first, last, kind in pausing(found)]


@feature(types.TEXT_DOCUMENT_SELECTION_RANGE)
def _selection(file: OpenFile, params: types.SelectionRangeParams) -> list[dict[str, Any]]:
    codec, found = file.codec, []
    for position in params.positions:
        # Plain JSON, since the converter recurses several times for each link of the chain.
        link: dict[str, Any] = {}
        for where in reversed(selections(file.document, codec.read_position(position))):
            link = {"range": codec.range(where), **({"parent": link} if link else {})}
        found.append(link)
    return found


_LEGEND = types.SemanticTokensLegend(list(semantic_tokens.TYPES), list(semantic_tokens.MODIFIERS))


def _token_data(file: OpenFile, where: Range | None = None) -> TokenData:
    if where is None and is_long_log(file.document):
        # An empty answer would keep the editor from asking for the lines on the screen.
        raise ServerCancelled("a long log is coloured by ranges")
    return TokenData(semantic_tokens.semantic_tokens(file.document, where), file.document.lines, file.codec)


@feature(types.TEXT_DOCUMENT_SEMANTIC_TOKENS_RANGE, _LEGEND, Urgency.AUTOMATIC)
def _tokens_in_range(file: OpenFile, params: types.SemanticTokensRangeParams) -> dict[str, object]:
    return _token_data(file, file.codec.read_range(params.range)).whole(named=False)


@feature(types.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL, _LEGEND, Urgency.PATIENT)
@feature(types.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL_DELTA, _LEGEND, Urgency.PATIENT)
def _all_tokens(file: OpenFile, params: Any) -> dict[str, object]:
    earlier, data = file.last_tokens, _token_data(file)
    file.last_tokens = data
    if earlier and earlier.result_id == getattr(params, "previous_result_id", None):
        return data.change_from(earlier)
    return data.whole()
