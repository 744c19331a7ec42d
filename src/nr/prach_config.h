/* Which PRACH occasions a slot has, by RACH-ConfigCommon and the tables of TS 38.211 6.3.3.2. Pure functions. */
#ifndef BB_NR_PRACH_CONFIG_H
#define BB_NR_PRACH_CONFIG_H

#include "nr/prach.h"

enum bb_prach_table {
    /* FR2 at 120 kHz or from 24.25 GHz; otherwise FR1, unpaired if the cell has a TDD pattern. */
    BB_PRACH_TABLE_OF_CELL,
    BB_PRACH_FR1_PAIRED,   /* table 6.3.3.2-2 */
    BB_PRACH_FR1_UNPAIRED, /* table 6.3.3.2-3 */
    BB_PRACH_FR2,          /* table 6.3.3.2-4 */
};

/* A fault's key is the name of the field. */
struct bb_prach_config {
    int config_index; /* prach-ConfigurationIndex */
    enum bb_prach_table table;
    int prb_start; /* msg1-FrequencyStart, but from point A */
    int fdm;       /* msg1-FDM: 1, 2, 4 or 8 */
    int root_index;
    int zero_correlation_zone;
    enum bb_restricted_set restricted_set;
    struct bb_beam_ids beams;
};

enum { BB_PRACH_PERIOD_FRAMES = 16 }; /* after which every configuration repeats */

struct bb_prach_row {
    uint8_t format;
    bool mixed;           /* A1/B1, A2/B2 or A3/B3: the last occasion in a slot has the B format */
    uint8_t period;       /* x */
    uint8_t frames;       /* y, a bit each */
    uint64_t subframes;   /* a bit each; in FR2, slots at 60 kHz */
    uint8_t symbol_start; /* of a long format, at 15 kHz */
    uint8_t slots;        /* that have PRACH, in one of those subframes */
    uint8_t occasions;    /* in time, in one of those slots */
};

/* NULL if there is none. The table is one of the three. */
const struct bb_prach_row *bb_prach_row(enum bb_prach_table table, int config_index);

enum bb_prach_table bb_prach_table_of(const struct bb_cell *cell, enum bb_prach_table table);

/* It also fails if no occasion ever lies wholly in the uplink. */
bool bb_prach_config_check(const struct bb_cell *cell, const struct bb_prach_config *config,
                           struct bb_grant_fault *fault);

/* Sets the index of one slot of occasions in every frame: of format 0 if the uplink has room, else of B4, else of A2.
 */
bool bb_prach_config_choose(const struct bb_cell *cell, struct bb_prach_config *config, struct bb_grant_fault *fault);

/* The occasions that begin in a slot and lie wholly in the uplink, by time and then by frequency. Returns how many.
 * The configuration has passed its check. */
int bb_prach_occasions(const struct bb_cell *cell, const struct bb_prach_config *config, int64_t number,
                       struct bb_prach occasions[BB_MAX_PRACHS]);

/* For FAPI, whose PDU stands for several: the nth of `count` occasions that follow each other from `first`, whose
 * format is a valid one. If they are `mixed`, that is A1, A2 or A3. */
struct bb_prach bb_prach_nth_in_time(struct bb_prach first, bool mixed, int nth, int count);

#endif
