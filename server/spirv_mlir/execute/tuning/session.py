"""Takes kernels through the tuner: compiles for later, searches on a device, or times what was compiled."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from functools import cache, cached_property

from spirv_mlir.analysis.iree.candidates import Candidate
from spirv_mlir.analysis.iree.space import Kernel
from spirv_mlir.execute.tuning.budget import shares
from spirv_mlir.execute.tuning.compiler import Build, Compiler
from spirv_mlir.execute.tuning.inputs import Inputs
from spirv_mlir.execute.tuning.measuring import Bench, Trial
from spirv_mlir.execute.tuning.merits import merits
from spirv_mlir.execute.tuning.model import ranked, sized, whole_cost
from spirv_mlir.execute.tuning.search import Search
from spirv_mlir.execute.tuning.vetting import Job, Vetted
from spirv_mlir.execute.vulkan import Device

# Is told how many more steps are done, and how many more are to come.
Progress = Callable[[int, int], None]
Compilers = Callable[[Kernel, Sequence[int]], Compiler]
_NO_OTHER = "no other configuration passes the rules"


class Subject:
    """A kernel, and how far it has come. `inputs` is the reason, if it cannot be launched."""

    def __init__(self, index: int, kernel: Kernel, inputs: Inputs | str) -> None:
        self.index, self.kernel, self._inputs = index, kernel, inputs
        self.builds: list[Build] = []
        self.bench: Bench | None = None
        # What the winner does better than the file's own, once that is settled.
        self.merits = ""

    @property
    def refusal(self) -> str:
        return self._inputs if isinstance(self._inputs, str) else ""

    @property
    def inputs(self) -> Inputs:
        assert not isinstance(self._inputs, str)
        return self._inputs

    @property
    def trials(self) -> list[Trial]:
        return self.bench.trials if self.bench else []

    @property
    def own_failure(self) -> str:
        """Why the file's own configuration has no binary, or no time."""
        if self.bench and self.trials:
            return "" if self.bench.own.seconds else self.bench.own.failure
        return self.builds[0].failure if self.builds else ""

    @property
    def winner(self) -> Candidate:
        return self.bench.winner.candidate if self.bench and self.trials else self.kernel.own

    @property
    def why_alone(self) -> str:
        """Why no other configuration is tried."""
        return self.kernel.why_fixed or ("its share of the budget is none" if self.others else _NO_OTHER)

    @cached_property
    def others(self) -> list[tuple[float, Candidate]]:
        own = self.kernel.own
        return [pair for pair in ranked(self.kernel, self.inputs.extents) if pair[1] != own]

    def search(self, memory: int | None = None) -> Search:
        fitting = [pair for pair in self.others if memory is None or pair[1].memory <= memory]
        return Search(sized(self.kernel.config, self.inputs.extents), fitting)


def prepare(subjects: Sequence[Subject], compilers: Compilers, budget: int, progress: Progress) -> None:
    """With no device, the model guesses where the time is."""
    searches = cache(lambda index: subjects[index].search())
    guesses = [
        whole_cost(sized(each.kernel.config, each.inputs.extents), each.kernel.own) * each.inputs.launches
        for each in subjects
    ]
    counts = shares(guesses, budget, lambda index: len(searches(index)))
    progress(0, sum(counts) + len(subjects))
    for index, (subject, count) in enumerate(zip(subjects, counts)):
        candidates = [subject.kernel.own, *(searches(index).pick(count) if count else ())]
        with closing(compilers(subject.kernel, subject.inputs.workload).build(candidates)) as built:
            for build in built:
                subject.builds.append(build)
                progress(1, 0)
                if subject.own_failure:
                    break


class Tuner:
    """`vet_all` gives the verdicts on some jobs, of which `jobs` can be worked on at once."""

    def __init__(
        self,
        device: Device,
        vet_all: Callable[[Sequence[Job]], Iterable[Vetted | str]],
        jobs: int,
        progress: Progress,
    ) -> None:
        self._device, self._vet_all, self._jobs, self._progress = device, vet_all, jobs, progress

    def measure(self, subjects: Sequence[Subject]) -> None:
        """Times what `prepare` has built."""
        self._progress(0, sum(len(subject.builds) for subject in subjects))
        size = 4 * self._jobs
        for subject in subjects:
            for first in range(0, len(subject.builds), size):
                if not first or not subject.own_failure:
                    self._attempt(subject, subject.builds[first : first + size])
            self._settle(subject)

    def search(self, subjects: Sequence[Subject], compilers: Compilers, budget: int) -> None:
        """Times each kernel as it is, and then shares the budget out by those times, the longest first."""
        self._progress(0, len(subjects))
        for subject in subjects:
            subject.builds += compilers(subject.kernel, subject.inputs.workload).build([subject.kernel.own])
            self._attempt(subject, subject.builds)
        times = {
            each: seconds * each.inputs.launches
            for each in subjects
            if each.bench and (seconds := each.bench.own.seconds)
        }
        order = sorted(times, key=lambda subject: -times[subject])
        searches = cache(lambda index: order[index].search(self._device.info.limits.workgroup_memory))
        counts = shares([times[each] for each in order], budget, lambda index: len(searches(index)))
        self._progress(0, sum(counts))
        for index, (subject, count) in enumerate(zip(order, counts)):
            if count:
                self._steer(
                    subject, compilers(subject.kernel, subject.inputs.workload), searches(index), count
                )

    def _steer(self, subject: Subject, compiler: Compiler, search: Search, budget: int) -> None:
        """Each batch is picked with the times of those before it, and nothing compiles while one is timed."""
        size = max(min(self._jobs, -(-budget // 2)), 2)
        while picked := search.pick(min(size, budget)):
            budget -= len(picked)
            subject.builds += compiler.build(picked)
            for trial in self._attempt(subject, subject.builds[-len(picked) :]):
                search.record(trial.candidate, trial.speed_up)
        self._settle(subject)

    def _attempt(self, subject: Subject, builds: Sequence[Build]) -> list[Trial]:
        jobs = [
            self._job(subject, build)._replace(is_reference=build is subject.builds[0]) for build in builds
        ]
        verdicts = list(zip([build.candidate for build in builds], self._vet_all(jobs)))
        subject.bench = subject.bench or Bench(self._device, subject.inputs)
        trials = []
        for trial in subject.bench.add(verdicts):
            trials.append(trial)
            self._progress(1, 0)
        return trials

    def _job(self, subject: Subject, build: Build) -> Job:
        return Job(build, subject.inputs, self._device.info, subject.kernel.config.subgroup_size)

    def _settle(self, subject: Subject) -> None:
        if not subject.bench or subject.own_failure:
            return
        subject.bench.settle()
        winner = subject.bench.winner
        if not winner.is_original and not subject.bench.own.failure:
            pair = (
                subject.builds[0],
                next(each for each in subject.builds if each.candidate == winner.candidate),
            )
            verdicts = self._vet_all(
                [self._job(subject, build)._replace(wants_counts=True) for build in pair]
            )
            counts = [each.counts for each in verdicts if isinstance(each, Vetted) and each.counts]
            subject.merits = merits(*counts) if len(counts) == 2 else ""
