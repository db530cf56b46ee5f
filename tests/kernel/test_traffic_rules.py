import random

from spirv_mlir.kernel.banks.rule import ways_of
from spirv_mlir.kernel.sectors import traffic_of


def test_sectors_agree_with_a_count_of_bytes():
    rng = random.Random(0)
    for _ in range(300):
        width, addresses = (
            rng.choice([1, 2, 4, 12, 16, 40]),
            [rng.randrange(300) for _ in range(rng.randrange(9))],
        )
        touched = {byte for start in addresses for byte in range(start, start + width)}
        assert traffic_of(addresses, width) == (len({byte // 32 for byte in touched}), -(-len(touched) // 32))


def test_a_lane_that_is_off_keeps_its_place_in_a_phase():
    assert ways_of([0, *[None] * 6, 128], 16, 32) == 2
    assert ways_of([0, *[None] * 7, 128], 16, 32) == 1
