/* Marks what the shared library exports. Everything else is hidden. */
#ifndef PIXRUSH_EXPORT_H
#define PIXRUSH_EXPORT_H

#define PIXRUSH_API __attribute__((visibility("default")))

#endif
