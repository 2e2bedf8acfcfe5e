/* A library or a plugin that uses gsvheap. */
#include "copy.h"

#define ADDRESS(name) name,

const struct copy copy = {inline_alloc, thread_id, CALLS(ADDRESS)};
