"""`diff` sees what a program does, and not how it is spelt."""

import random
import re

import pytest

import spirv_mlir
from spirv_mlir.rewrite.compare import ADDED, KEPT, REMOVED, compare, side
from tests.support import EXAMPLES, cli, program, run

SAXPY = (EXAMPLES / "saxpy.mlir").read_text()


def changes(old, new):
    return [line.mark + line.text.strip() for line in compare(old, new, ("a", "b")) if line.mark != KEPT]


def numbered(ops):
    """A function as MLIR prints it. Each op is its name and how far back its two operands stand."""
    lines = [
        f"  %{n} = spirv.{name} %{max(n - a, 0)}, %{max(n - b, 0)} : i32"
        for n, (name, a, b) in enumerate(ops, 1)
    ]
    return "\n".join(['spirv.func @f(%0: i32) "None" {', *lines, "  spirv.Return", "}"])


@pytest.mark.parametrize("name", ["saxpy", "collatz", "transpose"])
@pytest.mark.parametrize("flag", ["--verify-each", "--mlir-print-debuginfo", "--mlir-print-op-generic"])
def test_mlir_s_printing_of_a_program_is_the_same_program(name, flag):
    path = EXAMPLES / f"{name}.mlir"
    printed = run(program("mlir-opt"), "--no-implicit-module", flag, path).stdout
    assert changes(path.read_text(), printed) == []


@pytest.mark.parametrize("seed", range(10))
def test_one_inserted_op_is_one_line_though_every_later_number_moves(seed):
    rng = random.Random(seed)
    old = numbered([(rng.choice(["IAdd", "IMul"]), 1, rng.randint(1, 4)) for _ in range(200)])
    place = rng.randint(1, 200)
    lines = re.sub(r"%(\d+)", lambda name: f"%{int(name[1]) + (int(name[1]) >= place)}", old).split("\n")
    lines.insert(place, inserted := f"%{place} = spirv.IAdd %0, %{place - 1} : i32")
    assert changes(old, "\n".join(lines)) == [ADDED + inserted]
    assert len(changes("\n".join(lines), old)) == 1


def test_what_mlir_adds_or_leaves_out_when_it_prints_is_no_change():
    text = "func.func @f(%a : !spirv.array<16xf32>) -> () {\n func.call @f(%a) : (!spirv.array<16xf32>) -> ()\n func.return }"
    assert changes(text, run(program("mlir-opt"), stdin=text).stdout) == []
    assert len(changes(text, text.replace("16x", "1x"))) == 4


def test_swapped_operands_are_a_change():
    old, new = (numbered([("IMul", 1, 1), ("ISub", *order)]) for order in ((1, 2), (2, 1)))
    assert changes(old, new) == ["-%2 = spirv.ISub %1, %0 : i32", "+%2 = spirv.ISub %0, %1 : i32"]


def test_an_alias_counts_by_its_value():
    text = "#{name} = affine_map<(d0) -> (d0 + {step})>\nx.use {{map = #{name}}}\n"
    assert changes(text.format(name="a", step=1), text.format(name="b", step=1)) == []
    removed, added = changes(text.format(name="a", step=1), text.format(name="a", step=2))
    assert "d0 + 1" in removed
    assert "d0 + 2" in added


def test_the_sides_for_an_editor_differ_only_in_the_change():
    lines = compare(SAXPY, SAXPY.replace("%", "%v").replace("spirv.IMul", "spirv.ISub"), ("a", "b"))
    assert (
        side(lines, REMOVED).replace("spirv.IMul", "spirv.ISub") == side(lines, ADDED) != side(lines, REMOVED)
    )


def test_statuses_with_text_and_binaries(tmp_path):
    text, binary, other = EXAMPLES / "saxpy.mlir", tmp_path / "a.spv", tmp_path / "b.mlir"
    binary.write_bytes(spirv_mlir.serialize(SAXPY))
    other.write_text(SAXPY.replace("spirv.IMul", "spirv.ISub"))
    same, different = cli("diff", text, binary), cli("diff", binary, other)
    assert (same.returncode, same.stdout) == (0, "")
    assert different.returncode == 1
    assert re.findall(r"(?m)^([-+]) .* = (\S+)", different.stdout) == [
        ("-", "spirv.IMul"),
        ("+", "spirv.ISub"),
    ]
    binary.write_bytes(binary.read_bytes()[:50])
    assert cli("diff", text, binary).returncode == cli("diff", text, tmp_path / "none").returncode == 2


def test_files_that_differ_beside_their_kernels_are_not_called_the_same(tmp_path):
    kernel = spirv_mlir.serialize(SAXPY)
    for name, weight in (("a.vmfb", 1), ("same.vmfb", 1), ("b.vmfb", 2)):
        (tmp_path / name).write_bytes(b"PK\3\4" + kernel + bytes(8) + bytes([weight]))
    (tmp_path / "a.spv").write_bytes(kernel)
    same, other, alone = (
        cli("diff", "a.vmfb", name, cwd=tmp_path) for name in ("same.vmfb", "b.vmfb", "a.spv")
    )
    assert (same.returncode, same.stdout, same.stderr) == (0, "", "")
    assert other.returncode == 1 and re.search("Only the kernels.*the same.*rest.*differs", other.stdout)
    assert alone.returncode == 0 and "only the kernels of a.vmfb" in alone.stderr
