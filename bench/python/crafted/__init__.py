"""Files that are made to take as long as their size allows. Bits are written as text."""

import random
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Budget:
    side: int = 4000  # A multiple of 8.
    file_bytes: int = 10_000_000

    @property
    def blocks(self) -> int:
        return (self.side // 8) ** 2

    def filled_with(self, unit: bytes) -> bytes:
        """As many as leave room for a flat picture."""
        return unit * ((self.file_bytes - self.side**2 // 100 - 1000) // len(unit))


Maker = Callable[[Budget], bytes]

PERIOD = 1009


def noise(count: int, words: list[str]) -> str:
    """So many of the words, in an order that repeats only after the period."""
    unit = random.Random(count).choices(words, k=PERIOD)
    return "".join(unit) * (count // len(unit)) + "".join(unit[: count % len(unit)])
