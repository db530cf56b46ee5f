"""Random kernels and mutants of real ones, and how `lint` and `run` compare on them.

`python -m tests.checks.hazards.generated COUNT` prints the share of `run`'s findings that `lint` foresees.
"""

import random
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

import spirv_mlir
from spirv_mlir.checks import analyse
from spirv_mlir.checks.hazards.codes import WARNINGS
from spirv_mlir.text.lines import apply_edits
from tests.checks.hazards import shaders
from tests.support import shared

_STEPS = 60_000
_REAL = ["matmul-f16-ampere", "softmax-ampere", "matmul-i8-valhall4", "conv-f32-adreno", "matmul-f32-ampere"]


class _Shader:
    """Mostly sound statements, so that a kernel has few faults and the later ones are reached too."""

    def __init__(self, rng, reads_data=True):
        self.rng, self.counters, self.names = rng, [], 0
        # What makes an address or a branch depend on data, or on an undefined value.
        self.left_out = () if reads_data else ("uint(a[gid])", "w", "n")

    def pick(self, *usual, rare=()):
        rare = [each for each in rare if each not in self.left_out]
        return self.rng.choice(rare if rare and self.rng.random() < 0.08 else usual)

    def number(self, depth=2):
        """An expression of type `uint`."""
        if depth == 0 or self.rng.random() < 0.3:
            constant = f"{self.pick(0, 1, 2, 3, 8, 31, 32, 63)}u"
            return self.pick("id", "id", "u", constant, *self.counters, rare=["uint(a[gid])", "w", "n"])
        a, b = self.number(depth - 1), self.number(depth - 1)
        usual = [f"({a} {sign} {b})" for sign in "+*^&"] + [f"({a} / 4u)", f"({a} % 8u)", f"min({a}, {b})"]
        rare = [f"({a} {sign} ({b} + id))" for sign in ("/", "%", "<<", "-")]
        return self.pick(
            *usual, f"({self.test(0)} ? {a} : {b})", rare=[*rare, f"subgroupShuffleXor({a}, 1u)"]
        )

    def test(self, depth=1):
        return f"{self.number(depth)} {self.pick('<', '>=', '==', '!=')} {self.number(depth)}"

    def index(self, length):
        own = ["id"] * 4 + ["63u - id", "id ^ 1u"] if length == 64 else []
        return self.pick(*own, f"{self.number()} % {length}u", rare=[f"{self.number(1)} + id"])

    def value(self):
        cells = [f"s[{self.index(64)}]", f"v[{self.index(4)}]", "x", "a[gid]", f"int({self.number()})"]
        return self.pick(
            *cells, f"x + {self.pick(*cells)}", rare=["total", "y", "b[id ^ 1u]", "subgroupAdd(x)"]
        )

    def loop(self, depth):
        self.names += 1
        k, end = f"k{self.names}", self.pick("2u", "3u", "5u", "40u", rare=["id", "n", "200u"])
        head = self.pick(
            f"0u; {k} < {end}; {k}++", f"0u; {k} < {end}; {k} += 2u", f"{end}; {k} > 0u; {k} /= 2u"
        )
        self.counters.append(k)
        body = self.block(depth + 1)
        self.counters.pop()
        return f"for (uint {k} = {head}) {{ {body} }}"

    def statement(self, depth):
        kind = self.rng.random()
        if kind < 0.15 and depth < 2:
            return self.loop(depth)
        if kind < 0.3 and depth < 3:
            return f"if ({self.test()}) {{ {self.block(depth + 1)} }} else {{ {self.block(3)} }}"
        leave = self.pick("break", "continue") if self.counters else "return"
        usual = [
            f"{to} = {self.value()};" for to in ("x", "b[gid]", f"s[{self.index(64)}]", f"v[{self.index(4)}]")
        ]
        usual += [f"x += {self.value()};", f"u = {self.number()};", f"u += {self.number(0)};"]
        usual += [f"put({self.index(64)}, x);", *["barrier();"] * (5 if depth == 0 else 1)]
        rare = [f"if ({self.test()}) {leave};", "atomicAdd(total, x);", "subgroupBarrier();", "y = x;"]
        return self.pick(*usual, rare=[*rare, f"w = {self.number()};", f"total = {self.value()};"])

    def block(self, depth):
        return " ".join(self.statement(depth) for _ in range(self.rng.randint(1, 3) if depth else 5))

    def source(self):
        start = self.pick("s[id] = a[gid]; barrier();", rare=["", "s[id / 2u] = 1; barrier();"])
        return f"""void put(uint i, inout int z) {{ s[i] = z; z += 1; }} ‖
            int x = 1, y, v[4] = int[](1, 2, 3, 4); uint u = id, w;
            {start} {self.block(0)} b[gid] = x;"""


