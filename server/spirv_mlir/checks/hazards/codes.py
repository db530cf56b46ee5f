"""The manual pages of the hazards. `lint` and `run` report them under the same codes."""

# A page starts on the line of its code.
# ruff: noqa: E501

from spirv_mlir.checks.registry import describe
from spirv_mlir.text.diagnostics import Severity

_WARNINGS = {
    "data-race": """Finds two invocations that touch the same bytes, one of them writing, with nothing to order them.

    What is read, or what stays in memory, then depends on timing. A barrier orders only the invocations of
    its scope, and only the memory that its semantics, or a memory barrier beside it, name. Nothing orders
    two workgroups. Two atomic accesses are no race, nor are two stores of one and the same value.

    In the samples, `%id` numbers 64 invocations, and `%mine` and `%first` point into workgroup memory.

    Bad:
        spirv.Store "Workgroup" %mine, %id : i32
        %x = spirv.Load "Workgroup" %first : i32
    Good:
        spirv.Store "Workgroup" %mine, %id : i32
        spirv.ControlBarrier <Workgroup>, <Workgroup>, <AcquireRelease|WorkgroupMemory>
        %x = spirv.Load "Workgroup" %first : i32
    """,
    "divergent-barrier": """Finds a barrier that only some invocations of its scope reach, or that they reach unequally often.

    Those that arrive may wait for ever, or go on too early. A cooperative-matrix op needs its whole scope too.

    In the samples, `%id` numbers 64 invocations.

    Bad:
        %low = spirv.ULessThan %id, %c32 : i32
        spirv.mlir.selection {
          spirv.BranchConditional %low, ^then, ^end
        ^then:
          spirv.ControlBarrier <Workgroup>, <Workgroup>, <AcquireRelease|WorkgroupMemory>
          spirv.Branch ^end
        ^end:
          spirv.mlir.merge
        }
    Good:
        %low = spirv.ULessThan %id, %c32 : i32
        spirv.mlir.selection {
          spirv.BranchConditional %low, ^then, ^end
        ^then:
          spirv.Branch ^end
        ^end:
          spirv.mlir.merge
        }
        spirv.ControlBarrier <Workgroup>, <Workgroup>, <AcquireRelease|WorkgroupMemory>
    """,
    "out-of-bounds": """Finds an access through an index outside its own array, vector or matrix, or outside a buffer of known size.

    Each index counts by itself, so one that runs over into the next row is a fault too. Working out such a
    pointer is none, as long as nothing is read or written through it.

    In the samples, `%id` numbers 64 invocations, and `!tile` points to an array of 64 elements.

    Bad:
        %next = spirv.IAdd %id, %c1 : i32
        %cell = spirv.AccessChain %tile[%next] : !tile, i32 -> !spirv.ptr<i32, Workgroup>
        spirv.Store "Workgroup" %cell, %id : i32
    Good:
        %next = spirv.IAdd %id, %c1 : i32
        %wrapped = spirv.UMod %next, %c64 : i32
        %cell = spirv.AccessChain %tile[%wrapped] : !tile, i32 -> !spirv.ptr<i32, Workgroup>
        spirv.Store "Workgroup" %cell, %id : i32
    """,
    "uninitialized-read": """Finds a read of memory that nothing wrote, whose value reaches a buffer, a branch, an address or an atomic.

    Workgroup, private and function variables start with whatever was there before. Copying such a value, or
    selecting it away, is no fault.

    In the samples, `%out` points into a buffer.

    Bad:
        %sum = spirv.Variable : !spirv.ptr<i32, Function>
        %x = spirv.Load "Function" %sum : i32
        spirv.Store "StorageBuffer" %out, %x : i32
    Good:
        %sum = spirv.Variable init(%c0) : !spirv.ptr<i32, Function>
        %x = spirv.Load "Function" %sum : i32
        spirv.Store "StorageBuffer" %out, %x : i32
    """,
    "undefined-result": """Finds an op whose result is undefined, and reaches a buffer, a branch, an address or an atomic.

    That is a division by zero, a shift by the width or more, a negative operand of a signed remainder in a
    shader, a conversion out of range, an overflow under `no_signed_wrap`, a shuffle from an inactive
    lane, or a `spirv.Undef`. Each GPU may give another number.

    In the samples, `%id` numbers 64 invocations, and `%out` points into a buffer.

    Bad:
        %bit = spirv.ShiftLeftLogical %c1, %id : i32, i32
        spirv.Store "StorageBuffer" %out, %bit : i32
    Good:
        %place = spirv.UMod %id, %c32 : i32
        %bit = spirv.ShiftLeftLogical %c1, %place : i32, i32
        spirv.Store "StorageBuffer" %out, %bit : i32
    """,
    "forbidden-access": """Finds a store to what is `non_writable`, or a load from what is `non_readable`.

    A driver trusts these decorations: it may drop the store, or keep the memory in a read-only cache.

    In the samples, `%in` points into a `non_writable` buffer, and `%out` into a plain one.

    Bad:
        spirv.Store "StorageBuffer" %in, %id : i32
    Good:
        spirv.Store "StorageBuffer" %out, %id : i32
    """,
    "endless-loop": """Finds a loop whose exit test can never change, or a run that passes its limit of steps.

    A kernel that does not end hangs the GPU until the driver resets it.

    Bad:
        spirv.mlir.loop {
          spirv.Branch ^head(%c0 : i32)
        ^head(%i: i32):
          %more = spirv.ULessThan %i, %c32 : i32
          spirv.BranchConditional %more, ^next, ^end
        ^next:
          spirv.Branch ^head(%i : i32)
        ^end:
          spirv.mlir.merge
        }
    Good:
        spirv.mlir.loop {
          spirv.Branch ^head(%c0 : i32)
        ^head(%i: i32):
          %more = spirv.ULessThan %i, %c32 : i32
          spirv.BranchConditional %more, ^next, ^end
        ^next:
          %j = spirv.IAdd %i, %c1 : i32
          spirv.Branch ^head(%j : i32)
        ^end:
          spirv.mlir.merge
        }
    """,
    "device-limit": """Finds workgroup memory, a workgroup size, or a count of invocations or workgroups that the target does not allow.

    The limits are those of the `#spirv.target_env` or IREE's target around the module, or of the `target`
    setting. With a Vulkan `--target-env` and no target, it is an info where the kernel needs more than every
    Vulkan device must give.

    In the samples, the target allows 128 invocations.

    Bad:
        spirv.ExecutionMode @main "LocalSize", 16, 16, 1
    Good:
        spirv.ExecutionMode @main "LocalSize", 16, 8, 1
    """,
}
_HINTS = {
    "needless-barrier": """Finds a barrier that keeps no two accesses apart.

    With every other barrier in its place, no invocation touches after this one what another touched before
    it, unless both only read. It is given only where every address and branch of the kernel is known.

    In the samples, `%id` numbers 64 invocations, and `%mine` points to each one's own element.

    Bad:
        spirv.Store "Workgroup" %mine, %id : i32
        spirv.ControlBarrier <Workgroup>, <Workgroup>, <AcquireRelease|WorkgroupMemory>
        %x = spirv.Load "Workgroup" %mine : i32
    Good:
        spirv.Store "Workgroup" %mine, %id : i32
        %x = spirv.Load "Workgroup" %mine : i32
    """,
    "hazards-cut-short": """Names the barriers and accesses to workgroup memory that the search for hazards did not reach, and says why.

    A branch may depend on a buffer's contents, no guess for the push constants may take it, or the work for
    one kernel may have met its bound. What was found elsewhere stands. A `// spirv-mlir: run` comment gives the
    search a launch, and `spirv-mlir run` checks with data.
    """,
}
describe(
    "strided-access",
    Severity.INFO,
    """Finds a load or store for which a subgroup touches at least four times the sectors of a buffer that its bytes would fill.

    A GPU fetches whole sectors of 32 bytes, so most of that traffic is wasted unless a cache keeps it for a later
    access. Let neighbouring lanes use neighbouring elements, through workgroup memory if need be. It is given once
    for a buffer's loads and once for its stores, from 16 sectors up. `spirv-mlir profile` counts them all.

    Bad:  `data[lane * 32 + k]`
    Good: `data[k * 32 + lane]`
    """,
)
describe(
    "run-comment",
    Severity.WARNING,
    """Finds a `// spirv-mlir: run` comment that gives its kernel no launch.

    `run` refuses it, and `lint` checks the kernel as if it were not there.

    Bad:  `// spirv-mlir: run --group 4`
    Good: `// spirv-mlir: run --groups 4`
    """,
)
WARNINGS, HINTS = tuple(_WARNINGS), tuple(_HINTS)

for _pages, _severity in ((_WARNINGS, Severity.WARNING), (_HINTS, Severity.HINT)):
    for _code, _page in _pages.items():
        describe(_code, _severity, _page)
