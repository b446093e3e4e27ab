"""How the stages handle rows and options. Their actors run in this process, which is quick."""

import io
import pickle
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from programs import python
from ray.data.block import BlockAccessor

import pixrush as px
from pixrush.ray import convert, decode, load

STAGES = {
    "decode": decode,
    "load": lambda rows, **options: load(rows, width=4, height=3, **options),
    "convert": lambda rows, **options: convert(rows, "png", width=4, height=3, **options),
}
every_stage = pytest.mark.parametrize("stage", STAGES.values(), ids=STAGES)


class Rows:
    """A dataset of one batch."""

    def __init__(self, **columns):
        self.table = pa.table(columns)

    def map_batches(self, actor, fn_constructor_args, **options):
        actor, arguments = pickle.loads(pickle.dumps((actor, fn_constructor_args)))
        self.actor, self.options = actor(*arguments), options
        self.table = self.actor(self.table)
        return self

    def __getitem__(self, column):
        return BlockAccessor.for_block(self.table).to_numpy(column)


def png(pixels):
    Image.fromarray(pixels).save(file := io.BytesIO(), "png")
    return file.getvalue()


PIXELS = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)
GOOD = png(PIXELS)


def test_the_package_itself_imports_no_ray():
    script = "import sys, pixrush; print({'ray', 'pyarrow'} & sys.modules.keys())"
    assert python(script) == ["set()"]


@every_stage
def test_other_columns_keep_their_types_and_nulls(stage):
    others = {"label": pa.array([None, 2, 3], pa.int8()), "boxes": [[1.5], [], None]}
    rows = stage(Rows(bytes=[GOOD, b"junk", GOOD], **others), on_error="drop", output_column="x")
    assert rows.table.drop_columns("x") == pa.table(others).take([0, 2])


@every_stage
@pytest.mark.parametrize("on_error", ["keep", "drop"])
def test_a_batch_of_only_bad_files_has_the_usual_schema(stage, on_error):
    good = stage(Rows(bytes=[GOOD]), on_error=on_error).table
    bad = stage(Rows(bytes=[b"junk", None]), on_error=on_error).table
    assert bad.schema == good.schema
    assert len(bad) == (2 if on_error == "keep" else 0)


@every_stage
def test_errors_name_the_file_however_it_came(stage, caplog):
    with pytest.raises(px.Error, match=r"^b\.png: truncated: ") as caught:
        stage(Rows(bytes=[GOOD, GOOD[:60], b""], path=["a.png", "b.png", "c.png"]))
    assert (caught.value.filename, caught.value.kind) == ("b.png", "truncated")
    with pytest.raises(FileNotFoundError, match=r"^absent\.png: io: "):
        stage(Rows(file=["absent.png"]), input_column="file")
    rows = stage(Rows(bytes=[GOOD, b""]), on_error="keep", error_column="why")
    assert list(rows["why"]) == [None, "not_an_image: the file is empty"]
    caplog.clear()
    stage(Rows(bytes=[b""], path=["c.png"]), on_error="drop")
    assert caplog.messages == ["pixrush dropped a row: c.png: not_an_image: the file is empty"]


def test_a_later_stage_keeps_the_first_error():
    rows = convert(Rows(bytes=[GOOD[:60], GOOD]), "png", on_error="keep")
    assert rows["bytes"][0] is None
    rows = load(rows, width=8, height=6, dtype="uint8", layout="hwc", on_error="keep")
    assert rows["error"][0].startswith("truncated: ")
    assert rows["error"][1] is None
    assert_array_equal(rows["image"], [np.zeros_like(PIXELS), PIXELS])


def test_kept_bytes_serve_a_second_stage():
    rows = convert(Rows(bytes=[GOOD]), "jpeg", output_column="jpeg", keep_bytes=True)
    assert_array_equal(
        decode(rows, mode="bgr", crop=(1, 2, 5, 4))["image"][0], PIXELS[2:4, 1:5, ::-1]
    )
    assert rows.table.column_names == ["jpeg", "image"]


def test_images_of_one_size_are_objects_too():
    images = decode(Rows(bytes=[GOOD, png(255 - PIXELS), GOOD]))["image"]
    assert images.dtype == object
    assert_array_equal(np.stack(images), [PIXELS, 255 - PIXELS, PIXELS])


