#include "nr/srs.h"

#include <stdlib.h>

enum { LEAST_PRBS = 4, FIRST_SYMBOL = 8 };

/* Table 6.4.1.4.3-1: m_SRS by C_SRS and B_SRS. Each N_b is the ratio of two neighbours. */
static const short bandwidths[BB_SRS_CONFIGS][4] = {
    {4, 4, 4, 4},      {8, 4, 4, 4},      {12, 4, 4, 4},     {16, 4, 4, 4},     {16, 8, 4, 4},     {20, 4, 4, 4},
    {24, 4, 4, 4},     {24, 12, 4, 4},    {28, 4, 4, 4},     {32, 16, 8, 4},    {36, 12, 4, 4},    {40, 20, 4, 4},
    {48, 16, 8, 4},    {48, 24, 12, 4},   {52, 4, 4, 4},     {56, 28, 4, 4},    {60, 20, 4, 4},    {64, 32, 16, 4},
    {72, 24, 12, 4},   {72, 36, 12, 4},   {76, 4, 4, 4},     {80, 40, 20, 4},   {88, 44, 4, 4},    {96, 32, 16, 4},
    {96, 48, 24, 4},   {104, 52, 4, 4},   {112, 56, 28, 4},  {120, 60, 20, 4},  {120, 40, 8, 4},   {120, 24, 12, 4},
    {128, 64, 32, 4},  {128, 64, 16, 4},  {128, 16, 8, 4},   {132, 44, 4, 4},   {136, 68, 4, 4},   {144, 72, 36, 4},
    {144, 48, 24, 12}, {144, 48, 16, 4},  {144, 16, 8, 4},   {152, 76, 4, 4},   {160, 80, 40, 4},  {160, 80, 20, 4},
    {160, 32, 16, 4},  {168, 84, 28, 4},  {176, 88, 44, 4},  {184, 92, 4, 4},   {192, 96, 48, 4},  {192, 96, 24, 4},
    {192, 64, 16, 4},  {192, 24, 8, 4},   {208, 104, 52, 4}, {216, 108, 36, 4}, {224, 112, 56, 4}, {240, 120, 60, 4},
    {240, 80, 20, 4},  {240, 48, 16, 8},  {240, 24, 12, 4},  {256, 128, 64, 4}, {256, 128, 32, 4}, {256, 16, 8, 4},
    {264, 132, 44, 4}, {272, 136, 68, 4}, {272, 68, 4, 4},   {272, 16, 8, 4}};

int bb_srs_bandwidth(int c_srs, int b_srs)
{
    return bandwidths[c_srs][b_srs];
}

int bb_srs_first_prb(int c_srs, int b_srs, int n_rrc)
{
    const short *prbs = bandwidths[c_srs];
    int first = 0;
    for (int b = 1; b <= b_srs; b++)
        first += 4 * n_rrc / prbs[b] % (prbs[b - 1] / prbs[b]) * prbs[b];
    return first;
}

int bb_srs_widest(int prbs)
{
    int widest = 0;
    for (int c_srs = 0; c_srs < BB_SRS_CONFIGS; c_srs++)
        for (int b_srs = 0; b_srs < 4; b_srs++)
            widest = bb_max(widest, bandwidths[c_srs][b_srs] <= prbs ? bandwidths[c_srs][b_srs] : 0);
    return widest;
}

static unsigned symbols_of(const struct bb_srs *srs)
{
    return ((1u << srs->symbols) - 1) << srs->symbol_start;
}

