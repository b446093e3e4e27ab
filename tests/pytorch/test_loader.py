import json
import os
import pickle
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from fit import fit
from programs import ROOT
from shards import numbered, saved, scene, write_shards, write_tar
from torchvision.datasets import ImageFolder

import pixrush as px
import pixrush.torch

ROWS = {"width": 6, "height": 4}
DEVICE = torch.device(px.default_context().device)


def run(*arguments):
    path = os.pathsep.join([*sys.path, str(ROOT / "tests/support")])
    environment = {**os.environ, "PYTHONPATH": path}
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE, text=True)


def seen_by(name, rank=0):
    return json.loads(Path(f"{name}-{rank}.json").read_text())


def test_batches_are_tensors_in_the_format_asked_for():
    files = [saved(scene(i)) for i in range(3)]
    expected = torch.from_dlpack(px.load(files, **ROWS))
    options = {"memory_format": torch.channels_last, "dtype": torch.bfloat16, "labels": [4, 5, 6]}
    ((images, labels),) = pixrush.torch.Loader(files, 3, **ROWS, **options)
    assert images.is_contiguous(memory_format=torch.channels_last)
    assert torch.equal(images, expected.bfloat16())
    assert torch.equal(labels, torch.tensor([4, 5, 6], device=DEVICE))

    out = torch.empty_like(images)
    assert torch.equal(torch.from_dlpack(px.load(files, dtype=out.dtype, out=out, **ROWS)), images)
    assert torch.equal(out, images)


def test_views_masks_and_ragged_labels_are_tensors():
    targets = [{"boxes": np.zeros((count, 4)), "name": "a"} for count in (2, 0)]
    options = {"masks": [numbered(7)] * 2, "views": [{}, {"width": 3}], "labels": targets}
    (batch,) = pixrush.torch.Loader([numbered(1)] * 2, 2, **ROWS, **options)
    assert [tuple(view.shape) for view in batch.images] == [(2, 3, 4, 6), (2, 3, 4, 3)]
    assert [mask.unique().tolist() for mask in batch.masks] == [[7], [7]]
    assert [label["boxes"].device for label in batch.labels] == [DEVICE] * 2
    moved = batch.to("meta")
    assert moved.images[1].is_meta
    assert moved.labels[0]["boxes"].is_meta
    assert moved.repeated.tolist() == [False, False]


def test_a_folder_is_read_as_image_folder_reads_it():
    for index, name in enumerate(["b/z.png", "b/a/y.png", "b/a b/x.png", "a/w.png", "b/10.png"]):
        Path("data", name).parent.mkdir(parents=True, exist_ok=True)
        Path("data", name).write_bytes(numbered(index))
    loader = pixrush.torch.Loader.folder("data", 9, dtype="uint8", **ROWS)
    ((images, labels),) = loader
    theirs = ImageFolder("data")
    assert (loader.classes, labels.tolist()) == (theirs.classes, theirs.targets)
    assert images[:, 0, 0, 0].tolist() == [image.getpixel((0, 0))[0] for image, _ in theirs]


def test_a_pickled_loader_keeps_its_place():
    loader = pixrush.torch.Loader.shards(write_shards([5, 4]), 2, shuffle=True, **ROWS)
    loader.set_epoch(3)
    batches = iter(loader)
    next(batches)
    copy = pickle.loads(pickle.dumps(loader))
    assert [labels.tolist() for _, labels in copy] == [labels.tolist() for _, labels in batches]


def test_a_stream_is_fed_by_any_dataset():
    dataset = torch.utils.data.TensorDataset(torch.from_numpy(scene(0))[None], torch.tensor([7]))
    ((images, labels),) = pixrush.torch.Loader.stream(dataset, 2, **ROWS)
    assert torch.equal(images, torch.from_dlpack(px.load(scene(0), **ROWS)))
    assert labels.tolist() == [7]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("is_stream", [False, True])
def test_lightning_resumes_where_it_stopped(is_stream):
    fit("whole", is_stream=is_stream, devices=1, precision="bf16-true")
    whole = seen_by("whole")
    assert [epoch for epoch, _ in whole] == [0] * 6 + [1] * 6 + [2] * 6
    assert whole[0][1] != whole[6][1] != whole[12][1]
    for checkpoint, steps in [("step=2", 2), ("step=6", 6), ("step=9", 9), ("epoch=1", 12)]:
        fit("resumed", f"whole/{checkpoint}.ckpt", is_stream, devices=1, precision="bf16-true")
        # At an epoch's end Lightning restores no state, and fetches before it names the epoch.
        extra = int(is_stream and checkpoint == "epoch=1")
        assert seen_by("resumed")[extra:] == whole[steps:], checkpoint


def test_lightnings_ranks_share_the_rows_and_resume():
    program = Path(__file__).with_name("fit.py")
    run(program, "ddp", "whole")
    ranks = [seen_by("whole", rank) for rank in range(2)]
    for epoch in range(3):
        rows = [row for seen in ranks for at, batch in seen if at == epoch for row in batch]
        assert sorted(rows) == list(range(24))
    run(program, "ddp_spawn", "resumed", "whole/step=4.ckpt")
    assert [seen_by("resumed", rank) for rank in range(2)] == [seen[4:] for seen in ranks]


def test_the_training_example_learns_from_shards():
    members = []
    for i in range(32):
        pixels = scene(i) // 4 + np.uint8([150, 0, 0] if i % 2 else [0, 0, 150])
        members += [(f"{i}.jpg", saved(pixels, "jpeg")), (f"{i}.cls", b"%d" % (i % 2))]
    write_tar("data-0.tar", members)
    options = ["--classes", 2, "--epochs", 5, "--batch-size", 8, "--size", 32, "--rate", 0.003]
    output = run(ROOT / "examples/train.py", "data-{0..0}.tar", "data-0.tar", *options).stdout
    assert max(map(float, re.findall(r"accuracy ([\d.]+)%", output))) > 90
    assert run(ROOT / "examples/train.py", "data-0.tar", "data-0.tar", *options).stdout == ""


def test_casting_a_batch_leaves_its_integers():
    (batch,) = pixrush.torch.Loader([numbered(0)] * 2, 2, labels=[999, 257], **ROWS)
    images, labels = batch.to(torch.bfloat16)
    assert (images.dtype, labels.tolist()) == (torch.bfloat16, [999, 257])


def test_an_unknown_keyword_fails_at_once():
    with pytest.raises(TypeError, match="num_workers"):
        pixrush.torch.Loader([numbered(0)], 2, num_workers=2, **ROWS)
