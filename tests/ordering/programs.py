"""Small programs of barriers, atomics and accesses: as data, as kernels, and at random.

The steps run in the order listed, each by its invocations in their order, as the simulator takes them.
"""

from dataclasses import dataclass, replace

SUBGROUP, WORKGROUP, DEVICE = 1, 2, 3
TILE, BUFFER = "Workgroup", "StorageBuffer"
WORDS = {TILE: "WorkgroupMemory", BUFFER: "UniformMemory"}
BOTH = frozenset(WORDS)
CELLS = 8
_SCOPES = {
    0: ("Invocation", 4),
    SUBGROUP: ("Subgroup", 3),
    WORKGROUP: ("Workgroup", 2),
    DEVICE: ("Device", 1),
}
ATOMICS = ("atomic load", "atomic store", "exchange", "compare-exchange")
BARRIERS = ("fence", "barrier")


@dataclass(frozen=True)
class Step:
    """`scope` is an atomic's or a barrier's, or that of `MakePointerAvailable` or `MakePointerVisible`."""

    kind: str
    invocations: tuple[int, ...]
    storage: str = BUFFER
    cell: int = 0
    scope: int = 0
    is_private: bool = False
    releases: bool = False
    acquires: bool = False
    classes: frozenset = frozenset()
    makes_available: bool = False
    makes_visible: bool = False
    execution: int = 0


