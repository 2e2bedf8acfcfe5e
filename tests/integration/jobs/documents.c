/* The libraries that go through one document. */
#include "jobs.h"
#include "support.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <cJSON.h>
#include <expat.h>
#include <jansson.h>
#include <pcre2.h>
#include <stdlib.h>

static int absorb_dump(const char *bytes, size_t size, void *digest)
{
    absorb(digest, bytes, size);
    return 0;
}

/* In both JSON jobs the printing, with no arena bound, tests the hooks' fallback to the heap. */
bool jansson_job(gsv_arena *arena, struct work work, uint64_t *digest)
{
    const struct text text = work.text;
    json_t *document;

    if (arena) {
        install_jansson_hooks();
        document = parse_with_jansson(arena, text.bytes, text.length, nullptr);
    } else {
        json_set_alloc_funcs(malloc, free);
        document = json_loadb(text.bytes, text.length, 0, nullptr);
    }
    if (!document)
        return false;
    REQUIRE(!arena || gsv_arena_owns(arena, document));
    REQUIRE(json_dump_callback(document, absorb_dump, digest, JSON_COMPACT) == 0);
    json_decref(document);
    return true;
}

bool cjson_job(gsv_arena *arena, struct work work, uint64_t *digest)
{
    const struct text text = work.text;
    cJSON *document;

    if (arena) {
        install_cjson_hooks();
        document = parse_with_cjson(arena, text.bytes, text.length);
    } else {
        cJSON_InitHooks(nullptr);
        document = cJSON_ParseWithLength(text.bytes, text.length);
    }
    if (!document)
        return false;

    char *printed = cJSON_PrintUnformatted(document);
    REQUIRE(printed);
    REQUIRE(!arena || (gsv_arena_owns(arena, document) && !gsv_arena_owns(arena, printed)));
    absorb_string(digest, printed);
    cJSON_free(printed);
    cJSON_Delete(document);
    return true;
}

static void absorb_element(void *digest, const char *name, const char **attributes)
{
    absorb_string(digest, name);
    for (; *attributes; attributes++)
        absorb_string(digest, *attributes);
}

bool expat_job(gsv_arena *arena, struct work work, uint64_t *digest)
{
    const struct text text = work.text;
    if (arena)
        return parse_with_expat(arena, text.bytes, (int)text.length, absorb_element, digest);

    XML_Parser parser = XML_ParserCreate(nullptr);
    XML_SetUserData(parser, digest);
    XML_SetStartElementHandler(parser, absorb_element);
    bool parsed = XML_Parse(parser, text.bytes, (int)text.length, XML_TRUE) == XML_STATUS_OK;
    XML_ParserFree(parser);
    return parsed;
}

static bool absorb_matches(const pcre2_code *code, pcre2_match_data *match, struct text text,
                           uint64_t *digest)
{
    const size_t *offsets = pcre2_get_ovector_pointer(match);

    for (size_t start = 0;; start = offsets[1]) {
        int pairs =
            pcre2_match(code, (PCRE2_SPTR)text.bytes, text.length, start, 0, match, nullptr);
        if (pairs < 0)
            return pairs == PCRE2_ERROR_NOMATCH;
        absorb(digest, offsets, 2 * (size_t)pairs * sizeof *offsets);
    }
}

bool pcre2_job(gsv_arena *arena, struct work work, uint64_t *digest)
{
    const struct text text = work.text;
    /* The repeated group takes a frame for each character, so the matcher has to grow them. */
    static const char pattern[] = "<!--((?:(?!-->)(?s:.)){1,400})|\"([^\"]*)\"";
    pcre2_general_context *general = arena ? arena_context_for_pcre2(arena) : nullptr;
    pcre2_compile_context *compiler = general ? pcre2_compile_context_create(general) : nullptr;
    size_t error_offset;
    int error;

    if (arena && !compiler)
        return false;

    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)pattern, strlen(pattern), 0, &error, &error_offset, compiler);
    pcre2_match_data *match = code ? pcre2_match_data_create_from_pattern(code, general) : nullptr;
    bool finished = match && absorb_matches(code, match, text, digest);

    pcre2_match_data_free(match);
    pcre2_code_free(code);
    return finished;
}

/* Runs deflate or inflate in pieces, which makes inflate allocate its window along the way. */
static bool pump(z_stream *stream, int (*step)(z_stream *, int), int flush, struct text input,
                 struct text *output)
{
    int status;

    stream->next_in = (Bytef *)input.bytes;
    stream->avail_in = (uInt)input.length;
    stream->next_out = (Bytef *)output->bytes;
    do {
        size_t room = output->length - stream->total_out;
        stream->avail_out = (uInt)(room < KIB ? room : KIB);
        status = step(stream, flush);
    } while (status == Z_OK);
    output->length = stream->total_out;
    REQUIRE(status == Z_STREAM_END || status == Z_MEM_ERROR);
    return status == Z_STREAM_END;
}

bool zlib_job(gsv_arena *arena, struct work work, uint64_t *digest)
{
    const struct text text = work.text;
    size_t room = compressBound(text.length);
    struct text packed = {malloc(room), room}, unpacked = {malloc(room), room};
    z_stream packer = {}, unpacker = {};

    REQUIRE(packed.bytes && unpacked.bytes);
    if (arena) {
        use_arena_for_zlib(&packer, arena);
        use_arena_for_zlib(&unpacker, arena);
    }
    bool finished = deflateInit(&packer, Z_BEST_SPEED) == Z_OK && inflateInit(&unpacker) == Z_OK &&
                    pump(&packer, deflate, Z_FINISH, text, &packed) &&
                    pump(&unpacker, inflate, Z_NO_FLUSH, packed, &unpacked);
    if (finished) {
        REQUIRE(unpacked.length == text.length);
        REQUIRE(memcmp(unpacked.bytes, text.bytes, text.length) == 0);
        absorb(digest, packed.bytes, packed.length);
    }
    deflateEnd(&packer);
    inflateEnd(&unpacker);
    free(packed.bytes);
    free(unpacked.bytes);
    return finished;
}
