import pytest

from spirv_mlir.spec.effects import Access, Effect, accesses, ops_that
from spirv_mlir.spec.ops import op_rows, op_spec, spirv_ops


def effects_of(name):
    return Effect(sum(effect.value for effect in Effect if name in ops_that(effect)))


@pytest.mark.parametrize("effect", [effect for effect in Effect if effect], ids=lambda effect: effect.name)
def test_column_names_ops_of_the_table(effect):
    assert ops_that(effect)
    assert all(map(op_spec, ops_that(effect)))


def test_every_pointer_operand_is_accessed_or_known_not_to_be():
    untouched = ops_that(Effect.INDEXES_POINTER | Effect.REINTERPRETS) | spirv_ops(
        "ConvertPtrToU LifetimeStart LifetimeStop EXT.EmitMeshTasks"
    )
    for name in op_rows().keys() - untouched:
        pointers = {f.name for f in op_spec(name).operands if f.constraint in ("pointer", "vector(pointer)")}
        assert {access.operand for access in accesses(name)} == pointers, name


def test_what_leaves_a_block_ends_it():
    assert ops_that(Effect.BRANCHES | Effect.RETURNS | Effect.HALTS) <= ops_that(Effect.ENDS_BLOCK)


def test_rows():
    assert effects_of("spirv.AtomicIAdd") == Effect.READS | Effect.WRITES | Effect.ATOMIC
    assert effects_of("spirv.AtomicLoad") == Effect.READS | Effect.LOADS | Effect.ATOMIC
    assert effects_of("spirv.GroupIAdd") == Effect.CROSSES_LANES | Effect.NEEDS_ALL_LANES
    assert effects_of("spirv.GroupNonUniformIAdd") == Effect.CROSSES_LANES
    assert effects_of("spirv.FSub") == effects_of("test.unknown") == Effect.NONE
    assert accesses("spirv.CopyMemory") == (Access("target", False, True), Access("source", True, False))
