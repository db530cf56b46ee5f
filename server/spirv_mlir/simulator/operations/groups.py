"""Ops across the invocations of a subgroup or a workgroup."""

from __future__ import annotations

from collections.abc import Callable
from math import inf
from typing import Any

import numpy as np

from spirv_mlir.ir.attributes import EnumAttr
from spirv_mlir.kernel.rules import READS_INACTIVE_LANE, SHUFFLES
from spirv_mlir.simulator.lanes import Lanes
from spirv_mlir.simulator.operations.rounding import narrowed
from spirv_mlir.simulator.registry import Compute, Flagged, Site, from_formula, operation
from spirv_mlir.simulator.values import (
    Array,
    Held,
    Unsupported,
    dtype_of,
    joined,
    per_invocation,
    signed,
    with_marks,
)

# The lanes that the four words of a ballot have room for.
_BALLOT_BITS = 128


class Team:
    """The invocations that run an op together. `split` gives arrays the last axes team and member."""

    def __init__(self, lanes: Lanes, size: int) -> None:
        self.lanes = lanes if size == lanes.subgroup_size else Lanes(lanes.groups, lanes.size, size)
        self.size = size
        self.split, self.merge = self.lanes.by_subgroup, self.lanes.by_invocation
        self.active = self.split(lanes.active, False)
        self.members = np.arange(self.size).reshape(1, 1, -1)

    def of_active(self, data: Array, others: object = 0) -> Array:
        return np.where(self.active, self.split(data), np.array(others).astype(data.dtype))

    def first(self) -> Array:
        first: Array = self.active.argmax(axis=-1)[..., None]
        return first

    def read(self, data: Array, member: Array) -> Array:
        """What each invocation finds in the `member` of its team."""
        if len(member) == 1:
            # The same in every workgroup, so one short list of places will do.
            size = self.lanes.size
            places = self.merge(member + np.arange(0, size, self.size)[:, None])[0]
            return np.asarray(data.take(places, axis=-1, mode="clip"))
        parts = self.split(data)
        return self.merge(np.take_along_axis(parts, member[(None,) * (parts.ndim - 3)], -1))

    def value_of(self, value: Held, member: Array) -> Held:
        if isinstance(value.data, tuple):
            return Held(tuple(self.value_of(part, member) for part in value.data))
        marks = value.undefined
        return Held(self.read(value.data, member), None if marks is None else self.read(marks, member))

    def any_marks(self, value: Held) -> Array | None:
        """Undefined for the whole team where any part is in an active member."""
        if value.undefined is None:
            return None
        marks = self.of_active(value.undefined).max(axis=-1, keepdims=True)
        return self.merge(marks.max(axis=tuple(range(marks.ndim - 3))))


def _case(site: Site, name: str, default: str) -> str:
    attribute = site.form.get(name, EnumAttr)
    return attribute.name if attribute else default


def _teams(site: Site) -> Callable[[Lanes], Team]:
    scope = _case(site, "execution_scope", "Subgroup")
    if scope not in ("Subgroup", "Workgroup"):
        raise Unsupported(f"at `{scope}` scope")
    size = 4 if site.form.name.endswith(("QuadAll", "QuadAny")) else site.subgroup_size
    return lambda lanes: Team(lanes, lanes.size if scope == "Workgroup" else size)


def _cluster(site: Site, lanes: Lanes, team: Team, given: Held | None) -> tuple[int, Array | None]:
    """The size of a cluster, and marks if the team cannot be cut so."""
    size = team.size if given is None else given.data.item(0)
    if size and team.size % size == 0:
        return size, None
    reason = f"asks for clusters of {size}, and the group has {team.size} lanes"
    return team.size, lanes.undefined(site.op, lanes.active, reason)


# How each op combines two numbers, and what it starts from. None is an end of the range of the integers.
_COMBINING: dict[str, tuple[np.ufunc, float | None]] = {
    **dict.fromkeys(("IAdd", "FAdd"), (np.add, 0)),
    **dict.fromkeys(("IMul", "FMul"), (np.multiply, 1)),
    **dict.fromkeys(("SMin", "UMin"), (np.minimum, None)),
    **dict.fromkeys(("SMax", "UMax"), (np.maximum, None)),
    "FMin": (np.fmin, inf),
    "FMax": (np.fmax, -inf),
    **dict.fromkeys(("BitwiseAnd", "LogicalAnd"), (np.bitwise_and, -1)),
    **dict.fromkeys(("BitwiseOr", "LogicalOr"), (np.bitwise_or, 0)),
    **dict.fromkeys(("BitwiseXor", "LogicalXor"), (np.bitwise_xor, 0)),
}


