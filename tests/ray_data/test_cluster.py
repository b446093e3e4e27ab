"""The stages on a real cluster. An actor takes seconds to start, so each test checks many
things."""

import io
import os
import runpy
import signal
import tempfile
from pathlib import Path

import numpy as np
import pytest
import ray.data
from numpy.testing import assert_array_equal
from PIL import Image, ImageOps
from programs import ROOT

import pixrush as px
import pixrush.ray

ONE_ACTOR = ray.data.ActorPoolStrategy(size=1)


@pytest.fixture(scope="module", autouse=True)
def _cluster():
    """Starts a cluster that uses only the loopback interface."""
    # Pytest's folders are too deep for the names of Ray's sockets.
    with tempfile.TemporaryDirectory() as home, pytest.MonkeyPatch.context() as patch:
        # Without this file Ray asks the clouds' metadata servers, even with its statistics off.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        patch.setenv("HOME", home)
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        ray.init(
            address="local",
            num_cpus=2,
            num_gpus=1,  # The scheduler counts it, whether or not it exists.
            resources={"TPU": 0},  # Detecting TPUs would ask a metadata server too.
            object_store_memory=100 << 20,
            include_dashboard=False,
            _temp_dir=home,
        )
        try:
            assert [node["NodeManagerAddress"] for node in ray.nodes()] == ["127.0.0.1"]
            yield
        finally:
            ray.shutdown()


@pytest.fixture
def photos(save):
    """The pixels of the good files in the folder `in`, by path. in/c.jpg is cut short."""
    sizes = {"a.jpg": (37, 21), "b.png": (20, 14), "deep/d.jpg": (6, 5)}
    pixels = {os.path.abspath(f"in/{n}"): save(f"in/{n}", size=size) for n, size in sizes.items()}
    Path("in/c.jpg").write_bytes(Path("in/a.jpg").read_bytes()[:-200])
    return pixels


def read():
    return ray.data.read_binary_files(os.path.abspath("in"), include_paths=True)


def test_a_bad_file_costs_its_row_and_batches_of_any_sizes_join(photos):
    decoded = pixrush.ray.decode(read(), on_error="keep", batch_size=1, compute=ONE_ACTOR)
    (batch,) = decoded.iter_batches(batch_size=4)
    assert list(batch) == ["path", "image", "error"]
    assert batch["image"].dtype == object
    rows = {path: rest for path, *rest in zip(*batch.values(), strict=True)}
    image, error = rows.pop(bad := os.path.abspath("in/c.jpg"))
    assert image.shape == (0, 0, 3)
    assert error.startswith(f"{bad}: truncated: ")
    assert rows.keys() == photos.keys()
    for path, (image, error) in rows.items():
        assert_array_equal(image, photos[path], strict=True)
        assert error is None


def test_by_default_a_bad_file_is_raised_by_name(photos):
    with pytest.raises(Exception, match=r"in/c\.jpg: truncated: "):
        pixrush.ray.decode(read(), compute=ONE_ACTOR).materialize()


def test_a_killed_worker_loses_and_repeats_no_row(photos, tmp_path):
    log, driver = tmp_path / "workers", os.getpid()

    class FatalZero:
        """A mean that each call reads. The third call kills its worker, with its task half done."""

        def __float__(self):
            if os.getpid() != driver:
                with log.open("a") as file:
                    print(os.getpid(), file=file)
                if len(log.read_text().split()) == 3:
                    os.kill(os.getpid(), signal.SIGKILL)
            return 0.0

    paths = [*photos, os.path.abspath("in/c.jpg")] * 4
    items = [{"file": path, "label": label} for label, path in enumerate(paths)]
    loaded = pixrush.ray.load(
        ray.data.from_items(items, override_num_blocks=2),
        width=8,
        height=6,
        fit="stretch",
        dtype="float16",
        mean=FatalZero(),
        input_column="file",
        on_error="drop",
        batch_size=2,
        compute=ONE_ACTOR,
    )
    (batch,) = loaded.iter_batches(batch_size=len(paths))
    assert len(set(log.read_text().split())) == 2
    assert sorted(batch["label"]) == [n for n, path in enumerate(paths) if path in photos]
    small = [
        Image.fromarray(photos[paths[n]]).resize((8, 6), Image.BILINEAR) for n in batch["label"]
    ]
    expected = (np.stack(small).transpose(0, 3, 1, 2) / 255).astype(np.float16)
    assert_array_equal(batch["image"], expected, strict=True)


def test_an_actor_with_a_gpu_uses_it_or_says_that_there_is_none(photos):
    files = ray.data.from_items([{"path": path} for path in photos], override_num_blocks=1)
    decoded = pixrush.ray.decode(
        files, input_column="path", num_gpus=0.5, engine="cuda", compute=ONE_ACTOR
    )
    if px.default_context().device == "cpu":
        with pytest.raises(Exception, match="there is no usable GPU"):
            decoded.materialize()
    else:
        for row, expected in zip(decoded.take_all(), photos.values(), strict=True):
            assert_array_equal(row["image"], expected)


def test_the_example_writes_pillows_thumbnails(photos, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["ray_thumbnails.py", "in", "out", "--side=10"])
    with pytest.raises(SystemExit, match="1"):
        runpy.run_path(str(ROOT / "examples/ray_thumbnails.py"), run_name="__main__")
    printed = capsys.readouterr()
    assert "3 written, 1 failed\n" in printed.out
    assert "in/c.jpg: truncated: " in printed.err
    assert len(list(Path("out").rglob("*.jpg"))) == 3
    for path, pixels in photos.items():
        image = Image.fromarray(pixels)
        image = ImageOps.contain(image, (10, 10)) if max(image.size) > 10 else image
        image.save(expected := io.BytesIO(), "jpeg", quality=85)
        assert Path("out", f"{os.path.relpath(path, 'in')}.jpg").read_bytes() == expected.getvalue()