@dataclass(frozen=True)
class Program:
    """Invocations are numbered through the launch. A compare-exchange expects 0."""

    steps: tuple[Step, ...]
    model: str = "Vulkan"
    is_coherent: bool = False
    groups: int = 2
    size: int = 4
    subgroup_size: int = 2

    def distance(self, one, other):
        widths = (1, self.subgroup_size, self.size, self.size * self.groups)
        return next(scope for scope, width in enumerate(widths) if one // width == other // width)

    def around(self, invocation, scope):
        every = range(self.groups * self.size)
        return tuple(other for other in every if self.distance(invocation, other) <= scope)


def group_by_group(program, order):
    """The same program with one workgroup after another, and for each step its number in the original."""
    parts = [
        (number, replace(step, invocations=own))
        for group in order
        for number, step in enumerate(program.steps)
        if (own := tuple(each for each in step.invocations if each // program.size == group))
    ]
    return replace(program, steps=tuple(step for _, step in parts)), [number for number, _ in parts]


def _semantics(step):
    order = (
        "AcquireRelease"
        if step.acquires and step.releases
        else "Acquire" * step.acquires + "Release" * step.releases
    )
    flags = ["MakeAvailable"] * step.makes_available + ["MakeVisible"] * step.makes_visible
    return "|".join([order, *sorted(WORDS[each] for each in step.classes), *flags]) if order else "None"


def _access(step, n, is_vulkan):
    pointer, scope = f"!spirv.ptr<i32, {step.storage}>", f"%scope{step.scope}"
    is_load = step.kind == "load"
    if is_vulkan and step.scope:
        flag = "MakePointerVisible" if is_load else "MakePointerAvailable"
        flags = f"<{{memory_access = #spirv.memory_access<{flag}|NonPrivatePointer>}}>"
        if is_load:
            return f'%r{n} = "spirv.OpLoad"(%p{n}, {scope}) {flags} : ({pointer}, i32) -> i32'
        return f'"spirv.OpStore"(%p{n}, %v{n}, {scope}) {flags} : ({pointer}, i32, i32) -> ()'
    flags = ' ["NonPrivatePointer"]' if is_vulkan and not step.is_private else ""
    if is_load:
        return f'%r{n} = spirv.Load "{step.storage}" %p{n}{flags} : i32'
    return f'spirv.Store "{step.storage}" %p{n}, %v{n}{flags} : i32'


def _instruction(step, n, is_vulkan):
    pointer, scope, semantics = f"!spirv.ptr<i32, {step.storage}>", _SCOPES[step.scope][0], _semantics(step)
    return {
        "fence": f"spirv.MemoryBarrier <{scope}>, <{semantics}>",
        "barrier": f"spirv.ControlBarrier <{_SCOPES[step.execution][0]}>, <{scope}>, <{semantics}>",
        "atomic load": f"%r{n} = spirv.AtomicLoad <{scope}> <{semantics}> %p{n} : {pointer}",
        "atomic store": f"spirv.AtomicStore <{scope}> <{semantics}> %p{n}, %v{n} : {pointer}",
        "exchange": f"%r{n} = spirv.AtomicExchange <{scope}> <{semantics}> %p{n}, %v{n} : {pointer}",
        "compare-exchange": f"%r{n} = spirv.AtomicCompareExchange <{scope}> <{semantics}> <None> %p{n}, %v{n}, %zero : {pointer}",
    }.get(step.kind) or _access(step, n, is_vulkan)


def _lines_of(step, n, is_vulkan):
    """Each write stores a number of its own, since two stores of one value are no race."""
    base = (
        f"%data[%zero, %cell{n}] : !data, i32, i32"
        if step.storage == BUFFER
        else f"%tile[%cell{n}] : !tile, i32"
    )
    return f"""\
    %cell{n} = spirv.Constant {step.cell} : i32
    %p{n} = spirv.AccessChain {base} -> !spirv.ptr<i32, {step.storage}>
    %n{n} = spirv.Constant {100 * (n + 1)} : i32
    %v{n} = spirv.IAdd %n{n}, %id : i32
    %who{n} = spirv.Constant {sum(1 << each for each in step.invocations)} : i64
    %bit{n} = spirv.BitwiseAnd %who{n}, %bit : i64
    %runs{n} = spirv.IEqual %bit{n}, %bit : i64
    spirv.mlir.selection {{
      spirv.BranchConditional %runs{n}, ^then, ^merge
    ^then:
      {_instruction(step, n, is_vulkan)} // step {n}
      {f"%used{n} = spirv.Not %r{n} : i32" * ("exchange" in step.kind)}
      spirv.Branch ^merge
    ^merge:
      spirv.mlir.merge
    }}
"""


def kernel_of(program):
    """The text of a kernel, in which each step's op has the comment `// step N`."""
    is_vulkan = program.model == "Vulkan"
    needs = ", VulkanMemoryModel, VulkanMemoryModelDeviceScope" * is_vulkan
    scopes = "".join(f"    %scope{n} = spirv.Constant {number} : i32\n" for n, (_, number) in _SCOPES.items())
    return f"""\
!data = !spirv.ptr<!spirv.struct<(!spirv.array<{CELLS} x i32, stride=4> [0]), Block>, StorageBuffer>
!tile = !spirv.ptr<!spirv.array<{CELLS} x i32>, Workgroup>
!ids = !spirv.ptr<vector<3xi32>, Input>
// spirv-mlir: run --groups {program.groups} --subgroup-size {program.subgroup_size} --buffer 0={CELLS}xi32=0
spirv.module Logical {program.model} requires #spirv.vce<v1.5, [Shader, Int64, GroupNonUniform{needs}], []> {{
  spirv.GlobalVariable @ids built_in("GlobalInvocationId") : !ids
  spirv.GlobalVariable @data bind(0, 0) {"{coherent} " * program.is_coherent}: !data
  spirv.GlobalVariable @tile : !tile
  spirv.func @main() "None" {{
    %zero = spirv.Constant 0 : i32
    %one = spirv.Constant 1 : i64
    %data = spirv.mlir.addressof @data : !data
    %tile = spirv.mlir.addressof @tile : !tile
    %ids = spirv.mlir.addressof @ids : !ids
    %xyz = spirv.Load "Input" %ids : vector<3xi32>
    %id = spirv.CompositeExtract %xyz[0 : i32] : vector<3xi32>
    %bit = spirv.ShiftLeftLogical %one, %id : i64, i32
{scopes}{"".join(_lines_of(step, n, is_vulkan) for n, step in enumerate(program.steps))}\
    spirv.Return
  }}
  spirv.EntryPoint "GLCompute" @main, @ids, @data, @tile
  spirv.ExecutionMode @main "LocalSize", {program.size}, 1, 1
}}
"""


def racing_steps(text, diagnostics):
    lines = text.split("\n")
    races = [each for each in diagnostics if each.code == "data-race"]
    return {int(lines[each.line - 1].rpartition("// step ")[2]) for each in races}


def racing_pairs(text, diagnostics):
    """Each as a set of steps, since `lint` may take two workgroups in another order than `run`."""
    lines = text.split("\n")
    places = [
        [each, *(note for note in each.related if note.message.endswith("it here"))]
        for each in diagnostics
        if each.code == "data-race"
    ]
    return {
        frozenset(int(lines[place.line - 1].rpartition("// step ")[2]) for place in pair) for pair in places
    }


class _Generator:
    """Hands one cell from invocation to invocation in the right way, and gets each detail wrong now and then."""

    def __init__(self, random, with_atomics):
        self.random, self.with_atomics = random, with_atomics
        model = random.choice(["Vulkan", "GLSL450"])
        self.program = Program((), model, model != "Vulkan" and random.random() < 0.8)
        self.fault_rate = random.choice([0, 0.03, 0.1, 0.25])
        self.storage = random.choice([TILE, BUFFER, BUFFER])
        # Whether barriers and atomics make writes available and visible, in place of the accesses.
        self.in_semantics = model == "Vulkan" and random.random() < 0.4

    def errs(self):
        return self.random.random() < self.fault_rate

    def scope(self, least):
        return self.random.randint(SUBGROUP if self.errs() else max(least, SUBGROUP), DEVICE)

    def who(self, invocation):
        return self.program.around(invocation, self.random.choice([0, 0, 0, SUBGROUP, WORKGROUP]))

    def ordered(self, step, releases, acquires, *classes):
        releases, acquires = releases and not self.errs(), acquires and not self.errs()
        wrong = frozenset([self.random.choice([TILE, BUFFER])])
        flags = [self.in_semantics and side and not self.errs() for side in (releases, acquires)]
        named = wrong if self.errs() else self.random.choice([BOTH, frozenset([self.storage, *classes])])
        return replace(
            step, releases=releases, acquires=acquires, classes=named if releases or acquires else frozenset(),
            makes_available=flags[0], makes_visible=flags[1],
        )  # fmt: skip

    def access(self, invocation):
        kind = self.random.choice(
            ["load", "load", "store", "store", *ATOMICS[: 4 * self.errs() * self.with_atomics]]
        )
        invocations = self.who(invocation) if kind == "load" and self.errs() else (invocation,)
        step = Step(kind, invocations, BUFFER if kind == "compare-exchange" else self.storage)
        if kind in ATOMICS:
            return replace(step, scope=self.scope(SUBGROUP))
        if self.program.model != "Vulkan":
            return step
        if self.errs():
            return replace(step, is_private=self.random.random() < 0.5)
        return replace(
            step,
            scope=0 if self.in_semantics else self.scope(DEVICE if self.storage == BUFFER else WORKGROUP),
        )

    def fence(self, invocation, distance, releases, *classes):
        both = self.random.random() < 0.5
        step = Step("fence", self.who(invocation), scope=self.scope(distance))
        return self.ordered(step, releases or both, not releases or both, *classes)

    def through_barrier(self, giver, taker, distance):
        execution = min(self.scope(distance), WORKGROUP)
        barrier = Step(
            "barrier", self.program.around(giver, execution), scope=self.scope(distance), execution=execution
        )
        releases, acquires = (self.random.random() < 0.7 for _ in range(2))
        before = [] if releases else [self.fence(giver, distance, True)]
        after = [] if acquires or self.errs() else [self.fence(taker, distance, False)]
        return [*before, self.ordered(barrier, releases, acquires), *after]

    def through_atomic(self, giver, taker, distance):
        storage = BUFFER if distance == DEVICE else self.random.choice([TILE, BUFFER])
        cell, updates = self.random.randint(1, 3), ["exchange", *["compare-exchange"] * (storage == BUFFER)]

        def atomic(kinds, invocation):
            return Step(self.random.choice(kinds), self.who(invocation), storage, cell, self.scope(distance))

        def meeting(invocation):
            group = self.program.around(invocation, WORKGROUP)
            return [Step("barrier", group, scope=WORKGROUP, execution=WORKGROUP)] if self.errs() else []

        write, read = atomic(["atomic store", *updates], giver), atomic(["atomic load", *updates], taker)
        if self.random.random() < 0.5:
            steps = [self.ordered(write, True, False)]
        else:
            steps = [self.fence(giver, distance, True, storage), *meeting(giver), write]
        if self.random.random() < 0.3:
            steps.append(atomic([*updates, *updates, "atomic store"], self.anyone()))
        if self.errs():
            steps.append(Step("store", (giver,), storage, cell))
        if self.random.random() < 0.5:
            return [*steps, self.ordered(read, False, True)]
        return [*steps, read, *meeting(taker), self.fence(taker, distance, False, storage)]

    def anyone(self):
        is_local = self.storage == TILE or not self.with_atomics
        return self.random.randrange(
            self.program.size * (1 if is_local and not self.errs() else self.program.groups)
        )

    def generate(self):
        holder = self.anyone()
        steps = [self.access(holder)]
        for left in reversed(range(self.random.randint(1, 3))):
            taker = self.anyone()
            distance = self.program.distance(holder, taker)
            by_atomic = self.with_atomics and (distance == DEVICE or self.random.random() < 0.4)
            steps += (self.through_atomic if by_atomic else self.through_barrier)(holder, taker, distance)
            holder = taker
            steps += [
                self.access(holder) for _ in range(self.random.choice([0, 0, 1] if left else [1, 1, 2]))
            ]
        if self.errs():
            steps.insert(self.random.randrange(len(steps)), steps.pop(self.random.randrange(len(steps))))
        return replace(self.program, steps=tuple(steps))


def random_program(random, with_atomics=True):
    return _Generator(random, with_atomics).generate()
