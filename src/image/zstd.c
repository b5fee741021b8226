/* One frame of Zstandard (RFC 8878), with no dictionary. A block has literal bytes, and sequences that each add some of
   those and then repeat earlier output. */
#include "image/entropy.h"
#include "image/unpack.h"
#include "os/memory.h"

enum { MAX_BLOCK_SIZE = 128 << 10, STREAM_COUNT = 4, RECENT_COUNT = 3, MAX_SYMBOLS = 53 };
/* The forms of a block, of its literals, and of a table, whose plain form is the default one. */
enum { PLAIN, ONE_BYTE, ENCODED, AS_BEFORE };
enum { LITERAL_LENGTH, DISTANCE, REPEAT_LENGTH, FIELD_COUNT };

static const struct {
    unsigned symbol_count;
    unsigned default_bits;
    int16_t default_shares[MAX_SYMBOLS];
    uint8_t extra_bits[MAX_SYMBOLS]; /* of each symbol's value, which begins where the last one's end */
    uint32_t least;
} sequence_fields[FIELD_COUNT] = {
    {36,
     6,
     {4, 3, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 1, 1, 1, 2, 2, 2, 2, 2, 2, 2, 2, 2, 3, 2, 1, 1, 1, 1, 1, -1, -1, -1, -1},
     {[16] = 1, 1, 1, 1, 2, 2, 3, 3, 4, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16},
     0},
    {32,
     5,
     {1, 1, 1, 1, 1, 1, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1},
     {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
      16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31},
     1},
    {53,
     6,
     {1, 4, 3, 2, 2, 2, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1,  1,  1,  1,  1,  1,  1, 1,
      1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1, -1, -1},
     {[32] = 1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16},
     3},
};

/* What a block leaves to the next. */
typedef struct {
    fcu_unpacked *out;
    uint64_t recent_distances[RECENT_COUNT];
    uint32_t bases[FIELD_COUNT][MAX_SYMBOLS];
    fcu_fse_table tables[FIELD_COUNT];
    fcu_huffman_table huffman;
    unsigned char *literals; /* room for a block's */
} zstd_frame;

static bool take_bytes(fcu_bytes *from, uint64_t size, fcu_bytes *taken)
{
    if (size > from->size)
        return false;
    *taken = fcu_bytes_part(*from, 0, size);
    *from = fcu_bytes_from(*from, size);
    return true;
}

static bool take_number(fcu_bytes *from, unsigned width, uint64_t *number)
{
    fcu_bytes taken;
    if (!take_bytes(from, width, &taken))
        return false;
    *number = fcu_bytes_number(taken, 0, width);
    return true;
}

/* The sizes of all streams but the last come first. */
static bool decode_streams(zstd_frame *frame, fcu_bytes bytes, uint64_t count)
{
    fcu_bytes sizes;
    uint64_t share = (count + STREAM_COUNT - 1) / STREAM_COUNT;
    if (share * (STREAM_COUNT - 1) > count || !take_bytes(&bytes, 2 * (STREAM_COUNT - 1), &sizes))
        return false;
    for (uint64_t i = 0; i < STREAM_COUNT; i++) {
        bool is_last = i == STREAM_COUNT - 1;
        fcu_bytes stream;
        if (!take_bytes(&bytes, is_last ? bytes.size : fcu_bytes_number(sizes, 2 * i, 2), &stream) ||
            !fcu_huffman_decode(&frame->huffman, stream, frame->literals + i * share,
                                is_last ? count - i * share : share))
            return false;
    }
    return true;
}

static bool read_literals(zstd_frame *frame, fcu_bytes *block, fcu_bytes *literals)
{
    static const uint8_t header_sizes[2][4] = {{1, 2, 1, 3}, {3, 3, 4, 5}};
    unsigned form = block->size ? block->start[0] & 3 : 0;
    unsigned layout = block->size ? block->start[0] >> 2 & 3 : 0;
    unsigned header_size = header_sizes[form >= ENCODED][layout];
    uint64_t header = 0;
    fcu_bytes own;
    if (!take_number(block, header_size, &header))
        return false;
    /* Encoded literals have two sizes of this width: their own, and that of their code. */
    unsigned width = layout < 2 ? 10 : 6 + 4 * layout;
    uint64_t count = form < ENCODED ? header >> (header_size == 1 ? 3 : 4) : header >> 4 & ((1U << width) - 1);
    *literals = (fcu_bytes){frame->literals, count};
    if (count > MAX_BLOCK_SIZE)
        return false;
    if (form == PLAIN)
        return take_bytes(block, count, literals);
    if (form == ONE_BYTE)
        return take_bytes(block, 1, &own) && memset(frame->literals, own.start[0], count);
    if (!take_bytes(block, header >> (4 + width), &own) ||
        (form == ENCODED && !fcu_huffman_read(&frame->huffman, &own)))
        return false;
    return layout ? decode_streams(frame, own, count)
                  : fcu_huffman_decode(&frame->huffman, own, frame->literals, count);
}

static bool read_sequence_count(fcu_bytes *block, uint64_t *count)
{
    uint64_t first = 0;
    if (!take_number(block, 1, &first) || !take_number(block, first == 255 ? 2 : first >= 128, count))
        return false;
    *count += first == 255 ? 0x7f00 : first >= 128 ? (first - 128) << 8 : first;
    return true;
}

