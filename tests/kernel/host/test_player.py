import struct

import pytest

from spirv_mlir.checks import analyse
from spirv_mlir.kernel.host.launches import Recorder, host_launches
from spirv_mlir.kernel.host.player import Player
from spirv_mlir.kernel.host.playing import play, reachable_kernels
from spirv_mlir.kernel.host.program import host_functions
from spirv_mlir.kernel.launch.kernels import kernels_in
from spirv_mlir.kernel.refusal import Refusal
from tests.models import DYNAMIC, dispatch, execute, model
from tests.support import codes

NUMBERS = "\n".join(f"%c{n} = arith.constant {n} : index" for n in (0, 1, 2, 5))


class Constants(Recorder):
    def constant(self, op, contents):
        return contents()


def played(body, top="", trailer=""):
    text = f"{top}\nutil.func public @main() {{\n{NUMBERS}\n{body}\nutil.return %r : index\n}}\n{trailer}"
    function, player = host_functions(analyse(text).pieces[0])["main"], Player(Constants())
    reachable_kernels(player, function)
    return play(player, function, [])[0]


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        ("%r = arith.subi %c2, %c5 : index", 2**64 - 3),
        ("%m = arith.subi %c0, %c5 : index\n%r = arith.divsi %m, %c2 : index", 2**64 - 2),
        ("%m = arith.subi %c0, %c5 : index\n%r = arith.floordivsi %m, %c2 : index", 2**64 - 3),
        ("%r = arith.ceildivui %c5, %c2 : index", 3),
        ("%m = arith.constant -1 : i8\n%r = arith.extsi %m : i8 to i32", 2**32 - 1),
        ("%m = arith.constant -1 : i8\n%r = arith.extui %m : i8 to i32", 255),
        ("%m = arith.subi %c0, %c1 : index\n%r = arith.cmpi slt, %m, %c0 : index", 1),
        ("%m = arith.subi %c0, %c1 : index\n%r = arith.cmpi ult, %m, %c0 : index", 0),
        ("%f = arith.constant 2.5 : f32\n%g = arith.mulf %f, %f : f32\n%r = arith.fptosi %g : f32 to i32", 6),
        ("%f = arith.constant 0x7FC00000 : f32\n%r = arith.cmpf une, %f, %f : f32", 1),
        ("%r = util.align %c5, %c2 : index", 6),
        ("%a:2 = util.assume.int %c1<umin = 0>, %c5<udiv = 5> : index, index\n%r = arith.addi %a#1, %a#0 : index", 6),
        ("%r = affine.apply affine_map<(d0)[s0] -> (-d0 + (s0 ceildiv 2) * 4 - s0 mod 2)>(%c1)[%c5]", 10),
        ("%r = affine.min #map()[%c5]", 3),
        (
            "%r = scf.for %i = %c1 to %c5 step %c1 iter_args(%s = %c0) -> (index) {\n"
            "%t = arith.addi %s, %i : index\nscf.yield %t : index\n}",
            10,
        ),
        (
            "%r = scf.while (%s = %c1) : (index) -> index {\n%go = arith.cmpi ult, %s, %c5 : index\n"
            "scf.condition(%go) %s : index\n} do {\n^bb0(%u: index):\n%t = arith.muli %u, %c2 : index\n"
            "scf.yield %t : index\n}",
            8,
        ),
        (
            "%no = arith.constant false\n"
            "%r = scf.if %no -> (index) {\nscf.yield %c1 : index\n} else {\nscf.yield %c2 : index\n}",
            2,
        ),
        (
            "%r = scf.index_switch %c5 -> index\ncase 2 {\nscf.yield %c0 : index\n}\ncase 5 {\nscf.yield %c1 : index\n}\n"
            "default {\nscf.yield %c2 : index\n}",
            1,
        ),
        (
            "%f = arith.constant 7 : i32\ncf.switch %f : i32, [\ndefault: ^end(%c0 : index),\n3: ^end(%c1 : index),\n"
            "7: ^end(%c5 : index)\n]\n^end(%r: index):",
            5,
        ),
        ("%r = util.global.load @g : index", 42),
        ("%r = util.global.load @unset : i32", 0),
        ("%r = util.global.load @kept : i8", 255),
        ("%r = util.call @twice(%c5) : (index) -> index", 10),
    ],
)  # fmt: skip
def test_the_host_computes(body, wanted):
    top = """#map = affine_map<()[s0] -> (s0 ceildiv 2, 7)>
    util.global private mutable @g = 21 : index
    util.global private mutable @unset : i32
    util.global private @kept {inlining_policy = #util.inline.never} = -1 : i8
    util.initializer {
      %0 = util.global.load @g : index
      %1 = util.call @twice(%0) : (index) -> index
      util.global.store %1, @g : index
      util.return
    }
    util.func private @twice(%n: index) -> index {
      %0 = arith.addi %n, %n : index
      util.return %0 : index
    }"""
    assert played(body, top) == wanted