def test_native_depths_share_one_type():
    deep = np.full((2, 3), 999, np.uint16)
    files = [GOOD, png(deep)]
    assert "cannot hold" in decode(Rows(bytes=files), mode="native", on_error="keep")["error"][1]
    images = decode(Rows(bytes=files), mode="native", dtype=np.uint16)["image"]
    assert_array_equal(images[0], PIXELS.astype(np.uint16), strict=True)
    assert_array_equal(images[1], deep[..., None], strict=True)


@pytest.mark.parametrize(
    ("options", "cause"), [({}, "at most 65500"), ({"width": 2, "height": 2}, "cannot shrink")]
)
def test_an_image_that_a_later_step_refuses_costs_its_row(options, cause):
    Path("good.png").write_bytes(GOOD)
    Path("thin.png").write_bytes(png(np.zeros((1, 300_000), np.uint8)))
    paths = ["thin.png", "good.png", "absent.png", "thin.png"]
    rows = convert(Rows(path=paths), "jpeg", input_column="path", on_error="keep", **options)
    assert [file is None for file in rows["bytes"]] == [True, False, True, True]
    assert rows["error"][0].startswith("thin.png: too_large: ")
    assert cause in rows["error"][3]
    assert rows["error"][2].startswith("absent.png: io: ")


def test_options_reach_the_context_and_ray():
    rows = decode(
        Rows(bytes=[GOOD]),
        limits=px.Limits(pixels=10),
        on_error="keep",
        num_cpus=3,
        batch_size=7,
        map_options={"memory": 1 << 20},
    )
    assert rows["error"][0].startswith("too_large: ")
    assert (rows.actor._context.device, rows.actor._context.threads) == ("cpu", 3)
    assert rows.options.items() >= {"num_cpus": 3, "batch_size": 7, "memory": 1 << 20}.items()


def test_a_missing_column_is_named():
    with pytest.raises(KeyError, match=r"'bytes' is none of \['path'\]"):
        decode(Rows(path=["a.png"]))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: decode(None, mode="rbg"), "mode 'rbg'"),
        (lambda: decode(None, on_error="skip"), "raise, keep, drop"),
        (lambda: decode(None, engine="cuda"), "needs num_gpus"),
        (lambda: decode(None, engine="gpu"), "engine 'gpu'"),
        (lambda: decode(None, device="cuda"), "keyword argument 'device'"),
        (lambda: decode(None, on_error="keep", error_column="image"), "error_column 'image'"),
        (lambda: load(None, width=2, height=2, mean=[1, 2], num_gpus=1), "mean has 2 values"),
        (lambda: convert(None, "png", quality=90), "quality is for JPEG"),
        (lambda: convert(None, "png", width=2), "both width and height"),
        (lambda: convert(None, "png", width=0, height=2), "width is 0"),
        (lambda: convert(None, "png", keep_bytes=True), "needs an output_column"),
    ],
)
def test_a_wrong_call_fails_before_the_dataset_is_touched(call, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        call()


def test_kept_rows_give_one_warning_and_a_load_of_nothing_but_zeros_fails(caplog):
    rows = load(Rows(bytes=[GOOD] + [b"junk"] * 8), width=4, height=3, on_error="keep")
    rows.actor(pa.table({"bytes": [GOOD, b"junk"]}))
    assert ["kept a row" in message for message in caplog.messages] == [True]
    with pytest.raises(px.Error, match="not_an_image"):
        load(Rows(bytes=[b"junk"] * 8), width=4, height=3, on_error="keep")


def test_a_deep_file_does_not_go_black_unless_that_is_asked_for():
    file = png(np.full((3, 4), 300, np.uint16))
    for stage in (decode, STAGES["convert"]):
        with pytest.raises(px.Error, match="nearly black"):
            stage(Rows(bytes=[file]))
    assert decode(Rows(bytes=[file]), dtype="uint8")["image"][0].max() == 1


@pytest.mark.parametrize(("format", "mode"), [("png", "rgb"), ("jpeg", "rgb"), ("jpeg", "native")])
def test_a_conversion_lays_alpha_on_white_unless_told(format, mode):
    file = png(np.zeros((8, 8, 4), np.uint8))
    for options, level in (({}, 255), ({"background": 128}, 128), ({"background": None}, 0)):
        [written] = convert(Rows(bytes=[file]), format, mode=mode, **options)["bytes"]
        assert_array_equal(Image.open(io.BytesIO(written)), level)
