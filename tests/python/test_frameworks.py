"""PyTorch, CuPy and JAX on a real GPU. Each test is skipped without its library or a GPU."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from programs import python

import pixrush as px

SLOW_CYCLES = 300_000_000  # About 0.15 s, which is many times as long as a small decode.


class Torch:
    def __init__(self):
        self.library = pytest.importorskip("torch")
        self.usable = self.library.cuda.is_available()
        self.from_dlpack = self.library.from_dlpack

    def from_interface(self, pixels):
        return self.library.as_tensor(pixels, device="cuda")

    def zeros(self, shape):
        return self.library.zeros(shape, dtype=self.library.uint8, device="cuda")

    def to_numpy(self, values):
        self.library.cuda.synchronize()
        return values.cpu().numpy()

    def address(self, values):
        return values.data_ptr()

    def stream(self, own):
        return self.library.cuda.Stream() if own else self.library.cuda.default_stream()

    def current(self, stream):
        return self.library.cuda.stream(stream)

    def stall(self):
        self.library.cuda._sleep(SLOW_CYCLES)


class CuPy:
    def __init__(self):
        self.library = pytest.importorskip("cupy")
        self.usable = self.library.is_available()
        self.from_dlpack = self.library.from_dlpack
        self.from_interface = self.library.asarray
        self.spin = self.library.RawKernel(
            'extern "C" __global__ void spin() {'
            f"for (long long start = clock64(); clock64() - start < {SLOW_CYCLES};) {{}} }}",
            "spin",
        )

    def zeros(self, shape):
        return self.library.zeros(shape, np.uint8)

    def to_numpy(self, values):
        self.library.cuda.Device().synchronize()
        return values.get()

    def address(self, values):
        return values.data.ptr

    def stream(self, own):
        cuda = self.library.cuda
        return cuda.Stream(non_blocking=True) if own else cuda.Stream.null

    def current(self, stream):
        return stream

    def stall(self):
        self.spin((1,), (1,), ())


def on_a_gpu(framework):
    if not framework.usable:
        pytest.skip("the framework has no GPU")
    return framework


@pytest.fixture(params=[Torch, CuPy])
def framework(request, gpu):
    return on_a_gpu(request.param())


@pytest.fixture
def torch(gpu):
    return on_a_gpu(Torch()).library


@pytest.fixture
def jax(gpu):
    library = pytest.importorskip("jax")
    if library.default_backend() != "gpu":
        pytest.skip("JAX has no GPU")
    return library


def address_of(pixels):
    return pixels.__cuda_array_interface__["data"][0]


def twice(scenario):
    """The first run loads kernels and grows pools, which waits for the GPU and so hides a race."""
    scenario()
    scenario()


def test_images_and_batches_are_taken_without_a_copy(framework, photo):
    batch = px.decode([photo[0]] * 3)
    for take in (framework.from_dlpack, framework.from_interface):
        for pixels, expected in ((batch, [photo[1]] * 3), (batch[1], photo[1])):
            assert framework.address(take(pixels)) == address_of(pixels)
            assert_array_equal(framework.to_numpy(take(pixels)), expected)


def test_arrays_of_any_strides_are_read_and_written(framework, photo):
    data, pixels = photo
    planes = framework.zeros((2, 3, 21, 37))
    batch = px.decode([data] * 2, out=planes.swapaxes(1, 3).swapaxes(1, 2))
    assert address_of(batch) == framework.address(planes)
    assert_array_equal(framework.to_numpy(planes), [pixels.transpose(2, 0, 1)] * 2)
    assert_array_equal(px.download(planes[:, :, 1::2], layout="chw"), [pixels[1::2]] * 2)
    assert_array_equal(px.upload([planes[1, 2]])[0].numpy(), pixels[..., 2:])


def test_operators_read_and_write_tensors_with_their_channels_first(torch):
    planes = torch.randint(256, (4, 3, 45, 70), dtype=torch.uint8, device="cuda")
    pixels = planes.permute(0, 2, 3, 1).cpu().numpy()
    for call in (
        lambda images, **options: px.convert_color(images, "bgr", **options),
        lambda images, **options: px.resize(images, width=32, height=20, **options),
    ):
        expected = call(pixels).numpy().transpose(0, 3, 1, 2)
        out = torch.zeros(expected.shape, dtype=torch.uint8, device="cuda")
        call(planes, layout="chw", out=out.permute(0, 2, 3, 1))
        assert_array_equal(out.cpu(), expected)


@pytest.mark.parametrize("engine", ["cuda", "cpu"])
@pytest.mark.parametrize("own", [False, True])
def test_a_decode_keeps_its_place_between_slow_kernels(framework, photo, own, engine):
    stream, out, seen = framework.stream(own), *(framework.zeros((21, 37, 3)) for _ in range(2))
    framework.to_numpy(out)

    def scenario():
        with framework.current(stream):
            framework.stall()
            out[...] = 7
            px.decode(photo[0], out=out, stream=stream, engine=engine)
            framework.stall()
            seen[...] = out
        assert_array_equal(framework.to_numpy(seen), photo[1])

    twice(scenario)


@pytest.mark.parametrize("ours", ["the same", "another"])
@pytest.mark.parametrize("own", [False, True])
def test_an_input_is_read_after_its_producer(framework, own, ours):
    stream, other = framework.stream(own), framework.stream(True)
    values = framework.zeros((8, 8, 1))
    framework.to_numpy(values)
    for fill in (1, 2):
        with framework.current(stream):
            framework.stall()
            values[...] = fill
            got = px.download(values, stream=stream if ours == "the same" else other)
        assert_array_equal(got, fill)


def test_planes_are_encoded_after_their_producer(framework):
    stream, planes = framework.stream(True), framework.zeros((2, 3, 40, 48))
    framework.to_numpy(planes)
    for fill in (50, 200):
        with framework.current(stream):
            framework.stall()
            planes[:, 1] = fill
            files = px.encode(planes, "jpeg", layout="chw")
        expected = px.encode(np.full((40, 48, 3), (0, fill, 0), np.uint8), "jpeg", engine="cpu")
        assert [(file, file.engine) for file in files] == [(expected, "cuda")] * 2


def test_the_stream_of_a_cuda_array_interface_is_waited_for(gpu):
    cupy = on_a_gpu(CuPy())
    values = cupy.zeros((8, 8, 1))
    cupy.to_numpy(values)
    stream = cupy.stream(True)
    for fill in (1, 2):
        with stream:
            cupy.stall()
            values[...] = fill
            only = type("Only", (), {"__cuda_array_interface__": values.__cuda_array_interface__})
        assert_array_equal(px.download(only()), fill)


@pytest.mark.parametrize("take", ["from_dlpack", "from_interface"])
def test_an_export_is_not_reused_while_another_stream_reads_it(framework, photo, take):
    context, stream, seen = px.Context(), framework.stream(True), framework.zeros((21, 37, 3))
    framework.to_numpy(seen)

    def scenario():
        with framework.current(stream):
            exported = getattr(framework, take)(context.decode(photo[0]))
            framework.stall()
            seen[...] = exported
        del exported
        for _ in range(4):
            context.upload(np.zeros((21, 37, 3), np.uint8))
        assert_array_equal(framework.to_numpy(seen), photo[1])

    twice(scenario)


def test_torchs_own_arguments_are_understood(torch, photo):
    data, pixels = photo
    file = torch.frombuffer(bytearray(data), dtype=torch.uint8)
    for source in (file, file.pin_memory()):
        image = px.decode(source, device=torch.device("cuda"), dtype=torch.uint16)
        assert_array_equal(torch.from_dlpack(image).cpu().numpy(), pixels)
    with pytest.raises(TypeError, match="must be on the host"):
        px.decode(file.cuda())
    with pytest.raises(TypeError, match="is of bfloat16"):
        px.download(torch.zeros((2, 2), dtype=torch.bfloat16, device="cuda"))


def test_a_pinned_output_is_written_after_the_stream_has_read_it(torch, photo):
    pinned = torch.zeros((21, 37, 3), dtype=torch.uint8).pin_memory()
    for fill in (1, 2):
        pinned.fill_(fill)
        torch.cuda._sleep(SLOW_CYCLES)
        sent = pinned.cuda(non_blocking=True)
        px.decode(photo[0], out=pinned)
        assert_array_equal(sent.cpu(), fill)
        assert_array_equal(pinned, photo[1])


def test_a_data_loaders_workers_decode_or_say_why_not(torch, photo):
    script = """
    import torch
    import pixrush as px

    class Photos(torch.utils.data.Dataset):
        def __init__(self, device):
            self.device = device
        def __len__(self):
            return 4
        def __getitem__(self, index):
            return torch.from_dlpack(px.decode("a.jpg", device=self.device)).cpu()

    def total(device):
        loader = torch.utils.data.DataLoader(
            Photos(device), batch_size=2, num_workers=2, multiprocessing_context="fork")
        try:
            return sum(int(batch.sum()) for batch in loader) // 4
        except px.Error as error:
            return "forked" in str(error)

    print(total("cuda"))
    torch.zeros(1, device="cuda")
    print(total("cpu"), total("cuda"), sep="\\n")
    """
    assert python(script) == [str(photo[1].sum())] * 2 + ["True"]


def test_jax_takes_images_and_batches_without_a_copy(jax, save):
    pixels = save("a.jpg", size=(32, 16))
    batch = px.decode(["a.jpg"] * 3)
    for ours, expected in ((batch, np.array([pixels] * 3)), (batch[1], pixels)):
        theirs = jax.dlpack.from_dlpack(ours)
        assert theirs.unsafe_buffer_pointer() == address_of(ours)
        assert_array_equal(theirs // 2, expected // 2)
        assert_array_equal(jax.numpy.asarray(ours), expected)


def test_jax_takes_an_image_at_an_unaligned_address(jax, photo):
    image = px.decode([photo[0]] * 2)[1]
    for take in (jax.dlpack.from_dlpack, jax.numpy.from_dlpack, jax.numpy.asarray):
        assert_array_equal(take(image) // 2, photo[1] // 2)


def test_an_array_of_jax_is_read_after_its_slow_producer(jax):
    @jax.jit
    def slow(values):
        return jax.lax.fori_loop(0, 301, lambda _, v: v @ values, values)[:8, :8] * 5

    for _ in range(2):
        assert_array_equal(px.download(slow(jax.numpy.eye(4096)))[..., 0], 5 * np.eye(8))


def test_an_operators_result_is_right_on_any_stream(framework, photo):
    ours, theirs = framework.stream(True), framework.stream(True)

    def scenario():
        source = framework.from_dlpack(px.decode(photo[0]))
        with framework.current(ours):
            late = framework.zeros((21, 37, 3))
            framework.stall()
            late[...] = source
            result = px.convert_color(late, "bgr", stream=ours)
            del late
        with framework.current(theirs):
            seen = framework.from_dlpack(result) + 0
        assert_array_equal(framework.to_numpy(seen), photo[1][..., ::-1])

    twice(scenario)


def test_an_operator_does_not_wait_for_its_stream(torch):
    frames = torch.zeros((6, 60, 80, 3), dtype=torch.uint8, device="cuda")
    stream, stalled = torch.cuda.Stream(), torch.cuda.Event()
    with torch.cuda.stream(stream):
        px.gaussian_blur(frames, 1.5, stream=stream)  # Pools grow, and kernels load.
        stream.synchronize()
        torch.cuda._sleep(SLOW_CYCLES)
        stalled.record()
        blurred = px.gaussian_blur(frames, 1.5, stream=stream)
        assert not stalled.query()
    assert not blurred[0].numpy().any()


def test_a_chain_of_operators_is_captured_in_a_graph(torch):
    frames = torch.zeros((6, 60, 80, 3), dtype=torch.uint8, device="cuda")
    blurred = torch.empty_like(frames)
    small = torch.empty((6, 30, 40, 3), dtype=torch.uint8, device="cuda")
    scores = torch.empty(6, dtype=torch.float64, device="cuda")
    stream = torch.cuda.Stream()
    run = {"stream": stream, "workspace": px.Workspace()}

    def chain():
        px.gaussian_blur(frames, 1.5, out=blurred, **run)
        px.resize(blurred, width=40, height=30, out=small, **run)
        px.compare(small, small[0], out=scores, **run)

    chain()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        chain()
    frames.random_(256)
    graph.replay()
    on_host = px.resize(px.gaussian_blur(frames.cpu(), 1.5), width=40, height=30)
    assert_array_equal(scores.cpu(), px.compare(on_host, on_host[0]).numpy())


def test_a_call_without_a_stream_runs_on_the_current_one(framework):
    side, values = framework.stream(True), framework.zeros((8, 8, 3))

    def scenario():
        values[...] = 255
        framework.to_numpy(values)
        framework.stall()
        with framework.current(side):
            result = px.convert_color(values, "bgr")
            values[...] = 0
        assert_array_equal(result.numpy(), 255)

    twice(scenario)


def test_the_cuda_array_interface_is_right_on_any_stream(framework):
    ours, theirs = framework.stream(True), framework.stream(True)
    for level in (1, 2):
        source = px.upload(np.full((8, 8, 3), level, np.uint8))
        with framework.current(ours):
            framework.stall()
        with framework.current(theirs):
            seen = framework.from_interface(px.convert_color(source, "bgr", stream=ours)) + 0
        assert_array_equal(framework.to_numpy(seen), level)


@pytest.mark.parametrize("mode", ["global", "thread_local", "relaxed"])
def test_graphs_are_captured_beside_a_loader(torch, save, mode):
    save("a.jpg", size=(1280, 720))
    loader = px.Loader(["a.jpg"] * 2000, 100, width=224, height=224, context=px.Context())
    values = torch.zeros(8, device="cuda")
    for images, _ in loader:
        total = torch.from_dlpack(images).sum()
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph(), capture_error_mode=mode):
            for _ in range(200):
                values += 1
        graph.replay()
    assert values[0] == 200 * len(loader)
    assert total > 0


@pytest.mark.parametrize("exports", [False, True])
@pytest.mark.parametrize("own", [False, True])
def test_calls_do_not_wait_for_a_models_kernel(torch, save, own, exports):
    save("a.jpg", size=(1280, 720))
    model = torch.cuda.Stream() if own else torch.cuda.default_stream()
    context, side, done = px.Context(), torch.cuda.Stream(), torch.cuda.Event()

    def step(count):
        blurred = context.gaussian_blur(context.decode(["a.jpg"] * count), 2.0, stream=side)
        if exports:
            with torch.cuda.stream(side):
                torch.from_dlpack(blurred)
        side.synchronize()

    context.upload(np.zeros((1, 1), np.uint8))  # The first call loads the kernels, and waits.
    torch.cuda._sleep(1)
    with torch.cuda.stream(model):
        torch.cuda._sleep(10 * SLOW_CYCLES)
        done.record()
    for count in range(10, 22):
        step(count)
    assert not done.query()
    done.synchronize()


def test_the_first_use_of_a_kernel_does_not_wait_for_a_models(torch, save):
    save("a.jpg"), save("b.png")
    script = f"""
    import numpy as np, torch
    import pixrush as px

    px.upload(np.zeros((1, 1), np.uint8))
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep({10 * SLOW_CYCLES})
        done = torch.cuda.current_stream().record_event()
    batch = px.gaussian_blur(px.decode(["a.jpg", "b.png"], engine="cuda"), 2.0)
    px.encode(batch, "png"), px.encode(batch, "jpeg"), px.load("a.jpg", width=8, height=8)
    print(done.query())
    """
    assert python(script) == ["False"]


@pytest.mark.parametrize("first", ["import pixrush", "import torch._dynamo"])
def test_torch_compile_breaks_its_graph_at_a_call(photo, first):
    pytest.importorskip("torch")
    script = f"""
    {first}
    import warnings
    import torch
    import pixrush as px

    def step(pixels):
        small = px.gaussian_blur(px.resize(pixels + 1, width=8, height=8), 1.5)
        rows = px.load(["a.jpg"] * 2, width=8, height=8, flip=[True, False])
        return torch.from_dlpack(small).sum() + torch.from_dlpack(rows).sum()

    compiled = torch.compile(step, backend="eager")
    warnings.simplefilter("error", UserWarning)
    pixels = torch.randint(200, (20, 30, 3), dtype=torch.uint8, device=px.default_context().device)
    print(bool(compiled(pixels) == step(pixels)))
    """
    assert python(script) == ["True"]
