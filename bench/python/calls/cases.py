"""The cases of the plain calls. Each checks its results, and then yields what is to be timed."""

import io
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import PIL.Image
from common import (
    BATCHES,
    NORMALIZED_HALVES,
    SERVER_THREADS,
    in_batches,
    keep_in_flight,
    repeated,
)
from numpy.typing import NDArray

import pixrush as px
from calls import libraries, loaders, rivals, sets, slides
from calls.contender import Case, Contender, require, require_equal

# nvImageCodec's results are not exact, so their mean error may be up to this many levels.
MAX_RIVAL_ERROR_LEVELS = 4.0
DEFAULT_QUALITY = 75


def require_close(theirs: Sequence[NDArray[Any]], references: Sequence[NDArray[Any]]) -> None:
    pairs = zip(theirs, references, strict=True)
    error = np.mean([np.abs(one.astype(np.int16) - other).mean() for one, other in pairs])
    require(bool(error <= MAX_RIVAL_ERROR_LEVELS), f"the rival is off by {error:.1f} levels")


def arguments_of(inputs: list[Any], batch_size: int) -> Sequence[Any]:
    return inputs if batch_size == 1 else in_batches(inputs, batch_size)


def input_count(name: str, batch_size: int) -> int:
    """Returns how many inputs fill whole batches, and hold every file of the set."""
    return batch_size * max(BATCHES, -(-len(sets.files_of(name)) // batch_size))


def checked_references(sources: Sequence[Any]) -> list[NDArray[Any]]:
    """Returns the CPU engine's pixels, which a decode with default arguments must equal."""
    references = [image.numpy() for image in px.decode(sources, device="cpu", engine="cpu")]
    for image, reference in zip(px.decode(sources), references, strict=True):
        require(image.device != "cpu", "there is no GPU")
        require_equal(image.numpy(), reference)
    return references


def decode(
    name: str, size: int, threads: int = 1, in_flight: bool = False, rival_may_double: bool = False
) -> Iterator[Contender]:
    """With `rival_may_double`, nvImageCodec may have two callers although pixrush has one."""
    files = sets.files_of(name)
    references = checked_references(files)
    arguments = arguments_of(sets.copies_of(name, input_count(name, size)), size)
    if in_flight:
        setup = f"submit_decode, batches in flight: {BATCHES}"
        yield Contender("pixrush", setup, [keep_in_flight(px.submit_decode)], arguments)
    else:
        yield Contender("pixrush", f"decode, threads: {threads}", [px.decode] * threads, arguments)
    for setup, calls in rivals.decoders((1, 2) if in_flight or rival_may_double else (threads,)):
        require_close([rivals.pixels_of(image) for image in calls[0](files)], references)
        yield Contender("nvimgcodec", setup, calls, arguments)


def decode_webp(size: int) -> Iterator[Contender]:
    yield from decode("webp", size, rival_may_double=True)
    files = sets.files_of("webp")
    calls = [libraries.webp_decoder() for _ in range(libraries.CORES)]
    for file, image in zip(files, px.decode(files), strict=True):
        require_equal(image.numpy(), calls[0](file))
    # Each thread takes every file, since threads that had only small ones would count for more.
    starts = [thread * len(files) // len(calls) for thread in range(len(calls))]
    turns = [files[(start + turn) % len(files)] for turn in range(len(files)) for start in starts]
    yield Contender("libwebp", f"WebPDecodeRGBInto, threads: {len(calls)}", calls, turns)


def decode_paths(name: str, size: int) -> Iterator[Contender]:
    paths = [str(path) for path in sets.paths_of(name)]
    checked_references(paths)
    batches = in_batches(repeated(paths, input_count(name, size)), size)
    yield Contender("pixrush", "decode, from the page cache", [px.decode], batches)


def encode(name: str, size: int) -> Iterator[Contender]:
    def pixels_in(file: Any) -> NDArray[Any]:
        return np.asarray(PIL.Image.open(io.BytesIO(bytes(file))))

    images = px.decode(sets.copies_of(name, input_count(name, size))).images()
    distinct = len(sets.files_of(name))
    references = px.encode(images[:distinct], "jpeg", engine="cpu")
    require(px.encode(images[:distinct], "jpeg") == references, "a file is not the CPU engine's")
    call = partial(px.encode, format="jpeg")
    yield Contender("pixrush", "encode", [call], arguments_of(images, size))
    theirs = [rivals.as_image(image) for image in images]
    for setup, calls in rivals.jpeg_encoders(DEFAULT_QUALITY):
        files = calls[0](theirs[:distinct])
        require_close(list(map(pixels_in, files)), list(map(pixels_in, references)))
        yield Contender("nvimgcodec", setup, calls, arguments_of(theirs, size))


def load_on_threads(name: str) -> Iterator[Contender]:
    files = sets.files_of(name)
    load: Callable[..., Any] = partial(px.load, **NORMALIZED_HALVES)
    require_equal(load(files).numpy(), load(files, device="cpu", engine="cpu").numpy())
    yield Contender("pixrush", f"load, threads: {SERVER_THREADS}", [load] * SERVER_THREADS, files)


BLOCKING_BATCH_SIZES = {
    "imagenet": (1, 8, 32, 128, 1024),
    "imagenet-progressive": (128,),
    "hd": (1, 8, 128),
    "tiles": (1, 1024),
    "tiny": (1024,),
    "tiny-png": (1024,),
}
CASES: dict[str, Case] = {
    **{
        f"decode/{name}/{size}": partial(decode, name, size)
        for name, sizes in BLOCKING_BATCH_SIZES.items()
        for size in sizes
    },
    "decode/imagenet/128/in-flight": partial(decode, "imagenet", 128, in_flight=True),
    "decode/imagenet/128/paths": partial(decode_paths, "imagenet", 128),
    "decode/imagenet/threads": partial(decode, "imagenet", 1, threads=SERVER_THREADS),
    **{
        f"decode/{name}/32": partial(decode, name, 32, rival_may_double=True)
        for name in ("tiff-jpeg", "tiff-deflate", "tiff-lzw")
    },
    "decode/webp/128": partial(decode_webp, 128),
    "decode/slide": slides.decode_patches,
    "encode/hd/1": partial(encode, "hd", 1),
    "encode/hd/128": partial(encode, "hd", 128),
    "load/imagenet/threads": partial(load_on_threads, "imagenet"),
    **loaders.CASES,
}
