"""The files and the classes of a tree that has a folder for each class."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn

from pixrush._errors import invalid_argument

# These are the extensions of the formats that pixrush reads, which include those of torchvision's
# ImageFolder. HEIC and JPEG XL count too, so that such a file is an error and is not left out.
_EXTENSIONS = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".apng"),
    *(".webp", ".tif", ".tiff", ".svs", ".btf", ".avif", ".avifs", ".gif", ".bmp"),
    *(".jp2", ".j2k", ".j2c", ".jpc", ".jpf", ".jpx", ".jph", ".jhc", ".jls"),
    *(".pbm", ".pgm", ".ppm", ".pnm", ".pam"),
    *(".heic", ".heif", ".jxl"),
)


def _raise(error: OSError) -> NoReturn:
    raise error


def _images_in(folder: str) -> Iterator[str]:
    listed = []
    for parent, folders, names in os.walk(folder, onerror=_raise, followlinks=True):
        real = Path(parent).resolve()  # A link to a folder above would list its files without end.
        folders[:] = [
            name
            for name in folders
            if not name.startswith(".") and not real.is_relative_to(Path(parent, name).resolve())
        ]
        listed.append((parent, names))
    for parent, names in sorted(listed):
        for name in sorted(names):
            if name.lower().endswith(_EXTENSIONS) and not name.startswith("."):
                yield os.path.join(parent, name)


def list_classes(root: str | os.PathLike[str]) -> tuple[list[str], list[int], list[str]]:
    """Returns the paths, their labels and the classes' names, in the order of `ImageFolder`."""
    root = os.path.expanduser(root)
    with os.scandir(root) as entries:
        classes = sorted(e.name for e in entries if e.is_dir() and not e.name.startswith("."))
    paths: list[str] = []
    labels: list[int] = []
    for label, name in enumerate(classes):
        paths += _images_in(os.path.join(root, name))
        labels += [label] * (len(paths) - len(labels))
    if not paths:
        raise invalid_argument(f"{root!r} has no folder with images, of which each class needs one")
    return paths, labels, classes
