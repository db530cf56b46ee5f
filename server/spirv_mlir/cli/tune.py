"""`spirv-mlir tune`: lists, compiles and times the configurations of IREE's kernels."""

from __future__ import annotations

import argparse
import gc
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from spirv_mlir.analysis.iree.space import Kernel, configured_kernels, why_no_kernel, with_candidates
from spirv_mlir.analysis.iree.workload import OTHER
from spirv_mlir.cli.common import STDIO, display_name, load_document, refuse_overwriting, write_output
from spirv_mlir.cli.parallel import default_jobs, map_files
from spirv_mlir.cli.render import trials as render
from spirv_mlir.cli.terminal import Progress, complain, harmless
from spirv_mlir.execute.tuning import folder, session
from spirv_mlir.execute.tuning.arguments import model_calls, shape_of
from spirv_mlir.execute.tuning.budget import shares
from spirv_mlir.execute.tuning.compiler import Compiler, find_compiler
from spirv_mlir.execute.tuning.folder import Scope
from spirv_mlir.execute.tuning.inputs import inputs_of
from spirv_mlir.execute.tuning.model import ranked
from spirv_mlir.execute.tuning.search import POOL
from spirv_mlir.execute.tuning.session import Subject
from spirv_mlir.execute.tuning.spec import kernel_spec, model_spec
from spirv_mlir.execute.tuning.vetting import Job, Vetted, vet
from spirv_mlir.execute.vulkan import Device, DeviceError
from spirv_mlir.text.diagnostics import Severity
from spirv_mlir.text.files import InputError, Source, fingerprint, read_bytes
from spirv_mlir.text.wording import counted, shortened

if TYPE_CHECKING:
    from spirv_mlir.model.document import Document

_DEFAULT_BUDGET, _BUDGET_FOR_EACH = 40, 20
# To `map_files`, vetting one candidate is worth a worker, as a large file is.
_VETTING_BYTES = 10**7


class _File(NamedTuple):
    name: str
    source: Source
    document: Document
    kernels: Sequence[Kernel]

    @property
    def data(self) -> bytes:
        return self.source.encode(self.source.text)


