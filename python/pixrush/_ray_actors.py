"""What the actors of `pixrush.ray` do with a batch of rows, which is an Arrow table."""

import copy
import dataclasses
import logging
import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from ray.data.extensions import ArrowTensorArray, ArrowVariableShapedTensorArray

from pixrush._context import Context
from pixrush._errors import Error, make_error
from pixrush._images import Batch
from pixrush._types import Engine

_log = logging.getLogger("pixrush.ray")

_CHANNELS = {"rgb": 3, "bgr": 3, "rgba": 4}


@dataclasses.dataclass(frozen=True)
class Rows:
    """The columns that a stage reads and writes, and what happens to a row that fails."""

    input_column: str
    output_column: str
    error_column: str
    keep_bytes: bool
    on_error: str


def _with_path(error: Error, path: str | None) -> Error:
    """Returns the error with its file's path instead of its index in an internal batch."""
    message = str(error)
    if not error.filename:
        message = re.sub(r"^(source|image) \d+: ", "", message)
        message = f"{path}: {message}" if path else message
    return make_error(error.kind, message, None, path, getattr(error, "errno", None) or 0)


def _with_column(table: pa.Table, name: str, values: pa.Array) -> pa.Table:
    if name in table.column_names:
        return table.set_column(table.column_names.index(name), name, values)
    return table.append_column(name, values)


class Actor:
    """The base of the actors. Ray makes one in each worker, so the context is never pickled."""

    def __init__(
        self, rows: Rows, context: dict[str, Any], engine: Engine, calls: dict[str, Any]
    ) -> None:
        self._rows = rows
        self._context = Context(**context)
        self._engine = engine
        self._later_engine: Engine = "auto" if engine == "hardware" else engine
        self._calls = calls
        self._has_warned = False

    def work(self, sources: list[Any]) -> tuple[Any, list[Error]]:
        """Returns a value for each source, and the errors. A source's first error is reported."""
        raise NotImplementedError

    def _column(self, values: Any) -> pa.Array:
        """Returns the output column. Its type does not depend on failures, as Ray joins batches."""
        raise NotImplementedError

    def _fails_dataset(self, failures: int, rows: int) -> bool:
        """Returns whether that many failures in a batch fail the dataset despite `on_error`."""
        return False

    def __call__(self, table: pa.Table) -> pa.Table:
        rows = self._rows
        if rows.input_column not in table.column_names:
            raise KeyError(f"input_column {rows.input_column!r} is none of {table.column_names}")
        column = table[rows.input_column]
        holds_bytes = column.type in (pa.binary(), pa.large_binary())
        sources = [cell.as_buffer() for cell in column] if holds_bytes else column.to_pylist()
        values, errors = self.work([b"" if source is None else source for source in sources])

        path_column = "path" if holds_bytes else rows.input_column
        failures: dict[int, Error] = {}
        for error in errors:
            row = error.index or 0
            path = table[path_column][row].as_py() if path_column in table.column_names else None
            failures.setdefault(row, _with_path(error, path))
        if failures and (
            rows.on_error == "raise" or self._fails_dataset(len(failures), len(table))
        ):
            raise failures[min(failures)]

        if holds_bytes and not rows.keep_bytes:
            table = table.drop_columns(rows.input_column)
        table = _with_column(table, rows.output_column, self._column(values))
        if rows.on_error == "keep":
            if failures and not self._has_warned:
                self._has_warned = True
                _log.warning(
                    "pixrush kept a row that failed, and marks all such rows in the column %r: %s",
                    rows.error_column,
                    failures[min(failures)],
                )
            return self._with_errors(table, failures)
        for error in failures.values():
            _log.warning("pixrush dropped a row: %s", error)
        return table.filter([i not in failures for i in range(len(table))]) if failures else table

    def _with_errors(self, table: pa.Table, failures: dict[int, Error]) -> pa.Table:
        name = self._rows.error_column
        messages = pa.array(
            [str(failures[row]) if row in failures else None for row in range(len(table))],
            pa.string(),
        )
        if name in table.column_names:  # An earlier stage's error is the root cause.
            messages = pc.coalesce(table[name].cast(pa.string()), messages)
        return _with_column(table, name, messages)


class Decode(Actor):
    def work(self, sources: list[Any]) -> tuple[Batch, list[Error]]:
        batch = self._context.decode(
            sources, on_error="keep", device="cpu", engine=self._engine, **self._calls["decode"]
        )
        return batch, batch.errors

    def _column(self, values: Batch) -> pa.Array:
        options = self._calls["decode"]
        # Not all releases of Ray take a null among tensors.
        channels = _CHANNELS.get(options.get("mode", "rgb"), 1)
        empty = np.empty((0, 0, channels), options.get("dtype") or "uint8")
        arrays = [empty if image is None else image.numpy() for image in values]
        return ArrowVariableShapedTensorArray.from_numpy(arrays)


class Load(Actor):
    def work(self, sources: list[Any]) -> tuple[Any, list[Error]]:
        loaded = self._context.load(
            sources, on_error="keep", engine=self._engine, **self._calls["load"]
        )
        for warning in filter(None, loaded.warnings if self._calls["load"].get("partial") else ()):
            _log.warning("pixrush loaded a row with a warning: %s", warning)
        return loaded, loaded.errors

    def _fails_dataset(self, failures: int, rows: int) -> bool:
        # A model would train on the zeros. Ray may make batches of any size, so a small batch that
        # fails as a whole proves nothing.
        return self._rows.on_error == "keep" and failures == rows >= 8

    def _column(self, values: Any) -> pa.Array:
        return ArrowTensorArray.from_numpy(values.numpy())


class Convert(Actor):
    def work(self, sources: list[Any]) -> tuple[list[Any], list[Error]]:
        context, engine, calls = self._context, self._engine, self._calls
        batch = context.decode(sources, on_error="keep", engine=engine, **calls["decode"])
        errors = list(batch.errors)
        if "resize" in calls:
            batch = self._resize(list(batch), errors)
        files = context.encode(batch, on_error="keep", engine=self._later_engine, **calls["encode"])
        return files, errors + files.errors

    def _resize(self, images: list[Any], errors: list[Error]) -> Any:
        """Resizes the images. An operator fails as a whole, so it is rerun without a bad image."""
        while True:
            try:
                return self._context.resize(
                    images, engine=self._later_engine, **self._calls["resize"]
                )
            except Error as error:
                if error.kind != "too_large" or error.index is None:
                    raise
                images[error.index] = None
                errors.append(copy.copy(error))  # Its traceback would keep the pixels alive.

    def _column(self, values: list[Any]) -> pa.Array:
        files = [None if file is None else memoryview(file) for file in values]
        return pa.array(files, pa.large_binary())
