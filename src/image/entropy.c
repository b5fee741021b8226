#include "image/entropy.h"

enum { MAX_FSE_SYMBOLS = 64, FEWEST_FSE_BITS = 5, MAX_WEIGHTS = 255, FIRST_PLAIN_HEADER = 128 };

/* 0 for 0. */
static unsigned highest_bit(uint32_t number)
{
    unsigned bit = 0;
    while (number >>= 1)
        bit++;
    return bit;
}

static uint32_t bits_at(fcu_bytes bytes, uint64_t position, unsigned count)
{
    uint64_t word = 0;
    uint64_t at = position / 8;
    if (fcu_bytes_contain(bytes, at, sizeof word))
        memcpy(&word, bytes.start + at, sizeof word);
    else if (at < bytes.size)
        word = fcu_bytes_number(bytes, at, (unsigned)(bytes.size - at));
    return (uint32_t)(word >> position % 8 & ((UINT64_C(1) << count) - 1));
}

/* The highest bit that is set marks the end. */
bool fcu_bits_open(fcu_bits *bits, fcu_bytes bytes)
{
    if (!bytes.size || !bytes.start[bytes.size - 1])
        return false;
    *bits = (fcu_bits){bytes, 8 * (int64_t)(bytes.size - 1) + highest_bit(bytes.start[bytes.size - 1])};
    return true;
}

uint32_t fcu_bits_take(fcu_bits *bits, unsigned count)
{
    int64_t before = bits->left;
    bits->left -= count;
    if (bits->left >= 0)
        return bits_at(bits->bytes, (uint64_t)bits->left, count);
    return before > 0 ? bits_at(bits->bytes, 0, (unsigned)before) << -bits->left : 0;
}

void fcu_fse_build(fcu_fse_table *table, unsigned bits, const int16_t *shares, unsigned symbol_count)
{
    unsigned size = 1U << bits;
    unsigned first_rare = size;
    unsigned next[MAX_FSE_SYMBOLS] = {0};
    table->bits = bits;
    for (unsigned symbol = 0; symbol < symbol_count; symbol++) {
        next[symbol] = shares[symbol] < 0 ? 1 : (unsigned)shares[symbol];
        if (shares[symbol] < 0)
            table->states[--first_rare].symbol = (uint8_t)symbol;
    }
    for (unsigned symbol = 0, at = 0; symbol < symbol_count; symbol++) {
        for (int i = 0; i < shares[symbol]; i++) {
            table->states[at].symbol = (uint8_t)symbol;
            do
                at = (at + size / 2 + size / 8 + 3) & (size - 1);
            while (at >= first_rare);
        }
    }
    for (unsigned state = 0; state < size; state++) {
        unsigned rank = next[table->states[state].symbol]++;
        table->states[state].bits = (uint8_t)(bits - highest_bit(rank));
        table->states[state].base = (uint16_t)((rank << table->states[state].bits) - size);
    }
}

unsigned fcu_fse_advance(const fcu_fse_table *table, unsigned *state, fcu_bits *bits)
{
    unsigned symbol = table->states[*state].symbol;
    *state = table->states[*state].base + fcu_bits_take(bits, table->states[*state].bits);
    return symbol;
}

/* A number up to `most`. The smallest ones take a bit less. */
static unsigned read_bounded(fcu_bytes bytes, uint64_t *position, unsigned most)
{
    unsigned width = highest_bit(most);
    unsigned short_count = (2U << width) - 1 - most;
    unsigned low = bits_at(bytes, *position, width);
    *position += width;
    return low >= short_count && bits_at(bytes, (*position)++, 1) ? low + (1U << width) - short_count : low;
}

