"""Mutates the valid binaries in a folder, and compares `lint`'s verdict on each mutant with spirv-val's."""

from __future__ import annotations

import argparse
import random
import sys
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from scripts.binary_mutations import mutated, slipped
from tests.binary.differential import judge, rejection


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="searched for *.spv")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=2000, help="how many mutants to compare on")
    parser.add_argument("--target-env", default="vulkan1.3")
    parser.add_argument("--max-bytes", type=int, default=20_000, help="leave larger binaries out")
    options = parser.parse_args()
    paths = [
        path for path in sorted(options.folder.rglob("*.spv")) if path.stat().st_size <= options.max_bytes
    ]
    paths = [path for path in paths if not rejection(path.read_bytes(), options.target_env)]
    if not paths:
        parser.error(f"{options.folder} has no valid binary")
    chance, verdicts, disagreements = random.Random(options.seed), Counter[str](), 0
    while verdicts.total() < options.count:
        path, seed = chance.choice(paths), chance.getrandbits(32)
        mutate = mutated if seed % 4 == 0 else slipped
        if (mutant := mutate(path.read_bytes(), seed)) == path.read_bytes():
            continue
        trial = judge(mutant, options.target_env)
        verdicts[trial.verdict] += 1
        if not trial.agrees:
            disagreements += 1
            print(f"{trial.verdict}: {trial.reason[:250]} ({path}, mutation {seed})", flush=True)
    print(", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common()))
    return int(disagreements > 0)


if __name__ == "__main__":
    sys.exit(main())
