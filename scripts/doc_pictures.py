"""Runs the examples of `filter`, `blend` and `track` in the docs, and makes their pictures."""

import argparse
import re
import shlex
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

DOCS = Path(__file__).resolve().parent.parent / "docs"
WIDTH, HEIGHT = 320, 240
FRAMES = 16
PICTURES = {
    "filter": ["scene.png", "blurred.png", "relief.png"],
    "blend": ["warm.png", "cold.png", "cut.png", "blended.png"],
    "track": [f"drawn/{FRAMES - 1:06}.jpg"],
}


def julia(constant: complex, hue: float, scale: int = 1) -> Image.Image:
    """Draws a Julia set, shaded by the time that each point takes to escape."""
    y, x = np.mgrid[: 2 * scale * HEIGHT, : 2 * scale * WIDTH] / (scale * HEIGHT)
    z = x - WIDTH / HEIGHT + 1j * (y - 1)
    time = np.zeros(z.shape)
    for _ in range(60):
        z = np.where(abs(z) < 50, z * z + constant, z)
        time += np.exp(-abs(z))
    shades = [np.cos(hue + phase + np.log1p(time) * 1.1) for phase in (0, 0.7, 1.4)]
    return Image.fromarray((128 + 120 * np.dstack(shades)).astype(np.uint8)).reduce(2)


def make_inputs(folder: Path) -> None:
    julia(-0.8 + 0.17j, 3.2).save(folder / "scene.png")
    julia(-0.4 + 0.62j, 5.0).save(folder / "warm.png")
    julia(-0.8 + 0.17j, 2.6).save(folder / "cold.png")
    left = Image.new("L", (WIDTH, HEIGHT))
    left.paste(255, (0, 0, WIDTH // 2, HEIGHT))
    left.save(folder / "left.png")
    (folder / "frames").mkdir()
    scene = julia(-0.8 + 0.17j, 3.2, 2)
    for i in range(FRAMES):
        rotated = scene.rotate(0.6 * i, Image.Resampling.BICUBIC, translate=(i, 0))
        rotated.crop((60, 60, 2 * WIDTH - 60, 2 * HEIGHT - 60)).save(folder / f"frames/{i}.png")


def side_by_side(paths: list[Path]) -> Image.Image:
    images = [Image.open(path) for path in paths]
    step = images[0].width + 4
    strip = Image.new("RGB", (step * len(images) - 4, images[0].height), "white")
    for i, image in enumerate(images):
        strip.paste(image, (i * step, 0))
    return strip


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pixrush", type=Path, help="the command")
    parser.add_argument("--out", type=Path, default=DOCS / "pictures")
    arguments = parser.parse_args()
    page = (DOCS / "command-line.md").read_text(encoding="utf-8")
    arguments.out.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        make_inputs(folder)
        for command, files in PICTURES.items():
            for call in re.findall(rf"^pixrush ({command} .*)", page, re.MULTILINE):
                words = [arguments.pixrush.resolve(), *shlex.split(call)]
                subprocess.run(words, cwd=folder, check=True)
            strip = side_by_side([folder / file for file in files])
            strip.save(arguments.out / f"{command}.jpg", quality=85, subsampling=0, optimize=True)


if __name__ == "__main__":
    main()
