/* A real bbpoold in a folder of its own, with radios that the test works. There is one at a time. */
#ifndef BB_TESTS_SITE_H
#define BB_TESTS_SITE_H

#include <pthread.h>

#include "base/clock.h"
#include "tests/support/air.h"
#include "tests/support/test.h"

enum { SITE_RADIOS = 4, SITE_USERS = 2 };

struct site {
    char folder[32];
    pid_t pid; /* 0 if it is not running */
    struct air *radios[SITE_RADIOS];
    const char *blocks;     /* output.blocks, from the folder */
    long blocks_read;       /* bytes of that */
    void (*in_child)(void); /* runs just before the daemon does */
    char refusal[1024];     /* the last one */
    pid_t frozen;
    bool ending;
};

extern struct site site;

int site_set_up(void **state);
int site_tear_down(void **state);
#define SITE_TEST(name) cmocka_unit_test_setup_teardown(name, site_set_up, site_tear_down)

/* An item of `cells`, with two users. Deadlines and waits are so long that no result hangs on timing, unless the last
 * two arguments say otherwise. `@` stands for the test's own address. */
#define CELL_WITH(name, port, keys, deadline_us, wait_us)                                                              \
    "- {name: " name ", pci: " #port ", scs_khz: 30, " keys ", deadline_us: " #deadline_us ",\n"                       \
    "   fronthaul: {listen: '@:50" #port "', time_scale: 10, wait_us: " #wait_us "},\n"                                \
    "   uplink: {users: [{rnti: 1, mcs: 10}, {rnti: 2, mcs: 4, dmrs: {ports: [1]}}]}}\n"

/* The same in both directions, with an SRS in every slot. The downlink goes to port 51PORT. */
#define CELL_BOTH(name, port, deadline_us, wait_us, time_scale, downlink_keys)                                         \
    "- {name: " name ", pci: " #port ", scs_khz: 30, prbs: 24, antennas: 4, deadline_us: " #deadline_us ",\n"          \
    "   fronthaul: {listen: '@:50" #port "', radio: '@:51" #port "', time_scale: " #time_scale ", wait_us: " #wait_us  \
    "},\n"                                                                                                             \
    "   uplink: {detector: irc, users: [{rnti: 1, mcs: 10, symbols: 13, srs: {period_slots: 1}},\n"                    \
    "     {rnti: 2, mcs: 4, symbols: 13, dmrs: {ports: [1]}, srs: {period_slots: 1, comb_offset: 1}}]},\n"             \
    "   downlink: {" downlink_keys ", users: [{rnti: 1, mcs: 10}, {rnti: 2, mcs: 4, dmrs: {ports: [1]}}]}}\n"
#define SMALL "prbs: 12, antennas: 4"
#define CELL(name, port) CELL_WITH(name, port, SMALL, 10000000, 10000000)

/* In the folder. The result lasts until the next call but one. */
const char *site_path(const char *name);

/* Writes the configuration, after the keys `control` and `output`. */
__attribute__((format(printf, 1, 2))) void site_configure(const char *format, ...);

/* Returns when the daemon is ready. */
void site_start(void);

/* Sends a signal unless it is 0, and returns the exit status. */
int site_stop(int signal);

int site_connect(void);

/* The result, or NULL with `refusal` set. `name` may be NULL. */
json_t *site_ask(const char *command, const char *name);

/* Whether the daemon did it. */
bool site_tell(const char *command, const char *name);

/* A value in a result, by a path such as "cells.a.slots.late": in a list, the entry with that name or index. The text
 * is "" and the number 0 if it is not there. */
const char *site_text(const char *command, const char *path);
int64_t site_number(const char *command, const char *path);
json_t *site_at(json_t *value, const char *path);

/* Slots of a cell that were decoded, and that were either that or counted as lost. Any thread. */
int64_t site_decoded(const char *cell);
int64_t site_accounted(const char *cell);

/* For a cell of the configuration as it was last written. */
struct air *site_add_radio(const char *cell, struct bb_sender_options link);

/* Sends slots, each when all but `window` of the earlier ones are accounted for. */
void site_send(struct air *radio, int slots, int window);

/* Checks the lines that have been added to output.blocks. */
void site_read_blocks(void);

/* Waits until each slot that the radio sent has been accounted for and has its lines, exactly once; all but `lost` of
 * them decoded right. */
void site_expect(struct air *radio, int64_t lost);

bool site_logged(const char *text);

/* The daemon's nth thread of a name, or 0. */
pid_t site_thread(const char *name, int nth);

/* Stops that one thread, as if it hung; or skips the test where that is not allowed. */
void site_freeze(const char *name, int nth);
void site_thaw(void);

/* Makes a file of BBPOOL_EMULATION_FAULTS; and skips the test unless GPUs are emulated. */
void site_fault(const char *name);
void need_emulation_of(int gpus);

/* Whether the daemon has ended while that was not expected. */
bool site_has_died(void);

/* Only a failing test runs out of patience. */
#define WAIT_UNTIL(condition)                                                                                          \
    for (int64_t limit_ns = bb_now_ns() + 60 * BB_SECOND; !(condition); bb_sleep_until(bb_now_ns() + 2 * BB_MS))       \
        if (bb_now_ns() > limit_ns || site_has_died())                                                                 \
    fail_msg("waited in vain for %s", #condition)

#define WAIT_FOR_TEXT(command, path, text) WAIT_UNTIL(strcmp(site_text(command, path), text) == 0)

#define assert_done(command, name)                                                                                     \
    do {                                                                                                               \
        if (!site_tell(command, name))                                                                                 \
            fail_msg("%s: %s", command, site.refusal);                                                                 \
    } while (0)

#define assert_refused(command, name, why)                                                                             \
    do {                                                                                                               \
        assert_false(site_tell(command, name));                                                                        \
        assert_contains(site.refusal, why);                                                                            \
    } while (0)

/* Radios that send in a thread of their own while the test changes the daemon. With a pace they do not wait for it. */
void site_begin_traffic(int64_t pace_ns);
void site_end_traffic(void);

/* Waits until the first radio has sent a few more slots. */
void site_let_slots_pass(void);

#endif
