"""Small pictures, and WebDataset's shards of them."""

import io
import tarfile

import numpy as np
from PIL import Image


def scene(index, size=(48, 36)):
    """Returns a smooth, coloured and grainy picture that does not use the whole range."""
    random = np.random.default_rng(index)
    coarse = Image.fromarray(random.integers(30, 220, (3, 4, 3), np.uint8))
    smooth = np.asarray(coarse.resize(size, Image.Resampling.BILINEAR))
    return smooth + random.integers(0, 12, smooth.shape, np.uint8)


def saved(pixels, kind="png", **options):
    file = io.BytesIO()
    image = pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)
    image.save(file, kind, **options)
    return file.getvalue()


def numbered(index):
    """Returns a file whose pixels all hold its index."""
    return saved(np.full((4, 4), index, np.uint8))


def numbers_in(batch):
    """Returns the indices of the `numbered` files that a batch of bytes shows."""
    return np.asarray(batch.images.numpy())[:, 0, 0, 0].tolist()


def write_tar(path, members, **options):
    with tarfile.open(path, **{"mode": "w", **options}) as tar:
        for name, data in members:
            info = tarfile.TarInfo(name)
            info.size = len(data)
            tar.addfile(info, io.BytesIO(data))
    return path


def write_shards(sizes):
    """Writes shards of `numbered` files, whose labels are 100 more. Returns their paths."""
    paths = []
    for shard, size in enumerate(sizes):
        indices = range(sum(sizes[:shard]), sum(sizes[:shard]) + size)
        members = [
            member
            for i in indices
            for member in ((f"s{i}.cls", b"%d\n" % (100 + i)), (f"s{i}.png", numbered(i)))
        ]
        paths.append(write_tar(f"train-{shard:03}.tar", members))
    return paths
