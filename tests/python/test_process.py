"""Forks, signals, the GIL and the interpreter's exit. Each test runs in its own interpreter."""

import pytest
from programs import ROOT, python

FORK = f"""
    import sys, warnings
    sys.path.append({str(ROOT / "tests/support")!r})
    import pixrush as px
    from forking import in_child
"""


def test_the_gpu_works_in_a_child_if_the_parent_has_used_the_cpu_alone(photo, gpu):
    script = """
    px.info("a.jpg"), px.download(px.decode(["a.jpg"] * 8, device="cpu")), px.Context("cpu")
    image = px.decode("a.jpg", device="cpu")
    px.encode(image, "png", engine="cpu"), px.encode(image, "jpeg", engine="cpu")
    in_child(lambda: px.decode("a.jpg").engine)
    """
    assert python(FORK + script) == ["cuda"]


def test_an_operator_on_the_host_leaves_a_child_its_gpu(gpu):
    script = """
    import numpy as np
    gray = px.convert_color(np.ones((4, 4, 3), np.uint8), "gray")
    in_child(lambda: px.upload(gray).device)
    """
    assert python(FORK + script) == [gpu]


def test_the_cpu_works_in_a_child_whatever_the_parent_has_done(photo):
    script = """
    context = px.Context("cpu", threads=4)
    image = context.submit_decode(["a.jpg"] * 8).get()[0]
    px.decode(["a.jpg"] * 8), px.decode(["a.jpg"] * 8, device="cpu")
    in_child(lambda: px.decode(["a.jpg"] * 8, device="cpu").numpy().sum() // 8)
    in_child(lambda: context.submit_decode(["a.jpg"] * 8).get()[7].numpy().sum())
    in_child(lambda: image.copy().numpy().sum())
    """
    assert python(FORK + script) == [str(photo[1].sum())] * 3


def test_a_loader_for_the_host_goes_on_in_a_child(photo):
    script = """
    def loader(**options):
        return px.Loader([open("a.jpg", "rb")] + ["a.jpg"] * 5, 2, width=4, height=4, **options)
    px.decode("a.jpg")
    fresh, started = loader(context=px.Context("cpu")), loader(device="cpu")
    batches = iter(started)
    next(batches)
    in_child(lambda: [batch.indices.tolist() for batch in fresh])
    in_child(lambda: [batch.indices.tolist() for batch in batches])
    print([batch.indices.tolist() for batch in batches])
    """
    assert python(FORK + script) == ["[[0, 1], [2, 3], [4, 5]]"] + ["[[2, 3], [4, 5]]"] * 2


def test_a_loader_goes_on_in_a_child_whatever_its_threads_were_doing(photo):
    # Each fork follows the submission of a batch, so it meets the threads at varying points.
    script = """
    batches = iter(px.Loader(["a.jpg"] * 400, 8, width=4, height=4, context=px.Context("cpu")))
    for _ in range(30):
        next(batches)
        in_child(lambda: next(batches).indices[0])
    """
    assert python(FORK + script) == [str(8 * batch) for batch in range(1, 31)]


def test_a_child_can_read_the_files_that_its_parent_encoded(photo, gpu):
    script = """
    file = px.encode(px.decode("a.jpg"), "jpeg")
    copy = bytes(file)
    in_child(lambda: file == copy)
    print(file == copy)
    """
    assert python(FORK + script) == ["True", "True"]


def test_a_child_that_cannot_have_the_gpu_is_told_why(photo, gpu):
    script = """
    context = px.Context()
    image = context.decode("a.jpg")
    in_child(lambda: px.decode("a.jpg", device="cuda"))
    in_child(lambda: context.decode("a.jpg"))
    in_child(image.numpy)
    with warnings.catch_warnings(record=True) as caught:
        in_child(lambda: (px.decode("a.jpg").device, str(caught[-1].message)))
    print(image.numpy().sum())
    """
    *told, parent = python(FORK + script)
    assert [("forked" in line and "'spawn'" in line) for line in told] == [True] * 4
    assert told[-1].startswith("('cpu'")
    assert parent == str(photo[1].sum())


