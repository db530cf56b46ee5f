"""Every command takes a binary, wherever it is kept."""

import json
import random
import struct
import subprocess

import pytest

import spirv_mlir
from spirv_mlir.binary.containers import as_text, held_in
from spirv_mlir.binary.errors import DecodeError
from tests.support import EXAMPLES, cli, program, run

SAXPY, TRANSPOSE = (
    spirv_mlir.serialize((EXAMPLES / f"{name}.mlir").read_text()) for name in ("saxpy", "transpose")
)
WORDS = struct.unpack(f"<{len(SAXPY) // 4}I", SAXPY)
ESCAPED = "".join(
    chr(b) if 32 <= b < 127 and b not in b'"\\' else "\\\\" if b == 92 else f"\\{b:02X}" for b in SAXPY
)
MODEL = """func.func @f(%a: tensor<8xf32>, %b: tensor<70xi32>) -> (tensor<8xf32>, tensor<70xi32>) {
  %x = math.exp %a : tensor<8xf32>
  %y = arith.muli %b, %b : tensor<70xi32>
  return %x, %y : tensor<8xf32>, tensor<70xi32>
}"""
SPELLINGS = {
    "words in C": "// 3 kernels\nconst uint32_t code[] = {\r\n"
    + ", /* 1 */ ".join(f"{w:#010x}u" for w in WORDS)
    + "};\nint n = 4;",
    "decimal": f"static code: [u32; {len(WORDS)}] = {list(WORDS)};",
    "bytes in C": "unsigned char code[] = {" + ", ".join(f"0X{b:02X}" for b in SAXPY) + "};",
    "bare words": "\n".join(f"{w:08x}" for w in WORDS),
    "bare bytes": SAXPY.hex(),
    "gpu.binary": f'gpu.binary @code [#gpu.object<#spirv.target_env<>, "{ESCAPED}">]',
    "a list": f"vm.rodata private @code dense<{[b - 256 * (b > 127) for b in SAXPY]}> : vector<{len(SAXPY)}xi8>",
    "hex": f'hal.executable.binary @code attributes {{data = dense<"0x0102{SAXPY.hex().upper()}0000"> : vector<9xi8>}}',
}


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_binary_is_found_in_text(spelling, encoding):
    [held] = held_in(SPELLINGS[spelling].encode(encoding))
    assert held.data == SAXPY
    assert held.names == ["main", *["code"] * ("bare" not in spelling)]


@pytest.mark.parametrize("flags", ["", "-x", "-t x4", "-A x -t x1z", "-A n -t x4"])
def test_what_od_prints_is_read(flags):
    dump = subprocess.run(
        [program("od"), *(flags or "-A d -t x2").split()], input=SAXPY, capture_output=True
    ).stdout
    assert [held.data for held in held_in(dump)] == [SAXPY]


def test_what_xxd_prints_is_read():
    rows = [SAXPY[n : n + 16] for n in range(0, len(SAXPY), 16)]
    dump = "".join(f"{16 * n:08x}: {row.hex(' ', -2):39}  ab cd..|ef\n" for n, row in enumerate(rows))
    assert [held.data for held in held_in(dump.encode())] == [SAXPY]


def test_binaries_end_where_their_instructions_do():
    data = b"junk\x03\x02\x23\x07 not one" + SAXPY + b"\x01\x00\x01\x00more" + TRANSPOSE + bytes(9)
    assert [held.data for held in held_in(data)] == [SAXPY, TRANSPOSE]


def test_the_commands_take_a_binary(tmp_path):
    (path := tmp_path / "a.spv").write_bytes(TRANSPOSE)
    [finding] = json.loads(cli("lint", "--format", "json", "--select", "bank", path).stdout)
    assert "32-way" in finding["message"] and 'spirv.Load "Workgroup"' in finding["message"]
    assert 32 in [
        access["ways"] for access in json.loads(cli("banks", "--format", "json", path).stdout)["accesses"]
    ]
    assert cli("lint", "--fix", path).returncode == 2 and path.read_bytes() == TRANSPOSE

    path.write_bytes(TRANSPOSE[:24])
    for command in ("lint", "banks"):
        result = cli(command, path)
        assert result.returncode == 1 and "word 5" in result.stdout + result.stderr


@pytest.mark.parametrize("stage", [[], ["--compile-to=hal"]])
def test_iree_s_files_list_their_binaries(stage, tmp_path):
    path = tmp_path / ("a.mlir" if stage else "a.vmfb")
    flags = [
        "--iree-hal-target-device=vulkan",
        "--iree-vulkan-target=rdna3",
        "--iree-hal-link-executables=false",
    ]
    assert run(program("iree-compile"), "-", *flags, *stage, "-o", path, stdin=MODEL).returncode == 0
    listed = cli("deserialize", path)
    assert listed.returncode == 2 and "has 2 binaries" in listed.stderr
    name = listed.stderr.split("\n  1: ")[1].split(",")[0]
    text = cli("deserialize", path, "--module", name).stdout
    assert name in text and text == cli("deserialize", path, "--module", "1").stdout
    assert cli("serialize", path, "--module", name, "-o", tmp_path / "b.spv").returncode == 0
    assert cli("lint", path, "--module", "0").returncode == cli("lint", path).returncode == 0


def test_damage_gives_one_error_or_none():
    rng = random.Random(1)
    samples = [
        b"head" + struct.pack("<I", len(WORDS)) + SAXPY + TRANSPOSE,
        *map(str.encode, SPELLINGS.values()),
    ]
    refused = 0
    for _ in range(300):
        data = bytearray(rng.choice(samples))
        for _ in range(rng.randint(1, 3)):
            start = rng.randrange(len(data))
            data[start : start + rng.choice([0, 1, 4, 50])] = rng.choice(
                [b"", b"9", b"*\n", b'"', rng.randbytes(4)]
            )
        try:
            assert "spirv.module" in as_text(binaries) if (binaries := held_in(bytes(data))) else True
        except DecodeError as error:
            refused += str(error).startswith("word ")
    assert refused > 50


def test_irees_c_module_holds_its_kernels(tmp_path):
    (model := tmp_path / "model.mlir").write_text(MODEL)
    flags = ["--iree-hal-target-device=vulkan", "--iree-vulkan-target=rdna3"]
    held = {}
    for kind in ("vm-c", "vm-bytecode"):
        result = run(program("iree-compile"), model, *flags, f"--output-format={kind}", "-o", tmp_path / kind)
        assert result.returncode == 0, result.stderr
        held[kind] = [each.data for each in held_in((tmp_path / kind).read_bytes())]
    assert len(held["vm-c"]) == 2
    assert held["vm-c"] == held["vm-bytecode"]


@pytest.mark.parametrize(("content", "cause"), [(b"", "is empty"), (b"\n", "is not SPIR-V")])
def test_a_spv_that_holds_no_binary_is_an_error(content, cause, tmp_path):
    (path := tmp_path / "a.spv").write_bytes(content)
    result = cli("lint", path)
    assert result.returncode == 1
    assert cause in result.stdout
