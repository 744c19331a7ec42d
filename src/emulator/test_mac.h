/* `bbpool mac`: the test MAC's conversation with the daemon and the radio. One thread. */
#ifndef BB_EMULATOR_TEST_MAC_H
#define BB_EMULATOR_TEST_MAC_H

#include "emulator/mac_scheduler.h"
#include "mac/stream.h"

struct bb_test_mac {
    /* Options. */
    const char *cell_name, *capture_path;
    int64_t user_count, transmissions, slots, seed;
    bool attach;
    double seconds;
    _Atomic bool *interrupted;

    struct bb_config *config;
    const struct bb_cell_config *cell;
    struct bb_stream daemon, air;
    struct bb_file *capture_file;
    struct bb_capture_writer *capture;
    struct bb_mac_scheduler scheduler;

    enum { BB_TEST_MAC_SETTING_UP, BB_TEST_MAC_RUNNING, BB_TEST_MAC_STOPPING, BB_TEST_MAC_STOPPED } phase;
    int64_t until_ns, last_slot_ns;
    int64_t number; /* of the last SLOT.indication */
    int64_t scheduled, drained, soundings, late, refusals, connections;
    int64_t timed, delay_sum_ns; /* of the soundings that had a timing advance */
    int attached;                /* the most users that it has seen to be */
    bool warned;
};

/* It has its options, and zeros otherwise. Afterwards its counts stand even after an error; free its `config`. */
bool bb_test_mac_run(struct bb_test_mac *mac, const char *config_path, struct bb_error *error);

#endif
