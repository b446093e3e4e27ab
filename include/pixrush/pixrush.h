/* pixrush's C interface, for C and for other languages. It is stable: a program built against this
 * header runs with any later library.
 *
 * - A struct begins with its own size. Zero it, set `size` to its sizeof, and then set what you
 *   need: zero is every field's default. All structs of an array have one size.
 * - A function that can fail returns a status. If `error` is not null, it receives null or an
 *   error that you free. After a failure, the handle that the function would have made is null.
 * - One bad image does not fail a call. Its own status and message say what is wrong.
 * - Strings end with a zero. A returned string lives as long as the handle that it came from.
 * - Threads may share any handle except a pending call, a splitter, a meter, a tracker and a
 *   workspace. Any handle may outlive its context, and freeing null is harmless.
 */
#ifndef PIXRUSH_PIXRUSH_H
#define PIXRUSH_PIXRUSH_H

#include "pixrush/c/adjusting.h"
#include "pixrush/c/augmentation.h"
#include "pixrush/c/base.h"
#include "pixrush/c/codecs.h"
#include "pixrush/c/color.h"
#include "pixrush/c/expecting.h"
#include "pixrush/c/features.h"
#include "pixrush/c/filters.h"
#include "pixrush/c/loader.h"
#include "pixrush/c/loading.h"
#include "pixrush/c/operators.h"
#include "pixrush/c/pyramids.h"
#include "pixrush/c/resizing.h"
#include "pixrush/c/warping.h"

#endif
