"""The recipes in docs/loading.md give the inputs of Hugging Face's image processors."""

import numpy as np
import pytest
import transformers
from by_pillow import ORDER
from numpy.testing import assert_allclose
from PIL import Image
from shards import saved, scene

import pixrush as px

SIZES = [(500, 375), (333, 500), (501, 375), (375, 503), (227, 224), (100, 90), (640, 427)]
PICTURES = [scene(i, size) for i, size in enumerate(SIZES)]
FILES = [saved(pixels) for pixels in PICTURES]
CLIP = {"mean": (0.48145466, 0.4578275, 0.40821073), "std": (0.26862954, 0.26130258, 0.27577711)}
IMAGENET = {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}
# One level is over 0.007 in every recipe, so this allows only for the order of float operations.
TOLERANCE = 1e-6


def processed(model, **settings):
    """Runs the processor that works on Pillow's images."""
    name = f"{model}ImageProcessor"
    processor = getattr(transformers, f"{name}Pil", None) or getattr(transformers, name)
    return processor(**settings)(list(map(Image.fromarray, PICTURES)), return_tensors="np")


@pytest.mark.parametrize(
    ("model", "settings", "recipe"),
    [
        ("CLIP", {}, {"centering": "floor", **CLIP}),
        (
            "Bit",  # These are the settings of DINOv2's checkpoints.
            {
                "size": {"shortest_edge": 256},
                "image_mean": IMAGENET["mean"],
                "image_std": IMAGENET["std"],
            },
            {"shorter_side": 256, "centering": "floor", **IMAGENET},
        ),
        ("Siglip", {}, {"fit": "stretch", "mean": 0.5, "std": 0.5}),
    ],
)
def test_rows_are_the_processors(model, settings, recipe):
    rows = px.load(FILES, width=224, height=224, filter="bicubic", order=ORDER, **recipe)
    assert_allclose(rows.numpy(), processed(model, **settings)["pixel_values"], atol=TOLERANCE)


def test_qwen2_vl_has_a_size_for_each_image():
    from transformers.models.qwen2_vl.image_processing_qwen2_vl import smart_resize

    images = px.decode(FILES)
    heights, widths = zip(*(smart_resize(im.height, im.width) for im in images), strict=True)
    patches = []
    for pixels in px.download(px.resize(images, width=widths, height=heights, order=ORDER)):
        height, width, _ = pixels.shape
        normalized = (pixels / 255 - CLIP["mean"]) / CLIP["std"]
        # A patch has 14 x 14 pixels of two equal frames, and 2 x 2 patches follow each other.
        grid = normalized.reshape(height // 28, 2, 14, width // 28, 2, 14, 3)
        frames = grid.transpose(0, 3, 1, 4, 6, 2, 5)[..., np.newaxis, :, :].repeat(2, axis=-3)
        patches.append(frames.reshape(-1, 3 * 2 * 14 * 14))
    assert_allclose(np.concatenate(patches), processed("Qwen2VL")["pixel_values"], atol=TOLERANCE)
