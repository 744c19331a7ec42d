/* `bbpool radio`: an emulated O-RU and its UEs for each cell, side by side. The main thread. */
#ifndef BB_EMULATOR_RADIO_H
#define BB_EMULATOR_RADIO_H

#include <pthread.h>

#include "emulator/ru_downlink.h"
#include "emulator/ru_uplink.h"

struct bb_ru {
    struct bb_ru_uplink uplink;
    struct bb_ru_downlink *downlink; /* or NULL */
    pthread_t thread;
    bool finished;
    struct bb_error error; /* its status is BB_OK unless the uplink failed */
};

struct bb_radio {
    /* Options. */
    const char *cell_name, *channel_name, *replay_path, *record_path, *grants_path, *blocks_path, *heard_path,
        *interface;
    int64_t first_slot, slots, seed, mtu;
    int64_t lost_radio, lost_after, lost_for; /* the first is negative for none, and the last 0 for good */
    double seconds;
    struct bb_emulator_options air;
    struct bb_sender_options link;
    _Atomic bool *stop;

    struct bb_config *config;
    struct bb_file *blocks, *heard;
    struct bb_ru rus[BB_MAX_CELLS];
    int count;
};

/* It has its options, and zeros otherwise. Close it either way. */
bool bb_radio_open(struct bb_radio *radio, const char *config_path, struct bb_error *error);

/* Until each O-RU has sent its slots, one has failed, or `stop` is set. */
bool bb_radio_run(struct bb_radio *radio, struct bb_error *error);

/* If all is `ok` so far, gives the files that were written their names. Returns whether it still is. */
bool bb_radio_close(struct bb_radio *radio, bool ok, struct bb_error *error);

#endif
