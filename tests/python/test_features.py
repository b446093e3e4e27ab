import subprocess
import sys

import cv2
import numpy as np
import pytest
from PIL import Image
from programs import ROOT

import pixrush as px

SCENES = ["RubberWhale", "Urban2", "Venus"]


@pytest.fixture(params=SCENES)
def scene(request, corpus):
    """Two grey frames, and the true flow between them."""
    folder = corpus.parent / "flow" / request.param
    before, after = (np.array(Image.open(folder / f"frame{n}.png").convert("L")) for n in (10, 11))
    flow = np.fromfile(folder / "flow10.flo", "<f4", offset=12).reshape(*before.shape, 2)
    return before, after, flow


def texture(height, width, seed=0):
    noise = np.random.default_rng(seed).normal(size=(height, width))
    blurred = cv2.GaussianBlur(noise, (0, 0), 2) + 3 * cv2.GaussianBlur(noise, (0, 0), 8)
    return np.clip(128 + 250 * blurred, 0, 255).astype("uint8")


def opencvs_flow(before, after, points, window=21, levels=4, iterations=30, epsilon=0.01):
    criteria = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, iterations, epsilon)
    moved, found, residuals = cv2.calcOpticalFlowPyrLK(
        before, after, points, None, winSize=(window,) * 2, maxLevel=levels - 1, criteria=criteria
    )
    found = found.ravel() == 1
    # OpenCV leaves a lost point's error unwritten.
    return moved.reshape(-1, 2), found, np.where(found, residuals.ravel(), 0)


def share_that_agrees(ours, theirs):
    near = np.linalg.norm(ours[0] - theirs[0], axis=1) <= 0.01
    alike = (ours[1] == theirs[1]) & (~ours[1] | near & (abs(ours[2] - theirs[2]) < 0.1))
    return alike.mean()


def starting_points(image):
    """Returns corners, and a grid that also covers flat regions and the border."""
    height, width = image.shape
    grid = np.mgrid[0:width:9, 0:height:9].reshape(2, -1).T
    return np.vstack([cv2.goodFeaturesToTrack(image, 2000, 0.01, 5)[:, 0], grid]).astype("float32")


@pytest.mark.parametrize(
    ("max_corners", "quality", "distance"), [(1000, 0.01, 7), (9000, 0.001, 2.5)]
)
def test_corners_are_opencvs(scene, max_corners, quality, distance):
    theirs = cv2.goodFeaturesToTrack(scene[0], max_corners, quality, distance)[:, 0]
    [ours] = px.corners(
        scene[0], max_corners=max_corners, quality=quality, min_distance=distance
    ).numpy()
    common = set(map(tuple, ours)) & set(map(tuple, theirs))
    assert len(common) >= 0.99 * max(len(ours), len(theirs))


def test_flow_is_opencvs_and_as_near_to_the_truth(scene):
    before, after, truth = scene
    points = starting_points(before)
    ours, theirs = px.track(before, after, points).numpy(), opencvs_flow(before, after, points)
    assert share_that_agrees(ours, theirs) >= 0.99
    true = points + truth[points[:, 1].astype(int), points[:, 0].astype(int)]
    known = (abs(true) < 1e6).all(axis=1)
    our_error, their_error = (
        np.linalg.norm(moved - true, axis=1)[known & found].mean()
        for moved, found, _ in (ours, theirs)
    )
    assert our_error <= their_error + 1e-4  # OpenCV's own sums depend on the processor.


def test_the_kernels_give_the_cpus_bits_on_real_frames(gpu, scene):
    before, after, _ = scene
    found = px.corners(before, max_corners=150, device=gpu)
    expected = px.corners(before, max_corners=150)
    np.testing.assert_array_equal(found.points, expected.points)
    flow = px.track(before, after, found.points)
    assert (flow.points.device, flow.points.engine, flow.found.shape) == (gpu, "cuda", (1, 150))
    for ours, theirs in zip(flow, px.track(before, after, expected.points), strict=True):
        np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize(
    "options",
    [
        {"window": 7, "levels": 9},
        {"window": 12, "epsilon": 0.3},
        {"window": 31, "iterations": 2},
        {"window": 41, "levels": 1},
    ],
)
def test_options_and_borders_are_opencvs(device, options):
    whole = texture(110, 140)
    before, after = whole[5:102, 5:130], whole[7:104, 2:127]
    count = 1000 if device == "cpu" else 40
    points = np.random.default_rng(1).uniform(-4, [129, 101], (count, 2)).astype("float32")
    ours = px.track(before, after, points, device=device, **options).numpy()
    assert share_that_agrees(ours, opencvs_flow(before, after, points, **options)) >= 0.97
    assert ours[1].mean() > 0.8


