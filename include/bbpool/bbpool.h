/* libbbpool: decodes a cell's uplink slots, on the same engine and devices as the daemon.
 *
 * One thread at a time may use a decoder; several decoders may run side by side. A function that fails returns NULL or
 * -1, and bbpool_error says why. */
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
struct bbpool_block;

/* Of the library that was loaded, which may be later than BBPOOL_VERSION. */
const char *bbpool_version(void);

/* The last failure in this thread. */
const char *bbpool_error(void);

/* For a cell of a configuration file, with its `uplink.users` as the grants. With `cell` NULL it is the first.
 * `devices` is a list such as "cpu:2" or "cuda:0", or NULL for the file's `pool.devices`. */
struct bbpool_decoder *bbpool_decoder_open(const char *config_path, const char *cell, const char *devices);

/* Accepts NULL. */
void bbpool_decoder_close(struct bbpool_decoder *decoder);

/* Slots count from slot 0 of frame 0. This is how many values one has: I and Q, of each antenna, for each sample of its
 * 14 symbols and their prefixes. At 60 and 120 kHz slots differ. 0 if `slot` is negative. */
size_t bbpool_slot_values(const struct bbpool_decoder *decoder, int64_t slot);

/* `values` are in that order, as in a ci16_le SigMF recording, at the sample rate of the cell's `fft_size`. Returns the
 * number of blocks: one for each user, or 0 if the TDD pattern does not give the whole slot to the uplink. A failed CRC
 * is a result, not an error. */
int bbpool_decode_slot(struct bbpool_decoder *decoder, int64_t slot, const int16_t *values, size_t count);

/* Of the last slot, and valid until the next. */
const struct bbpool_block *bbpool_decoder_block(const struct bbpool_decoder *decoder, int index);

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

#ifdef __cplusplus
}
#endif

#endif
