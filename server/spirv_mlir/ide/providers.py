"""Which modules of `ide` add to each feature. A module is imported when a file first needs it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from operator import attrgetter
from typing import Any, Generic, TypeVar

from spirv_mlir.ide.logs.long_logs import is_log
from spirv_mlir.ide.results import Action, Completion, Hover, InlayHint, Lens, Link, Occurrence
from spirv_mlir.model.document import Document
from spirv_mlir.text.positions import Range, TextEdit

Answer = TypeVar("Answer")

# The modules that serve only some files, each with a quick test for those.
_SERVES: dict[str, Callable[[Document], object]] = {"lit": attrgetter("run_lines"), "logs.passes": is_log}


class Providers(Generic[Answer]):
    """Modules that each have a function of one name, whose first parameter is the document."""

    def __init__(self, function: str, *modules: str) -> None:
        self._function, self.modules = function, modules

    def ask(self, document: Document, *arguments: Any) -> Iterator[Answer]:
        for name in self.modules:
            if name not in _SERVES or _SERVES[name](document):
                yield getattr(import_module(f"spirv_mlir.ide.{name}"), self._function)(document, *arguments)


def for_every_file() -> set[str]:
    """The modules that any file may need."""
    tables = (LEADING_HOVERS, HOVERS, COMMANDS, INLAY_HINTS, ACTIONS, LENSES)
    return {f"spirv_mlir.ide.{name}" for table in tables for name in table.modules if name not in _SERVES}


# These take a position. The first hovers stand above the help on the token itself.
LEADING_HOVERS = Providers[Hover | None]("hover", "analyses.banks")
HOVERS = Providers[Hover | None](
    "hover",
    "analyses.kernel_config",
    "analyses.shapes",
    "analyses.hazards",
    "analyses.dispatches",
    "lit",
    "locations",
)
DEFINITIONS = Providers[list[Range]]("definitions", "analyses.dispatches")
COMPLETIONS = Providers[Iterable[Completion]]("completions", "analyses.kernel_config", "lit")
COMMANDS = Providers[Iterable[Lens]](
    "commands_at", "run", "debug", "profile", "lit", "logs.passes", "held_binaries"
)
OCCURRENCES = Providers[list[Occurrence]]("occurrences", "lit")
REFERENCES = Providers[list[Occurrence]]("references", "locations")
# This takes a position and the new name.
RENAMES = Providers[Iterable[TextEdit]]("rename_edits", "lit")
# These take a range.
INLAY_HINTS = Providers[Iterable[InlayHint]](
    "inlay_hints", "analyses.kernel_config", "analyses.shapes", "analyses.banks"
)
ACTIONS = Providers[Iterable[Action]]("actions", "analyses.requires", "analyses.shapes")
TOKENS = Providers[Iterable[tuple[int, ...]]]("tokens", "lit")
LINKS = Providers[Iterable[Link]]("links", "locations")
LENSES = Providers[Iterable[Lens]](
    "lenses", "modules", "run", "debug", "profile", "lit", "logs.passes", "held_binaries"
)