@operation(
    " ".join(
        f"GroupNonUniform{name} {'' if name.endswith(('Add', 'Min', 'Max')) else 'KHR.'}Group{name}"
        for name in _COMBINING
    )
)
def _reduction(site: Site) -> Compute:
    name = site.form.name.rpartition("Group")[2].removeprefix("NonUniform")
    kind, teams, dtype = _case(site, "group_operation", "Reduce"), _teams(site), dtype_of(site.result_type)
    if kind not in ("Reduce", "ClusteredReduce", "InclusiveScan", "ExclusiveScan"):
        raise Unsupported(f"with `{kind}`")
    combine, identity = _COMBINING[name]
    read_as = np.dtype(f"i{dtype.itemsize}") if name.startswith("S") else dtype
    if identity is None:
        identity = np.iinfo(read_as).max if combine is np.minimum else np.iinfo(read_as).min

    def fold(team: Team, data: Array, function: np.ufunc, start: object, cluster: int) -> Array:
        parts = team.of_active(data, start)
        if kind.endswith("Reduce"):
            totals = function.reduce(parts.reshape(*parts.shape[:-1], -1, cluster), -1, parts.dtype)
            return team.merge(totals.repeat(cluster, axis=-1))
        if kind == "ExclusiveScan":
            parts = np.roll(parts, 1, axis=-1)
            parts[..., 0] = np.array(start).astype(parts.dtype)
        return team.merge(function.accumulate(parts, -1, parts.dtype))

    def compute(lanes: Lanes, value: Held, cluster_size: Held | None = None) -> Held:
        team = teams(lanes)
        cluster, misfit = _cluster(site, lanes, team, cluster_size if kind == "ClusteredReduce" else None)
        data = fold(team, value.data.view(read_as), combine, identity, cluster).view(dtype)
        marks = None if value.undefined is None else fold(team, value.undefined, np.maximum, 0, cluster)
        return with_marks(
            Held(narrowed(data, site.result_type) if dtype.kind == "f" else data, marks), misfit
        )

    return compute


@operation("GroupNonUniformElect")
def _elect(site: Site) -> Compute:
    teams = _teams(site)

    def compute(lanes: Lanes) -> Held:
        team = teams(lanes)
        return Held(team.merge(team.members == team.first()))

    return compute


@operation(
    "GroupNonUniformAll GroupNonUniformAny GroupNonUniformAllEqual GroupAll GroupAny KHR.SubgroupAll "
    "KHR.SubgroupAny KHR.SubgroupAllEqual KHR.GroupNonUniformQuadAll KHR.GroupNonUniformQuadAny"
)
def _vote(site: Site) -> Compute:
    teams, name = _teams(site), site.form.name

    def compute(lanes: Lanes, value: Held) -> Held:
        team, votes = teams(lanes), value.data
        if name.endswith("Equal"):
            same = votes == team.read(votes, team.first())
            votes = same.all(axis=tuple(range(same.ndim - 2)))
        if name.endswith("Any"):
            result = team.of_active(votes, False).any(axis=-1, keepdims=True)
        else:
            result = team.of_active(votes, True).all(axis=-1, keepdims=True)
        return Held(team.merge(np.asarray(result)), team.any_marks(value))

    return compute


@operation("GroupNonUniformBroadcastFirst KHR.SubgroupFirstInvocation")
def _broadcast_first(site: Site) -> Compute:
    teams = _teams(site)

    def compute(lanes: Lanes, value: Held) -> Held:
        team = teams(lanes)
        return team.value_of(value, team.first())

    return compute


def _in_any_cluster(source: Callable[[Array, Array], Any]) -> Callable[[Array, Array, int], Any]:
    return lambda own, given, size: source(own, given)


