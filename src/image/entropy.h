/* The two entropy codes of Zstandard (RFC 8878, section 4): finite-state entropy, or FSE, and Huffman's. */
#ifndef FCU_IMAGE_ENTROPY_H
#define FCU_IMAGE_ENTROPY_H

#include "image/format.h"

enum { FCU_FSE_MAX_BITS = 9, FCU_HUFFMAN_MAX_BITS = 11 };

/* Bits that are read from the last to the first. Those before the first are 0. */
typedef struct {
    fcu_bytes bytes;
    int64_t left;
} fcu_bits;

/* What a state stands for, and how the next one is read. All zero is a table whose one symbol is 0. */
typedef struct {
    unsigned bits;
    struct {
        uint8_t symbol, bits;
        uint16_t base;
    } states[1 << FCU_FSE_MAX_BITS];
} fcu_fse_table;

typedef struct {
    unsigned bits; /* of the longest code, or 0 for no table */
    struct {
        uint8_t symbol, bits;
    } codes[1 << FCU_HUFFMAN_MAX_BITS];
} fcu_huffman_table;

bool fcu_bits_open(fcu_bits *bits, fcu_bytes bytes);
/* At most 32. */
uint32_t fcu_bits_take(fcu_bits *bits, unsigned count);

/* The shares add up to 1 << bits. One of -1 counts as 1. */
void fcu_fse_build(fcu_fse_table *table, unsigned bits, const int16_t *shares, unsigned symbol_count);
/* Returns the symbol of *state, and moves that on. */
unsigned fcu_fse_advance(const fcu_fse_table *table, unsigned *state, fcu_bits *bits);

/* These two take a table's description off the front of *bytes. */
bool fcu_fse_read(fcu_fse_table *table, fcu_bytes *bytes, unsigned symbol_count);
bool fcu_huffman_read(fcu_huffman_table *table, fcu_bytes *bytes);

bool fcu_huffman_decode(const fcu_huffman_table *table, fcu_bytes stream, unsigned char *symbols, uint64_t count);

#endif
