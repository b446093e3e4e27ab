"""Replays what a loader has drawn through torchvision on Pillow's images."""

import collections
import math

import numpy as np
import pytest
import torch
from by_pillow import ORDER, ROUNDING
from PIL import Image, ImageFilter
from shards import saved, scene
from torchvision import transforms
from torchvision.transforms import functional

import pixrush as px

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
SIZE = (40, 56)  # This is torchvision's order: height, width.
ROWS = {"height": SIZE[0], "width": SIZE[1], "order": ORDER, "rounding": ROUNDING}


def replay(image, name, value, filter):
    options = {"interpolation": transforms.InterpolationMode(filter)}
    if name.startswith("shear"):
        shear = [math.degrees(math.atan(value)), 0.0][:: 1 if name == "shear_x" else -1]
        return functional.affine(image, 0.0, [0, 0], 1.0, shear, center=[0, 0], **options)
    if name.startswith("translate"):
        shift = [int(value), 0][:: 1 if name == "translate_x" else -1]
        return functional.affine(image, 0.0, shift, 1.0, [0.0, 0.0], **options)
    steps = {
        "rotate": lambda: functional.rotate(image, value, **options),
        "posterize": lambda: functional.posterize(image, int(value)),
        "solarize": lambda: functional.solarize(image, value),
        "autocontrast": lambda: functional.autocontrast(image),
        "equalize": lambda: functional.equalize(image),
        "gray": lambda: functional.rgb_to_grayscale(image, 3),
        "blur": lambda: image.filter(ImageFilter.GaussianBlur(value)),
    }
    return steps[name]() if name in steps else getattr(functional, f"adjust_{name}")(image, value)


@pytest.mark.parametrize("filter", ["nearest", "bilinear", "bicubic"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_rows_are_torchvisions(filter, dtype):
    pictures = [scene(i, (90, 70)) for i in range(96)]
    loader = px.Loader(
        [saved(pixels) for pixels in pictures],
        96,
        random_crop=True,
        random_flip=True,
        rand_augment=True,
        trivial_augment=True,
        color_jitter={"brightness": 0.4, "contrast": 0.4, "hue": 0.1, "probability": 0.5},
        random_gray=True,
        random_blur=0.3,
        random_solarize=0.2,
        random_erase=True,
        augment_filter=filter,
        mean=MEAN,
        std=STD,
        dtype=dtype,
        seed=len(filter),
        **ROWS,
    )
    (batch,) = loader
    assert len({name for steps in batch.augmentations for name, _ in steps}) == 16
    for row, result in enumerate(torch.from_dlpack(batch.images).cpu()):
        left, top, right, bottom = batch.crops[row].tolist()
        image = Image.fromarray(pictures[row])
        image = functional.resized_crop(image, top, left, bottom - top, right - left, SIZE)
        image = functional.hflip(image) if batch.flips[row] else image
        for name, value in batch.augmentations[row]:
            image = replay(image, name, value, filter)
        expected = functional.normalize(functional.to_tensor(image), MEAN, STD)
        left, top, right, bottom = batch.erased[row].tolist()
        expected = functional.erase(expected, top, left, bottom - top, right - left, 0)
        assert torch.equal(result, expected.to(dtype)), batch.augmentations[row]


@pytest.mark.parametrize("is_trivial", [False, True])
def test_magnitudes_are_torchvisions(is_trivial):
    options = {"trivial_augment": True} if is_trivial else {"rand_augment": (2, 9)}
    count = 12_000 if is_trivial else 300
    (batch,) = px.Loader([scene(0, (4, 4))] * count, count, dtype="uint8", **ROWS, **options)
    drawn = collections.defaultdict(set)
    for name, value in (step for steps in batch.augmentations for step in steps):
        drawn[name.replace("_", "").replace("saturation", "color")].add(value)
    if is_trivial:
        space = transforms.TrivialAugmentWide()._augmentation_space(31)
    else:
        space = transforms.RandAugment()._augmentation_space(31, SIZE)
    del space["Identity"]
    assert drawn.keys() == set(map(str.lower, space))
    for name, (magnitudes, is_signed) in space.items():
        values = magnitudes.reshape(-1).double().numpy()
        values = values if is_trivial or len(values) == 1 else values[9:10]
        values = np.concatenate([values, -values]) if is_signed else values
        values = np.trunc(values) if name.startswith("Translate") else values
        values = values + (name in ("Brightness", "Color", "Contrast", "Sharpness"))
        np.testing.assert_allclose(sorted(drawn[name.lower()]), np.unique(values), atol=2e-5)
