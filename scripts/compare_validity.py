"""Mutates and generates modules, and compares our warnings with spirv-val's verdict on our binary.

Prints each disagreement, and exits with 1 if there is one. Needs spirv-val and glslangValidator.
"""

from __future__ import annotations

import argparse
import sys
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from tests.checks.spirv import seeds
from tests.checks.spirv.differential import KINDS, trials, with_minimal_clause


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=5000, help="how many modules to compare on")
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS, help="where modules come from")
    parser.add_argument("--corpus", type=Path, help="also take seeds from this folder's llvm/ and kernels/")
    options = parser.parse_args()
    own = seeds.own_seeds()
    groups = [own, own, [*seeds.shader_seeds(), *seeds.other_seeds()]]
    if options.corpus:
        groups[-1] += seeds.kernel_seeds(options.corpus / "kernels")
        groups += [[*filter(None, map(with_minimal_clause, seeds.corpus_seeds(options.corpus / "llvm")))]] * 2
    verdicts: Counter[str] = Counter(
        {"valid": 0, "invalid": 0, "unchecked": 0, "missed": 0, "falsely warned": 0}
    )
    for trial in trials(groups, options.seed, options.count, options.kinds):
        verdicts[trial.verdict] += 1
        if not trial.agrees:
            print(trial, "// -----", sep="\n", flush=True)
    print("//", ", ".join(f"{count} {verdict}" for verdict, count in verdicts.items()))
    return int(verdicts["valid"] + verdicts["invalid"] + verdicts["unchecked"] < options.count)


if __name__ == "__main__":
    sys.exit(main())
