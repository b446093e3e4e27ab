"""The description of a call, from which its cost is predicted."""

from collections.abc import Iterable, Sequence
from typing import Literal, TypeAlias, TypedDict, Unpack

from pixrush import _arguments, _core
from pixrush._errors import invalid_argument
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
    "warp",
    "adjust",
]
Files: TypeAlias = Source | Iterable[Source] | None


class JobOptions(TypedDict, total=False):
    """The keywords of `Job` and `expect`."""

    size: Sequence[int] | None
    channels: int
    dtype: DType
    count: int | None
    kind: Literal[
        "sequential",
        "progressive",
        "arithmetic",
        "lossless",
        "png",
        "webp",
        "tiff",
        "jpeg2000",
        "htj2k",
        "jpegls",
        "avif",
        "gif",
        "bmp",
        "pnm",
    ]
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


class Job:
    """Describes one call, on your files or on images of a given size.

    In a chain, a step with neither files nor a size takes the results of the previous step, on the
    device where they are.

    Args:
        operation: The name of the call.
        files: The files that the call decodes, or whose images it works on, given as for `decode`.
        size: Each image's (width, height), if there are no files.
        channels: The number of channels of such an image. By default 3.
        dtype: The type of such an image's samples, by default `uint8`. For `load` it is the
            tensor's type, by default `float32`.
        count: The number of images in the call. The files are repeated to make it up. By default
            one, or one for each file.
        kind: The kind of the files that the call writes, or that it reads if no files are given. By
            default `sequential`.
        quality: The quality of those files. By default 75 for `encode`, and otherwise 90.
        optimize: The option of `encode`. By default false.
        effort: The option of `encode`. By default `fast`.
        result_size: The (width, height) that `resize`, `warp` and `load` make.
        filter: The filter of `resize`, `warp` and `load`. By default that of the call.
        kernel_size: The side of a filter's kernel. By default 7.
        points: The number of points that `corners` finds or `track` follows in each image. By
            default 1000.
        memory: Where the input is: `pageable`, `pinned` or `device`. By default files and uploads
            are in pageable memory, and other pixels are on the GPU if there is one.
        device: Where the result must go. By default as for the call.
        exact: The option of `decode`. By default true.
        overlapped: Whether such calls overlap, as four submitted calls or the operators on a stream
            do. The time is then the interval from one call to the next. By default false.
        cuda_started: Whether CUDA has started. By default as it is in this process.
    """

    __module__ = "pixrush"

    def __init__(
        self, operation: Operation, files: Files = None, **options: Unpack[JobOptions]
    ) -> None:
        _arguments.check_keywords(options, JobOptions.__optional_keys__)
        listed = [] if files is None else _arguments.as_list(files)
        if files is not None and listed == []:
            raise invalid_argument("a job has at least one file")
        self._description = {"operation": operation, **options}
        self._device = _arguments.device_name(options.get("device"))
        keywords = {**self._description, "device": self._device}
        self._native = _core.Job([files] if listed is None else listed, keywords)
        memory = options.get("memory")
        # By default files go from the host to the GPU, and pixels stay where they are.
        reads_files = operation in ("decode", "load")
        from_host = memory == "pageable" or (memory is None and reads_files)
        to_host = self._device == "cpu" or (self._device is None and not reads_files)
        self._stays_on_host = operation != "upload" and from_host and to_host

    def __repr__(self) -> str:
        return f"<pixrush.Job {', '.join(f'{k}={v}' for k, v in self._description.items())}>"