def _count(text: str) -> int:
    if not (text.isdecimal() and len(text) < 9 and 1 <= int(text) <= POOL):
        raise argparse.ArgumentTypeError(f"give a number from 1 to {POOL}")
    return int(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", nargs="?", help="IREE's output at --compile-to=executable-configurations")
    which = parser.add_mutually_exclusive_group().add_argument
    which("--kernel", metavar="NAME|INDEX", help="which of the file's dispatches to tune")
    which("--all", action="store_true", help="tune every dispatch, the slowest the most")
    add("--input", action="append", default=[], metavar="ARRAY", help="an argument's shape, as 8x64xf32")
    add("--function", metavar="NAME", help="the function that takes the inputs, where there are several")
    budgets = f"{_DEFAULT_BUDGET}, or with --all {_BUDGET_FOR_EACH} for each kernel"
    add("--budget", type=_count, metavar="N", help=f"how many configurations to try in all ({budgets})")
    add("-o", "--output", metavar="OUT", help="write FILE with the fastest configurations")
    add("--spec", metavar="OUT", help="write the fastest configurations as an IREE tuning spec")
    add("--device", metavar="NAME|INDEX", help="the Vulkan device; a discrete GPU if there is one")
    add("-j", "--jobs", type=_count, metavar="N", help="how many to compile at once; one for each core")
    add("--format", choices=("text", "json"), default="text", help="the report's form")
    add("--target", metavar="GPU", help="the GPU to assume where a file names none")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--list", action="store_true", help="print the legal configurations, the most promising first")
    add("--prepare", metavar="DIR", help="only compile, into this folder; needs no device")
    add("--measure", metavar="DIR", help="time what --prepare compiled; needs neither IREE nor FILE")


def run(options: argparse.Namespace) -> int:
    _check_call(options)
    # Each candidate leaves a document behind, and documents are cyclic.
    gc.enable()
    options.jobs = options.jobs or default_jobs()
    if options.measure is not None:
        file, scope, subjects = _prepared(options)
    else:
        file, scope = (
            _load(options.file, options),
            Scope(options.all, options.function, [shape_of(each) for each in options.input]),
        )
        indices = range(len(file.kernels)) if options.all else [_chosen(file, options.kernel)]
        if options.list:
            return _list(file, indices[0], scope, options)
        subjects = _subjects(file, indices, scope)
    if all(subject.refusal for subject in subjects):
        raise InputError(f"{file.name}: no kernel can be tuned\n{render.notes(subjects).rstrip()}")
    with _ending_cleanly():
        (_tune if options.prepare is None else _prepare)(file, scope, subjects, options)
    if not scope.is_all and (failure := subjects[0].own_failure):
        complain(f"the file's own configuration is what all others are checked against, but {failure}")
    return int(any(map(_has_failed, subjects)))


def _has_failed(subject: Subject) -> bool:
    return bool(subject.own_failure or (subject.bench and subject.bench.winner.failure))


@contextmanager
def _ending_cleanly() -> Iterator[None]:
    """SIGTERM unwinds as Ctrl-C does, which ends the compilers, removes their folders and keeps the best."""
    ours = os.getpid()

    def stop(number: int, _: object) -> None:
        if os.getpid() != ours:
            os._exit(1)  # A forked worker has nothing to put away.
        sys.exit(128 + number)

    before = signal.signal(signal.SIGTERM, stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def _check_call(options: argparse.Namespace) -> None:
    """A long run must not end in finding that its result has no place."""
    if options.file is None and options.measure is None:
        raise InputError("name a FILE, or a folder with `--measure`")
    if options.list and options.all:
        raise InputError("`--list` takes one kernel; pick it with `--kernel`")
    if options.measure is not None and (options.input or options.function):
        raise InputError("the sizes were fixed by `--prepare`; give `--input` and `--function` to that")
    for flag, path in (("-o", options.output), ("--spec", options.spec)):
        if path is None:
            continue
        if options.list or options.prepare is not None:
            raise InputError(f"`{flag}` needs times, and `--list` and `--prepare` take none")
        if not path or os.path.isdir(path) or not os.path.isdir(os.path.dirname(path) or os.curdir):
            raise InputError(f"{path}: `{flag}` takes a file, in a folder that exists")
    if options.spec and options.output and os.path.realpath(options.spec) == os.path.realpath(options.output):
        raise InputError("`-o` and `--spec` name the same file")
    if options.spec and options.file:
        refuse_overwriting(options.file, options.spec)


def _load(path: str, options: argparse.Namespace) -> _File:
    source, document = load_document(path, options, Severity.ERROR)
    if kernels := configured_kernels(document):
        return _File(display_name(path), source, document, kernels)
    raise InputError(f"{display_name(path)}: no op is configured: {why_no_kernel(document)}")


def _chosen(file: _File, wanted: str | None) -> int:
    names = [kernel.name for kernel in file.kernels]
    every = range(len(names))
    # Beside a matmul or a convolution, the other dispatches seldom matter.
    heavy = [i for i in every if file.kernels[i].config.workload.kind != OTHER]
    picked = heavy if len(heavy) == 1 else list(every)
    if wanted is not None:
        name = wanted.removeprefix("@")
        picked = [i for i in every if wanted == str(i) or name == names[i]]
        picked = picked or [i for i in every if name in names[i] and not name.isdecimal()]
    if len(picked) != 1:
        problem = (
            f"there are {len(picked)} kernels"
            if picked
            else f"there is no kernel `{shortened(wanted or '')}`"
        )
        rows = (f"\n  {i}: @{names[i]}, line {file.kernels[i].config.op.line + 1}" for i in picked or every)
        raise InputError(f"{file.name}: {problem}; pick one with `--kernel`, or give `--all`:{''.join(rows)}")
    if reason := file.kernels[picked[0]].why_fixed:
        raise InputError(f"{file.name}: `@{names[picked[0]]}` cannot be tuned: {reason}")
    return picked[0]


def _subjects(file: _File, indices: Sequence[int], scope: Scope) -> list[Subject]:
    calls = model_calls(file.document, scope.function, scope.inputs)
    subjects = []
    for index in indices:
        kernel = file.kernels[index]
        own = calls.get(kernel.name, ())
        try:
            if scope.function and not own:
                raise InputError(f"`@{shortened(scope.function)}` does not launch it")
            subjects.append(Subject(index, kernel, inputs_of(kernel, own)))
        except InputError as error:
            if not scope.is_all:
                raise InputError(f"{file.name}: `@{kernel.name}` cannot be tuned: {error}") from None
            subjects.append(Subject(index, kernel, str(error)))
    return subjects


def _prepared(options: argparse.Namespace) -> tuple[_File, Scope, list[Subject]]:
    prepared = folder.load(options.measure)
    if options.file and read_bytes(options.file) != read_bytes(prepared.input_path):
        raise InputError(f"{options.file}: {options.measure} was prepared from another text")
    file, scope = _load(options.file or prepared.input_path, options), prepared.scope
    builds = prepared.builds(file.kernels)
    subjects = _subjects(file, range(len(file.kernels)) if scope.is_all else list(builds)[:1], scope)
    counts = [max(len(builds.get(each.index, ())) - 1, 0) for each in subjects]
    for subject, count in zip(subjects, shares(counts, options.budget or sum(counts), counts.__getitem__)):
        subject.builds = builds.get(subject.index, [])[: count + 1]
    return file, scope, subjects


def _list(file: _File, index: int, scope: Scope, options: argparse.Namespace) -> int:
    kernel = file.kernels[index]
    extents = _subjects(file, [index], scope)[0].inputs.extents if scope.inputs else {}
    listed = [candidate for _, candidate in ranked(kernel, extents)[: options.budget]]
    sys.stdout.write(render.configurations(listed, kernel.own, options.format == "json"))
    return 0


def _budget(scope: Scope, subjects: Sequence[Subject], options: argparse.Namespace) -> int:
    return options.budget or (_BUDGET_FOR_EACH * len(subjects) if scope.is_all else _DEFAULT_BUDGET)


def _compilers(file: _File, options: argparse.Namespace) -> session.Compilers:
    return partial(Compiler, find_compiler(), file.document, options.jobs)


@contextmanager
def _progress(unit: str) -> Iterator[session.Progress]:
    done = total = 0

    def step(more_done: int, more_to_come: int) -> None:
        nonlocal done, total
        done, total = done + more_done, total + more_to_come
        bar.show(done, total)

    with closing(Progress(0, unit)) as bar:
        yield step


def _prepare(file: _File, scope: Scope, subjects: Sequence[Subject], options: argparse.Namespace) -> None:
    compilers, is_new = _compilers(file, options), not os.path.exists(options.prepare)
    folder.create(options.prepare)
    ready = [subject for subject in subjects if not subject.refusal]
    try:
        with _progress("compiled") as progress:
            session.prepare(ready, compilers, _budget(scope, ready, options), progress)
    finally:
        if any(subject.builds and not subject.own_failure for subject in ready):
            folder.save(
                options.prepare, file.data, scope, {each.index: each.builds for each in ready if each.builds}
            )
            others = [build for subject in ready for build in subject.builds[1:]]
            done = counted(sum(not build.failure for build in others), "configuration")
            print(render.notes(subjects) if scope.is_all else "", end="")
            print(f"compiled {done} of {len(others)} tried, and the file's own; time them with --measure")
        elif scope.is_all:
            print(render.notes(subjects), end="")
        if is_new:
            with suppress(OSError):
                os.rmdir(options.prepare)  # Only an empty one goes.


def _tune(file: _File, scope: Scope, subjects: Sequence[Subject], options: argparse.Namespace) -> None:
    def vet_all(jobs: Sequence[Job]) -> list[Vetted | str]:
        with closing(map_files(vet, jobs, [_VETTING_BYTES] * len(jobs), options.jobs)) as verdicts:
            return list(verdicts)

    compilers = _compilers(file, options) if options.measure is None else None
    ready = [subject for subject in subjects if not subject.refusal]
    try:
        device = Device(options.device)
    except DeviceError as error:
        raise InputError(str(error)) from None
    try:
        with closing(device), _progress("tried") as progress:
            tuner = session.Tuner(device, vet_all, options.jobs, progress)
            if compilers:
                tuner.search(ready, compilers, _budget(scope, ready, options))
            else:
                tuner.measure(ready)
    finally:
        # Ctrl-C keeps the best so far.
        if any(subject.trials and (scope.is_all or not subject.own_failure) for subject in ready):
            _finish(file, scope, subjects, harmless(device.info.name), options)


def _finish(
    file: _File, scope: Scope, subjects: Sequence[Subject], device: str, options: argparse.Namespace
) -> None:
    winners = [(each.kernel, each.winner) for each in subjects if each.winner != each.kernel.own]
    try:
        if options.output:
            text = with_candidates(file.source.text, winners)
            is_in_place = options.file and os.path.realpath(options.file) == os.path.realpath(options.output)
            write_output(
                options.output, file.source.encode(text), fingerprint(file.data) if is_in_place else None
            )
        if options.spec:
            spec = (
                model_spec(winners) if scope.is_all else kernel_spec(subjects[0].kernel, subjects[0].winner)
            )
            write_output(options.spec, spec.encode())
    finally:
        stream, as_json = (
            sys.stderr if STDIO in (options.output, options.spec) else sys.stdout,
            options.format == "json",
        )
        if scope.is_all:
            stream.write((render.model_json if as_json else render.model_text)(subjects, device))
        else:
            stream.write((render.kernel_json if as_json else render.kernel_text)(subjects[0], device))
