"""The lens and the code action that profile a kernel. What a profile shows is in `profile_results.py`."""

from __future__ import annotations

from collections.abc import Iterator

from spirv_mlir.ide import run
from spirv_mlir.ide.command_names import PROFILE, RUN
from spirv_mlir.ide.results import Lens
from spirv_mlir.model.document import Document
from spirv_mlir.text.positions import Position, Range


def _beside_run(lenses: Iterator[Lens], title: str) -> Iterator[Lens]:
    return (each._replace(title=title, command=PROFILE) for each in lenses if each.command == RUN)


def lenses(document: Document, where: Range) -> Iterator[Lens]:
    return _beside_run(run.lenses(document, where), "Profile")


def commands_at(document: Document, position: Position) -> Iterator[Lens]:
    return _beside_run(run.commands_at(document, position), "Profile this kernel")
