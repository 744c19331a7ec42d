/* Plays a cell's users and its radio: random blocks, UCI and preambles, through a fading channel and noise, to 16-bit
 * samples or, with split 7.2, to packed PRBs. Seeded, and allocation-free after creation. One thread. */
#ifndef BB_EMULATOR_EMULATOR_H
#define BB_EMULATOR_EMULATOR_H

#include "nr/prach_section.h"
#include "phy/request.h"
#include "phy/results.h"
#include "propagation/channel.h"

struct bb_emulator_options {
    struct bb_channel_options channel;
    double snr_db; /* one layer's mean power over the noise, per antenna and resource element */
    uint64_t seed;
    bool zeros; /* every block is all zeros instead of random */
    bool tuned; /* take longer to start, so as to run faster */
    /* Without sounding: a retransmission draws a channel of its own, instead of meeting its block's, moved on in time.
     */
    bool independent;
    /* Copied; NULL for none. With it, users send their SRS when it is due, and the channel is that of
     * propagation/fading.h. On the subcarriers of its comb, an SRS port has the power of a layer's data. */
    const struct bb_sounding *sounding;
    const struct bb_beam_table *beams; /* with category B: static beams, which must outlast it; or NULL */
    /* Transmitters of other cells. Each fills the carrier in every symbol, through a channel of the users' model that
     * is drawn for each slot, and arrives `inr_db` above the noise. */
    int64_t interferers;
    double inr_db;
    double noise_dbfs; /* per resource element; with 0, the samples have a level that suits 16 bits */
    /* A PUSCH with data and one or two HARQ-ACK bits is still sent, but without those. */
    unsigned silent;             /* channels whose UEs send nothing, with a bit for each enum bb_channel_id */
    struct bb_optional preamble; /* of each occasion; a random one unless it is given */
};

/* The entries of a table of struct bb_option that fill those two in. */
#define BB_INTERFERER_OPTIONS(air)                                                                                     \
    {"interferers", "N", "other transmitters, on all of the uplink (0)", .whole = &(air)->interferers, .high = 16},    \
    {                                                                                                                  \
        "inr", "DB", "each one's power over the noise (10)", .real = &(air)->inr_db, .low = -100, .high = 100          \
    }

struct bb_emulator;
struct bb_ru_slot;

/* NULL on error. The cell, whose samples must be BB_SAMPLES_CI16, is copied. */
struct bb_emulator *bb_emulator_create(const struct bb_cell *cell, const struct bb_emulator_options *options,
                                       struct bb_error *error);

/* Accepts NULL. */
void bb_emulator_destroy(struct bb_emulator *emulator);

/* Makes a slot's samples, which take bb_cell_slot_bytes. The grants, which may be none, have passed bb_grants_check,
 * and end before any SRS. A retransmission carries the last new block of its RNTI and process, if there was one. */
void bb_emulator_slot(struct bb_emulator *emulator, int64_t number, const struct bb_grant *grants, int count,
                      void *samples);

/* The same for a request with any channels. Each PRACH occasion gets one preamble, and a long one goes on in the slots
 * that follow. A PUCCH or a preamble has the power of a layer, and draws a channel of its own, with sounding too. */
void bb_emulator_send(struct bb_emulator *emulator, const struct bb_slot_request *request, void *samples);

/* What a UE sends in one PDU, in place of the test signal. */
struct bb_ue_signal {
    bool given;
    int preamble;     /* of a PRACH occasion, or BB_NO_PREAMBLE */
    uint32_t harq;    /* of a PUCCH, the first bit lowest */
    uint8_t bytes[8]; /* with which a PUSCH's block begins; zeros follow */
};

/* The same for the test MAC's slot, with the blocks of bb_test_block and the signals of emulator/test_signals.h, but
 * for those that are given. `signals` is by PDU. */
void bb_emulator_play(struct bb_emulator *emulator, const struct bb_slot_request *request,
                      const struct bb_ue_signal *signals, void *samples);

/* For a cell that takes PRACH with split 7.2, after the slot in which an occasion ends: as bb_random_access_receive. */
void bb_emulator_prach_rows(struct bb_emulator *emulator, const struct bb_prach_section *section,
                            const struct bb_complex *beams, uint8_t *rows, size_t stride);

/* With category B a slot's samples are its streams, through the default beams or those that this has been given for the
 * slot. The arguments are those of bb_stream_sections, for a slot with BB_ROLE_WEIGHTS. False if out of memory. */
bool bb_emulator_steer(struct bb_emulator *emulator, const struct bb_cell *cell, void *const *host, int64_t number,
                       bool has_weights);

/* Those beams, or NULL if it has been given none for the slot. */
const struct bb_ru_slot *bb_emulator_steering(const struct bb_emulator *emulator, int64_t number);

/* Or `samples` is NULL when the slot is made, and this writes a symbol of them afterwards, as its sections say. */
void bb_emulator_combine(struct bb_emulator *emulator, const struct bb_ru_slot *slot, int symbol, void *samples);

/* Writes a symbol of the last slot as the antennas have received it, in the samples of the cell with BB_ROLE_SRS; and
 * the same for each symbol that has an SRS. */
void bb_emulator_antennas(const struct bb_emulator *emulator, int symbol, void *samples);
void bb_emulator_srs(const struct bb_emulator *emulator, void *samples);

/* Whether a PRACH occasion of an earlier slot goes on in this one. */
bool bb_emulator_goes_on(const struct bb_emulator *emulator, int64_t number);

/* What a perfect receiver would report of the last slot, without measurements. It lasts until the next. */
const struct bb_results *bb_emulator_sent(const struct bb_emulator *emulator);

/* The RMS of one layer in the samples, per antenna and resource element, through a transform that keeps energy. */
float bb_emulator_gain(const struct bb_emulator *emulator);

/* The block that a grant of the last slot carried. */
const uint8_t *bb_emulator_block(const struct bb_emulator *emulator, int grant, int *bits);

#endif
