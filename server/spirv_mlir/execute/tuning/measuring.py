"""Checks candidates' numbers on a device, and times each beside the file's own configuration."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from statistics import median
from typing import NamedTuple

from spirv_mlir.analysis.iree.candidates import Candidate
from spirv_mlir.execute.tuning.agreement import Sample, difference, results_in, sample_difference
from spirv_mlir.execute.tuning.inputs import Inputs, made_up_buffers
from spirv_mlir.execute.tuning.vetting import Vetted
from spirv_mlir.execute.vulkan import Device, DeviceError
from spirv_mlir.execute.vulkan.messages import Kernel
from spirv_mlir.simulator.values import Array

# A burst runs a row of dispatches again and again, and the last row is timed.
_BURST_SECONDS, _ROW_SECONDS, _LEAST_REPEATS, _MOST_REPEATS = 0.04, 0.005, 3, 32
# An idle GPU lowers its clock to a fraction, and is slow to raise it.
_WARM_UP_SECONDS = 2.0
# Those within this much of the best are timed again, in turns.
_CLOSE, _MOST_FINALISTS, _ROUNDS = 0.9, 5, 5
# A smaller gain is noise, and no reason to change the file.
_LEAST_GAIN = 1.02


class Trial(NamedTuple):
    """`speed_up` is over the file's own configuration, timed beside it. Only that one has both a time and a
    `failure`, where it gives wrong numbers."""

    candidate: Candidate
    seconds: float | None = None
    speed_up: float | None = None
    failure: str = ""
    is_original: bool = False


class Bench:
    """The first candidate that it gets must be the file's own configuration."""

    def __init__(self, device: Device, inputs: Inputs) -> None:
        self._device, self._inputs = device, inputs
        self._sample: Sample = ()
        # The results of the first candidate that agrees with the simulator.
        self._expected: Sequence[Array] = ()
        self._kernels: dict[int, Kernel] = {}
        self._trials: list[Trial] = []
        self._is_warm = False

    @property
    def own(self) -> Trial:
        return self._trials[0]

    @property
    def trials(self) -> list[Trial]:
        """The fastest first, and the failures last.

        Each time is the file's own over the speed-up, which takes out the drift of the GPU's clock.
        """
        own = (self.own.seconds or 0) if self._trials else 0
        steady = [each._replace(seconds=each.speed_up and own / each.speed_up) for each in self._trials]
        return sorted(steady, key=lambda trial: (bool(trial.failure), -(trial.speed_up or 0)))

    @property
    def winner(self) -> Trial:
        """Any candidate that is right beats a file's own that is wrong."""
        best = self.trials[0]
        return best if self.own.failure or (best.speed_up or 0) >= _LEAST_GAIN else self.own

    def add(self, batch: Sequence[tuple[Candidate, Vetted | str]]) -> Iterator[Trial]:
        """Takes each candidate with its kernel, or with why it has none. Ends if the file's own fails.

        All are checked before any is timed, as the GPU idles while the driver compiles and we compare.
        """
        self._device.load(made_up_buffers(self._inputs))
        self._is_warm = False
        checked: list[tuple[Trial, Kernel | None]] = []
        for candidate, vetted in batch:
            is_original = not self._trials and not checked
            checked.append(self._checked(Trial(candidate, is_original=is_original), vetted))
            if is_original and checked[0][1] is None:
                break
        for trial, kernel in checked:
            try:
                outcome = self._timed(trial, kernel) if kernel else trial
            except DeviceError as error:
                outcome, self._is_warm = trial._replace(seconds=None, failure=str(error)), False
            self._trials.append(outcome)
            yield outcome
            if self.own.seconds is None:
                return

    def _checked(self, trial: Trial, vetted: Vetted | str) -> tuple[Trial, Kernel | None]:
        """The trial with a first, cold time and the kernel that is to be timed, or with why there is none."""
        if isinstance(vetted, str):
            return trial._replace(failure=vetted), None
        try:
            first = self._device.run(vetted.kernel, self._inputs.result_slots)
        except DeviceError as error:
            return trial._replace(failure=str(error)), None
        self._sample = self._sample or vetted.sample
        results = results_in(self._inputs, first.buffers)
        wrong = sample_difference(self._inputs, results, self._sample)
        wrong = wrong or difference(self._inputs, results, self._expected)
        if wrong and not trial.is_original:
            return trial._replace(failure=f"wrong numbers: {wrong}"), None
        if not wrong:
            self._expected = self._expected or [each.copy() for each in results]
        failure = wrong and f"wrong numbers on this device: {wrong}"
        return trial._replace(seconds=first.seconds, failure=failure), vetted.kernel

    def _timed(self, trial: Trial, kernel: Kernel) -> Trial:
        self._kernels[len(self._trials)] = kernel
        own = self._burst(self._kernels[0], (trial if trial.is_original else self.own).seconds)
        seconds = own if trial.is_original else self._burst(kernel, trial.seconds)
        return trial._replace(seconds=seconds, speed_up=own / seconds)

    def _burst(self, kernel: Kernel, guess: float | None) -> float:
        repeats = min(max(int(_ROW_SECONDS / (guess or 1e-6)), _LEAST_REPEATS), _MOST_REPEATS)
        warming = _BURST_SECONDS if self._is_warm or self._device.info.kind == "CPU" else _WARM_UP_SECONDS
        self._is_warm = True
        # A coarse clock can give 0.
        return max(median(self._device.time(kernel, repeats, warming)), 1e-9)

    def settle(self) -> None:
        """Times the close ones again, until the best is one that has been. One lucky time must not win."""
        settled = {0}
        while True:
            gains = {i: trial.speed_up or 0 for i, trial in enumerate(self._trials) if not trial.failure}
            order = sorted(gains, key=lambda index: -gains[index])
            close = [
                i
                for i in order[:_MOST_FINALISTS]
                if i not in settled and gains[i] >= _CLOSE * gains[order[0]]
            ]
            if not order or (order[0] in settled and (len(settled) > 1 or not close)):
                return
            self._time_in_turns(close)
            settled.update(close)

    def _time_in_turns(self, finalists: Sequence[int]) -> None:
        times: dict[int, list[float]] = {index: [] for index in (0, *finalists)}
        for _ in range(_ROUNDS):
            for index in list(times):
                trial = self._trials[index]
                try:
                    times[index].append(self._burst(self._kernels[index], trial.seconds))
                except DeviceError as error:
                    if trial.is_original:
                        return
                    self._trials[index] = Trial(trial.candidate, failure=str(error))
                    self._is_warm = False
                    del times[index]
        for index, each in times.items():
            seconds = median(each)
            self._trials[index] = self._trials[index]._replace(
                seconds=seconds, speed_up=median(times[0]) / seconds
            )
