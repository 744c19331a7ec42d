/* One of a configuration's cells, as the model sees it: the kinds of slot that it has, and when. Plain data. */
#ifndef BB_MODEL_SHAPE_H
#define BB_MODEL_SHAPE_H

#include "config/cell_request.h"
#include "phy/pipeline.h"

/* The cells that the engine makes of one: each direction, and with category B these two. */
enum { BB_SIDE_SRS = BB_DIRECTIONS, BB_SIDE_WEIGHTS, BB_SIDES };

/* What a slot's work follows from. It has no padding. */
struct bb_kind_key {
    struct bb_control_due control;
    uint64_t sounding[BB_MAX_USERS / 64]; /* the users that sound, a bit each */
    int side;
    int granted; /* 1 if the users are offered their grants */
};

/* The slots that have the same work. */
struct bb_kind {
    struct bb_kind_key key;
    enum bb_flow flow;
    int index;        /* among its shape's */
    int per_cycle[2]; /* how many there are, in a pause and with grants */
    int pdus[BB_CHANNELS];
    struct bb_job job;
    struct bb_plan plan;
    struct bb_kind *next;
};

/* It must stay where it was made. */
struct bb_shape {
    const struct bb_cell_config *config;
    struct bb_cell cells[BB_SIDES];
    unsigned sides; /* that have any work, a bit each */
    int64_t slot_ns;
    /* The uplink's slots come symbol by symbol, and their deadline counts from their end on the air. All others are
     * released whole, `lead_ns` before their start on the air, and it counts from then. SRS are released once their
     * window has closed. */
    int64_t lead_ns[BB_SIDES], deadline_ns[BB_SIDES];
    struct bb_kind *kinds;
    int kind_count;
    int first_alike; /* of its scenario's shapes, that shares its kernels' variants and its calls of the libraries */
    /* The most frequent, but one with users before one without, and a whole slot before an S slot; or NULL. */
    const struct bb_kind *usual[BB_FLOWS];
    const struct bb_kind *cycle[BB_SIDES][2][BB_CYCLE_SLOTS]; /* in a pause, and with grants */
};

/* The downlink's users also get an S slot's downlink symbols, as they would from a MAC. `config` must outlive it;
 * bb_shape_free is to be called either way. */
bool bb_shape_init(struct bb_shape *shape, const struct bb_cell_config *config, double time_scale,
                   struct bb_error *error);
void bb_shape_free(struct bb_shape *shape);

static inline int64_t bb_kind_deadline_ns(const struct bb_shape *shape, const struct bb_kind *kind)
{
    return shape->deadline_ns[kind->key.side];
}

/* Whether their slots surely share those. */
bool bb_shapes_are_alike(const struct bb_shape *a, const struct bb_shape *b);

/* Of a slot in which the users have their grants, or else pause while the control channels go on. NULL if it has no
 * work. */
const struct bb_kind *bb_shape_kind(const struct bb_shape *shape, int side, int64_t number, bool granted);

/* To calibrate a channel by that the usual slots lack: the kind in which it has the most work. Or NULL. */
const struct bb_kind *bb_shape_rare_kind(const struct bb_shape *shape, enum bb_channel_id channel);

/* How many slots of a kind there are in a nanosecond, on average. With `bursty`, the users pause half of the time. */
double bb_shape_rate(const struct bb_shape *shape, const struct bb_kind *kind, bool bursty);

#endif