static bool read_table(fcu_fse_table *table, unsigned field, uint64_t form, fcu_bytes *block)
{
    unsigned symbol_count = sequence_fields[field].symbol_count;
    uint64_t symbol = 0;
    switch (form) {
    case PLAIN:
        fcu_fse_build(table, sequence_fields[field].default_bits, sequence_fields[field].default_shares, symbol_count);
        return true;
    case ONE_BYTE:
        if (!take_number(block, 1, &symbol) || symbol >= symbol_count)
            return false;
        *table = (fcu_fse_table){.states[0].symbol = (uint8_t)symbol};
        return true;
    default:
        return form == AS_BEFORE || fcu_fse_read(table, block, symbol_count);
    }
}

/* The smallest values choose among the recent distances, and the one chosen becomes the most recent. */
static uint64_t distance_of(uint64_t *recent, uint64_t value, bool has_literals)
{
    uint64_t index = value > RECENT_COUNT ? RECENT_COUNT : value - has_literals;
    uint64_t distance = value > RECENT_COUNT   ? value - RECENT_COUNT
                        : index < RECENT_COUNT ? recent[index]
                                               : recent[0] - 1;
    for (index = index < RECENT_COUNT ? index : RECENT_COUNT - 1; index; index--)
        recent[index] = recent[index - 1];
    return recent[0] = distance;
}

static bool run_sequence(zstd_frame *frame, unsigned *states, fcu_bits *bits, fcu_bytes *literals)
{
    static const uint8_t value_order[] = {DISTANCE, REPEAT_LENGTH, LITERAL_LENGTH};
    static const uint8_t state_order[] = {LITERAL_LENGTH, REPEAT_LENGTH, DISTANCE};
    uint64_t values[FIELD_COUNT];
    fcu_bytes own;
    for (unsigned i = 0; i < FIELD_COUNT; i++) {
        unsigned field = value_order[i];
        unsigned symbol = frame->tables[field].states[states[field]].symbol;
        values[field] = frame->bases[field][symbol] + fcu_bits_take(bits, sequence_fields[field].extra_bits[symbol]);
    }
    if (bits->left < 0 || !take_bytes(literals, values[LITERAL_LENGTH], &own))
        return false;
    for (unsigned i = 0; i < FIELD_COUNT; i++)
        fcu_fse_advance(&frame->tables[state_order[i]], &states[state_order[i]], bits);
    fcu_unpacked_add(frame->out, own);
    return fcu_unpacked_repeat(frame->out, distance_of(frame->recent_distances, values[DISTANCE], own.size),
                               values[REPEAT_LENGTH]);
}

static bool run_sequences(zstd_frame *frame, fcu_bytes block, uint64_t count, fcu_bytes *literals)
{
    uint64_t forms = 0;
    unsigned states[FIELD_COUNT];
    fcu_bits bits;
    bool is_sound = take_number(&block, 1, &forms);
    for (unsigned field = 0; is_sound && field < FIELD_COUNT; field++)
        is_sound = read_table(&frame->tables[field], field, forms >> (6 - 2 * field) & 3, &block);
    if (!is_sound || !fcu_bits_open(&bits, block))
        return false;
    for (unsigned field = 0; field < FIELD_COUNT; field++)
        states[field] = fcu_bits_take(&bits, frame->tables[field].bits);
    for (; is_sound && count && frame->out->length < frame->out->size; count--)
        is_sound = run_sequence(frame, states, &bits, literals);
    return is_sound;
}

static bool unpack_block(zstd_frame *frame, fcu_bytes *packed, uint64_t form, uint64_t size)
{
    fcu_bytes block;
    uint64_t count = 0;
    if (form > ENCODED || size > MAX_BLOCK_SIZE || !take_bytes(packed, form == ONE_BYTE ? 1 : size, &block))
        return false;
    fcu_bytes literals = form == ONE_BYTE ? (fcu_bytes){memset(frame->literals, block.start[0], size), size} : block;
    if (form == ENCODED && !(read_literals(frame, &block, &literals) && read_sequence_count(&block, &count) &&
                             (!count || run_sequences(frame, block, count, &literals))))
        return false;
    fcu_unpacked_add(frame->out, literals);
    return true;
}

/* Its fields give the sizes of the window and of the contents, which whole output in one piece does not need. */
static bool skip_frame_header(fcu_bytes *packed)
{
    enum { HAS_DICTIONARY = 3, HAS_NO_WINDOW = 0x20 };
    uint64_t flags = 0;
    fcu_bytes skipped;
    if (!fcu_bytes_start_with(*packed, "\x28\xb5\x2f\xfd") || !take_bytes(packed, 4, &skipped) ||
        !take_number(packed, 1, &flags) || flags & HAS_DICTIONARY)
        return false;
    return take_bytes(packed, flags >> 6 ? (1U << (flags >> 6)) + !(flags & HAS_NO_WINDOW) : 1, &skipped);
}

bool fcu_unpack_zstd(fcu_unpacked *out, fcu_bytes packed)
{
    zstd_frame *frame = fcu_malloc(sizeof *frame + MAX_BLOCK_SIZE);
    if (!frame)
        return false;
    *frame = (zstd_frame){.out = out, .recent_distances = {1, 4, 8}, .literals = (unsigned char *)(frame + 1)};
    for (unsigned field = 0; field < FIELD_COUNT; field++) {
        uint64_t base = sequence_fields[field].least;
        for (unsigned symbol = 0; symbol < sequence_fields[field].symbol_count; symbol++) {
            frame->bases[field][symbol] = (uint32_t)base;
            base += UINT64_C(1) << sequence_fields[field].extra_bits[symbol];
        }
    }
    uint64_t header = 0;
    for (bool goes_on = skip_frame_header(&packed); goes_on && out->length < out->size;)
        goes_on = take_number(&packed, 3, &header) && unpack_block(frame, &packed, header >> 1 & 3, header >> 3) &&
                  !(header & 1);
    fcu_free(frame);
    return true;
}
