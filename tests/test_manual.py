"""The outputs that the README and the guides show are real, and every link leads somewhere."""

import os
import re
import shlex
import shutil
import subprocess

import pytest

from tests.support import COMMAND, EXAMPLES, PROJECT, program

GUIDES = [PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md"))]
PAGES = [*PROJECT.glob("*.md"), *PROJECT.glob("docs/**/*.md")]
BLOCK = re.compile(r"^```console\n(.*?)^```", re.M | re.S)
STEP = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.M)
FENCED = re.compile(r"^ *```.*?^ *```|`[^`\n]*`", re.M | re.S)


@pytest.mark.parametrize(
    "page", [p for p in GUIDES if BLOCK.search(p.read_text("utf-8"))], ids=lambda p: p.name
)
def test_the_outputs(page, tmp_path):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    for command, wanted in STEP.findall("".join(BLOCK.findall(page.read_text("utf-8")))):
        name, rest = command.split(" ", 1)
        start = COMMAND if name.endswith("spirv-mlir") else [program(name)]
        done = subprocess.run(
            [program("bash"), "-c", f"{shlex.join(start)} {rest}"],
            cwd=tmp_path,
            env={**os.environ, "PATH": os.path.dirname(COMMAND[0]) + os.pathsep + os.environ["PATH"]},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        pattern = ".*".join(map(re.escape, re.split("…\n?", wanted)))
        assert re.fullmatch(pattern, done.stdout, re.S), f"$ {command}\n{done.stdout}"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w\- ]", "", each.lower()).replace(" ", "-") for each in headings}


def test_the_links():
    broken = []
    for page in PAGES:
        for target, anchor in re.findall(
            r"\]\(([^():#]*)#?([^():]*)\)", FENCED.sub("", page.read_text("utf-8"))
        ):
            path = page.parent / target if target else page
            if not path.exists() or (anchor and anchor not in anchors(path)):
                broken.append(f"{page.name}: {target}#{anchor}")
    assert not broken
