"""The operators for pyramids."""

from pixrush._run import Operators

__all__: list[str] = []


class Pyramids(Operators):
    """As methods of a context, and as the module's functions."""
