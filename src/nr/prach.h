/* The physical random-access channel (TS 38.211 5.3.2, 6.3.3): one occasion, where it lies, and its 64 preambles.
 * Plain data and pure functions. */
#ifndef BB_NR_PRACH_H
#define BB_NR_PRACH_H

#include "nr/grant.h"

enum {
    BB_PREAMBLES = 64,    /* of an occasion */
    BB_MAX_PRACH_FDM = 8, /* occasions side by side in frequency */
    BB_MAX_PRACHS = 56,   /* occasions in one slot: 8 in frequency by 7 in time */
    BB_PRACH_LONG = 839,  /* L_RA */
    BB_PRACH_SHORT = 139,
    BB_PRACH_ZONES = 16, /* values of zeroCorrelationZoneConfig */
};

enum bb_prach_format {
    BB_PRACH_0,
    BB_PRACH_1,
    BB_PRACH_2,
    BB_PRACH_3,
    BB_PRACH_A1,
    BB_PRACH_A2,
    BB_PRACH_A3,
    BB_PRACH_B1,
    BB_PRACH_B2,
    BB_PRACH_B3,
    BB_PRACH_B4,
    BB_PRACH_C0,
    BB_PRACH_C2,
    BB_PRACH_FORMATS,
};

enum bb_restricted_set { BB_UNRESTRICTED, BB_RESTRICTED_A, BB_RESTRICTED_B };

/* Short formats have the carrier's subcarrier spacing. */
struct bb_prach {
    enum bb_prach_format format;
    int symbol_start; /* in the slot where it begins, and at the carrier's spacing */
    int prb_start;    /* from point A */
    int root_index;   /* logical */
    int zero_correlation_zone;
    enum bb_restricted_set restricted_set;
    int frequency_index; /* n_RA, which is only handed back */
    bool short_prefix;   /* it grows only for a half subframe that begins with it, as OpenAirInterface's UE has it */
    int slots_ago;       /* that it began. Only phy/prach/carry.h sets this */
    struct bb_beam_ids beams;
};

/* Tables 6.3.3.1-1 and 6.3.3.1-2. */
struct bb_prach_shape {
    const char *name;
    int length; /* of the sequence */
    int repetitions;
    int prefix;  /* in 2048ths of a period for a short format, and in units of kappa for a long one */
    int symbols; /* N_dur of a short format */
};

const struct bb_prach_shape *bb_prach_shape(enum bb_prach_format format);

BB_INLINE bool bb_prach_is_long(enum bb_prach_format format)
{
    return format <= BB_PRACH_3;
}

BB_INLINE bool bb_cell_takes_prach(const struct bb_cell *cell)
{
    return cell->direction == BB_UPLINK && cell->role == BB_ROLE_DATA &&
           (cell->has_prach || (cell->has_mac && cell->split == BB_SPLIT_8));
}

int bb_prach_spacing_hz(const struct bb_cell *cell, enum bb_prach_format format);

/* Of the carrier's, that an occasion takes (table 6.3.3.2-1). */
int bb_prach_prbs(const struct bb_cell *cell, enum bb_prach_format format);

/* N_CS, or -1 if the standard has none. */
int bb_prach_shift_step(enum bb_prach_format format, enum bb_restricted_set set, int zero_correlation_zone);

/* The zero_correlation_zone of an N_CS, or -1. */
int bb_prach_zone(enum bb_prach_format format, enum bb_restricted_set set, int shift_step);

/* Whether its values are valid and it lies in the carrier, in whatever slot. The rest takes those that have passed. */
bool bb_prach_check(const struct bb_cell *cell, const struct bb_prach *prach, struct bb_grant_fault *fault);

/* In all that follows, `number` is the slot in which the occasion begins. Times are in samples from that slot's start,
 * for a preamble without delay. */
struct bb_prach_place {
    int start;     /* of the prefix */
    double body;   /* the end of the prefix, which at some sample rates is between two samples */
    int period;    /* of one repetition */
    int end;       /* of the last repetition */
    int first_bin; /* of a transform over one period, from the carrier's centre */
};

struct bb_prach_place bb_prach_place(const struct bb_cell *cell, const struct bb_prach *prach, int64_t number);

/* How many slots it reaches into. */
int bb_prach_slots(const struct bb_cell *cell, const struct bb_prach *prach, int64_t number);

/* The symbols that it takes in the nth of those, a bit each. */
unsigned bb_prach_symbols(const struct bb_cell *cell, const struct bb_prach *prach, int64_t number, int nth);

/* Whether all of those carry the uplink. */
bool bb_prach_is_in_uplink(const struct bb_cell *cell, const struct bb_prach *prach, int64_t number);

/* One preamble. The spectrum of its root u has the phase k (q k + 1) / 2 at bin k, in L_RA-ths of a turn and with the
 * division modulo L_RA. A frequency offset of one bin looks like a delay of q. */
struct bb_prach_sequence {
    int16_t inverse; /* q, with q u = 1 modulo L_RA */
    int16_t shift;   /* C_v */
};

/* Those of one root follow each other. */
void bb_prach_sequences(const struct bb_prach *prach, struct bb_prach_sequence sequences[BB_PREAMBLES]);

/* The phase of y_u,v(k), but for a constant, in L_RA-ths of a turn. */
BB_INLINE int bb_prach_phase(struct bb_prach_sequence sequence, int length, int k)
{
    return ((length + 1) / 2 * k % length * ((sequence.inverse * k + 1) % length) + sequence.shift * k) % length;
}

#endif