bool fcu_fse_read(fcu_fse_table *table, fcu_bytes *bytes, unsigned symbol_count)
{
    int16_t shares[MAX_FSE_SYMBOLS] = {0};
    unsigned bits = bits_at(*bytes, 0, 4) + FEWEST_FSE_BITS;
    unsigned left = 1U << bits;
    uint64_t position = 4;
    if (bits > FCU_FSE_MAX_BITS)
        return false;
    for (unsigned symbol = 0; left && symbol < symbol_count;) {
        int share = (int)read_bounded(*bytes, &position, left + 1) - 1;
        shares[symbol++] = (int16_t)share;
        left -= share < 0 ? 1 : (unsigned)share;
        for (unsigned more_zeros = 3; !share && more_zeros == 3 && symbol < symbol_count; position += 2) {
            more_zeros = bits_at(*bytes, position, 2);
            symbol += more_zeros;
        }
    }
    if (left || (position + 7) / 8 > bytes->size)
        return false;
    *bytes = fcu_bytes_from(*bytes, (position + 7) / 8);
    fcu_fse_build(table, bits, shares, symbol_count);
    return true;
}

/* Two states take turns until the bits run out. Returns how many weights there are, or 0. */
static unsigned decode_weights(uint8_t *weights, fcu_bytes bytes)
{
    fcu_fse_table table = {0};
    fcu_bits bits;
    if (!fcu_fse_read(&table, &bytes, FCU_HUFFMAN_MAX_BITS + 1) || !fcu_bits_open(&bits, bytes))
        return 0;
    unsigned states[2] = {fcu_bits_take(&bits, table.bits)};
    states[1] = fcu_bits_take(&bits, table.bits);
    for (unsigned count = 0; count < MAX_WEIGHTS; count++) {
        bool is_last = bits.left < 0;
        weights[count] = (uint8_t)fcu_fse_advance(&table, &states[count % 2], &bits);
        if (is_last)
            return count + 1;
    }
    return 0;
}

static unsigned read_weights(uint8_t *weights, fcu_bytes *bytes)
{
    unsigned header = bits_at(*bytes, 0, 8);
    unsigned plain_count = header < FIRST_PLAIN_HEADER ? 0 : header - FIRST_PLAIN_HEADER + 1;
    unsigned size = plain_count ? (plain_count + 1) / 2 : header;
    if (!fcu_bytes_contain(*bytes, 1, size))
        return 0;
    fcu_bytes own = fcu_bytes_part(*bytes, 1, size);
    *bytes = fcu_bytes_from(*bytes, 1 + size);
    for (unsigned i = 0; i < plain_count; i++)
        weights[i] = (uint8_t)bits_at(own, 4 * (i ^ 1), 4);
    return plain_count ? plain_count : decode_weights(weights, own);
}

/* A symbol of weight w has 2 ** (w - 1) entries. The last one's weight is what fills the table. */
bool fcu_huffman_read(fcu_huffman_table *table, fcu_bytes *bytes)
{
    uint8_t weights[MAX_WEIGHTS + 1];
    unsigned count = read_weights(weights, bytes);
    uint32_t taken = 0;
    for (unsigned symbol = 0; symbol < count; symbol++)
        taken += 1U << weights[symbol] >> 1;
    unsigned bits = highest_bit(taken) + 1;
    uint32_t rest = (1U << bits) - taken;
    if (!taken || bits > FCU_HUFFMAN_MAX_BITS || rest & (rest - 1))
        return false;
    weights[count++] = (uint8_t)(highest_bit(rest) + 1);
    table->bits = bits;
    for (unsigned weight = 1, at = 0; weight <= bits; weight++) {
        for (unsigned symbol = 0; symbol < count; symbol++) {
            for (unsigned i = 0; weights[symbol] == weight && i < 1U << (weight - 1); i++) {
                table->codes[at].symbol = (uint8_t)symbol;
                table->codes[at++].bits = (uint8_t)(bits + 1 - weight);
            }
        }
    }
    return true;
}

bool fcu_huffman_decode(const fcu_huffman_table *table, fcu_bytes stream, unsigned char *symbols, uint64_t count)
{
    fcu_bits bits;
    if (!table->bits || !fcu_bits_open(&bits, stream))
        return false;
    for (uint64_t i = 0; i < count; i++) {
        uint32_t code = fcu_bits_take(&bits, table->bits);
        symbols[i] = table->codes[code].symbol;
        bits.left += table->bits - table->codes[code].bits;
    }
    return bits.left == 0;
}
