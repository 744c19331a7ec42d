#include "fronthaul/wire/ecpri.h"

#include "fronthaul/wire/reader.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "samples are copied to and from the wire as they are");

enum {
    COMMON_HEADER_BYTES = 4, /* which the payload size leaves out */
    REVISION = 1,
    CONCATENATED = 1, /* the C bit */
    TYPE_IQ_DATA = 0,
    ONLY_FRAGMENT = 0x80, /* the second byte of SEQ_ID, as O-RAN uses it: the E bit, and subsequence 0 */
};

static uint8_t *put(uint8_t *next, int bytes, uint32_t value)
{
    for (int i = 0; i < bytes; i++)
        next[i] = (uint8_t)(value >> 8 * (bytes - 1 - i));
    return next + bytes;
}

void bb_ecpri_write_header(const struct bb_ecpri_message *message, uint8_t header[BB_ECPRI_HEADER_BYTES])
{
    uint8_t *next = put(header, 1, REVISION << 4);
    next = put(next, 1, TYPE_IQ_DATA);
    next = put(next, 2, BB_ECPRI_HEADER_BYTES - COMMON_HEADER_BYTES + message->sample_count * BB_ECPRI_SAMPLE_BYTES);
    next = put(next, 2, message->antenna);
    next = put(next, 1, message->sequence);
    next = put(next, 1, ONLY_FRAGMENT);
    next = put(next, 2, message->stream);
    next = put(next, 4, message->frame);
    next = put(next, 1, message->slot);
    next = put(next, 1, message->symbol);
    next = put(next, 2, message->first_sample);
    put(next, 2, 0);
}

enum bb_ecpri_result bb_ecpri_parse(const uint8_t *bytes, size_t length, struct bb_ecpri_message *message)
{
    struct bb_reader reader = {.next = bytes, .left = length};
    uint32_t flags = bb_read(&reader, 1);
    uint32_t type = bb_read(&reader, 1);
    size_t payload_bytes = bb_read(&reader, 2);
    message->antenna = (uint16_t)bb_read(&reader, 2);
    message->sequence = (uint8_t)(bb_read(&reader, 2) >> 8);
    message->stream = (uint16_t)bb_read(&reader, 2);
    message->frame = bb_read(&reader, 4);
    message->slot = (uint8_t)bb_read(&reader, 1);
    message->symbol = (uint8_t)bb_read(&reader, 1);
    message->first_sample = (uint16_t)bb_read(&reader, 2);
    bb_read(&reader, 2);
    if (reader.overrun)
        return BB_ECPRI_SHORT;
    if (flags >> 4 != REVISION)
        return BB_ECPRI_BAD_REVISION;
    if (type != TYPE_IQ_DATA || flags & CONCATENATED)
        return BB_ECPRI_BAD_TYPE;
    if (payload_bytes != length - COMMON_HEADER_BYTES || length > BB_ECPRI_MAX_BYTES || reader.left == 0 ||
        reader.left % BB_ECPRI_SAMPLE_BYTES)
        return BB_ECPRI_BAD_SIZE;
    message->sample_count = (int)(reader.left / BB_ECPRI_SAMPLE_BYTES);
    message->samples = reader.next;
    return BB_ECPRI_OK;
}
