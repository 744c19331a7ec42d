/* The sounding reference signal (TS 38.211 6.4.1.4), periodic and without hopping, and the rules that a cell's users
 * must keep in sending it. Plain data and pure functions; the inline ones also run on a GPU. */
#ifndef BB_NR_SRS_H
#define BB_NR_SRS_H

#include "nr/grant.h"
#include "nr/low_papr.h"

enum {
    BB_MAX_SRS_PORTS = 128, /* of all a cell's users */
    BB_SRS_BANKS = 4,       /* soundings of a port that the host holds at once: the latest, and those still in use */
    BB_SRS_CONFIGS = 64,    /* values of C_SRS */
    BB_SRS_LONGEST_PERIOD = 2560,
    BB_NO_BANK = -1,
    BB_NO_SRS = -1,
};

/* One user's. It is the same in the uplink and the downlink, where the user's layer i is the channel of its port i. */
struct bb_srs {
    int rnti;
    int ports;
    int comb, comb_offset, cyclic_shift;
    int symbol_start, symbols;
    int prb_start, prbs;
    int id;
    int period_slots, offset_slots;
    int max_age_slots; /* an older sounding is stale */
};

/* What a kernel needs to know about one port. */
struct bb_srs_port {
    int16_t index; /* among the cell's */
    uint16_t rnti;
    int16_t prb_start, prbs;
    int16_t prime, root; /* of the Zadoff-Chu sequence; 0 for a short one */
    uint8_t group;
    uint8_t comb, first_subcarrier, shift;
    uint8_t gap; /* cyclic shifts to the nearest other port on its subcarriers */
    uint8_t symbol_start, symbols;
    int8_t bank; /* in a plan: where the host keeps its result */
};

/* All of a cell's. */
struct bb_sounding {
    int user_count, port_count;
    struct bb_srs users[BB_MAX_USERS];
    int first_port[BB_MAX_USERS];
    struct bb_srs_port ports[BB_MAX_SRS_PORTS];
    struct bb_complex calibration[BB_MAX_ANTENNAS]; /* an antenna's gain in sending over its gain in receiving */
};

/* In PRBs. */
int bb_srs_bandwidth(int c_srs, int b_srs);

/* Where one that does not hop begins, after n_shift (6.4.1.4.3). */
int bb_srs_first_prb(int c_srs, int b_srs, int n_rrc);

/* The widest SRS that fits so many PRBs, or 0. */
int bb_srs_widest(int prbs);

/* Checks a user's values, and them against the cell and the users so far, and adds it. The fault's index is not set. */
bool bb_sounding_add(struct bb_sounding *sounding, const struct bb_cell *cell, const struct bb_srs *srs,
                     struct bb_grant_fault *fault);

/* The user's index, or BB_NO_SRS. */
int bb_sounding_find(const struct bb_sounding *sounding, int rnti);

/* The symbols of a slot that hold any SRS, a bit each. */
unsigned bb_sounding_symbols(const struct bb_sounding *sounding, int64_t number);

/* The same over all the slots that are wholly uplink. */
unsigned bb_sounding_symbols_in_whole_slots(const struct bb_sounding *sounding, const struct bb_cell *cell);

/* Whether a grant has an SRS port for each layer, if the cell's weights need that. */
bool bb_sounding_check_user(const struct bb_sounding *sounding, const struct bb_cell *cell,
                            const struct bb_grant *grant, struct bb_grant_fault *fault);

/* Whether an uplink grant ends before the SRS of these symbols begins. */
bool bb_sounding_check_grant(unsigned srs_symbols, const struct bb_grant *grant, struct bb_grant_fault *fault);

BB_INLINE bool bb_srs_is_due(const struct bb_srs *srs, int64_t number)
{
    return number % srs->period_slots == srs->offset_slots;
}

/* The max_age_slots that nobody chose. It allows for two lost soundings, and for the longest lead of a downlink. */
BB_INLINE int bb_srs_usual_age(int period_slots)
{
    return 3 * bb_clamp(period_slots, 0, INT32_MAX / 4) + 48;
}

BB_INLINE int bb_srs_shifts(int comb)
{
    return comb == 2 ? 8 : 12;
}

BB_INLINE int bb_srs_length(const struct bb_srs_port *port)
{
    return port->prbs * BB_SUBCARRIERS / port->comb;
}

/* Of the carrier, that value `n` is sent on. */
BB_INLINE int bb_srs_subcarrier(const struct bb_srs_port *port, int n)
{
    return port->prb_start * BB_SUBCARRIERS + port->first_subcarrier + n * port->comb;
}

/* Value `n` of the port's sequence (5.2.2), which has unit power and is the same in each of its symbols. */
BB_INLINE struct bb_complex bb_srs_value(const struct bb_low_papr *tables, const struct bb_srs_port *port, int n)
{
    int shifts = bb_srs_shifts(port->comb);
    float cycles = (float)(n * port->shift % shifts) / (float)shifts;
    struct bb_base_sequence base = {(int16_t)bb_srs_length(port), port->group, port->prime, port->root};
    return bb_cexpj(2 * BB_PI * (cycles + bb_base_sequence_cycles(tables, base, n)));
}

#endif
