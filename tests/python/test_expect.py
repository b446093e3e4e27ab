"""Expectations, the choice of engine, and the energy meter."""

import os
import pickle

import numpy as np
import pytest
from programs import python

import pixrush as px

STARTED = "px.expect('decode', size=(8, 8), device='cpu').start_up_seconds == 0"


def test_an_expectation_has_each_engine_and_prints_as_a_table(machine, photo, gpu):
    machine("start_up 0.5")
    context = px.Context()
    expectation = context.expect("decode", ["a.jpg", photo[0]], count=5000, cuda_started=False)
    assert list(expectation.estimates) == ["auto", "cpu", "cuda", "hardware"]
    auto, cpu, cuda, _ = expectation.estimates.values()
    assert expectation.seconds == auto.seconds <= min(cpu.seconds, cuda.seconds)
    assert 0 < cuda.limit_seconds < cuda.seconds
    assert (cpu.board_joules, cpu.refusal, auto.chosen_images) == (None, None, 5000)
    assert (expectation.start_up_seconds, expectation.calibrated) == (0.5, False)
    assert len(expectation.choices) == 2
    assert expectation.reason in str(expectation)
    assert "takes 500 ms more" in str(expectation)


def test_a_time_is_judged_and_a_chain_is_budgeted(machine, gpu):
    machine("start_up 0.5")
    context = px.Context()
    job = px.Job("decode", size=(1920, 1080), count=64)
    seconds = context.expect(job).seconds
    assert context.judge(job, seconds).good
    slow = context.judge(job, seconds + 0.5, engine="cuda")
    assert (slow.good, slow.cause, str(slow)) == (False, "start_up", slow.advice)

    chain = [job, px.Job("resize", result_size=(640, 360)), px.Job("encode", kind="png")]
    budget = context.frame_budget(chain, 30)
    assert [step.operation for step in budget.steps] == ["decode", "resize", "encode"]
    assert budget.steps[0].share == pytest.approx(30 * seconds)
    assert budget.fits
    assert "does not fit" in str(context.frame_budget(chain, 1 / seconds))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: px.expect("decod", size=(8, 8)), "none of decode, load"),
        (lambda: px.expect("decode"), "needs files or a size"),
        (lambda: px.expect("decode", []), "at least one file"),
        (lambda: px.expect("decode", size=8), r"size is \(width, height\)"),
        (lambda: px.expect("decode", "absent.jpg"), "absent.jpg"),
        (lambda: px.expect("decode", size=(8, 8), colour=1), "'colour'"),
        (lambda: px.expect(px.Job("decode", size=(8, 8)), count=2), "not both"),
        (lambda: px.judge("decode", 1), "must be a pixrush.Job"),
        (lambda: px.judge(px.Job("decode", size=(8, 8)), float("nan")), "cannot be nan"),
        (lambda: px.frame_budget([], 30), "at least one step"),
        (lambda: px.frame_budget([px.Job("decode", size=(8, 8))], 0), "0 frames a second"),
    ],
)
def test_a_wrong_call_says_what_is_wrong(call, cause):
    with pytest.raises((px.Error, TypeError), match=cause):
        call()


def test_small_work_on_the_host_does_not_start_cuda(machine, photo, gpu):
    machine("# The built-in figures.")
    script = f"""
    import pixrush as px
    for calls in px, px.Context():
        image = calls.decode("a.jpg", device="cpu")
        made = [image, calls.encode(image, "png"), calls.pyr_down(image)]
        made.append(calls.load("a.jpg", width=8, height=8, device="cpu"))
        print(*(each.engine for each in made), {STARTED})
    px.decode("a.jpg")
    print({STARTED})
    """
    assert python(script) == ["cpu cpu cpu cpu False"] * 2 + ["True"]


