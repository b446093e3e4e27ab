"""nvImageCodec and DALI, each in the configurations among which its best is sought."""

import itertools
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from common import NORMALIZED_HALVES, Call
from numpy.typing import NDArray
from nvidia import dali, nvimgcodec
from nvidia.dali.auto_aug.rand_augment import rand_augment

KINDS = nvimgcodec.BackendKind
BACK_ENDS = {
    "default back ends": None,
    "without the hardware": [KINDS.GPU_ONLY, KINDS.HYBRID_CPU_GPU, KINDS.CPU_ONLY],
}
HARDWARE_LOADS = (0.4, 0.65, 0.9)

# A description of a configuration, and a call for each of its threads.
Setup = tuple[str, list[Call]]


def blocking(enqueue: Callable[..., Any], *arguments: Any, **options: Any) -> Call:
    """Returns a call that runs on a stream of its own, and waits for that stream."""
    stream = torch.cuda.Stream()

    def call(inputs: Any) -> Any:
        results = enqueue(inputs, *arguments, cuda_stream=stream.cuda_stream, **options)
        stream.synchronize()
        return results

    return call


def decoders(thread_counts: Sequence[int]) -> Iterator[Setup]:
    for (name, kinds), threads in itertools.product(BACK_ENDS.items(), thread_counts):
        calls = [blocking(nvimgcodec.Decoder(backends=kinds).decode) for _ in range(threads)]
        yield f"{name}, threads: {threads}", calls


def pixels_of(image: Any) -> NDArray[np.uint8]:
    return np.asarray(image.cpu())


def as_image(image: Any) -> Any:
    return nvimgcodec.as_image(torch.from_dlpack(image))


def jpeg_encoders(quality: int) -> Iterator[Setup]:
    params = nvimgcodec.EncodeParams(
        quality_type=nvimgcodec.QualityType.QUALITY,
        quality_value=quality,
        chroma_subsampling=nvimgcodec.ChromaSubsampling.CSS_420,
    )
    for name, kinds in BACK_ENDS.items():
        yield name, [blocking(nvimgcodec.Encoder(backends=kinds).encode, "jpeg", params=params)]


def loaders(
    paths: list[str], batch_size: int, augment: tuple[int, int] | None = None
) -> Iterator[Setup]:
    """Each call returns the next batch of random crops and flips, as normalised halves.

    `augment` holds the number and the magnitude of RandAugment's operations.
    """
    fn = dali.fn
    side, mean, std = (NORMALIZED_HALVES[key] for key in ("width", "mean", "std"))

    def graph(hardware_load: float) -> Any:
        files, _ = fn.readers.file(files=paths, random_shuffle=True)
        images = fn.decoders.image_random_crop(files, device="mixed", hw_decoder_load=hardware_load)
        rows = fn.resize(images, size=(side, side), antialias=True)
        return fn.crop_mirror_normalize(
            rand_augment(rows, *augment, shape=[side, side]) if augment else rows,
            dtype=dali.types.FLOAT16,
            output_layout="CHW",
            mean=[255 * each for each in mean],
            std=[255 * each for each in std],
            mirror=fn.random.coin_flip(),
        )

    def start(hardware_load: float) -> Call:
        threads = len(os.sched_getaffinity(0))
        define = dali.pipeline_def(
            batch_size=batch_size,
            num_threads=threads,
            device_id=0,
            enable_conditionals=augment is not None,
        )
        pipeline = define(graph)(hardware_load)
        return lambda _: pipeline.run()[0]

    for load in HARDWARE_LOADS:
        yield f"hw_decoder_load: {load}", [start(load)]
