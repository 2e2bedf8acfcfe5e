/* Allocation that fills the memory: zeroes, copies and string copies. Each function overlaps and
 * fails as its arena's plain allocation does. A NULL string gives EINVAL. */
#ifndef GSVHEAP_FILL_H
#define GSVHEAP_FILL_H

#include <gsvheap/arena.h>
#include <gsvheap/shared.h>

#include <string.h>
#include <wchar.h>

GSV_DETAIL_BEGIN

GSV_DETAIL_INLINE void *gsv_detail_zero(void *object, size_t size)
{
    return object && size <= PTRDIFF_MAX ? memset(object, 0, size) : NULL;
}

GSV_DETAIL_INLINE void *gsv_detail_copy(void *object, const void *source, size_t size)
{
    /* No larger object exists; saying so keeps compilers from warning about a refused size. */
    return object && size && size <= PTRDIFF_MAX ? memcpy(object, source, size) : object;
}

GSV_DETAIL_INLINE char *gsv_detail_copy_string(void *object, const char *string, size_t length)
{
    if (object)
        ((char *)object)[length] = '\0';
    return (char *)gsv_detail_copy(object, string, length);
}

GSV_DETAIL_INLINE size_t gsv_detail_length(const char *string, size_t most)
{
    /* Hides the string's size: gcc warns of a bound beyond it, though the search stops sooner. */
    __asm__("" : "+r"(string));
    const char *end = (const char *)memchr(string, 0, most < PTRDIFF_MAX ? most : PTRDIFF_MAX);
    return end ? (size_t)(end - string) : most;
}

GSV_DETAIL_INLINE size_t gsv_detail_wide_size(const wchar_t *string)
{
    return (wcslen(string) + 1) * sizeof(wchar_t);
}

GSV_API void *gsv_detail_alloc_zero(gsv_arena *arena, size_t size, size_t align);
GSV_API void *gsv_detail_shared_alloc_zero(gsv_shared *shared, size_t size, size_t align);

/* `count` times `size` zero bytes, with the product checked. As with calloc, the pages of a large
 * object that is newly mapped are not touched. */
GSV_INLINE void *gsv_alloc_zero(gsv_arena *arena, size_t count, size_t size)
{
    size_t total = gsv_detail_product(count, size);

    if (!GSV_DETAIL_LIKELY(total <= GSV_DETAIL_LARGE))
        return gsv_detail_alloc_zero(arena, total, 1);
    return gsv_detail_zero(gsv_alloc(arena, total), total);
}

GSV_INLINE void *gsv_shared_alloc_zero(gsv_shared *shared, size_t count, size_t size)
{
    size_t total = gsv_detail_product(count, size);

    if (!GSV_DETAIL_LIKELY(total <= GSV_DETAIL_LARGE))
        return gsv_detail_shared_alloc_zero(shared, total, 1);
    return gsv_detail_zero(gsv_shared_alloc(shared, total), total);
}

/* A copy of `size` bytes. `source` may be NULL if `size` is 0. */
GSV_INLINE void *gsv_alloc_copy(gsv_arena *arena, const void *source, size_t size)
{
    if (!source && size)
        return gsv_detail_refuse(arena, GSV_INVALID);
    return gsv_detail_copy(gsv_alloc(arena, size), source, size);
}

GSV_INLINE void *gsv_shared_alloc_copy(gsv_shared *shared, const void *source, size_t size)
{
    if (!source && size)
        return gsv_detail_shared_refuse(shared, GSV_INVALID);
    return gsv_detail_copy(gsv_shared_alloc(shared, size), source, size);
}

GSV_INLINE char *gsv_strdup(gsv_arena *arena, const char *string)
{
    return (char *)gsv_alloc_copy(arena, string, string ? strlen(string) + 1 : 1);
}

GSV_INLINE char *gsv_shared_strdup(gsv_shared *shared, const char *string)
{
    return (char *)gsv_shared_alloc_copy(shared, string, string ? strlen(string) + 1 : 1);
}

/* A terminated copy of at most `most` characters. `string` need not be terminated. */
GSV_INLINE char *gsv_strndup(gsv_arena *arena, const char *string, size_t most)
{
    if (!string)
        return (char *)gsv_detail_refuse(arena, GSV_INVALID);
    size_t length = gsv_detail_length(string, most);
    return gsv_detail_copy_string(gsv_alloc(arena, length + 1), string, length);
}

GSV_INLINE char *gsv_shared_strndup(gsv_shared *shared, const char *string, size_t most)
{
    if (!string)
        return (char *)gsv_detail_shared_refuse(shared, GSV_INVALID);
    size_t length = gsv_detail_length(string, most);
    return gsv_detail_copy_string(gsv_shared_alloc(shared, length + 1), string, length);
}

/* Aligned for wchar_t whatever the arena's alignment. */
GSV_INLINE wchar_t *gsv_wcsdup(gsv_arena *arena, const wchar_t *string)
{
    if (!string)
        return (wchar_t *)gsv_detail_refuse(arena, GSV_INVALID);
    size_t size = gsv_detail_wide_size(string);
    void *object = gsv_alloc_aligned(arena, size, sizeof(wchar_t));
    return (wchar_t *)gsv_detail_copy(object, string, size);
}

GSV_INLINE wchar_t *gsv_shared_wcsdup(gsv_shared *shared, const wchar_t *string)
{
    if (!string)
        return (wchar_t *)gsv_detail_shared_refuse(shared, GSV_INVALID);
    size_t size = gsv_detail_wide_size(string);
    void *object = gsv_shared_alloc_aligned(shared, size, sizeof(wchar_t));
    return (wchar_t *)gsv_detail_copy(object, string, size);
}

GSV_DETAIL_END

#endif
