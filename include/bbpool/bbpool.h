/* libbbpool: decodes a cell's uplink slots and encodes its downlink, on the same engine and devices as the daemon.
 *
 * One thread at a time may use a decoder or an encoder; several may run side by side. One that was opened before a fork
 * gives only errors in the child. A function that fails returns NULL or -1, and bbpool_error says why.
 *
 * Slots count from slot 0 of frame 0. A value is one I or one Q, and I comes first. */
#ifndef BBPOOL_BBPOOL_H
#define BBPOOL_BBPOOL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "bbpool/version.h"

#ifdef __cplusplus
extern "C" {
#endif

struct bbpool_decoder;
struct bbpool_encoder;
struct bbpool_block;

/* Of the library that was loaded, which may be later than BBPOOL_VERSION. */
const char *bbpool_version(void);

/* The last failure in this thread, and whether the cause was in what the caller gave. */
const char *bbpool_error(void);
bool bbpool_error_is_input(void);

/* Flags: one form of a slot's values, and any of the rest. Samples are at the rate of the cell's `fft_size`, whatever
 * its split, and a slot has those of its 14 symbols and their prefixes. */
enum {
    BBPOOL_CI16 = 0,    /* samples, as int16_t */
    BBPOOL_CF32 = 1,    /* samples, as float; full scale is 1, but a decoder takes any level */
    BBPOOL_GRID = 2,    /* resource elements, as float: an antenna has 14 symbols of the carrier's subcarriers */
    BBPOOL_PDUS = 4,    /* slots may bring their own PDUs; this takes memory for the most layers, and for HARQ */
    BBPOOL_DETAILS = 8, /* a decoder keeps what bbpool_block_detail gives */
};

/* In place of a `stride`, which is the number of values from one antenna's first to the next one's: the antennas take
 * turns sample by sample, as in a SigMF recording. Not for a grid. */
#define BBPOOL_INTERLEAVED 0

/* Slots that have been submitted and not collected. */
#define BBPOOL_MOST_IN_FLIGHT 16

/* The decoder. */

/* For a cell of a configuration file; with `cell` NULL it is the first. `devices` is a list such as "cpu:2" or
 * "cuda:0", or NULL for the file's `pool.devices`. */
struct bbpool_decoder *bbpool_decoder_open_with(const char *config_path, const char *cell, const char *devices,
                                                unsigned flags);

/* With BBPOOL_CI16 alone. */
struct bbpool_decoder *bbpool_decoder_open(const char *config_path, const char *cell, const char *devices);

/* Accepts NULL. */
void bbpool_decoder_close(struct bbpool_decoder *decoder);

int bbpool_decoder_antennas(const struct bbpool_decoder *decoder);

/* Of all antennas together. At 60 and 120 kHz slots differ. 0 if `slot` is negative. */
size_t bbpool_slot_values(const struct bbpool_decoder *decoder, int64_t slot);

/* Copies a slot's `count` values and begins to decode it. `pdus` are lines of a grants file, which may leave out
 * `sfn` and `slot`, and take the place of `uplink.users`; or NULL. The configuration's control channels and SRS are
 * received either way. Returns 0. A slot that is refused changes nothing. */
int bbpool_decoder_submit(struct bbpool_decoder *decoder, int64_t slot, const char *pdus, const void *values,
                          size_t count, size_t stride);

/* Waits for the oldest slot in flight, and returns its number of blocks. A failed CRC is a result, not an error. */
int bbpool_decoder_collect(struct bbpool_decoder *decoder);

/* Both at once, for interleaved BBPOOL_CI16 and no other slot in flight. There is a block for each user, or none if the
 * TDD pattern does not give the whole slot to the uplink. */
int bbpool_decode_slot(struct bbpool_decoder *decoder, int64_t slot, const int16_t *values, size_t count);

/* These two are of the slot that was collected last, and valid until the next is. The lines are those that `bbpool
 * decode` prints, less their payloads: one for each block, and then those of PUCCH and PRACH. */
const struct bbpool_block *bbpool_decoder_block(const struct bbpool_decoder *decoder, int index);
const char *bbpool_decoder_lines(const struct bbpool_decoder *decoder);

int bbpool_block_rnti(const struct bbpool_block *block);
int bbpool_block_bits(const struct bbpool_block *block);
bool bbpool_block_crc_ok(const struct bbpool_block *block);
double bbpool_block_sinr_db(const struct bbpool_block *block);

/* Whether the user sent anything at all. */
bool bbpool_block_detected(const struct bbpool_block *block);

/* These three are NaN if the user was not detected. The power is one layer's, per antenna and resource element. The
 * advance is how much earlier the user should send. The offset is also NaN with a single occasion of DM-RS. */
double bbpool_block_power_dbfs(const struct bbpool_block *block);
double bbpool_block_timing_advance_ns(const struct bbpool_block *block);
double bbpool_block_frequency_offset_hz(const struct bbpool_block *block);

/* The most that any of its code blocks took. */
int bbpool_block_ldpc_iterations(const struct bbpool_block *block);

/* Its first bit is the top of the first byte. NULL if the CRC has failed. */
const uint8_t *bbpool_block_payload(const struct bbpool_block *block);

enum bbpool_detail {
    BBPOOL_CHANNEL, /* complex [layer][antenna or beam][subcarrier of the grant]: the estimate at mid-slot */
    BBPOOL_SYMBOLS, /* complex [element][layer]: equalised, in the order of sending */
    BBPOOL_LLRS,    /* [coded bit]: descrambled, in nats, positive for a 0 */
};

/* Needs BBPOOL_DETAILS. Sets the lengths of the axes, with 1 for those that the array lacks. */
const float *bbpool_block_detail(const struct bbpool_block *block, enum bbpool_detail detail, size_t shape[3]);

/* The encoder. Its samples have the cell's `downlink.level_dbfs`, and in its grid a PDSCH layer has unit power. */

struct bbpool_encoder *bbpool_encoder_open(const char *config_path, const char *cell, const char *devices,
                                           unsigned flags);

/* Accepts NULL. Slots in flight are dropped. */
void bbpool_encoder_close(struct bbpool_encoder *encoder);

int bbpool_encoder_antennas(const struct bbpool_encoder *encoder);
size_t bbpool_encoder_values(const struct bbpool_encoder *encoder, int64_t slot);

struct bbpool_payload {
    int rnti;
    const uint8_t *bytes;
    size_t count;
};

/* The bytes that an RNTI's grant carries, with `pdus` as below. */
int bbpool_encoder_block_bytes(struct bbpool_encoder *encoder, int64_t slot, const char *pdus, int rnti);

/* Copies the blocks and begins to encode a slot, with the configuration's control channels. `pdus` are lines of a
 * grants file, or NULL; if any is a grant, they take the place of `downlink.users`. A grant without a block is not
 * sent. `values` is written at some time before the slot is collected. Returns 0. */
int bbpool_encoder_submit(struct bbpool_encoder *encoder, int64_t slot, const char *pdus,
                          const struct bbpool_payload *blocks, int block_count, void *values, size_t count,
                          size_t stride);

/* Waits for the oldest slot in flight. Returns how many blocks were sent: with `precoding: zf`, one whose user has no
 * fresh sounding is left out. */
int bbpool_encoder_collect(struct bbpool_encoder *encoder);

/* For `precoding: zf`: takes the SRS of an uplink slot, whose values have the encoder's form. Returns 0. */
int bbpool_encoder_sound(struct bbpool_encoder *encoder, int64_t slot, const void *values, size_t count, size_t stride);

#ifdef __cplusplus
}
#endif

#endif
