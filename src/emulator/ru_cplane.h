/* What an emulated O-RU makes of the daemon's messages in one direction. It keeps the C-plane's sections that come in
 * their window, by slot, and remembers beams by their ids. Of a category B downlink it takes the U-plane too. Time is
 * an argument. One thread at a time. */
#ifndef BB_EMULATOR_RU_CPLANE_H
#define BB_EMULATOR_RU_CPLANE_H

#include "config/config.h"
#include "emulator/ru_slot.h"
#include "fronthaul/assembly/air_clock.h"
#include "fronthaul/assembly/arrivals.h"

enum { BB_RU_HELD_SLOTS = 160 };

/* Why a message is refused. It is taken whole or not at all. */
enum bb_ru_refusal {
    BB_RU_EARLY,
    BB_RU_LATE,
    BB_RU_BAD_SIZE,
    BB_RU_BAD_TYPE, /* a section type other than 1 and 3, or one that the eAxC is not for */
    BB_RU_BAD_POSITION,
    BB_RU_BAD_COMPRESSION,
    BB_RU_BAD_EXTENSION,
    BB_RU_REFUSALS,
};

const char *bb_ru_refusal_name(enum bb_ru_refusal refusal);

struct bb_ru_counts {
    int64_t messages; /* of the C-plane, refused ones too */
    int64_t refused[BB_RU_REFUSALS];
    int64_t unknown_beams;   /* bundles that name a dynamic beam whose weights have never come; they are silent */
    struct bb_arrivals data; /* against T1a */
};

struct bb_ru_time {
    struct bb_air_clock clock; /* of the direction */
    int64_t slack_ns;          /* by which windows close later, for a radio that has fallen behind its own clock */
};

enum { BB_RU_NO_PORT = -1 };

/* Which of the first `count` ids is a radio's eAxC, or BB_RU_NO_PORT. */
int bb_ru_port_among(const struct bb_wire *wire, enum bb_direction direction, const struct bb_ints *ids, int count,
                     int eaxc, int radio);

struct bb_ru_cplane;

/* The configuration is the uplink's, and must outlast it. NULL on error. */
struct bb_ru_cplane *bb_ru_cplane_create(const struct bb_cell_config *config, enum bb_direction direction,
                                         struct bb_error *error);

/* Accepts NULL. */
void bb_ru_cplane_destroy(struct bb_ru_cplane *cplane);

/* Takes a message of its direction, for one of the cell's radios. Those for other eAxCs are passed over. */
void bb_ru_cplane_hear(struct bb_ru_cplane *cplane, struct bb_oran_message message, int radio,
                       const struct bb_ru_time *time, int64_t arrival_ns);

/* The last moment for a message whose sections begin at a symbol. */
int64_t bb_ru_cplane_closes_ns(const struct bb_ru_cplane *cplane, const struct bb_ru_time *time, int64_t number,
                               int symbol);

/* Whether the radio goes by the C-plane in a slot. It does once that has begun. If it has the clock, it stops again
 * after a silence, since a daemon that has lost its time needs packets to find it. */
bool bb_ru_cplane_controls(const struct bb_ru_cplane *cplane, int64_t number);

/* NULL if nothing has come for it. */
const struct bb_ru_slot *bb_ru_cplane_find(const struct bb_ru_cplane *cplane, int64_t number);

/* Takes out the oldest slot before `end`, or returns NULL. What comes for slots up to that one is late from now on. */
struct bb_ru_slot *bb_ru_cplane_take(struct bb_ru_cplane *cplane, int64_t end);

/* Each slot that was taken. */
void bb_ru_cplane_give_back(struct bb_ru_cplane *cplane, struct bb_ru_slot *slot);

const struct bb_ru_counts *bb_ru_cplane_counts(const struct bb_ru_cplane *cplane);

#endif
