"""The operators for features."""

from pixrush._run import Operators

__all__: list[str] = []


class Features(Operators):
    """As methods of a context, and as the module's functions."""
