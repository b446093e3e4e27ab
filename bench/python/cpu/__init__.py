"""A module for each family of operators, whose `cases(context)` gives the calls by name."""

from collections.abc import Callable

# Ours, and OpenCV's.
Calls = tuple[Callable[[], object], Callable[[], object]]
