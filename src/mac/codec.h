/* Reads or writes fields within bounds, so that one function describes a layout for both. Past the end it reads zeros,
 * writes nothing, and remembers that it did. One thread a codec. */
#ifndef BB_MAC_CODEC_H
#define BB_MAC_CODEC_H

#include <string.h>

#include "base/util.h"

struct bb_codec {
    uint8_t *bytes;
    size_t at, end;
    bool writing, overrun;
    bool big_endian; /* as in nFAPI; the socket's fields are little-endian */
};

/* Passes over bytes, and returns where they are; or NULL if there are not so many. */
static inline uint8_t *bb_codec_pass(struct bb_codec *codec, size_t count)
{
    codec->overrun |= count > codec->end - codec->at;
    if (codec->overrun)
        return NULL;
    codec->at += count;
    return codec->bytes + codec->at - count;
}

/* Of one to four bytes. */
static inline void bb_codec_field(struct bb_codec *codec, int *value, size_t size)
{
    uint8_t *bytes = bb_codec_pass(codec, size);
    uint32_t word = codec->writing ? (uint32_t)*value : 0;
    for (size_t i = 0; bytes && i < size; i++) {
        size_t shift = 8 * (codec->big_endian ? size - 1 - i : i);
        if (codec->writing)
            bytes[i] = (uint8_t)(word >> shift);
        else
            word |= (uint32_t)bytes[i] << shift;
    }
    *value = (int)word;
}

/* One that is written with this value, and returned when read. */
static inline int bb_codec_value(struct bb_codec *codec, int value, size_t size)
{
    bb_codec_field(codec, &value, size);
    return value;
}

/* Bytes that are written as zeros, and not read. */
static inline void bb_codec_blank(struct bb_codec *codec, size_t count)
{
    uint8_t *bytes = bb_codec_pass(codec, count);
    if (bytes && codec->writing)
        memset(bytes, 0, count);
}

/* Copies them when writing; points at them when reading, or at NULL. */
static inline void bb_codec_bytes(struct bb_codec *codec, const uint8_t **bytes, size_t count)
{
    uint8_t *own = bb_codec_pass(codec, count);
    if (!codec->writing)
        *bytes = own;
    else if (own && count)
        memcpy(own, *bytes, count);
}

/* Copies them either way. */
static inline void bb_codec_array(struct bb_codec *codec, uint8_t *bytes, size_t count)
{
    uint8_t *own = bb_codec_pass(codec, count);
    if (own && bytes)
        memcpy(codec->writing ? own : bytes, codec->writing ? bytes : own, count);
}

/* A reader of the next bytes, which `codec` passes over. */
static inline struct bb_codec bb_codec_part(struct bb_codec *codec, size_t count)
{
    uint8_t *bytes = bb_codec_pass(codec, count);
    return (struct bb_codec){bytes, .end = bytes ? count : 0, .overrun = !bytes, .big_endian = codec->big_endian};
}

/* Fills in a field that was written at `at` before its value was known. */
static inline void bb_codec_patch(const struct bb_codec *codec, size_t at, size_t value, size_t size)
{
    struct bb_codec earlier = {codec->bytes, at, codec->at, .writing = true, .big_endian = codec->big_endian};
    if (!codec->overrun)
        bb_codec_value(&earlier, (int)value, size);
}

#endif
