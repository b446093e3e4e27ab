"""Makes `torch.compile` break its graph at a call of pixrush, and run that call as it is.

TorchDynamo would otherwise trace this package's Python, and replace its NumPy with PyTorch's
imitation. `torch.compiler.disable` would need PyTorch to be imported first, and would cost every
call a microsecond. So the package joins the list of those that TorchDynamo skips, whenever that is
imported.
"""

import contextlib
import importlib.machinery
import sys
from collections.abc import Sequence
from types import ModuleType

_DYNAMO = "torch._dynamo"


def _add_to_skip_list(dynamo: ModuleType) -> None:
    # The list is not public API, and importing a PyTorch that has moved it must still work.
    with contextlib.suppress(AttributeError):
        dynamo.trace_rules.add("pixrush")


class _DynamoLoader(importlib.machinery.SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _add_to_skip_list(module)


class _DynamoFinder:
    """An entry of `sys.meta_path` that leaves all other modules to the later entries."""

    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        spec = importlib.machinery.PathFinder.find_spec(name, path) if name == _DYNAMO else None
        if spec is None or not isinstance(spec.loader, importlib.machinery.SourceFileLoader):
            return None
        spec.loader = _DynamoLoader(spec.loader.name, spec.loader.path)
        return spec


def skip_in_dynamo() -> None:
    """Makes TorchDynamo skip the package, now or once it is imported. Call this only once."""
    if dynamo := sys.modules.get(_DYNAMO):
        _add_to_skip_list(dynamo)
    else:
        sys.meta_path.insert(0, _DynamoFinder)
