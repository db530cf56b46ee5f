"""Settings from `spirv-mlir.toml` or `pyproject.toml`, with flags or an editor's settings on top."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Collection, Mapping
from functools import lru_cache
from typing import Any

from spirv_mlir.text.files import InputError, read_source
from spirv_mlir.text.settings import TARGET_ENVS, Settings
from spirv_mlir.text.wording import listed, nearest, shortened

CONFIG_NAMES = ("spirv-mlir.toml", "pyproject.toml")
MAX_BANKS_OR_LANES = 1024

_MAY_HAVE_OUR_TABLE = r"""\btool["' \t]*(?:\.["' \t]*spirv-mlir|[\]=])"""
_KEYS = tuple(field.replace("_", "-") for field in Settings._fields)
_FIELDS = {**dict(zip(_KEYS, Settings._fields)), "targetEnv": "target_env", "target_env": "target_env"}


class ConfigError(InputError):
    """A setting is wrong. Its `str()` says which, where, and what is allowed."""


def load_settings(
    path: str | None,
    overrides: Mapping[str, Any] | None = None,
    on_error: Callable[[str], None] | None = None,
    validate: Callable[[Settings], None] | None = None,
) -> Settings:
    """The settings of the file at `path`, which need not exist. With no path, only the overrides count.

    Overrides may be spelled `target-env`, `target_env` or `targetEnv`. One that is None or empty is not set.
    With `on_error`, a setting that is wrong, or that `validate` refuses, is told to it and alone left out.
    """
    settings, found = Settings(), None
    try:
        found = find_config(os.path.dirname(os.path.abspath(path))) if path else None
    except InputError as error:
        if on_error is None:
            raise
        on_error(f"{error} (using the default settings)")
    for origin, values in filter(None, (found, ("", overrides or {}))):
        for key, value in values.items():
            try:
                changed = apply_overrides(settings, {key: value}, origin)
                if validate:
                    validate(changed)
                settings = changed
            except ConfigError as error:
                if on_error is None:
                    raise
                place = f"{origin}: " if origin and not str(error).startswith(origin) else ""
                on_error(f"{place}{error} (ignoring `{shortened(key)}`)")
    return settings


def is_excluded(path: str, settings: Settings) -> bool:
    if settings.exclude is None:
        return False
    folder, globs = settings.exclude
    whole, top = os.path.abspath(path), os.path.join(folder, "")
    is_inside = os.path.normcase(whole).startswith(os.path.normcase(top))
    return bool(_matcher(globs).match_file(whole[len(top) :] if is_inside else whole))


@lru_cache(16)
def _matcher(globs: tuple[str, ...]) -> Any:
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(globs)


def find_config(folder: str) -> tuple[str, dict[str, Any]] | None:
    """The nearest file with settings in or above a folder, and its table."""
    while True:
        for name in CONFIG_NAMES:
            path = os.path.join(folder, name)
            if os.path.isfile(path) and (table := _read_table(path)) is not None:
                return path, table
        folder, below = os.path.split(folder)
        if not below:
            return None


def _read_table(path: str) -> dict[str, Any] | None:
    text = read_source(path).text
    shared = os.path.basename(path) == "pyproject.toml"
    # A project file that is about other tools is not ours to parse or to judge.
    if shared and not ("spirv-mlir" in text and re.search(_MAY_HAVE_OUR_TABLE, text)):
        return None
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib
    try:
        document = tomllib.loads(text.replace("\r\n", "\n").replace("\r", "\n"))
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{path}: not valid TOML: {error}") from None
    tools = document.get("tool")
    table = tools.get("spirv-mlir") if isinstance(tools, dict) else None
    if table is None:
        return None if shared else document
    if not isinstance(table, dict):
        raise ConfigError(f"{path}: `tool.spirv-mlir` must be a table")
    return table if shared else {**{key: document[key] for key in document if key != "tool"}, **table}


def apply_overrides(settings: Settings, values: Mapping[str, Any], origin: str = "") -> Settings:
    changes: dict[str, Any] = {}
    for key, value in values.items():
        try:
            if key not in _FIELDS:
                raise ValueError(f"there is no setting `{shortened(key)}`; {_way_out(key, _KEYS)}")
            if value not in (None, "", [], ()):
                changes[_FIELDS[key]] = _checked(key, value, origin)
        except ValueError as error:
            raise ConfigError(f"{origin}: {error}" if origin else str(error)) from None
    return settings._replace(**changes)


def _checked(key: str, value: Any, origin: str) -> Any:
    field = _FIELDS[key]
    if field in ("select", "ignore"):
        entries = [value] if isinstance(value, str) else value
        if isinstance(entries, (list, tuple)) and all(isinstance(entry, str) for entry in entries):
            return tuple(code for entry in entries for code in entry.replace(",", " ").split())
        wanted = "a list of diagnostic codes"
    elif field == "exclude":
        globs = (value,) if isinstance(value, str) else value
        if isinstance(globs, (list, tuple)) and all(isinstance(glob, str) for glob in globs):
            _matcher(tuple(globs))
            return os.path.abspath(os.path.dirname(origin)), tuple(globs)
        wanted = "a list of globs"
    elif field in ("banks", "lanes"):
        if type(value) is int and 1 <= value <= MAX_BANKS_OR_LANES:
            return value
        wanted = f"a whole number from 1 to {MAX_BANKS_OR_LANES}"
    elif field == "target_env":
        if value in TARGET_ENVS:
            return value
        wanted = listed(f"`{name}`" for name in TARGET_ENVS)
    else:
        if isinstance(value, str):
            return value
        wanted = "the name of a GPU"
    raise ValueError(f"`{key}` is `{shortened(repr(value))}`, but it must be {wanted}")


def _way_out(word: str, choices: Collection[str]) -> str:
    near = nearest(word, choices)
    return f"did you mean `{near}`?" if near else "use " + listed(f"`{choice}`" for choice in choices)


def check_names(settings: Settings, codes: Collection[str], targets: Collection[str]) -> None:
    """Raises `ConfigError` for a code or a GPU that does not exist: a typo would switch checks off unseen."""
    for key, entries in (("select", settings.select), ("ignore", settings.ignore)):
        for entry in entries:
            if not any(map(Settings(select=(entry,)).enables, codes)):
                near = nearest(entry, codes)
                advice = f"did you mean `{near}`?" if near else "each diagnostic shows its code in brackets"
                raise ConfigError(
                    f"`{key}` names `{shortened(entry)}`, which is no diagnostic code; {advice}"
                )
    if settings.target and settings.target not in targets:
        raise ConfigError(
            f"there is no target `{shortened(settings.target)}`; {_way_out(settings.target, targets)}"
        )
