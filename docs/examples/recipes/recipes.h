/* Ten libraries on an arena. Each recipe is one file, to copy into a program. */
#ifndef RECIPES_H
#define RECIPES_H

#include <gsvheap/gsvheap.h>
#include <gsvheap/hooks.h>

/* Call these once, before any other use of the library and before starting threads. */
void install_cjson_hooks(void);
void install_jansson_hooks(void);
void install_libxml2_hooks(void);
bool install_sqlite_hooks(void);

/* The document lives until the arena is reset. After NULL, gsv_arena_failure is GSV_OK if the text
 * was at fault. An arena for jansson needs leave_jansson as its on_failure. */
struct json_error_t;
struct cJSON *parse_with_cjson(gsv_arena *arena, const char *text, size_t length);
struct json_t *parse_with_jansson(gsv_arena *arena, const char *text, size_t length,
                                  struct json_error_t *error);
gsv_failure_fn leave_jansson;

/* Calls `on_element` for each start tag. Returns whether the whole text was parsed. */
typedef void element_fn(void *data, const char *name, const char **attributes);
bool parse_with_expat(gsv_arena *arena, const char *text, int length, element_fn *on_element,
                      void *data);

/* Calls `on_node` for each node of what `input` gives. Returns whether all of it was read. */
struct _xmlTextReader;
typedef int input_fn(void *data, char *buffer, int room);
typedef void node_fn(void *data, struct _xmlTextReader *reader);
bool read_with_libxml2(gsv_arena *arena, input_fn *input, node_fn *on_node, void *data);

/* Patterns and match data made from this context are in the arena. NULL on failure. */
struct pcre2_real_general_context_8 *arena_context_for_pcre2(gsv_arena *arena);

/* Call this before deflateInit or inflateInit. */
struct z_stream_s;
void use_arena_for_zlib(struct z_stream_s *stream, gsv_arena *arena);

/* Each of the rest makes an object that is wholly in the arena, or returns NULL. */
struct ZSTD_CCtx_s *compressor_for_zstd(gsv_arena *arena);
struct ZSTD_DCtx_s *decompressor_for_zstd(gsv_arena *arena);

struct nghttp2_session_callbacks;
struct nghttp2_session *
serve_with_nghttp2(gsv_arena *arena, const struct nghttp2_session_callbacks *callbacks, void *data);

/* With the standard libraries. */
struct lua_State *start_lua(gsv_arena *arena);

/* An in-memory database. Close it before the arena is reset. */
typedef int row_fn(void *data, int count, char **values, char **names);
struct sqlite3 *open_with_sqlite(gsv_arena *arena);
int execute_with_sqlite(gsv_arena *arena, struct sqlite3 *database, const char *sql, row_fn *on_row,
                        void *data);

#endif