def test_batches_have_a_row_for_each_entry(device):
    images = [texture(40, 50), None, np.dstack([texture(31, 33)] * 3)]
    found = px.corners(images, max_corners=5, device=device)
    assert [len(points) for points in found.numpy()] == [5, 0, 5]
    out = (np.empty((3, 5, 2), "float32"), np.empty((3, 5), "uint8"), np.empty((3, 5), "float32"))
    px.track(images, images, found.points, out=out)
    np.testing.assert_array_equal(out[0], found.points)
    assert out[1].sum(axis=1).tolist() == [5, 0, 5]
    assert px.corners([], device=device).numpy() == []
    assert px.track(images[0], images[0], np.empty((0, 2)), device=device).found.shape == (0,)


def test_a_tracker_is_track_and_corners(device):
    whole = texture(80, 120)
    frames = [whole[:, shift : shift + 100] for shift in (0, 6)]
    tracker = px.Tracker(max_corners=30, window=15, device=device)
    first = tracker.update(frames[0])
    assert (first.ids.device, first.living.numpy().tolist()) == (device, [30])
    ids, points = first.numpy()
    assert ids.tolist() == list(range(30))
    np.testing.assert_array_equal(points, px.corners(frames[0], max_corners=30).numpy()[0])

    moved, found, residuals = px.track(*frames, points, window=15).numpy()
    lives = found & (residuals <= 30) & (moved >= 0).all(axis=1) & (moved <= [99, 79]).all(axis=1)
    assert 20 < lives.sum() < 30
    next_ids, next_points = tracker.update(frames[1]).numpy()
    assert next_ids.tolist() == [*ids[lives], *range(30, 60 - lives.sum())]
    np.testing.assert_array_equal(next_points[: lives.sum()], moved[lives])

    tracker.reset()
    assert tracker.update(frames[1]).numpy()[0][0] == next_ids[-1] + 1


def test_a_tracker_drops_what_is_hidden():
    frame = texture(80, 120)
    hidden = np.where(np.arange(120) < 60, frame, 255).astype("uint8")
    tracker = px.Tracker(max_corners=40, levels=1, context=px.Context("cpu"))
    ids, points = tracker.update(frame).numpy()
    next_ids = tracker.update(hidden).numpy()[0]
    assert set(ids[points[:, 0] < 45]) <= set(next_ids)
    assert set(ids[points[:, 0] > 75]).isdisjoint(next_ids)


GREY = np.zeros((8, 9), "uint8")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: px.corners(GREY.astype("float32")), "image 0 is of float32"),
        (lambda: px.corners(GREY, max_corners=0), "max_corners is 0"),
        (lambda: px.corners(GREY, quality=float("nan")), "quality is nan"),
        (lambda: px.corners(GREY, min_distance=-1), "min_distance is -1"),
        (lambda: px.track(GREY, GREY.T, [[1, 1]]), "9 x 8 before and 8 x 9 after"),
        (lambda: px.track([GREY] * 2, GREY, [[1, 1]]), "2 images before and 1 after"),
        (lambda: px.track(GREY, GREY, [1, 1]), "are 2 of float32, and must be K x 2 or"),
        (lambda: px.track([GREY] * 2, [GREY] * 2, [[1, 1]]), "must be 2 x K x 2"),
        (lambda: px.track(GREY, GREY, [[1, 1]], window=2), "window is 2"),
        (lambda: px.track(GREY, GREY, [[1, 1]], levels=0), "levels is 0"),
        (lambda: px.Tracker(max_residual=-2), "max_residual is -2"),
        (lambda: px.Tracker().update([GREY] * 2), "one frame, and not 2"),
        (lambda: px.Tracker().update([None]), "there is no image"),
    ],
)
def test_wrong_calls_say_what_is_wrong(call, message):
    with pytest.raises(px.Error, match=message):
        call()


def test_the_example_reports_the_motion():
    whole = texture(60, 90)
    for number in range(2):
        Image.fromarray(whole[:, 3 * number : 3 * number + 80]).save(f"{number}.png")
    command = [sys.executable, ROOT / "examples/track_points.py", "0.png", "1.png"]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "moved by -3.0 across" in run.stdout
