"""The operators for filters."""

from pixrush._run import Operators

__all__: list[str] = []


class Filters(Operators):
    """As methods of a context, and as the module's functions."""
