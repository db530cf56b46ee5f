"""Which ops of the table the simulator runs, and which it leaves out."""

from spirv_mlir.simulator.compiling import EFFECTS, OPERATIONS
from spirv_mlir.spec.effects import Effect, ops_that
from spirv_mlir.spec.ops import op_rows, regular_spelling, spirv_ops

LEFT_OUT = {
    "images": spirv_ops(
        "Image SampledImage ImageDrefGather ImageFetch ImageQuerySize ImageRead ImageWrite "
        "ImageSampleExplicitLod ImageSampleImplicitLod ImageSampleProjDrefImplicitLod"
    ),
    "graphics stages": spirv_ops("Kill EmitVertex EndPrimitive EXT.EmitMeshTasks EXT.SetMeshOutputs"),
    "vendors' own": frozenset(name for name in op_rows() if name.split(".")[1] in ("INTEL", "ARM")),
}
# The layout of a module and its control flow stand for these, so they have no closure.
STRUCTURAL = spirv_ops("module func SpecConstantOperation") | ops_that(
    Effect.ENDS_BLOCK
    | Effect.CALLS
    | Effect.IS_CONSTRUCT
    | Effect.DECLARES_SYMBOL
    | Effect.DECLARES_VARIABLE
    | Effect.DECLARES_SPEC_CONSTANT
    | Effect.DECLARES_ENTRY_POINT
    | Effect.SETS_EXECUTION_MODE
)


def test_every_op_is_run_but_those_of_images_graphics_and_vendors():
    left_out = frozenset().union(*LEFT_OUT.values())
    has_closure = OPERATIONS.keys() | EFFECTS.keys()
    assert op_rows().keys() - has_closure - STRUCTURAL - left_out == set()
    assert left_out & has_closure == set()


def test_each_regular_spelling_is_the_one_that_the_parser_reads():
    is_regular = ("spirv.Op", "spirv.GLSL.")
    spellings = {regular_spelling(name) for name in OPERATIONS if not name.startswith(is_regular)}
    assert spellings == {name for name in OPERATIONS if name.startswith(is_regular)}
