/* Five libraries on an arena. Each recipe is one file, to copy into a program. */
#ifndef RECIPES_H
#define RECIPES_H

#include <gsvheap/gsvheap.h>
#include <gsvheap/hooks.h>

/* Call these once, before any other use of the library and before starting threads. */
void install_jansson_hooks(void);
void install_cjson_hooks(void);

/* The document lives until the arena is reset. After NULL, gsv_arena_failure is GSV_OK if the text
 * was at fault. */
struct json_error_t;
struct json_t *parse_with_jansson(gsv_arena *arena, const char *text, size_t length,
                                  struct json_error_t *error);
struct cJSON *parse_with_cjson(gsv_arena *arena, const char *text, size_t length);

/* Calls `on_element` for each start tag. Returns whether the whole text was parsed. */
typedef void element_fn(void *data, const char *name, const char **attributes);
bool parse_with_expat(gsv_arena *arena, const char *text, int length, element_fn *on_element,
                      void *data);

/* Patterns and match data made from this context are in the arena. NULL on failure. */
struct pcre2_real_general_context_8 *arena_context_for_pcre2(gsv_arena *arena);

/* Call this before deflateInit or inflateInit. */
struct z_stream_s;
void use_arena_for_zlib(struct z_stream_s *stream, gsv_arena *arena);

#endif
