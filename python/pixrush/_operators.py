"""The operators as functions, on the default context of the device that their arguments are on."""

from collections.abc import Sequence

from pixrush import _core
from pixrush._context import AllOperators
from pixrush._functions import default_context, host_context
from pixrush._job import Job
from pixrush._run import Call


class _OnDefaultContexts(AllOperators):
    def _context_for(self, call: Call) -> _core.Context:
        if (gpu := call.gpu()) or call.takes_any_gpu:
            return default_context(gpu)._native
        return host_context(call.engine, call.names_stream or call.any_pinned())

    def _context_for_jobs(self, jobs: Sequence[Job]) -> _core.Context:
        if len(jobs) == 1 and jobs[0]._keeps_to_host:
            return host_context("auto", False)
        gpus = (job._device for job in jobs if job._device not in (None, "cpu"))
        return default_context(next(gpus, None))._native


functions = _OnDefaultContexts()

blend = functions.blend
calibrate = functions.calibrate
collapse = functions.collapse
compare = functions.compare
convert_color = functions.convert_color
corners = functions.corners
expect = functions.expect
filter2d = functions.filter2d
frame_budget = functions.frame_budget
gaussian_blur = functions.gaussian_blur
gaussian_pyramid = functions.gaussian_pyramid
judge = functions.judge
laplacian_pyramid = functions.laplacian_pyramid
load = functions.load
pyr_down = functions.pyr_down
pyr_up = functions.pyr_up
resize = functions.resize
separable = functions.separable
submit_load = functions.submit_load
track = functions.track
