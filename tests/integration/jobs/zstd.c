/* zstd compresses the text and expands it again, in pieces, with new contexts for each pass. */
#include "jobs.h"

#include <zstd.h>

enum { PIECE = 16 * 1024 };

static bool expand(ZSTD_DCtx *decompressor, ZSTD_inBuffer input, uint64_t *digest)
{
    char piece[PIECE];
    ZSTD_outBuffer output = {piece, sizeof piece, 0};

    do {
        output.pos = 0;
        if (ZSTD_isError(ZSTD_decompressStream(decompressor, &output, &input)))
            return false;
        absorb(digest, piece, output.pos);
    } while (input.pos < input.size || output.pos == output.size);
    return true;
}

static bool round_trip(ZSTD_CCtx *compressor, ZSTD_DCtx *decompressor, struct text text,
                       uint64_t *digest)
{
    ZSTD_inBuffer input = {text.bytes, text.length, 0};
    char piece[PIECE];
    size_t left;

    do {
        ZSTD_outBuffer output = {piece, sizeof piece, 0};

        left = ZSTD_compressStream2(compressor, &output, &input, ZSTD_e_end);
        if (ZSTD_isError(left) ||
            !expand(decompressor, (ZSTD_inBuffer){piece, output.pos, 0}, digest))
            return false;
    } while (left);
    return true;
}

bool zstd_job(gsv_arena *arena, struct work work, uint64_t *digest)
{
    bool finished = true;

    for (size_t round = 0; round < work.rounds && finished; round++) {
        ZSTD_CCtx *compressor = arena ? compressor_for_zstd(arena) : ZSTD_createCCtx();
        ZSTD_DCtx *decompressor = arena ? decompressor_for_zstd(arena) : ZSTD_createDCtx();

        finished =
            compressor && decompressor && round_trip(compressor, decompressor, work.text, digest);
        ZSTD_freeCCtx(compressor);
        ZSTD_freeDCtx(decompressor);
    }
    return finished;
}