def test_cuda_starts_once_the_calls_without_it_would_have_paid(machine, photo, gpu):
    machine("start_up 2.5", "decode_sequential.cpu.image 1")
    script = """
    import os, sys, pixrush as px
    if len(sys.argv) > 1 and os.fork() > 0:
        sys.exit(os.wait()[1])
    for _ in range(4):
        expected, = px.expect("decode", "a.jpg", device="cpu").choices
        print(expected, px.decode("a.jpg", device="cpu").engine)
    """
    assert python(script) == ["cpu cpu"] * 2 + ["cuda cuda"] * 2
    assert python(script, "in a worker") == ["cpu cpu"] * 4


def test_a_context_for_the_cpu_borrows_only_if_told(machine, photo, gpu):
    machine("start_up 1e-9", "*.cpu.image 1")
    borrowing = pickle.loads(pickle.dumps(px.Context("cpu", borrow_gpu=True)))
    image = borrowing.decode(photo[0])
    assert (image.engine, image.device) == ("cuda", "cpu")
    assert np.array_equal(image.numpy(), photo[1])
    assert px.Context("cpu").decode(photo[0]).engine == "cpu"


def test_the_hardware_engine_decodes_or_says_why_not(machine, save, gpu):
    machine("decode_sequential.c*.image 1")
    pixels = save("a.jpg", mode="L", size=(64, 48))
    context = px.Context()
    context.allocate_pinned(1)
    if absence := context.expect("decode", "a.jpg").estimates["hardware"].refusal:
        with pytest.raises(px.Error, match="the hardware engine is absent"):
            context.decode("a.jpg", engine="hardware")
        pytest.skip(absence)
    image = context.decode("a.jpg", mode="gray", exact=False)
    assert image.engine == "hardware" != context.decode("a.jpg").engine
    assert np.abs(image.numpy()[..., 0] - pixels.astype(int)).mean() < 1
    assert px.decode("a.jpg", engine="hardware", device="cpu").engine == "hardware"
    with pytest.raises(px.Error, match="only decodes"):
        px.pyr_down(pixels, engine="hardware")


def test_the_meter_says_what_is_unavailable():
    meter = px.EnergyMeter("cpu")
    with pytest.raises(px.Error, match="no reading"):
        meter.reading  # noqa: B018
    with meter:
        sum(range(100_000))
    assert meter.reading.seconds * meter.reading.host_cores > 0
    assert meter.reading.board_joules is None
    assert "board: unavailable" in str(meter.reading)


def test_all_calls_keep_to_a_gpu_that_is_not_the_current_one(photo, save, gpu):
    """The emulator ends the process if any other GPU is even initialised."""
    save("a.png")
    script = """
    import sys, numpy as np, pixrush as px
    try:
        on = {"device": px.default_context("cuda:1").device}
    except px.Error:
        sys.exit(print("one"))
    files = ["a.jpg", "a.png"]
    batch = px.submit_decode(files, **on).get()
    made = [batch, px.decode("a.jpg", **on), px.upload(np.zeros((4, 4), "u1"), **on), batch.copy()]
    made += [px.resize(batch, width=9, height=9), px.blend(batch), px.compare(batch, batch)]
    made += [px.pyr_down(batch[0].numpy(), **on), px.corners(batch).points]
    made += [px.load(files, width=8, height=8, **on), px.Tracker().update(batch[0]).points]
    made += [each.images for each in px.Loader(files, 2, width=8, height=8, **on)]
    px.encode(batch, "png"), px.submit_encode(batch, "jpeg").get(), px.download(batch)
    px.expect("decode", files), px.Context().decode(files, device="cpu", engine="cpu")
    assert px.submit_encode(batch[0].numpy(), "png").get().engine == "cuda"
    px.expect("decode", files, **on), px.EnergyMeter(**on)
    context = px.Context(**on)
    context.decode(files, device="cpu", engine="cuda"), context.allocate_pinned(8)
    print(*{each.device for each in made})
    del context, made, batch
    px.default_context(**on).release_memory()
    """
    printed = python(script, env=os.environ | {"PIXRUSH_EMULATED_GPUS": "2"})
    if printed == ["one"]:
        pytest.skip("there is only one GPU")
    assert printed == ["cuda:1"]
