"""Files that are crafted to decode as slowly as their size allows. Bits are strings of 0 and 1."""

import random
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Budget:
    side: int = 4000  # The width and height, which must be a multiple of 8.
    file_bytes: int = 10_000_000

    @property
    def blocks(self) -> int:
        return (self.side // 8) ** 2

    def filled_with(self, unit: bytes) -> bytes:
        """Repeats the unit to fill the file, except for the space that a flat image needs."""
        return unit * ((self.file_bytes - self.side**2 // 100 - 1000) // len(unit))


Maker = Callable[[Budget], bytes]

PERIOD = 1009


def noise(count: int, words: list[str]) -> str:
    """Joins `count` randomly chosen code words. The sequence repeats after PERIOD words."""
    unit = random.Random(count).choices(words, k=PERIOD)
    return "".join(unit) * (count // len(unit)) + "".join(unit[: count % len(unit)])
