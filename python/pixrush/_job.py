"""A call, described so that its cost can be told."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, TypeAlias, TypedDict, Unpack

from pixrush import _arguments, _core
from pixrush._errors import wrong_call
from pixrush._resizing import Filter
from pixrush._types import Device, DType, Effort, Source

Operation: TypeAlias = Literal[
    "decode",
    "load",
    "encode",
    "upload",
    "download",
    "resize",
    "convert_color",
    "filter2d",
    "separable",
    "gaussian_blur",
    "compare",
    "pyr_down",
    "pyr_up",
    "gaussian_pyramid",
    "laplacian_pyramid",
    "collapse",
    "blend",
    "corners",
    "track",
]
Files: TypeAlias = Source | Iterable[Source] | None


class JobOptions(TypedDict, total=False):
    """The keywords of `Job` and `expect`."""

    size: Sequence[int] | None
    channels: int
    dtype: DType
    count: int | None
    kind: Literal["sequential", "progressive", "arithmetic", "lossless", "png"]
    quality: int | None
    optimize: bool
    effort: Effort
    result_size: Sequence[int] | None
    filter: Filter | None
    kernel_size: int
    points: int
    memory: Literal["pageable", "pinned", "device"] | None
    device: Device
    exact: bool
    overlapped: bool
    cuda_started: bool | None


def _size(name: str, size: Any) -> list[int]:
    sides = [0, 0] if size is None else _arguments.as_list(size)
    if sides is None or len(sides) != 2:
        raise wrong_call(f"{name} is (width, height)")
    return [_arguments.count(name, side, 31) for side in sides]


class Job:
    """One call, on files of yours or on images of a size.

    In a chain, a step with neither takes the results of the step before, where they are.

    Args:
        operation: The call's name.
        files: As for `decode`: the files that it decodes, or whose pictures it works on.
        size: Without files, each image's (width, height).
        channels: Of such an image, by default 3.
        dtype: Likewise, by default `uint8`. For `load` it is the tensor's, by default `float32`.
        count: The images in the call. By default one, or one for each file, which repeat.
        kind: Of the files that it writes, or that it reads if none are given.
        quality: Of those, by default 75 for `encode`, and otherwise 90.
        optimize: As for `encode`.
        effort: As for `encode`.
        result_size: The (width, height) that `resize` and `load` make.
        filter: As for those.
        kernel_size: The side of a filter's kernel, by default 7.
        points: That `corners` finds or `track` follows in each image, by default 1000.
        memory: Where the input is. By default files and uploads are in pageable memory, and other
            pixels on the GPU if there is one.
        device: Where the result must go. By default as for the call.
        exact: As for `decode`.
        overlapped: Whether such calls overlap, as four submitted ones or a stream's operators do.
            The time is then that from one call to the next.
        cuda_started: By default as it is in this process.
    """

    __module__ = "pixrush"

    def __init__(
        self, operation: Operation, files: Files = None, **options: Unpack[JobOptions]
    ) -> None:
        _arguments.refuse_unknown(options, JobOptions.__optional_keys__)
        listed = [] if files is None else _arguments.as_list(files)
        if files is not None and listed == []:
            raise wrong_call("a job has at least one file")
        count, filter, memory = options.get("count"), options.get("filter"), options.get("memory")
        quality, started = options.get("quality"), options.get("cuda_started")
        self._described = {"operation": operation, **options}
        self._device = _arguments.device_name(options.get("device"))
        self._native = _core.Job(
            _arguments.text("operation", operation),
            [files] if listed is None else listed,
            _size("size", options.get("size")),
            _arguments.count("channels", options.get("channels", 3), 31),
            _arguments.dtype_name(options.get("dtype")),
            None if count is None else _arguments.count("count", count, 48),
            _arguments.text("kind", options.get("kind", "sequential")),
            None if quality is None else _arguments.count("quality", quality, 31),
            bool(options.get("optimize", False)),
            _arguments.text("effort", options.get("effort", "fast")),
            _size("result_size", options.get("result_size")),
            None if filter is None else _arguments.text("filter", filter),
            _arguments.count("kernel_size", options.get("kernel_size", 7), 31),
            _arguments.count("points", options.get("points", 1000), 31),
            None if memory is None else _arguments.text("memory", memory),
            self._device,
            bool(options.get("exact", True)),
            bool(options.get("overlapped", False)),
            None if started is None else bool(started),
        )
        # By default files go from the host to the GPU, and pixels stay where they are.
        reads_files = operation in ("decode", "load")
        from_host = memory == "pageable" or (memory is None and reads_files)
        to_host = self._device == "cpu" or (self._device is None and not reads_files)
        self._keeps_to_host = operation != "upload" and from_host and to_host

    def __repr__(self) -> str:
        return f"<pixrush.Job {', '.join(f'{k}={v}' for k, v in self._described.items())}>"
