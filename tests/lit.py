"""Edits lit tests as an editor would, and holds each whole file to the real tools, through a shell."""

import os
import random
import re
import shlex
import subprocess
from collections import Counter

from spirv_mlir.checks import analyse
from spirv_mlir.execute.check_lines import write_checks
from spirv_mlir.execute.lit_piece import TOOLS, Runner
from spirv_mlir.ide.names import mention_at
from spirv_mlir.ide.rename import DoubtfulRename, rename
from spirv_mlir.text.files import InputError
from spirv_mlir.text.lines import apply_edits
from spirv_mlir.text.positions import Position
from tests.support import program


def tools():
    return {name: program(name) for name in TOOLS}


def failure(text, folder):
    """What the RUN lines print if one fails, or ""."""
    (path := folder / "test.mlir").write_text(text)
    script = "\n".join(re.findall(r"RUN:(.*)", text)).replace("%s", shlex.quote(str(path)))
    folders = [os.path.dirname(program(name)) for name in ("FileCheck", "not", "mlir-opt", "iree-opt")]
    result = subprocess.run(
        [program("bash"), "-ec", f"set -o pipefail\n{script}"],
        env={**os.environ, "PATH": os.pathsep.join([*folders, os.environ["PATH"]])},
        cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace", timeout=300,
    )  # fmt: skip
    return f"{result.returncode}: {result.stderr}" if result.returncode else ""


def is_usable(text, folder):
    """Whether the test has FileCheck, may be run from an editor, and passes with the installed tools."""
    try:
        Runner(text.split("\n"), tools())
    except InputError:
        return False
    return "FileCheck" in text and not failure(text, folder)


def comments(text):
    """All comments but the directives that match a line."""
    found = re.findall(r"(?m)^ *//+ *(.*\S)", text)
    return {each for each in found if "-NOT:" in each or not re.search(r"[\w}]:", each)}


def try_edits(text, folder, seed, writes, renames):
    """Makes up to that many edits of each kind, each to the original. Returns the outcomes, with their reasons."""
    rng, document, outcomes = random.Random(seed), analyse(text), Counter()

    def judge(kind, line, edits):
        edited = apply_edits(text, edits)
        lost = comments(text) - comments(edited) if kind == "write" else ()
        fault = failure(edited, folder) or ", ".join(lost)
        outcomes[(f"{kind} broke", line + 1, fault[:400]) if fault else (kind,)] += 1

    pieces = [range(each.start, each.end) for each in document.sections]
    cursors = [
        [n for n in piece if re.search(r"// *(?!RUN)[A-Z][\w-]*:", document.lines[n])] for piece in pieces
    ]
    checked = [each for each in zip(pieces, cursors) if each[1]]
    for piece, lines in rng.sample(checked, min(writes, len(checked))):
        cursor = rng.choice(lines)
        try:
            judge("write", cursor, write_checks(document.lines, piece, cursor, tools()).edits)
        except InputError as error:
            outcomes["write refused", cursor + 1, str(error)] += 1

    places = [
        Position(number, found.start())
        for number, line in enumerate(document.lines)
        for found in re.finditer("@", line.partition("//")[0])
    ]
    defined = [each for each in places if (mention := mention_at(document, each)) and mention.defines]
    for place in rng.sample(defined, min(renames, len(defined))):
        try:
            judge("rename", place.line, rename(document, place, "zz_fresh"))
        except DoubtfulRename as doubt:
            guess = "wrong" if failure(apply_edits(text, doubt.edits), folder) else "right"
            outcomes[f"rename doubted, guess {guess}", place.line + 1, str(doubt)] += 1
    return outcomes