@pytest.mark.parametrize(
    ("attribute", "wanted"),
    [
        ("dense<[1.0, -2.0]> : tensor<2xf32>", struct.pack("<2f", 1, -2)),
        ("dense<-1> : vector<3xi8>", b"\xff" * 3),
        ('dense<"0x01000200"> : tensor<2xi16>', b"\1\0\2\0"),
        ("dense<[1, -1, 2]> : tensor<3xi4>", b"\xf1\x02"),
        ("dense<3> : tensor<4xi4>", b"\x33\x33"),
        ("dense<[true, false]> : tensor<2xi1>", b"\1\0"),
        ("dense<[(1.0,2.0), (3.0,4.0)]> : tensor<2xcomplex<f32>>", struct.pack("<4f", 1, 2, 3, 4)),
        ("dense_resource<w> : tensor<2xi8>", b"\7\x08"),
    ],
)
def test_the_bytes_of_a_constant(attribute, wanted):
    body = f"%r = util.buffer.constant : !util.buffer = #util.composite<64xi8, [\n{attribute},\ndense<9> : vector<1xi8>,\n]>"
    trailer = '{-#\ndialect_resources: {builtin: {ww: "0x040000000000", w: "0x040000000708"}}\n#-}'
    assert played(body, trailer=trailer).allocation == wanted + b"\x09"


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (
            "%r = hal.device.query<%c0> : index",
            "`hal.device.query` cannot be played, and the file has no SPIR-V",
        ),
        ('%r = "arith.addi"(%c0, %c0) : (index, index) -> index', "in generic syntax"),
        ("%r = arith.divui %c1, %c0 : index", "`arith.divui` of 1 and 0 is undefined"),
        ("%r = util.call @main() : () -> index", "nest more than 100 deep"),
        ("%r = stream.resource.size %c1 : !stream.resource<external>", "not of the kinds that it takes"),
    ],
)
def test_what_cannot_be_played_is_refused_at_its_op(body, message):
    with pytest.raises(Refusal, match=message) as refusal:
        played(body)
    assert refusal.value.op is not None


def launches(text, size=None):
    return host_launches(kernels_in(analyse(text).modules[0])[0], size)


def test_a_kernel_has_the_launches_of_its_dispatches():
    first, second = launches(model(dispatch("%x", "%t", to="%in") + dispatch("%t", "%t", "%in")))
    assert (first.groups, first.push, [each.size for each in first.bindings]) == ((4, 1, 1), (0, 4), [16, 32])
    assert (second.push, [each.allocation for each in second.bindings]) == ((4, 0), [0, 0])


def test_what_follows_from_a_dynamic_size_is_open_until_one_is_given():
    text = model(dispatch("%x", "%t", to="%in"), extent=DYNAMIC)
    assert launches(text)[0][:2] == (None, (0, None))
    assert launches(text, 7)[0][:2] == ((7, 1, 1), (0, 7))


def test_a_loop_on_unknown_data_is_entered_once_and_an_endless_one_is_left():
    body = f"%j = arith.index_castui %k : index to i32{execute(dispatch('%x', '%y', '%j'))}"
    loop = f"\nscf.for %k = %c0 to %n step %c1 {{\n{body}\n}}"
    assert [each.push for each in launches(model(host=loop, extent=DYNAMIC))] == [(0, 0)]
    assert len(launches(model(host=loop.replace("step %c1", "step %c0")))) == 1


def test_lint_is_quiet_on_a_host_op_that_cannot_be_played():
    assert codes(model(host="\n    %q = hal.future.op %c0 : index" + execute(dispatch("%x", "%y")))) == []
