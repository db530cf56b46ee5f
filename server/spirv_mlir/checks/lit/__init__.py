"""CHECK lines that can never bite, or never pass."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from spirv_mlir.checks.registry import check, describe
from spirv_mlir.text.diagnostics import Diagnostic, Severity

describe(
    "run-line",
    Severity.ERROR,
    """Marks what `mlir-opt`, `iree-opt` or FileCheck said when an editor was asked to run a piece of a test.

    `lint` never reports it, since it starts no program.

    Bad:  `// CHECK: spirv.IMul` where the output has `spirv.IAdd`
    Good: `// CHECK: spirv.IAdd`
    """,
)
_OTHER_CODES = {
    "check-never-read": """Finds a comment that looks like a directive, but that FileCheck passes over.

    Its prefix or suffix is misspelt, it lacks its colon, or no RUN line names its prefix. The test then
    passes without that check.

    Bad:  `// CHECK-NEXT spirv.Return`
    Good: `// CHECK-NEXT: spirv.Return`
    """,
    "check-unused-prefix": """Finds a prefix that a RUN line gives to FileCheck, and that no directive has.

    Bad:  `FileCheck %s --check-prefixes=CHECK,WIDE` with no `WIDE:` line
    Good: the same with `// WIDE: i64`
    """,
    "check-undefined-capture": """Finds a `[[NAME]]` that no earlier directive of the same run has defined.

    Bad:  `// CHECK: spirv.ReturnValue %[[SUM]]` alone
    Good: the same after `// CHECK: %[[SUM:.+]] = spirv.IAdd`
    """,
    "check-malformed": """Finds a directive that FileCheck refuses.

    Its suffix or count is wrong; its pattern is empty, lacks a closing bracket, or has a bad regular
    expression or a `[[…]]` that is no capture; a label has a capture; or it must follow another directive
    and is the first.

    Bad:  `// CHECK-LABEL: @[[NAME:.+]]`
    Good: `// CHECK-LABEL: @main`
    """,
}
for _code, _documentation in _OTHER_CODES.items():
    describe(_code, Severity.WARNING, _documentation)


@check("check-unknown-op", "file", severity=Severity.WARNING, second_tier=True, also=_OTHER_CODES)
def check_lines(lines: Sequence[str]) -> Iterable[Diagnostic]:
    """Finds a `spirv.` op in a CHECK line that does not exist.

    Such a `CHECK` can never pass, and such a `CHECK-NOT` can never fail.

    Bad:  `// CHECK-NOT: spirv.IAddd`
    Good: `// CHECK-NOT: spirv.IAdd`
    """
    from spirv_mlir.checks.lit.findings import findings  # Only a lit test pays for the import.

    return findings(lines)
