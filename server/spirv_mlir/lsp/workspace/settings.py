"""Each file's settings: those of the nearest settings file, under the editor's own."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from spirv_mlir.checks import RULES
from spirv_mlir.spec.gpus import GPUS
from spirv_mlir.text.config import CONFIG_NAMES, apply_overrides, check_names, load_settings
from spirv_mlir.text.files import InputError
from spirv_mlir.text.settings import Settings

SECTION = "spirv-mlir"
# An editor keeps its own options, such as the path of the server, in the same section.
_KEYS = {
    **{field: field for field in Settings._fields if field != "exclude"},
    **dict.fromkeys(("targetEnv", "target-env"), "target_env"),
}


class SettingsStore:
    """`complain` is called once for each fault, until the settings change."""

    def __init__(self, complain: Callable[[str], None]) -> None:
        self._complain = complain
        self._complaints: set[str] = set()
        self._initial: dict[str, tuple[str, Any]] = {}
        self._editor: dict[str, tuple[str, Any]] = {}
        self._stamps: dict[str, tuple[int, int] | None] = {}

    def initialize(self, options: object) -> None:
        self._initial = self._editor = _ours(options)

    def update(self, section: object) -> bool:
        """Takes the editor's current settings, and returns whether they differ from the last."""
        before, self._editor = self._editor, self._initial | _ours(section)
        if before != self._editor:
            self._complaints.clear()
        return before != self._editor

    def for_path(self, path: str | None) -> Settings:
        for candidate in _candidates(path):
            self._stamps.setdefault(candidate, file_stamp(candidate))
        settings = load_settings(
            path, on_error=self._fault, validate=lambda each: check_names(each, RULES, GPUS)
        )
        for key, value in self._editor.values():
            try:
                changed = apply_overrides(settings, {key: value})
                check_names(changed, RULES, GPUS)
                settings = changed
            except InputError as error:
                self._fault(f"editor settings: {error} (ignoring `{key}`)")
        return settings

    def files_changed(self, paths: Iterable[str | None]) -> bool:
        """Whether a settings file that applies to one of the paths appeared, changed or went away."""
        before = self._stamps
        self._stamps = now = {
            name: file_stamp(name) for name in {c for path in paths for c in _candidates(path)}
        }
        changed = any(before.get(name, stamp) != stamp for name, stamp in now.items())
        if changed:
            self._complaints.clear()
        return changed

    def _fault(self, message: str) -> None:
        if message not in self._complaints:
            self._complaints.add(message)
            self._complain(message)


def own_section(options: object) -> Mapping[str, Any]:
    """The section's name may be left out."""
    if isinstance(options, Mapping) and SECTION in options:
        options = options[SECTION]
    return options if isinstance(options, Mapping) else {}


def _ours(options: object) -> dict[str, tuple[str, Any]]:
    """By field: the key as the editor spelled it, and the value."""
    return {_KEYS[key]: (key, value) for key, value in own_section(options).items() if key in _KEYS}


def _candidates(path: str | None) -> list[str]:
    found: list[str] = []
    folder, below = os.path.split(path or "")
    while below:
        found += [os.path.join(folder, name) for name in CONFIG_NAMES]
        folder, below = os.path.split(folder)
    return found


def file_stamp(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_mtime_ns, status.st_size