# The script's work takes many minutes on its two cores, and python() times out after two minutes.
ENDLESS = """
    import io, os, signal, threading
    import numpy as np
    from PIL import Image
    import pixrush as px

    os.sched_setaffinity(0, list(os.sched_getaffinity(0))[:2])
    file = io.BytesIO()
    noise = np.random.default_rng(1).bytes(3 * 2000 * 2000)
    Image.frombytes("RGB", (2000, 2000), noise).save(file, "{format}", progressive=True)
    sources = [file.getvalue()] * 20_000
    options = dict(crop=(0, 0, 1, 1), engine="cpu")
"""


@pytest.mark.parametrize("call", ["px.decode(sources, **options)", "pending().get()"])
@pytest.mark.parametrize("file_format", ["jpeg", "png"])
def test_ctrl_c_stops_a_long_call(photo, file_format, call):
    # The timer is a Python thread, so it also shows that the call has released the GIL.
    script = f"""
    pending = lambda: px.submit_decode(sources, **options)
    px.decode("a.jpg")
    threading.Timer(1, os.kill, (os.getpid(), signal.SIGINT)).start()
    try:
        {call}
    except KeyboardInterrupt:
        print("stopped")
    print(px.decode("a.jpg").numpy().sum())
    """
    setting = ENDLESS.format(format=file_format)
    assert python(setting + script) == ["stopped", str(photo[1].sum())]


def test_dropped_calls_stop_whether_they_run_or_queue():
    script = """
    calls = [px.submit_decode(sources[:2000], **options, device="cpu") for _ in range(50)]
    del calls
    print("dropped")
    """
    assert python(ENDLESS.format(format="jpeg") + script) == ["dropped"]


def test_ctrl_c_stops_the_wait_for_a_pipe():
    script = """
    import os, signal, threading
    import pixrush as px

    os.mkfifo("silent")
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    try:
        px.decode(["silent"] * 3, device="cpu")
    except KeyboardInterrupt:
        print("stopped")
    """
    assert python(script) == ["stopped"]


def test_a_handler_that_does_not_raise_leaves_the_call_running():
    script = """
    signals = []
    def handle(*_):
        signals.append(1)
        if len(signals) == 3:
            raise TimeoutError
    signal.signal(signal.SIGALRM, handle)
    signal.setitimer(signal.ITIMER_REAL, 0.5, 0.2)
    try:
        px.decode(sources, **options, device="cpu")
    except TimeoutError:
        signal.setitimer(signal.ITIMER_REAL, 0)
        print(len(signals) >= 3)
    """
    assert python(ENDLESS.format(format="jpeg") + script) == ["True"]


def test_the_interpreter_exits_cleanly_with_work_in_flight(photo):
    script = """
    import threading
    import numpy as np
    import pixrush as px

    def work():
        while True:
            px.decode("a.jpg", out=np.zeros((21, 37, 3), np.uint8)), px.decode("a.jpg")
            started.set()

    started = threading.Event()
    for _ in range(3):
        threading.Thread(target=work, daemon=True).start()
    started.wait()
    kept = np.from_dlpack(px.decode("a.jpg", out=np.zeros((21, 37, 3), np.uint8)))
    pending = px.submit_decode(["a.jpg"] * 50)
    print("done")
    """
    assert python(script) == ["done"]


@pytest.mark.parametrize(
    "call",
    [
        "px.decode([Slow()], device='cpu')",
        "px.Loader([Slow()], 1, width=1, height=1, device='cpu')",
        "px.encode(Slow(), 'png', engine='cpu')",
    ],
)
def test_the_interpreter_exits_while_a_call_runs_python_code_in_a_daemon_thread(call):
    script = f"""
    import threading, time
    import pixrush as px

    class Slow:
        def read(self):
            inside.set()
            while True:
                time.sleep(0.001)
        __dlpack__ = __dlpack_device__ = read

    class SlowFinalizer:
        def __del__(self, sleep=time.sleep):
            sleep(0.1)  # The daemon thread asks for the GIL meanwhile.

    inside = threading.Event()
    threading.Thread(target=lambda: {call}, daemon=True).start()
    inside.wait()
    px.last = SlowFinalizer()
    print("done")
    """
    assert python(script) == ["done"]
