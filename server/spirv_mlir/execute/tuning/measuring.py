"""Checks candidates' numbers on a device, and times each beside the file's own configuration."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from statistics import median
from typing import NamedTuple

from spirv_mlir.analysis.bindings import Slot
from spirv_mlir.analysis.iree.space import Candidate
from spirv_mlir.execute.tuning.inputs import Inputs, made_up_buffers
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
    """`speed_up` is over the file's own configuration, timed beside it. A `failure` has none."""

    candidate: Candidate
    seconds: float | None = None
    speed_up: float | None = None
    failure: str = ""
    is_original: bool = False


class Bench:
    """The first batch must be just the file's own configuration."""

    def __init__(self, device: Device, inputs: Inputs) -> None:
        self._device, self._inputs = device, inputs
        self._expected: Mapping[Slot, Array] = {}
        self._kernels: dict[int, Kernel] = {}
        self._trials: list[Trial] = []
        device.load(made_up_buffers(inputs))

    @property
    def trials(self) -> list[Trial]:
        """The fastest first, and the failures last."""
        return sorted(self._trials, key=lambda trial: -(trial.speed_up or 0))

    @property
    def winner(self) -> Trial:
        best = self.trials[0]
        return best if (best.speed_up or 0) >= _LEAST_GAIN else self._trials[0]

    def add(self, batch: Sequence[tuple[Candidate, Kernel | str]]) -> Iterator[Trial]:
        """Takes each candidate with its kernel, or with why it is left out.

        All are checked before any is timed, as the GPU idles while the driver compiles and we compare.
        """
        checked = [self._checked(vetted) for _, vetted in batch]
        is_warm = False
        for (candidate, _), outcome in zip(batch, checked):
            if isinstance(outcome, str):
                trial = Trial(candidate, failure=outcome)
            else:
                try:
                    trial, is_warm = self._timed(candidate, *outcome, is_warm), True
                except DeviceError as error:
                    trial, is_warm = Trial(candidate, failure=str(error)), False
            self._trials.append(trial._replace(is_original=not self._trials))
            yield self._trials[-1]

    def _checked(self, vetted: Kernel | str) -> tuple[Kernel, float] | str:
        """The kernel with a first, cold time, or why it has none."""
        if isinstance(vetted, str):
            return vetted
        try:
            first = self._device.run(vetted, self._inputs.result_slots)
        except DeviceError as error:
            return str(error)
        self._expected = self._expected or first.buffers
        difference = self._inputs.difference(first.buffers, self._expected)
        return f"wrong numbers: {difference}" if difference else (vetted, first.seconds)

    def _timed(self, candidate: Candidate, kernel: Kernel, guess: float, is_warm: bool) -> Trial:
        self._kernels[len(self._trials)] = kernel
        own = self._burst(self._kernels[0], self._trials[0].seconds if self._trials else guess, is_warm)
        seconds = self._burst(kernel, guess) if self._trials else own
        return Trial(candidate, seconds, own / seconds)

    def _burst(self, kernel: Kernel, guess: float | None, is_warm: bool = True) -> float:
        repeats = min(max(int(_ROW_SECONDS / (guess or 1e-6)), _LEAST_REPEATS), _MOST_REPEATS)
        warming = _BURST_SECONDS if is_warm or self._device.info.kind == "CPU" else _WARM_UP_SECONDS
        # A coarse clock can give 0.
        return max(median(self._device.time(kernel, repeats, warming)), 1e-9)

    def settle(self) -> None:
        """Times the close ones again, until the best is one that has been. One lucky time must not win."""
        settled = {0}
        while True:
            gains = {index: trial.speed_up for index, trial in enumerate(self._trials) if trial.speed_up}
            order = sorted(gains, key=lambda index: -gains[index])
            close = [
                i
                for i in order[:_MOST_FINALISTS]
                if i not in settled and gains[i] >= _CLOSE * gains[order[0]]
            ]
            if order[0] in settled and (len(settled) > 1 or not close):
                return
            self._time_in_turns(close)
            settled.update(close)

    def _time_in_turns(self, finalists: Sequence[int]) -> None:
        times: dict[int, list[float]] = {index: [] for index in (0, *finalists)}
        for turn in range(_ROUNDS):
            for index in list(times):
                trial = self._trials[index]
                try:
                    times[index].append(
                        self._burst(self._kernels[index], trial.seconds, is_warm=turn + index > 0)
                    )
                except DeviceError as error:
                    if trial.is_original:
                        return
                    self._trials[index] = Trial(trial.candidate, failure=str(error))
                    del times[index]
        for index, each in times.items():
            seconds = median(each)
            self._trials[index] = self._trials[index]._replace(
                seconds=seconds, speed_up=median(times[0]) / seconds
            )