static bool check_values(const struct bb_cell *cell, const struct bb_srs *srs, struct bb_grant_fault *fault)
{
    if (cell->prbs < LEAST_PRBS)
        return bb_refuse(fault, "srs", "needs a carrier of at least %d PRBs", LEAST_PRBS);
    if (srs->prbs < LEAST_PRBS || srs->prbs > cell->prbs)
        return bb_refuse(fault, "srs.prbs", "%d is out of range (%d to %d)", srs->prbs, LEAST_PRBS,
                         bb_srs_widest(cell->prbs));
    if (bb_srs_widest(srs->prbs) != srs->prbs)
        return bb_refuse(fault, "srs.prbs", "%d is not an SRS bandwidth; the next below is %d", srs->prbs,
                         bb_srs_widest(srs->prbs));
    if (srs->period_slots < 1 || BB_SRS_LONGEST_PERIOD % srs->period_slots)
        return bb_refuse(fault, "srs.period_slots",
                         "%d does not divide %d; use 1, 2, 4, 5, 8, 10, 16, 20, 40 and so on", srs->period_slots,
                         BB_SRS_LONGEST_PERIOD);
    const struct bb_allowed ranges[] = {
        {"srs.comb_offset", srs->comb_offset, 0, srs->comb - 1},
        {"srs.cyclic_shift", srs->cyclic_shift, 0, bb_srs_shifts(srs->comb) - 1},
        {"srs.symbol_start", srs->symbol_start, FIRST_SYMBOL, BB_SYMBOLS - srs->symbols},
        {"srs.prb_start", srs->prb_start, 0, cell->prbs - srs->prbs},
        {"srs.id", srs->id, 0, 1023},
        {"srs.offset_slots", srs->offset_slots, 0, srs->period_slots - 1},
        {"srs.max_age_slots", srs->max_age_slots, srs->period_slots, 100 * BB_SRS_LONGEST_PERIOD},
    };
    return bb_check_allowed(ranges, BB_COUNT(ranges), fault);
}

static bool check_slots(const struct bb_cell *cell, const struct bb_srs *srs, struct bb_grant_fault *fault)
{
    for (int slot = srs->offset_slots; slot < BB_SRS_LONGEST_PERIOD; slot += srs->period_slots) {
        unsigned uplink = bb_cell_uplink_symbols(cell, slot);
        if (!uplink)
            return bb_refuse(fault, slot == srs->offset_slots ? "srs.offset_slots" : "srs.period_slots",
                             "it would be sent in slot %d, which has no uplink in tdd_pattern %.64s", slot,
                             cell->tdd_pattern);
        if (symbols_of(srs) & ~uplink)
            return bb_refuse(fault, "srs.symbol_start", "%d is before the uplink of the S slot (symbols %d to %d)",
                             srs->symbol_start, __builtin_ctz(uplink), BB_SYMBOLS - 1);
    }
    return true;
}

/* 6.4.1.4.2 and 6.4.1.4.3, with v = 0. */
static struct bb_srs_port port_of(const struct bb_srs *srs, int nth, int index)
{
    int shifts = bb_srs_shifts(srs->comb);
    bool other_comb = srs->ports == 4 && srs->cyclic_shift >= shifts / 2 && nth % 2;
    struct bb_srs_port port = {
        .index = (int16_t)index,
        .rnti = (uint16_t)srs->rnti,
        .prb_start = (int16_t)srs->prb_start,
        .prbs = (int16_t)srs->prbs,
        .group = (uint8_t)(srs->id % BB_LOW_PAPR_GROUPS),
        .comb = (uint8_t)srs->comb,
        .first_subcarrier = (uint8_t)((srs->comb_offset + (other_comb ? srs->comb / 2 : 0)) % srs->comb),
        .shift = (uint8_t)((srs->cyclic_shift + shifts * nth / srs->ports) % shifts),
        .gap = (uint8_t)shifts,
        .symbol_start = (uint8_t)srs->symbol_start,
        .symbols = (uint8_t)srs->symbols,
    };
    struct bb_base_sequence base = bb_base_sequence_of(bb_srs_length(&port), port.group, 0);
    port.prime = base.prime;
    port.root = base.root;
    return port;
}

static bool ever_meet(const struct bb_srs *a, const struct bb_srs *b)
{
    if (!(symbols_of(a) & symbols_of(b)) || a->prb_start >= b->prb_start + b->prbs ||
        b->prb_start >= a->prb_start + a->prbs)
        return false;
    for (int slot = a->offset_slots; slot < BB_SRS_LONGEST_PERIOD; slot += a->period_slots)
        if (bb_srs_is_due(b, slot))
            return true;
    return false;
}

