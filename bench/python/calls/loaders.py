"""The cases of `Loader`. Each checks its first batch, and then yields what is to be timed."""

import io
import tarfile
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import torch
import torchvision
from common import (
    LOADER_BATCH,
    NORMALIZED_HALVES,
    RANDOM_CROPS,
    endless_epochs,
    in_batches,
    repeated,
)

import pixrush as px
import pixrush.torch
from calls import rivals, sets
from calls.contender import Case, Contender, require, require_equal

EPOCH = 32 * LOADER_BATCH
SHARD = 1024
CLASSES = 1000
RAND_AUGMENT = (2, 9)
# DINO's recipe has two large views and eight small ones.
DINO: dict[str, Any] = {
    "filter": "bicubic",
    "color_jitter": {
        "brightness": 0.4,
        "contrast": 0.4,
        "saturation": 0.2,
        "hue": 0.1,
        "probability": 0.8,
    },
    "random_gray": 0.2,
    "views": [
        {"scale": (0.4, 1), "random_blur": 1.0},
        {"scale": (0.4, 1), "random_blur": 0.1, "random_solarize": 0.2},
        *[{"width": 96, "height": 96, "scale": (0.05, 0.4), "random_blur": 0.5}] * 8,
    ],
}
# An argument that counts as a batch. The calls do not look at it.
ONE_BATCH = [[None] * LOADER_BATCH]


def epoch_of(paths: list[Path]) -> list[str]:
    return [str(path) for path in repeated(paths, EPOCH)]


def load_epochs(make: Callable[..., px.Loader], paths: list[str], **options: Any) -> Contender:
    options = RANDOM_CROPS | options
    batches = endless_epochs(make(paths, LOADER_BATCH, **options))
    reference = make(paths, LOADER_BATCH, device="cpu", engine="cpu", prefetch=0, **options)
    for ours, theirs in zip(next(batches).views, next(iter(reference)).views, strict=True):
        require_equal(ours.images.numpy(), theirs.images.numpy())
    return Contender("pixrush", make.__qualname__, [lambda _: next(batches)], ONE_BATCH)


def beside_dali(name: str, rand_augment: tuple[int, int] | None = None) -> Iterator[Contender]:
    paths = epoch_of(sets.paths_of(name))
    yield load_epochs(px.Loader, paths, rand_augment=rand_augment)
    side = NORMALIZED_HALVES["width"]
    for setup, calls in rivals.loaders(paths, LOADER_BATCH, rand_augment):
        shapes = calls[0](None).shape()
        require(shapes == [(3, side, side)] * LOADER_BATCH, "DALI's batch has another shape")
        yield Contender("dali", setup, calls, ONE_BATCH)


def with_others(name: str, other_set: str, period: int) -> Iterator[Contender]:
    """One in `period` of the epoch's files is the same picture from the other set."""
    with tempfile.TemporaryDirectory() as folder:
        others = [Path(folder, path.name) for path in sets.paths_of(name)]
        for path, file in zip(others, sets.files_of(other_set), strict=True):
            path.write_bytes(file)
        paths = epoch_of(sets.paths_of(name))
        paths[::period] = epoch_of(others)[::period]
        yield load_epochs(px.Loader, paths)


def from_copies(name: str) -> Iterator[Contender]:
    """Each sample has a file of its own, so the CPU's cache holds as few of them as of shards."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{index}.jpg") for index in range(EPOCH)]
        for path, file in zip(paths, repeated(sets.files_of(name), EPOCH), strict=True):
            path.write_bytes(file)
        yield load_epochs(px.Loader, epoch_of(paths))


def write_shard(path: Path, files: list[bytes]) -> str:
    with tarfile.open(path, "w") as tar:
        for index, file in enumerate(files):
            for extension, data in (("cls", b"%d" % (index % CLASSES)), ("jpg", file)):
                member = tarfile.TarInfo(f"{path.stem}-{index}.{extension}")
                member.size = len(data)
                tar.addfile(member, io.BytesIO(data))
    return str(path)


def from_shards(name: str) -> Iterator[Contender]:
    with tempfile.TemporaryDirectory() as folder:
        parts = enumerate(in_batches(repeated(sets.files_of(name), EPOCH), SHARD))
        shards = [write_shard(Path(folder, f"{index}.tar"), files) for index, files in parts]
        yield load_epochs(px.Loader.shards, shards)


def with_views(name: str) -> Iterator[Contender]:
    yield load_epochs(px.Loader, epoch_of(sets.paths_of(name)), **DINO)


def train_resnet(name: str, is_synthetic: bool) -> Iterator[Contender]:
    """Trains in bfloat16 with RandAugment, or again and again on the first batch of that."""
    paths = epoch_of(sets.paths_of(name))
    loader = pixrush.torch.Loader(
        paths,
        LOADER_BATCH,
        labels=repeated(range(CLASSES), len(paths)),
        rand_augment=RAND_AUGMENT,
        memory_format=torch.channels_last,
        **{**RANDOM_CROPS, "dtype": torch.bfloat16},
    )
    batches = endless_epochs([next(iter(loader))] if is_synthetic else loader)
    torch.backends.cudnn.benchmark = True
    model = torchvision.models.resnet18().to("cuda", memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(model.parameters(), 0.01, 0.9)
    previous_step = torch.cuda.Event()

    def step(_: object) -> None:
        images, labels = next(batches)
        with torch.autocast("cuda", torch.bfloat16):
            loss = torch.nn.functional.cross_entropy(model(images), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        # The host stays at most one step ahead, so that the timing counts only finished steps.
        previous_step.synchronize()
        previous_step.record()

    # cuDNN chooses its algorithms in each thread's first steps, so one thread takes all steps.
    trainer = ThreadPoolExecutor(1)
    list(trainer.map(step, range(10)))
    setup = "one batch on the GPU" if is_synthetic else "pixrush.torch.Loader"
    yield Contender("pixrush", setup, [lambda _: trainer.submit(step, None).result()], ONE_BATCH)


CASES: dict[str, Case] = {
    "loader/imagenet": partial(beside_dali, "imagenet"),
    "loader/imagenet/10-percent-progressive": partial(
        with_others, "imagenet", "imagenet-progressive", 10
    ),
    "loader/imagenet/2-percent-webp": partial(with_others, "imagenet", "webp", 50),
    "loader/imagenet/copies": partial(from_copies, "imagenet"),
    "loader/imagenet/shards": partial(from_shards, "imagenet"),
    "loader/imagenet/rand-augment": partial(beside_dali, "imagenet", RAND_AUGMENT),
    "loader/imagenet/dino": partial(with_views, "imagenet"),
    "train/resnet18/synthetic": partial(train_resnet, "imagenet", is_synthetic=True),
    "train/resnet18/rand-augment": partial(train_resnet, "imagenet", is_synthetic=False),
}
