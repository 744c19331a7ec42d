/* What a capture's eCPRI packets hold, gathered in one pass with no configuration, in bounded memory.
 * capture_analysis.h draws the conclusions. One thread each. */
#ifndef BB_RECORDING_CAPTURE_STATS_H
#define BB_RECORDING_CAPTURE_STATS_H

#include "base/error.h"
#include "fronthaul/wire/oran_extensions.h"
#include "recording/capture_link.h"
#include "recording/compression_vote.h"

enum {
    BB_MAX_CAPTURE_STREAMS = 64,
    BB_NUMEROLOGIES = 5,                      /* 15 to 240 kHz */
    BB_SLOT_IDS = 1 << (BB_NUMEROLOGIES - 1), /* in a subframe, at most */
    BB_PERIOD_SUBFRAMES = 20,                 /* that any TDD pattern divides */
    BB_CYCLE_SUBFRAMES = 10 * BB_ORAN_FRAMES, /* that frameId counts */
};

enum bb_plane { BB_USER_PLANE, BB_CONTROL_PLANE, BB_PLANES, BB_SRS_PLANE = BB_PLANES };

struct bb_id_set {
    uint64_t words[(UINT16_MAX + 1) / 64];
};

static inline bool bb_id_set_has(const struct bb_id_set *set, int id)
{
    return set->words[id / 64] >> id % 64 & 1;
}

static inline void bb_id_set_add(struct bb_id_set *set, int id)
{
    set->words[id / 64] |= BB_BIT(id % 64);
}

/* The least id in it from `id` on, or -1. */
int bb_id_set_next(const struct bb_id_set *set, int id);

/* A message's stamp less its symbol's start, both from the stream's first, in nanoseconds. */
struct bb_offsets {
    double least, most, sum;
    int64_t count;
};

static inline void bb_offsets_merge(struct bb_offsets *to, struct bb_offsets from)
{
    to->least = to->count ? fmin(to->least, from.least) : from.least;
    to->most = to->count ? fmax(to->most, from.most) : from.most;
    to->sum += from.sum;
    to->count += from.count;
}

/* Of one eAxC's U-plane messages with filter 0. */
struct bb_port_stats {
    int eaxc;
    unsigned symbols; /* in which any begins */
    struct bb_offsets offsets[BB_NUMEROLOGIES];
};

/* Of the C-plane's sections. The histograms count weight vectors. */
struct bb_beam_stats {
    int64_t faults[BB_ORAN_FAULTS];
    struct bb_id_set ids; /* but for 0 */
    int64_t vectors;
    int64_t by_antennas[BB_MAX_ANTENNAS + 1], by_format[2 * 17], by_bundle_prbs[256];
};

/* Of one plane's messages with filter 0, duplicates aside. The spacing is not known until the end, so a slot's
 * `slot_key` is BB_SLOT_IDS times its subframe, plus its slotId. Subframes count on from one cycle before the first
 * frameId. */
struct bb_plane_stats {
    int64_t first_slot_key, last_slot_key;
    int top_slot_id, slot_id_bits; /* the latter of them all, ORed */
    int64_t by_slot_id[BB_SLOT_IDS];
    struct bb_offsets offsets[BB_NUMEROLOGIES];
};

/* The messages of one flow and dataDirection. */
struct bb_stream_stats {
    struct bb_packet_flow flow;
    enum bb_direction direction;
    int64_t messages[BB_PLANES];
    int64_t duplicates, out_of_order;
    int64_t fragments, malformed, wrong_size; /* the last fit a format only by their frames' lengths */
    int longest;                              /* packet, from its eCPRI header on */
    struct bb_id_set eaxc[BB_PLANES];

    int64_t first_ns, first_subframe;
    struct bb_plane_stats planes[BB_PLANES + 1]; /* the last is of SRS */

    /* Of the U-plane with filter 0. */
    struct bb_format_votes votes;
    int64_t unfitted;
    int unfitted_bytes, unfitted_prbs; /* of the last of those */
    int64_t slots, symbols, fullest_symbols;
    int64_t fullest_bytes;    /* of samples in a symbol */
    int64_t gap_from, gap_to; /* the keys on either side of the longest */
    struct {
        int64_t slots;
        unsigned symbols;
    } phases[BB_PERIOD_SUBFRAMES * BB_SLOT_IDS];

    int port_count;
    struct bb_port_stats ports[4 * BB_MAX_ANTENNAS];

    /* Of those, the SRS; they are known only at the end. */
    int64_t srs;
    struct bb_id_set srs_eaxc;

    /* Of the U-plane with another filter. */
    int64_t prach;
    struct bb_id_set prach_eaxc;
    struct bb_format_votes prach_votes;

    /* Of the C-plane. PRBs are those of section types 1 and 5, and extensions those of type 3 too. */
    int64_t section_types[256];
    uint64_t extensions; /* as in struct bb_oran_section */
    int control_prbs;
    struct bb_beam_stats beams;

    /* Of the messages that could also be our own of split 8. */
    struct {
        int64_t messages;
        int top_slot, symbol_samples;
        struct bb_id_set antennas;
    } split_8;
};

struct bb_capture_stats {
    bool ignores_size; /* set it first, to go by the packets' lengths alone */
    int64_t messages[BB_PLANES];
    int64_t other_types, unreadable; /* eCPRI messages of neither plane, and those whose headers make no sense */
    int64_t unlisted;                /* messages of streams for which there was no room */
    int64_t earliest_ns, latest_ns;
    struct bb_id_set vlans, eaxc;
    struct bb_stream_stats *streams[BB_MAX_CAPTURE_STREAMS];
    int stream_count;
};

/* NULL on error. */
struct bb_capture_stats *bb_capture_stats_create(struct bb_error *error);

/* Accepts NULL. */
void bb_capture_stats_destroy(struct bb_capture_stats *stats);

/* False if memory ran out. */
bool bb_capture_stats_add(struct bb_capture_stats *stats, const struct bb_captured *packet, struct bb_error *error);

/* Counts the slots that could still have got packets. No packet may follow. */
void bb_capture_stats_finish(struct bb_capture_stats *stats);

/* Follows frameId across its wraps. It starts as zeros. */
struct bb_subframe_counter {
    int64_t newest, newest_ns;
};

int64_t bb_count_subframe(struct bb_subframe_counter *counter, const struct bb_oran_message *message, int64_t time_ns);

#endif
