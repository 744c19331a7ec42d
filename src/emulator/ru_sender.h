/* The uplink packets of a cell's emulated O-RUs: each section goes out from the radio that has its antenna, at once or
 * at a later moment. One thread. */
#ifndef BB_EMULATOR_RU_SENDER_H
#define BB_EMULATOR_RU_SENDER_H

#include "base/list.h"
#include "config/config.h"
#include "emulator/ru_slot.h"
#include "fronthaul/transport/sender.h"
#include "fronthaul/wire/oran_writer.h"

/* A section of the U-plane. */
struct bb_ru_answer {
    enum bb_ru_kind kind;
    int port;
    int64_t number;
    int symbol, id, prb_start, prbs;
    int filter; /* of a PRACH */
    const uint8_t *bytes;
};

enum { BB_RU_SLOT_TICKS = 64 * BB_SYMBOLS };

/* A moment on the air, some slots after the start of one. */
static inline int64_t bb_ru_ticks(int64_t number, double slots)
{
    return number * BB_RU_SLOT_TICKS + llround(slots * BB_RU_SLOT_TICKS);
}

/* One of a cell's radios that neither sends nor receives in some slots. All zeros is none. */
struct bb_ru_outage {
    int radio;
    int64_t first_slot, slots;
};

static inline bool bb_ru_is_out(const struct bb_ru_outage *outage, int radio, int64_t number)
{
    return radio == outage->radio && number >= outage->first_slot && number - outage->first_slot < outage->slots;
}

/* Its owner sets the first four, and the rest begins as zeros. */
struct bb_ru_sender {
    const struct bb_cell_config *config;
    struct bb_sender *radios[BB_MAX_RADIOS];
    struct bb_ru_outage outage;
    int64_t shift; /* from the slots of what is held to those on the air, as in a replay */

    uint8_t sequences[BB_RU_KINDS][BB_MAX_ANTENNAS];
    struct bb_list held;          /* by when they are due */
    struct bb_oran_writer writer; /* of the last message, if that has sections and may get more */
    int radio;                    /* of that */
    size_t used;
    uint8_t messages[2 * BB_SENDER_BURST_BYTES];
};

/* Destroys its senders, and drops what is held. */
void bb_ru_sender_free(struct bb_ru_sender *sender);

/* Cuts it to the MTU. Sections of one port and symbol that follow each other share messages. */
bool bb_ru_sender_queue(struct bb_ru_sender *sender, const struct bb_ru_answer *answer, struct bb_error *error);

/* Sends what is queued, and with `all` what is held back to be reordered. */
bool bb_ru_sender_push(struct bb_ru_sender *sender, bool all, struct bb_error *error);

/* Keeps a copy until it is due, in ticks. */
bool bb_ru_sender_hold(struct bb_ru_sender *sender, const struct bb_ru_answer *answer, int64_t due,
                       struct bb_error *error);

/* Sends those that are due first, together. There must be some. */
bool bb_ru_sender_release(struct bb_ru_sender *sender, struct bb_error *error);

/* Of all radios. */
struct bb_sender_counts bb_ru_sender_counts(const struct bb_ru_sender *sender);

#endif
