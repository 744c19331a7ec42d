/* A radio that a test works by hand, and that remembers what it sent. One thread sends; another may check blocks. */
#ifndef BB_TESTS_AIR_H
#define BB_TESTS_AIR_H

#include <jansson.h>
#include <stdatomic.h>

#include "config/config.h"
#include "emulator/emulator.h"
#include "fronthaul/transport/sender.h"

enum { AIR_USERS = 4, AIR_SLOTS = 20 * BB_FRAMES }; /* before the numbers wrap, at 30 kHz */

struct air {
    struct bb_cell_config config;
    struct bb_emulator *emulator;
    struct bb_sender *sender;
    char *samples;
    int64_t number;       /* of the next slot */
    int symbol;           /* the next one of it */
    _Atomic int64_t sent; /* slots that were begun */
    _Atomic uint32_t hashes[AIR_SLOTS][AIR_USERS];
    _Atomic bool seen[AIR_SLOTS][AIR_USERS];
    int64_t lines, right, repeated; /* of the blocks that were checked */
};

/* Of `link`, the addresses are not read. */
struct air *air_create(const struct bb_cell_config *config, struct bb_sender_options link);
void air_destroy(struct air *air);

/* As a radio that has restarted. */
void air_restart(struct air *air, struct bb_sender_options link, int64_t number);

/* They go on into further slots, as far as need be. */
void air_send_symbols(struct air *air, int count);

static inline void air_send(struct air *air, int slots)
{
    air_send_symbols(air, slots * BB_SYMBOLS);
}

/* Counts a line of output.blocks, and fails the test if it has a payload that was not sent. */
void air_check(struct air *air, json_t *block);

/* A loopback address that no other test is using. */
const char *air_address(void);

#endif
