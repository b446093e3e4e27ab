"""Each module covers a family of operators. Its `cases(context)` returns the calls by name."""

from collections.abc import Callable

# The call to pixrush, and the equivalent call to OpenCV.
Calls = tuple[Callable[[], object], Callable[[], object]]