# Which member each one reads, from its own number, the op's operand and the size of a cluster.
_SOURCES: dict[str, Callable[[Array, Array, int], Any]] = {
    **{name.removeprefix("spirv."): _in_any_cluster(source) for name, source in SHUFFLES.items()},
    "GroupBroadcast": lambda own, given, size: given,
    "KHR.SubgroupReadInvocation": lambda own, given, size: given,
    "GroupNonUniformQuadBroadcast": lambda own, given, size: np.where(given < 4, own // 4 * 4 + given, -1),
    "GroupNonUniformQuadSwap": lambda own, given, size: own ^ (given + 1),
    "GroupNonUniformRotateKHR": lambda own, given, size: own // size * size + (own + given) % size,
}


def _local_index(lanes: Lanes, local_id: Held) -> Held:
    """The number of the invocation that has an id of two or three dimensions; -1 if none has."""
    index, step, is_inside = 0, 1, True
    for component, extent in zip(local_id.data, lanes.shape):
        index, step = index + component.astype(np.int64) * step, step * extent
        is_inside = is_inside & (component < extent)
    return Held(np.where(is_inside, index, -1), per_invocation(local_id))


@operation(" ".join(_SOURCES))
def _exchange(site: Site) -> Compute:
    name, teams = site.form.name.removeprefix("spirv."), _teams(site)
    source_of, must_agree = _SOURCES[name], name.endswith(("Broadcast", "RotateKHR")) and "Quad" not in name

    def compute(lanes: Lanes, value: Held, operand: Held, cluster_size: Held | None = None) -> Held:
        operand = _local_index(lanes, operand) if operand.data.ndim > 2 else operand
        team, given = teams(lanes), operand.data
        cluster, misfit = _cluster(site, lanes, team, cluster_size)
        source = source_of(team.members, team.split(given.astype(np.int64)), cluster)
        member = np.clip(source, 0, team.size - 1)
        is_outside, lane = team.merge(member != source), team.merge(source)
        faults = [
            (is_outside, f"reads lane {{0}}, and the group has {team.size} lanes", lane),
            (
                ~is_outside & ~team.merge(np.take_along_axis(team.active, member, -1)),
                READS_INACTIVE_LANE,
                lane,
            ),
        ]
        if must_agree and given.shape[-1] > 1:
            faults.append((given != team.read(given, team.first()), _DISAGREES, signed(given)))
        marks = joined((operand.undefined, misfit))
        for where, reason, number in faults:
            where = where if marks is None else where & (marks == 0)
            marks = joined((marks, lanes.undefined(site.op, where, reason, number)))
        result = team.value_of(value, member)
        if marks is not None and result.undefined is not None:
            # What an inactive lane holds is not to blame.
            result.undefined = result.undefined * (marks == 0)
        return with_marks(result, marks)

    return compute


_DISAGREES = "passes {0}, where all the active lanes must pass one number"


def _ballot_teams(site: Site) -> Callable[[Lanes], Team]:
    if _case(site, "execution_scope", "Subgroup") != "Subgroup" or site.subgroup_size > _BALLOT_BITS:
        raise Unsupported(f"on anything but a subgroup of at most {_BALLOT_BITS} lanes")
    return _teams(site)


@operation("GroupNonUniformBallot KHR.SubgroupBallot")
def _ballot(site: Site) -> Compute:
    teams = _ballot_teams(site)

    def compute(lanes: Lanes, predicate: Held) -> Held:
        team = teams(lanes)
        votes = team.of_active(predicate.data, False)
        bits = np.zeros((*votes.shape[:-1], _BALLOT_BITS), bool)
        bits[..., : team.size] = votes
        words = np.packbits(bits, axis=-1, bitorder="little").view("<u4")
        return with_marks(Held(team.merge(np.moveaxis(words, -1, 0)[..., None])), team.any_marks(predicate))

    return compute


@operation("GroupNonUniformBallotBitExtract GroupNonUniformInverseBallot")
def _bit_of_ballot(site: Site) -> Compute:
    _ballot_teams(site)
    size = site.subgroup_size

    def bit(ballot: Array, index: Array) -> Flagged:
        word = np.take_along_axis(ballot, (index // 32 % 4).astype(np.intp)[None], 0)[0]
        is_set = word >> (index % 32).astype(np.uint32) & 1 != 0
        return Flagged(
            is_set, index >= size, f"asks for the bit of lane {{0}}, and there are {size}", (index,)
        )

    extract = from_formula(site, bit, mixes=True)
    if site.form.name.endswith("Extract"):
        return extract
    return lambda lanes, ballot: extract(lanes, ballot, Held(np.arange(lanes.size)[None] % size))


@operation("GroupNonUniformBallotBitCount GroupNonUniformBallotFindLSB GroupNonUniformBallotFindMSB")
def _in_ballot(site: Site) -> Compute:
    _ballot_teams(site)
    name, kind, dtype = site.form.name, _case(site, "group_operation", "Reduce"), dtype_of(site.result_type)
    size = site.subgroup_size
    places = np.arange(size).reshape(-1, 1, 1)

    def compute(lanes: Lanes, ballot: Held) -> Held:
        bits = ballot.data[places.ravel() // 32] >> (places % 32) & 1
        marks = None if ballot.undefined is None else ballot.undefined[: -(-size // 32)].max(axis=0)
        if name.endswith("Count"):
            if kind != "Reduce":
                bits = bits * (places < np.arange(lanes.size) % size + (kind == "InclusiveScan"))
            return Held(bits.sum(axis=0).astype(dtype), marks)
        found = bits.argmax(axis=0) if name.endswith("LSB") else size - 1 - bits[::-1].argmax(axis=0)
        empty = lanes.undefined(site.op, ~bits.any(axis=0), "looks for a set bit in a ballot that has none")
        return Held(
            found.astype(dtype),
            empty if marks is None else marks if empty is None else np.where(marks, marks, empty),
        )

    return compute
