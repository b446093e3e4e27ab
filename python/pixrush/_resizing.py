"""The operators for resizing."""

from pixrush._run import Operators

__all__: list[str] = []


class Resizing(Operators):
    """As methods of a context, and as the module's functions."""
