"""What a case of the plain calls yields, and how it checks a result."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from common import Call


@dataclass
class Contender:
    impl: str
    setup: str
    calls: list[Call]
    """A call for each thread."""
    arguments: Sequence[Any]
    """What the calls are given in turn. A list is a batch."""


Case = Callable[[], Iterator[Contender]]


def require(condition: bool, problem: str) -> None:
    if not condition:
        raise SystemExit(problem)


def require_equal(ours: Any, reference: Any) -> None:
    require(np.array_equal(ours, reference), "a result differs from the CPU engine's")
