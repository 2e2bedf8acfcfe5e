#include "recipes.h"

#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>

ZSTD_CCtx *compressor_for_zstd(gsv_arena *arena)
{
    ZSTD_customMem hooks = {gsv_hook_malloc_with, gsv_hook_free_with, arena};
    return ZSTD_createCCtx_advanced(hooks);
}

ZSTD_DCtx *decompressor_for_zstd(gsv_arena *arena)
{
    ZSTD_customMem hooks = {gsv_hook_malloc_with, gsv_hook_free_with, arena};
    return ZSTD_createDCtx_advanced(hooks);
}
