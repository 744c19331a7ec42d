/* Reads big-endian wire fields within bounds. Past the end it gives zeros and remembers that it did, so that a parser
 * checks once, after its last field. One thread a reader. */
#ifndef BB_FRONTHAUL_WIRE_READER_H
#define BB_FRONTHAUL_WIRE_READER_H

#include "base/util.h"

struct bb_reader {
    const uint8_t *next;
    size_t left;
    bool overrun;
};

/* A field of one to four bytes. */
static inline uint32_t bb_read(struct bb_reader *reader, size_t bytes)
{
    if (bytes > reader->left) {
        reader->left = 0;
        reader->overrun = true;
        return 0;
    }
    uint32_t value = 0;
    for (size_t i = 0; i < bytes; i++)
        value = value << 8 | reader->next[i];
    reader->next += bytes;
    reader->left -= bytes;
    return value;
}

#endif
