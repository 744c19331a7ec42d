/* An uplink whose users each have their own timing, frequency offset and power, applied to their time samples. It
 * measures the SNR that the receiver needs, and what the receiver reports against the truth. The cell, grants, channel,
 * seed, slots and devices are those of a scene, which has split 8 and no sounding. */
#ifndef BB_TESTS_LINK_H
#define BB_TESTS_LINK_H

#include "tests/support/scene.h"

enum { LINK_MAX_USERS = 12 };

struct link_user {
    double late; /* in normal cyclic prefixes, rounded to samples; negative is early */
    double offset_hz;
    double gain_db;
    double evm; /* of its transmitter: the RMS error of a resource element, if the channel is flat */
    bool silent;
};

struct link {
    struct scene *scene;
    struct link_user users[LINK_MAX_USERS]; /* in the order of the grants */
    double spur;                            /* the power of a constant in the samples, over a layer's in one element */
    int unscheduled;                        /* of the last users, that the receiver is not told of */
    double extra_noise_db;                  /* that the SNR does not own up to */
};

/* Adds another cell's user, after those of this one. */
void link_add_interferer(struct link *link, int prb_start, int prbs, double gain_db);

struct link_moments {
    int count;
    double mean, deviation;
};

/* Of one user. */
struct link_tally {
    int sent, good, detected, most_iterations;
    /* What was reported, less what was applied. The mean power is that of the linear values. */
    struct link_moments timing_ns, offset_hz;
    double power_db;
    /* The means over the blocks. With the scene's `dump`, `true_sinr_db` is from the error of the equalised symbols
     * against those sent, on each subcarrier and layer, averaged linearly. */
    double sinr_db, true_sinr_db;
    /* The same averaged linearly over the blocks too: of the whole grant, and of its first and last PRB. */
    double whole_sinr, edge_sinr;
};

struct link_result {
    double snr_db;
    int sent, good;
    struct link_tally users[LINK_MAX_USERS];
};

/* At the scene's air.snr_db. Both fail the test if a block marked good is wrong. */
struct link_result link_run(const struct link *link);

/* Starts there, raises the SNR for each block that fails, and lowers it by a ninth as much for each that decodes. Its
 * mean after the first fifth of the slots, `snr_db`, is where a tenth of the blocks fail. */
struct link_result link_find_threshold(const struct link *link);

/* The scenarios that the estimator is held to. The SNR of each is near its threshold. */
enum link_scenario {
    LINK_QPSK_2X1,
    LINK_QAM16_4X2,
    LINK_QAM64_16X8,
    LINK_WEAK_AND_FAST, /* MCS 2 on 8 antennas, in TDLB100 at 400 Hz */
};

struct scene *link_scene(enum link_scenario scenario, int prbs);

#endif
