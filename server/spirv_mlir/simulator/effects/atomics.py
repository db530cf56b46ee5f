"""Atomic ops. Those on one address take effect in the order of the invocations."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from spirv_mlir.ir.layout import layout_of
from spirv_mlir.kernel.findings import Purpose
from spirv_mlir.kernel.rules import OVERWRITING_ATOMICS, AccessKind
from spirv_mlir.simulator.batch import Access, Batch
from spirv_mlir.simulator.effects.barriers import synchronize
from spirv_mlir.simulator.effects.bounds import Target, targets
from spirv_mlir.simulator.effects.registry import EFFECTS, Effect, rules_at
from spirv_mlir.simulator.effects.transfers import read
from spirv_mlir.simulator.memory.pointers import pointee_of
from spirv_mlir.simulator.memory.shapes import Leaf, shape_of, zero_of
from spirv_mlir.simulator.registry import Site
from spirv_mlir.simulator.values import Array, Held, Unsupported, choose, signed, unsigned

Combine = Callable[[Array, Array], Array]
# Given what each invocation finds in memory, its operands, and its rank among those on its address, all
# sorted by address: what it reads, and what it leaves.
Update = Callable[[Array, list[Array], Array], tuple[Array, Array]]


def _scan(
    combine: Combine, operand: Callable[[Array, list[Array]], Array] = lambda _, given: given[0]
) -> Update:
    def update(start: Array, operands: list[Array], ranks: Array) -> tuple[Array, Array]:
        values = operand(start, operands)
        left = np.where(ranks == 0, combine(start, values), values)
        distance, most = 1, ranks.max()
        while distance <= most:
            left = np.where(ranks >= distance, combine(np.roll(left, distance), left), left)
            distance *= 2
        return np.where(ranks == 0, start, np.roll(left, 1)), left

    return update


def _compare_exchange(start: Array, operands: list[Array], ranks: Array) -> tuple[Array, Array]:
    (values, expected), found, left = operands, start.copy(), start.copy()
    waiting = np.arange(len(start))
    addresses = waiting - ranks
    while len(matches := waiting[found[waiting] == expected[waiting]]):
        # On each address the first match wins, and those behind it find its value.
        won, first = np.unique(addresses[matches], return_index=True)
        winners = np.full(len(start), len(start))
        winners[won] = matches[first]
        left[matches[first]] = values[matches[first]]
        waiting = waiting[waiting > winners[addresses[waiting]]]
        found[waiting] = left[waiting] = values[winners[addresses[waiting]]]
    return found, left


def _as_signed(pick: Combine) -> Combine:
    return lambda one, other: unsigned(pick(signed(one), signed(other)))


_EXCHANGE = _scan(lambda _, later: later)
_UPDATES: dict[str, Update] = {
    "AtomicIAdd": _scan(np.add),
    "EXT.AtomicFAdd": _scan(np.add),
    "AtomicISub": _scan(np.add, lambda _, given: -given[0]),
    "AtomicIIncrement": _scan(np.add, lambda start, _: np.ones_like(start)),
    "AtomicIDecrement": _scan(np.add, lambda start, _: -np.ones_like(start)),
    "AtomicAnd": _scan(np.bitwise_and),
    "AtomicOr": _scan(np.bitwise_or),
    "AtomicXor": _scan(np.bitwise_xor),
    "AtomicUMin": _scan(np.minimum),
    "AtomicUMax": _scan(np.maximum),
    "AtomicSMin": _scan(_as_signed(np.minimum)),
    "AtomicSMax": _scan(_as_signed(np.maximum)),
    "OpAtomicFMinEXT": _scan(np.fmin),
    "OpAtomicFMaxEXT": _scan(np.fmax),
    "AtomicExchange": _EXCHANGE,
    "AtomicStore": _EXCHANGE,
    "AtomicCompareExchange": _compare_exchange,
    "AtomicCompareExchangeWeak": _compare_exchange,
}


def _in_turn(
    batch: Batch, update: Update, keys: Array, active: Array, found: Array, operands: list[Array]
) -> tuple[Array, Array, Array]:
    """What each invocation reads and leaves, and whether it is the last on its address."""
    full = (batch.groups, batch.size)
    lanes = np.flatnonzero(np.broadcast_to(active, full))
    keys = np.broadcast_to(keys, full).ravel()
    lanes = lanes[np.argsort(keys[lanes], kind="stable")]
    keys, places = keys[lanes], np.arange(len(lanes))
    is_first = np.concatenate([[True], keys[1:] != keys[:-1]])
    ranks = places - np.maximum.accumulate(places * is_first)
    start, *given = (np.broadcast_to(each, full).ravel()[lanes] for each in (found, *operands))
    results = []
    for numbers in (*update(start, given, ranks), np.roll(is_first, -1)):
        results.append(np.zeros(full, numbers.dtype))
        results[-1].reshape(-1)[lanes] = numbers
    return results[0], results[1], results[2]


def _announce(batch: Batch, access: Access) -> None:
    for tell in batch.events.access if access.memory.is_shared else ():
        tell(batch, access)


def _apply(batch: Batch, leaf: Leaf, update: Update | None, target: Target, operands: list[Array]) -> Held:
    memory, pointer, active = target
    cells, storage = leaf.cells(memory, pointer.offset, pointer.alignment), memory.storage
    kind = AccessKind.ATOMIC_WRITE if update else AccessKind.ATOMIC_READ
    access = Access(kind, memory, pointer.offset, cells, active, pointer)
    found = leaf.value(*read(batch, memory, cells, active))
    if update is None:
        _announce(batch, access)
        return found
    overwrites = batch.instruction.form.name in OVERWRITING_ATOMICS
    if found.undefined is not None and not overwrites:
        batch.use(found.undefined, active, Purpose.ATOMIC)
    groups, size = storage.owners
    owner = (np.arange(batch.groups).reshape(-1, 1) % groups) * size + batch.local_ids % size
    seen, left, is_last = _in_turn(batch, update, owner << 32 | pointer.offset, active, found.data, operands)
    _announce(batch, access._replace(failed=seen != operands[1]) if update is _compare_exchange else access)
    bits, _ = leaf.contents(Held(left), storage.unit)
    storage.write(cells, is_last, bits, None)
    for tell in batch.events.after_write if memory.is_shared else ():
        tell(batch, access._replace(bits=bits))
    return Held(seen, found.undefined if overwrites else None)


def _atomic(site: Site) -> Effect:
    type_ = pointee_of(site.form.operand_types[0])
    leaf = shape_of(type_, layout_of(type_, rules_at(site)), site.subgroup_size)
    if not isinstance(leaf, Leaf) or leaf.axes or leaf.is_pointer:
        raise Unsupported(f"on `{type_}`")
    update = _UPDATES.get(site.form.name.removeprefix("spirv."))
    kind = AccessKind.ATOMIC_WRITE if update else AccessKind.ATOMIC_READ

    def compute(batch: Batch, pointer: Held, *operands: Held) -> Held:
        for operand in operands:
            if operand.undefined is not None:
                batch.use(operand.undefined, batch.active, Purpose.ATOMIC)
        synchronize(batch)
        result = zero_of(type_, site.subgroup_size)
        for target in targets(batch, pointer, leaf.extent, kind):
            value = _apply(batch, leaf, update, target, [operand.data for operand in operands])
            result = value if target[2] is batch.active else choose(target[2], value, result)
        return result

    return compute


EFFECTS.update({f"spirv.{name}": _atomic for name in (*_UPDATES, "AtomicLoad")})