/* Ports on the same subcarriers are orthogonal only as shifts of one sequence. */
static bool keep_apart(struct bb_srs_port *port, struct bb_srs_port *other, int other_rnti,
                       struct bb_grant_fault *fault)
{
    int comb = bb_min(port->comb, other->comb), shifts = bb_srs_shifts(comb), gap = abs(port->shift - other->shift);
    if (port->first_subcarrier % comb != other->first_subcarrier % comb)
        return true;
    if (port->comb != other->comb || port->prb_start != other->prb_start || port->prbs != other->prbs ||
        port->group != other->group)
        return bb_refuse(fault, "srs",
                         "overlaps that of RNTI %d, whose comb, PRBs or id differ; make those the same, or use another "
                         "comb_offset, symbol or slot",
                         other_rnti);
    if (gap == 0)
        return bb_refuse(fault, "srs.cyclic_shift",
                         "shift %d is taken by RNTI %d; use another cyclic_shift, comb_offset, symbol or slot",
                         port->shift, other_rnti);
    port->gap = (uint8_t)bb_min(port->gap, bb_min(gap, shifts - gap));
    other->gap = (uint8_t)bb_min(other->gap, bb_min(gap, shifts - gap));
    return true;
}

bool bb_sounding_add(struct bb_sounding *sounding, const struct bb_cell *cell, const struct bb_srs *srs,
                     struct bb_grant_fault *fault)
{
    if (!check_values(cell, srs, fault) || !check_slots(cell, srs, fault))
        return false;
    int first = sounding->port_count, added = sounding->user_count;
    _Static_assert((int)BB_MAX_SRS_PORTS <= BB_MAX_USERS, "there is room for a user on each port");
    if (first + srs->ports > BB_MAX_SRS_PORTS)
        return bb_refuse(fault, "srs.ports", "a cell's users have at most %d SRS ports together", BB_MAX_SRS_PORTS);
    sounding->users[added] = *srs;
    sounding->first_port[added] = first;
    for (int i = 0; i < srs->ports; i++)
        sounding->ports[first + i] = port_of(srs, i, first + i);
    for (int user = 0; user <= added; user++) {
        const struct bb_srs *other = &sounding->users[user];
        int from = sounding->first_port[user], end = ever_meet(srs, other) ? from + other->ports : from;
        for (int i = first; i < first + srs->ports; i++)
            for (int j = from; j < bb_min(end, i); j++)
                if (!keep_apart(&sounding->ports[i], &sounding->ports[j], other->rnti, fault))
                    return false;
    }
    sounding->user_count++;
    sounding->port_count += srs->ports;
    return true;
}

int bb_sounding_find(const struct bb_sounding *sounding, int rnti)
{
    for (int user = 0; user < sounding->user_count; user++)
        if (sounding->users[user].rnti == rnti)
            return user;
    return BB_NO_SRS;
}

unsigned bb_sounding_symbols(const struct bb_sounding *sounding, int64_t number)
{
    unsigned symbols = 0;
    for (const struct bb_srs *srs = sounding->users; srs < sounding->users + sounding->user_count; srs++)
        symbols |= bb_srs_is_due(srs, number) ? symbols_of(srs) : 0;
    return symbols;
}

unsigned bb_sounding_symbols_in_whole_slots(const struct bb_sounding *sounding, const struct bb_cell *cell)
{
    unsigned symbols = 0;
    for (int slot = 0; sounding->user_count && slot < BB_SRS_LONGEST_PERIOD; slot++)
        symbols |= bb_cell_uplink_symbols(cell, slot) == BB_ALL_SYMBOLS ? bb_sounding_symbols(sounding, slot) : 0;
    return symbols;
}

bool bb_sounding_check_user(const struct bb_sounding *sounding, const struct bb_cell *cell,
                            const struct bb_grant *grant, struct bb_grant_fault *fault)
{
    int user = bb_sounding_find(sounding, grant->rnti);
    if (!bb_cell_is_sounded(cell))
        return true;
    if (user == BB_NO_SRS)
        return bb_refuse(fault, "rnti", "%d has no srs, and %s needs one for each user", grant->rnti,
                         cell->direction == BB_UPLINK ? "channel_from: srs" : "precoding: zf");
    return sounding->users[user].ports >= grant->dmrs.layers ||
           bb_refuse(fault, "dmrs.ports", "%d layers need as many SRS ports, and the user has %d", grant->dmrs.layers,
                     sounding->users[user].ports);
}

bool bb_sounding_check_grant(unsigned srs_symbols, const struct bb_grant *grant, struct bb_grant_fault *fault)
{
    int first = srs_symbols ? __builtin_ctz(srs_symbols) : BB_SYMBOLS;
    return grant->symbol_start + grant->symbols <= first ||
           bb_refuse(fault, "symbols", "%d symbols run into the SRS, which begins at symbol %d (at most %d fit)",
                     grant->symbols, first, first - grant->symbol_start);
}
