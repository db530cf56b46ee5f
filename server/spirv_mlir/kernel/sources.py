"""The program that a module was compiled from: its files, and their lines."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

from spirv_mlir.analysis.locations import place_of
from spirv_mlir.ir.attributes import StringAttr
from spirv_mlir.ir.constants import integer_of
from spirv_mlir.ir.loose_attributes import items, value_of
from spirv_mlir.ir.ops import ALIAS, Op
from spirv_mlir.ir.queries import module_query
from spirv_mlir.text.diagnostics import Origin
from spirv_mlir.text.files import InputError, decode_source, read_bytes

# The instructions of `NonSemantic.Shader.DebugInfo` that hold a file's text.
_DEBUG_SOURCE, _DEBUG_SOURCE_CONTINUED = 35, 102
_LINE_DIRECTIVE = re.compile(r'\s*#\s*line\s+(\d{1,7})\b\s*(?:"(.*)")?')
_LINE_END = re.compile(r"\r\n?|\n")
# A binary may name any file, and its lines go into logs, so only those of a kernel's languages are read.
_SOURCE_FILE = re.compile(
    r".*\.(comp|vert|frag|geom|tes[ce]|mesh|task|r(gen|chit|ahit|miss|int|call)|[gh]lsli?|fx|slang|wgsl|metal"
    r"|cl|clcpp|h|inc|mlir)",
    re.I,
)
_MAX_SOURCE_BYTES = 16 * 2**20


def origin_of(op: Op | None) -> Origin | None:
    """The line that an op was compiled from."""
    if op is None or op.name == ALIAS or "loc" not in op.whole_shape:
        return None
    place = place_of(op)
    return Origin(place.file, place.line, place.column) if place else None


def _embedded_texts(module: Op) -> dict[str, str]:
    texts, last = {}, ""
    for source in items(module.form.attr("sources")):
        file, text = (value_of(source, key) for key in ("file", "text"))
        if isinstance(file, StringAttr) and isinstance(text, StringAttr):
            texts[file.value] = text.value
    for op in module.body:
        if op.name == "spirv.OpExtInst" and "Shader.DebugInfo" in str(op.form.attr("set")):
            strings = [each.value for each in items(op.form.attr("operands")) if isinstance(each, StringAttr)]
            instruction = integer_of(op.form.attr("instruction"))
            if instruction == _DEBUG_SOURCE and len(strings) == 2:
                last, texts[strings[0]] = strings
            elif instruction == _DEBUG_SOURCE_CONTINUED and last in texts:
                texts[last] += "".join(strings)
    return texts


def _numbered_lines(file: str, text: str, files: dict[str, list[str]]) -> None:
    """Puts each line where `#line` directives say, as the compiler counted. glslang adds one of its own."""
    lines, number = files.setdefault(file, []), 0
    for line in _LINE_END.split(text):
        if directive := _LINE_DIRECTIVE.match(line):
            number = max(int(directive[1]) - 1, 0)
            lines = files.setdefault(directive[2], []) if directive[2] else lines
        elif number < len(text):
            lines += [""] * (number + 1 - len(lines))
            lines[number], number = line, number + 1


@module_query
def embedded_sources(module: Op) -> dict[str, list[str]]:
    """The lines of each source file that a binary carries, by the file's name."""
    files: dict[str, list[str]] = {}
    for file, text in _embedded_texts(module).items():
        _numbered_lines(file, text, files)
    return files


def source_file(name: str, program: str | None) -> str | None:
    """The file that a location names. A relative name is looked for beside `program`, and then above it."""
    # On Windows, a look at such a path would contact another machine.
    if not name[:2].strip("/\\") or "\0" in name:
        return None
    # A binary that was compiled on Windows may be read anywhere.
    name = name.replace("\\", "/")
    from pathlib import PurePath  # It loads urllib, which a lint of text never needs.

    folders = PurePath(os.path.abspath(program)).parents if program else ()
    paths = [name] if os.path.isabs(name) else [os.path.join(folder, name) for folder in folders]
    found = next(filter(os.path.isfile, paths), None)
    return os.path.normpath(found) if found else None


@lru_cache(16)
def _file_lines(path: str, changed: int) -> list[str]:
    return _LINE_END.split(decode_source(read_bytes(path), path).text)


def source_lines(module: Op | None, name: str, program: str | None = None) -> Sequence[str]:
    """The text that the module carries, which is the one that was compiled, or else that of the file."""
    if module and (embedded := embedded_sources(module).get(name)):
        return embedded
    if program and _SOURCE_FILE.fullmatch(name) and (path := source_file(name, program)):
        with suppress(OSError, InputError):
            if (status := os.stat(path)).st_size <= _MAX_SOURCE_BYTES:
                return _file_lines(path, status.st_mtime_ns)
    return ()
