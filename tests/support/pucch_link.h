/* PUCCHs from emulated UEs through a channel to the cpu's kernel, and on to their results, without the engine. */
#ifndef BB_TESTS_SUPPORT_PUCCH_LINK_H
#define BB_TESTS_SUPPORT_PUCCH_LINK_H

#include "phy/request.h"
#include "phy/results.h"
#include "propagation/channel.h"
#include "propagation/noise.h"

struct pucch_link {
    struct bb_cell cell;
    struct bb_cpu cpu;
    struct bb_random random;
    struct bb_channel *channel;
    struct bb_noise noise;
    struct bb_slot_request request;
    struct bb_plan plan;
    struct bb_complex *layer, *grid;
    void *receptions;
    struct bb_uci sent[BB_MAX_PUCCHS];
    struct bb_results results;
};

/* Of floats, with split 8 and at 30 kHz. */
struct bb_cell pucch_cell(int antennas, int prbs);

/* One of a format that is valid in the cell, with all its keys drawn. */
struct bb_pucch random_pucch(struct bb_random *random, const struct bb_cell *cell, int format);

struct pucch_link *pucch_link_open(const struct bb_cell *cell, struct bb_channel_options channel, uint64_t seed);
void pucch_link_close(struct pucch_link *link);

/* Begins a random slot, with noise of power 1 on the whole grid. */
void pucch_link_begin(struct pucch_link *link);

/* Schedules one, which its UE sends with random bits at this SNR; or with NAN, does not send. */
void pucch_link_add(struct pucch_link *link, const struct bb_pucch *pucch, double snr_db);

/* Only sends one. */
void pucch_link_send(struct pucch_link *link, const struct bb_pucch *pucch, const struct bb_uci *uci, double snr_db);

/* Adds QPSK on every RE, through a channel of its own. */
void pucch_link_interfere(struct pucch_link *link, double inr_db);

/* Scales the grid, and fills in the results. */
void pucch_link_receive(struct pucch_link *link, const struct bb_cpu_loops *loops, float gain);

/* Whether all bits have come as they were sent. */
bool same_uci(const struct bb_uci *sent, const struct bb_uci *received);

#endif
