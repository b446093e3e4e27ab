"""Valid files do not fail when a process has fewer free descriptors than threads."""

import os

import pytest
from programs import python


@pytest.mark.skipif("asan" in os.environ.get("LD_PRELOAD", ""), reason="sanitizers open pipes")
@pytest.mark.usefixtures("photo")
def test_files_fail_only_if_no_descriptor_is_free():
    script = """
    import os, resource
    import pixrush as px

    context = px.Context("cpu", threads=32)
    context.decode(["a.jpg", b""], on_error="keep").errors
    lowest = os.dup(1)
    os.close(lowest)
    for free in 1, 0:
        resource.setrlimit(resource.RLIMIT_NOFILE, (lowest + free, lowest + 1))
        errors = context.decode(["a.jpg"] * 2000, on_error="keep").errors
        print(len(errors), all("Too many open files" in str(error) for error in errors))
    """
    assert python(script) == ["0 True", "2000 True"]
