/* The split-8 message: time-domain samples of one antenna and symbol in one eCPRI message, one message a UDP datagram.
 * docs/fronthaul.md has the layout. Pure functions; any thread. */
#ifndef BB_FRONTHAUL_WIRE_ECPRI_H
#define BB_FRONTHAUL_WIRE_ECPRI_H

#include "base/util.h"

enum {
    BB_ECPRI_HEADER_BYTES = 20, /* all that comes before the samples */
    BB_ECPRI_SAMPLE_BYTES = 4,
    BB_ECPRI_CHUNK_SAMPLES = 64, /* a symbol may be cut at the multiples of this */
    BB_ECPRI_MAX_BYTES = 9000,   /* in a message */
};

struct bb_ecpri_message {
    uint16_t antenna;
    uint8_t sequence; /* counts an antenna's messages for the reader of a capture; it decides nothing */
    uint16_t stream;  /* chosen afresh by a radio each time it starts */
    uint32_t frame;   /* not wrapped at 1024 */
    uint8_t slot;     /* in the frame */
    uint8_t symbol;
    uint16_t first_sample; /* from the start of the symbol's prefix */
    int sample_count;
    const uint8_t *samples; /* I then Q, 16 bits each, little-endian */
};

enum bb_ecpri_result {
    BB_ECPRI_OK,
    BB_ECPRI_SHORT,        /* shorter than the headers */
    BB_ECPRI_BAD_REVISION, /* not 1 */
    BB_ECPRI_BAD_TYPE,     /* not IQ data, or concatenated with another message */
    BB_ECPRI_BAD_SIZE,     /* the payload size is not the datagram's, or not one or more whole samples, or too large */
};

/* Writes the headers; the caller puts `sample_count` samples behind them. */
void bb_ecpri_write_header(const struct bb_ecpri_message *message, uint8_t header[BB_ECPRI_HEADER_BYTES]);

/* Checks what can be checked without knowing the cell. `message->samples` points into `bytes`. */
enum bb_ecpri_result bb_ecpri_parse(const uint8_t *bytes, size_t length, struct bb_ecpri_message *message);

#endif
