/* Gives each inline function a symbol too. */
#define GSV_INLINE GSV_API

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

#include <gsvheap/gsvheap.h>