def generated(seed, folder, reads_data=True):
    passes = [(), ("--ssa-rewrite",), ("-O",)][seed % 3]
    return shaders.kernel(_Shader(random.Random(seed), reads_data).source(), folder, *passes)


_MUTATIONS = [
    (r"spirv\.ControlBarrier.*", [""]),
    (r"(?<=ControlBarrier )<Workgroup>", ["<Subgroup>"]),
    (r"<AcquireRelease\|WorkgroupMemory>", ["<None>"]),
    (r'spirv\.Store "(Workgroup|Function)".*', [""]),
    (r"(?<=spirv\.Constant )[1-9]\d*(?= : i32)", ["1", "3", "64", "2048"]),
    (r"spirv\.(IAdd|IMul|UDiv|UMod)\b", ["spirv.ISub", "spirv.IAdd"]),
    (r"spirv\.SLessThan\b", ["spirv.SLessThanEqual"]),
]


def mutant(seed):
    """One of IREE's kernels, launched as one workgroup, with one slip in it."""
    rng = random.Random(seed)
    text = shared(f"corpus/kernels/{_REAL[seed % len(_REAL)]}.mlir").read_text()
    text = re.sub(r"(arith\.constant) \d+", r"\1 1", text)
    pattern, others = rng.choice([each for each in _MUTATIONS if re.search(each[0], text)])
    place = rng.choice(list(re.finditer(pattern, text)))
    return text[: place.start()] + rng.choice(others) + text[place.end() :]


def linted(text):
    """With the launch that `simulated` runs."""
    found = spirv_mlir.lint(
        text + "// spirv-mlir: run --push i32=3\n" * ("PushConstant" in text and "hal.exec" not in text)
    )
    assert not [each for each in found if each.code == "internal-error" or each.severity == "error"], found
    return [each for each in found if each.code in WARNINGS]


def simulated(text):
    if "hal.executable" in text:
        return spirv_mlir.run(text, max_steps=_STEPS).diagnostics
    # The default numbers are few and small, so two racing stores would often agree, and a zero hide a fault.
    given = {0: np.arange(1001, 25001, 3, np.int32)} if "bind(0, 0)" in text else {}
    push = np.array([3], np.int32) if "PushConstant" in text else None
    return spirv_mlir.run(text, given, groups=(1,), push=push, max_steps=_STEPS).diagnostics


def _lines(finding):
    return {finding.line, *(place.line for place in finding.related)}


def unmatched(findings, others):
    """Those that no other finding has the code and a place of. Either may show a race at the other access."""
    return [
        each
        for each in findings
        if not any(each.code == other.code and _lines(each) & _lines(other) for other in others)
    ]


def fixed(text):
    """The code of each kind of finding that has a quick fix, and the text after the first such fix."""
    reports = [report for report in analyse(text).reports() if report.code in (*WARNINGS, "needless-barrier")]
    remedies = {report.code: remedy for report in reports[::-1] for remedy in report.remedies()}
    return [(code, apply_edits(text, remedy.edits)) for code, remedy in remedies.items()]


def _print_shares(count, first=0):
    with tempfile.TemporaryDirectory() as folder:
        for name, make in (("generated", lambda seed: generated(seed, Path(folder))), ("mutants", mutant)):
            tally = Counter()
            for seed in range(first, first + count):
                found, happened = linted(text := make(seed)), simulated(text)
                for each in unmatched(found, happened):
                    print(f"{name} {seed}: not confirmed: {each}")
                tally["findings of run"] += len(happened)
                tally["foreseen"] += len(happened) - len(unmatched(happened, found))
                tally["faulty kernels"] += bool(happened)
                tally["with a warning"] += bool(happened and found)
            print(name, dict(tally))


if __name__ == "__main__":
    _print_shares(*map(int, sys.argv[1:]))
