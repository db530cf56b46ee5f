"""Keeps the editor from parsing the whole of a long pass log: only the dumps in use are at hand."""

from __future__ import annotations

from spirv_mlir.ide.structure.ranges import Fold
from spirv_mlir.model.document import Document
from spirv_mlir.model.section import Section
from spirv_mlir.text.positions import Range


def is_log(document: Document) -> bool:
    return any(section.is_in_log for section in document.sections)


def is_long_log(document: Document) -> bool:
    if not is_log(document):
        return False
    from spirv_mlir.analysis.logs.novelty import SHORT_LOG

    return len(document.lines) > SHORT_LOG


def sections_at_hand(document: Document, where: Range) -> list[Section]:
    sections = document.sections_in(where)
    return [section for section in sections if section.is_parsed] if is_long_log(document) else sections


def dump_folds(document: Document) -> list[Fold]:
    dumps = (each for each in document.sections if each.separator and each.start < each.end)
    return [Fold(dump.start - 1, dump.end - 1, "region") for dump in dumps]
