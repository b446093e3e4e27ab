"""Runs work in a forked child. The scripts that test_process.py starts import this module."""

import os
import re
import sys
import threading
import time
from pathlib import Path

import pixrush as px


def other_threads():
    """Returns the state of each other thread, and how often it has been switched out."""
    own = str(threading.get_native_id())
    return [
        re.findall(r"^(?:State|\w+_ctxt_switches):\s+(\w+)", (task / "status").read_text(), re.M)
        for task in Path("/proc/self/task").iterdir()
        if task.name != own
    ]


def wait_until_the_other_threads_sleep():
    # One reading is not enough, since a thread that is read late can wake one that was read early.
    earlier = None
    while (latest := other_threads()) != earlier or any(thread[0] != "S" for thread in latest):
        earlier = latest
        time.sleep(0.001)


def in_child(work):
    """Prints what `work` returns in a forked child, or the px.Error that it raises."""
    sys.stdout.flush()
    # Unlike glibc's allocator, that of GCC 12's AddressSanitizer is not locked around a fork. A
    # child would wait forever for a lock that another thread held at that moment. The build
    # without the sanitizer forks while its threads are at work.
    if "libasan" in os.environ.get("LD_PRELOAD", ""):
        wait_until_the_other_threads_sleep()
    if os.fork() == 0:
        try:
            print(work())
        except px.Error as error:
            print(error)
        sys.exit()  # The interpreter destroys all that was inherited.
    assert os.wait()[1] == 0
