"""The operators as functions, on the default context of the device that their arguments are on."""

from pixrush import _core
from pixrush._context import AllOperators
from pixrush._functions import default_context
from pixrush._run import Call


class _OnDefaultContexts(AllOperators):
    def _context_for(self, call: Call) -> _core.Context:
        # Work on the host starts CUDA only if there may be a stream's order to keep.
        ordered = call.names_stream or call.any_pinned() or call.takes_any_gpu
        return default_context(call.gpu() or (None if ordered else "cpu"))._native


functions = _OnDefaultContexts()

blend = functions.blend
collapse = functions.collapse
compare = functions.compare
convert_color = functions.convert_color
corners = functions.corners
filter2d = functions.filter2d
gaussian_blur = functions.gaussian_blur
gaussian_pyramid = functions.gaussian_pyramid
laplacian_pyramid = functions.laplacian_pyramid
load = functions.load
pyr_down = functions.pyr_down
pyr_up = functions.pyr_up
resize = functions.resize
separable = functions.separable
submit_load = functions.submit_load
track = functions.track
