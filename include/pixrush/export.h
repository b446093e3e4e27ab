/* What the shared library exports. All else in it is hidden. */
#ifndef PIXRUSH_EXPORT_H
#define PIXRUSH_EXPORT_H

#define PIXRUSH_API __attribute__((visibility("default")))

#endif
