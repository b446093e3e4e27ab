import numpy as np
import pytest
from numpy.testing import assert_array_equal

import pixrush as px


@pytest.mark.parametrize(
    "kind", [bytes, bytearray, memoryview, lambda piece: np.frombuffer(piece, np.uint8)]
)
def test_pieces_in_any_buffer_give_frames_for_decode(photo, kind):
    file, pixels = photo
    stream = b"--frame\r\n\r\n".join([file, file[:900], file, file[:30]])
    splitter = px.MjpegSplitter()
    pieces = [stream[at : at + 77] for at in range(0, len(stream), 77)]
    frames = [frame for piece in [b"", *pieces] for frame in splitter.feed(kind(piece))]
    assert (frames, splitter.dropped) == ([file, file], 1)
    assert (splitter.finish(), splitter.dropped) == ([], 2)
    assert_array_equal(px.decode(frames).numpy(), [pixels, pixels])


def test_the_limit_and_wrong_arguments(photo):
    splitter = px.MjpegSplitter(max_frame_bytes=len(photo[0]) - 1)
    assert (splitter.feed(photo[0]), splitter.dropped) == ([], 1)
    with pytest.raises(TypeError, match="data must be bytes"):
        splitter.feed("camera.mjpeg")
    with pytest.raises(ValueError, match="max_frame_bytes cannot be 0"):
        px.MjpegSplitter(max_frame_bytes=0)
