"""Predicting what a job should cost on this machine."""

import dataclasses
from collections.abc import Iterable, Sequence
from typing import Unpack

from pixrush import _arguments, _core
from pixrush._job import Files, Job, JobOptions, Operation
from pixrush._types import Engine


@dataclasses.dataclass(frozen=True)
class Estimate:
    """One engine's cost for a job, without start-up."""

    __module__ = "pixrush"

    engine: str
    refusal: str | None
    """Why the engine cannot do the job, if it cannot. The figures are then 0."""
    seconds: float
    bound: str
    """What takes most of the time: `launches`, `host`, `cores`, `copies`, `link`, `memory`,
    `kernels`, `serial` or `units`."""
    limit_seconds: float
    """The time that the job would take if only the link, the GPU's memory or the CPU's cores
    counted."""
    limit_bound: str
    """Which of those three sets `limit_seconds`."""
    cpu_seconds: float
    """The CPU time of all threads."""
    board_joules: float | None
    """The energy of the GPU's whole board during `seconds`, or `None` if the CPU does the work."""
    chosen_images: int
    """How many of the job's images `auto` gives this engine."""


@dataclasses.dataclass(frozen=True)
class Expectation:
    """What a job should cost on each engine. It prints as a table."""

    __module__ = "pixrush"

    estimates: dict[str, Estimate]
    """The estimates for `auto` and for every named engine."""
    reason: str
    """What `auto` does with the job, and why."""
    choices: list[str]
    """The engine that `auto` picks for each of the job's files."""
    start_up_seconds: float
    """The time that the first use of the GPU adds, or 0 if CUDA has started or there is no GPU."""
    calibrated: bool
    """Whether the figures come from this machine's calibration, and not from built-in ones."""
    _text: str = dataclasses.field(repr=False)

    @property
    def seconds(self) -> float:
        """The expected time with the engine `auto`."""
        return self.estimates["auto"].seconds

    def __str__(self) -> str:
        return self._text


@dataclasses.dataclass(frozen=True)
class Verdict:
    """The assessment of a time that you measured. It prints as its advice."""

    __module__ = "pixrush"

    good: bool
    ratio: float
    """The measured time divided by the expected time."""
    cause: str
    """The likeliest cause of a bad time: `start_up`, `small_batch`, `small_transfers`,
    `pageable_memory`, `cpu_engine`, `no_wait` or `unknown`. A good time has `none`, or
    `small_batch` if a larger batch is far faster."""
    advice: str

    def __str__(self) -> str:
        return self.advice


@dataclasses.dataclass(frozen=True)
class BudgetStep:
    """One step of a chain."""

    __module__ = "pixrush"

    operation: str
    engine: str
    """The engine that `auto` picks, or `auto` if it splits the images among engines."""
    seconds: float
    share: float
    """The step's fraction of a frame's time."""
    bound: str


@dataclasses.dataclass(frozen=True)
class FrameBudget:
    """A chain of steps that runs once for each frame. It prints as a table."""

    __module__ = "pixrush"

    steps: list[BudgetStep]
    frame_seconds: float
    seconds: float
    """The time of all steps, run one after another."""
    fits: bool
    _text: str = dataclasses.field(repr=False)

    def __str__(self) -> str:
        return self._text


@dataclasses.dataclass(frozen=True)
class Calibration:
    """The result of `calibrate`."""

    __module__ = "pixrush"

    path: str
    """The path of the file in which the calibration is stored."""
    seconds: float
    """How long the calibration took."""
    median_error: float
    """The calibrated model's median error on the calls that were timed, as a fraction of their
    times."""


def _checked(job: object) -> Job:
    if not isinstance(job, Job):
        raise TypeError(f"a job must be a pixrush.Job, and not {type(job).__name__}")
    return job


class Expecting:
    """The predictions, as methods of `Context` and as functions of the module."""

    def _context_for_jobs(self, jobs: Sequence[Job]) -> _core.Context:
        raise NotImplementedError

    def expect(
        self, job: Job | Operation, files: Files = None, **options: Unpack[JobOptions]
    ) -> Expectation:
        """Predicts what a job should cost on each engine, and what `auto` would do with it.

        Give a `Job`, or its arguments. This reads the files' headers, and does no work on the GPU.

        >>> print(pixrush.expect("decode", paths))
        >>> pixrush.expect("resize", size=(3840, 2160), result_size=(1280, 720)).seconds
        """
        if not isinstance(job, Job):
            job = Job(job, files, **options)
        elif files is not None or options:
            raise TypeError("give a pixrush.Job or its arguments, and not both")
        rows, *rest = _core.expect(self._context_for_jobs([job]), job._native)
        return Expectation({row[0]: Estimate(*row) for row in rows}, *rest)

    def judge(self, job: Job, seconds: float, *, engine: Engine = "auto") -> Verdict:
        """Says whether a time that you measured for a job is good, and if not, the likeliest
        cause."""
        context = self._context_for_jobs([_checked(job)])
        measured, name = _arguments.number("seconds", seconds), _arguments.text("engine", engine)
        return Verdict(*_core.judge(context, job._native, measured, name))

    def frame_budget(self, steps: Iterable[Job], frames_per_second: float) -> FrameBudget:
        """Predicts each step's share of a frame's time, and whether the chain fits in a frame."""
        jobs = [_checked(step) for step in steps]
        rate = _arguments.number("frames_per_second", frames_per_second)
        rows, *rest = _core.frame_budget(
            self._context_for_jobs(jobs), [job._native for job in jobs], rate
        )
        return FrameBudget([BudgetStep(*row) for row in rows], *rest)

    def calibrate(self) -> Calibration:
        """Times this machine for a few seconds. It is best run while the machine is idle.

        This context, and contexts that are made later in any process, then plan by the results.
        """
        return Calibration(*_core.calibrate(self._context_for_jobs([])))
