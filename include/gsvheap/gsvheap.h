/* Everything in the core library. The hooks, the C++ wrappers and the rolling arena have headers
 * of their own.
 *
 * A failed allocation returns NULL, sets errno (ENOMEM, or EINVAL for a bad argument) and leaves
 * the arena and its contents usable. Names that start with gsv_detail_ or GSV_DETAIL_, and the
 * fields of gsv_arena and gsv_mark, serve the inline paths: programs must not use them. */
#ifndef GSVHEAP_GSVHEAP_H
#define GSVHEAP_GSVHEAP_H

#include <gsvheap/arena.h>
#include <gsvheap/cleanup.h>
#include <gsvheap/fill.h>
#include <gsvheap/pool.h>
#include <gsvheap/report.h>
#include <gsvheap/shared.h>
#include <gsvheap/text.h>
#include <gsvheap/types.h>
#include <gsvheap/version.h>

#endif
