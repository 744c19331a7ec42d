#include "slot/grant_check.h"

#include "slot/allocation_check.h"
#include "slot/buffers.h"

const char *const bb_mcs_table_names[] = {"qam64", "qam256", "qam64_low_se", NULL};

static bool check_ranges(const struct bb_grant *grant, struct bb_grant_fault *fault)
{
    const struct bb_dmrs *dmrs = &grant->dmrs;
    bool is_type_a = grant->mapping_type == BB_MAPPING_A && !dmrs->symbols;
    const struct bb_allowed ranges[] = {
        {"rnti", grant->rnti, 1, 65535},
        {"mcs_table", (int)grant->mcs_table, BB_MCS_QAM64, BB_MCS_QAM64_LOW_SE},
        {"rv", grant->rv, 0, 3},
        {"tbs_lbrm_bytes", grant->tbs_lbrm_bytes, 0, INT32_MAX},
        {"prbs", grant->prbs, 1, BB_MAX_PRBS},
        {"symbol_start", grant->symbol_start, 0, is_type_a ? 3 : BB_SYMBOLS - 1},
        {"symbols", grant->symbols, is_type_a ? 3 : 1, BB_SYMBOLS},
        {"scrambling_id", grant->scrambling_id, 0, 1023},
        {"power_db", grant->power_db, -30, 30},
        {"dmrs.ports", dmrs->layers, 1, BB_MAX_USER_LAYERS},
        {"dmrs.type", dmrs->type, 1, 2},
        {"dmrs.length", dmrs->length, 1, 2},
        {"dmrs.additional_position", dmrs->additional_position, 0, 3},
        {"dmrs.type_a_position", dmrs->type_a_position, 2, 3},
        {"dmrs.cdm_groups_without_data", dmrs->cdm_groups_without_data, 1, 3},
        {"dmrs.id", dmrs->id, 0, 65535},
        {"dmrs.n_scid", dmrs->n_scid, 0, 1},
    };
    if (!bb_check_allowed(ranges, BB_COUNT(ranges), fault))
        return false;
    int count = bb_grant_mcs_count(grant);
    bool is_reserved = grant->mcs >= count && grant->mcs <= BB_LAST_MCS;
    if (is_reserved && grant->retransmission)
        return bb_grant_gives_format(grant) ||
               bb_refuse(fault, "mcs",
                         "%d is reserved, and process %d of RNTI %d has sent no block to take the size from",
                         grant->mcs, grant->harq_id, grant->rnti);
    if (grant->mcs < 0 || grant->mcs >= count)
        return bb_refuse(fault, "mcs", "%d is not in table %s (0 to %d)", grant->mcs,
                         bb_mcs_table_names[grant->mcs_table], count - 1);
    return true;
}

static bool check_dmrs(const struct bb_dmrs *dmrs, struct bb_grant_fault *fault)
{
    int groups = bb_dmrs_cdm_groups(dmrs->type), ports = 2 * groups * dmrs->length;
    if (dmrs->cdm_groups_without_data > groups)
        return bb_refuse(fault, "dmrs.cdm_groups_without_data", "%d is too many for DM-RS type %d (1 to %d)",
                         dmrs->cdm_groups_without_data, dmrs->type, groups);
    if (dmrs->length == 2 && dmrs->additional_position > 1)
        return bb_refuse(fault, "dmrs.additional_position", "%d is not defined for DM-RS length 2 (0 or 1)",
                         dmrs->additional_position);
    for (int i = 0; i < dmrs->layers; i++) {
        int port = dmrs->ports[i];
        if (port < 0 || port >= ports)
            return bb_refuse(fault, "dmrs.ports", "port %d does not exist with DM-RS type %d and length %d (0 to %d)",
                             port, dmrs->type, dmrs->length, ports - 1);
        int group = bb_dmrs_cdm_group(dmrs->type, port);
        if (group >= dmrs->cdm_groups_without_data)
            return bb_refuse(fault, "dmrs.ports",
                             "port %d is in CDM group %d, which carries data; set cdm_groups_without_data to %d", port,
                             group, group + 1);
        for (int j = 0; j < i; j++)
            if (dmrs->ports[j] == port)
                return bb_refuse(fault, "dmrs.ports", "port %d is given twice; each layer needs its own", port);
    }
    return true;
}

static bool check_ptrs(const struct bb_grant *grant, struct bb_grant_fault *fault)
{
    const struct bb_ptrs *ptrs = &grant->ptrs;
    if (!ptrs->time_density)
        return !(ptrs->frequency_density || ptrs->re_offset || ptrs->layer || ptrs->groups || ptrs->group_samples) ||
               bb_refuse(fault, "ptrs.time_density", "missing; the other keys under ptrs need it");
    if (ptrs->time_density != 1 && ptrs->time_density != 2 && ptrs->time_density != 4)
        return bb_refuse(fault, "ptrs.time_density", "%d is not 1, 2 or 4", ptrs->time_density);
    if (grant->transform_precoding)
        return true;
    if (ptrs->groups || ptrs->group_samples)
        return bb_refuse(fault, ptrs->groups ? "ptrs.groups" : "ptrs.group_samples", "needs transform_precoding");
    if (ptrs->frequency_density != 2 && ptrs->frequency_density != 4)
        return bb_refuse(fault, "ptrs.frequency_density", "%d is not 2 or 4", ptrs->frequency_density);
    const struct bb_allowed ranges[] = {{"ptrs.re_offset", ptrs->re_offset, 0, 3},
                                        {"ptrs.layer", ptrs->layer, 0, grant->dmrs.layers - 1}};
    if (!bb_check_allowed(ranges, BB_COUNT(ranges), fault))
        return false;
    if (!(ptrs->power_db >= 0 && ptrs->power_db <= 9))
        return bb_refuse(fault, "ptrs.power_db", "%g is out of range (0 to 9)", ptrs->power_db);
    int port = grant->dmrs.ports[ptrs->layer], ports = 2 * bb_dmrs_cdm_groups(grant->dmrs.type);
    return port < ports ||
           bb_refuse(fault, "ptrs.layer", "DM-RS port %d cannot have PT-RS (only ports 0 to %d can)", port, ports - 1);
}

/* Whether each of its PRGs has a matrix. */
static bool is_precoded(const struct bb_grant *grant)
{
    int count = 0;
    while (count < grant->precoding.count && grant->precoding.pmis[count])
        count++;
    return count && count == grant->precoding.count;
}

static bool check_antennas(const struct bb_cell *cell, const struct bb_grant *grant, struct bb_grant_fault *fault)
{
    const struct bb_dmrs *dmrs = &grant->dmrs;
    if (cell->direction == BB_UPLINK)
        return !grant->precoding.count || bb_refuse(fault, "pmi", "is only for the downlink");
    for (int i = 0; bb_cell_uses_soundings(cell) && i < grant->precoding.count; i++)
        if (grant->precoding.pmis[i])
            return bb_refuse(fault, "pmi", "the cell precodes PDSCH from sounding; matrices need precoding: identity");
    for (int i = 0; !bb_cell_uses_soundings(cell) && !is_precoded(grant) && i < dmrs->layers; i++)
        if (dmrs->ports[i] >= cell->antennas)
            return bb_refuse(fault, "dmrs.ports",
                             "precoding: identity puts port %d on antenna %d, and the cell has %d antenna%s",
                             dmrs->ports[i], dmrs->ports[i], cell->antennas, cell->antennas == 1 ? "" : "s");
    return true;
}

static bool check_coding(const struct bb_grant *grant, struct bb_grant_fault *fault)
{
    enum { LEAST_BYTES = 3, MOST_BYTES = 1277992 / 8, MOST_SENT_BITS = 160000, MOST_LAPS = 64 };
    const struct bb_tb_format *coding = &grant->coding;
    const struct bb_allowed ranges[] = {{"tb_bytes", coding->tb_bytes, LEAST_BYTES, MOST_BYTES},
                                        {"rate", coding->rate, 1, BB_RATE_ONE - 1}};
    int skipped = grant->uci.without_data;
    if (!bb_grant_gives_format(grant))
        return true;
    if (!bb_check_allowed(ranges + skipped, BB_COUNT(ranges) - skipped, fault))
        return false;
    if ((coding->bits_per_symbol % 2 || coding->bits_per_symbol < 2 || coding->bits_per_symbol > 8) &&
        !(coding->bits_per_symbol == 1 && grant->transform_precoding))
        return bb_refuse(fault, "bits_per_symbol", "%d is not 2, 4, 6 or 8, or 1 with transform precoding",
                         coding->bits_per_symbol);
    if (grant->uci.without_data)
        return true;
    struct bb_transport transport = bb_transport_of(grant);
    if ((transport.tb_bits + transport.tb_crc_bits) % (8 * transport.blocks))
        return bb_refuse(fault, "tb_bytes", "%d is no transport block size: it does not divide into %d code blocks",
                         coding->tb_bytes, transport.blocks);
    /* No MCS comes near these, and a GPU has room and time for no more. */
    int sent = bb_ceil_div(transport.elements, transport.blocks) * transport.layers * transport.bits_per_symbol;
    if (sent > bb_min(MOST_SENT_BITS, MOST_LAPS * transport.buffer_bits))
        return bb_refuse(fault, "tb_bytes",
                         "%d is too few for this allocation: a code block would fill %d bits (at most %d)",
                         coding->tb_bytes, sent, bb_min(MOST_SENT_BITS, MOST_LAPS * transport.buffer_bits));
    return transport.blocks <= transport.elements ||
           bb_refuse(fault, "tb_bytes", "%d code blocks do not fit %d resource elements", transport.blocks,
                     transport.elements);
}

static bool check_buffer(const struct bb_grant *grant, struct bb_grant_fault *fault)
{
    if (!grant->tbs_lbrm_bytes || grant->uci.without_data)
        return true;
    struct bb_transport transport = bb_transport_of(grant);
    if (transport.buffer_bits < transport.info_bits)
        return bb_refuse(fault, "tbs_lbrm_bytes",
                         "%d leaves no room for the parity of a block of %d bytes (at least %d)", grant->tbs_lbrm_bytes,
                         transport.tb_bits / 8, bb_ceil_div(transport.info_bits * transport.blocks, 12));
    return true;
}

/* Of two grants that have the PRBs from `first` to `last` in common, and if `at_once`, some symbols there. */
static bool check_overlap(const struct bb_cell *cell, const struct bb_grant *grant, const struct bb_grant *other,
                          int first, int last, bool at_once, struct bb_grant_fault *fault)
{
    if (grant->dmrs.type != other->dmrs.type && (at_once || cell->direction == BB_UPLINK))
        return bb_refuse(fault, "dmrs.type",
                         "type %d overlaps type %d of RNTI %d on PRBs %d to %d; use one type on a PRB",
                         grant->dmrs.type, other->dmrs.type, other->rnti, first, last);
    if (!at_once)
        return true;
    /* The weights keep users apart, and different sequences make noise of what leaks through. */
    bool has_weights = bb_cell_uses_soundings(cell) || (is_precoded(grant) && is_precoded(other));
    if (has_weights && (grant->dmrs.id != other->dmrs.id || grant->dmrs.n_scid != other->dmrs.n_scid))
        return true;
    /* Ports that differ only by their cover in time are one port to a user with single-symbol DM-RS. */
    int distinct = 2 * bb_dmrs_cdm_groups(grant->dmrs.type) * bb_min(grant->dmrs.length, other->dmrs.length);
    for (int i = 0; i < grant->dmrs.layers; i++)
        for (int j = 0; j < other->dmrs.layers; j++)
            if (grant->dmrs.ports[i] % distinct == other->dmrs.ports[j] % distinct)
                return bb_refuse(fault, "dmrs.ports",
                                 "port %d overlaps port %d of RNTI %d on PRBs %d to %d; use another port or %s",
                                 grant->dmrs.ports[i], other->dmrs.ports[j], other->rnti, first, last,
                                 has_weights ? "another dmrs.id" : "other PRBs");
    return true;
}

struct segments {
    int count;
    struct bb_extent at[BB_MAX_SEGMENTS];
};

static void find_segments(const struct bb_grant *grant, struct segments *segments)
{
    segments->count = bb_grant_segments(grant, segments->at);
}

static bool check_pair(const struct bb_cell *cell, const struct bb_grant *grant, const struct segments *own,
                       const struct bb_grant *other, struct bb_grant_fault *fault)
{
    if (grant->rnti == other->rnti)
        return bb_refuse(fault, "rnti", "%d has two grants in one slot; each user needs its own RNTI", grant->rnti);
    struct segments theirs;
    find_segments(other, &theirs);
    for (const struct bb_extent *a = own->at; a < own->at + own->count; a++)
        for (const struct bb_extent *b = theirs.at; b < theirs.at + theirs.count; b++) {
            int first = bb_max(a->prb_start, b->prb_start);
            int last = bb_min(a->prb_start + a->prbs, b->prb_start + b->prbs) - 1;
            if (first <= last && (!check_overlap(cell, grant, other, first, last, a->symbols & b->symbols, fault) ||
                                  !bb_ulsch_check_pair(cell, grant, *a, other, *b, fault)))
                return false;
        }
    return true;
}

/* Adds a grant's layers to those on each PRB, and returns the first of its PRBs with the most. */
static int add_layers(struct bb_load *load, const struct bb_grant *grant, const struct segments *segments)
{
    int fullest = segments->at[0].prb_start;
    for (const struct bb_extent *segment = segments->at; segment < segments->at + segments->count; segment++)
        for (int prb = segment->prb_start; prb < segment->prb_start + segment->prbs; prb++) {
            load->layers[prb] = (uint8_t)bb_min(load->layers[prb] + grant->dmrs.layers, UINT8_MAX);
            if (load->layers[prb] > load->layers[fullest])
                fullest = prb;
        }
    return fullest;
}

/* The most layers that some grants and one more have on any resource element, and the first PRB with so many. */
static int most_at_once(const struct bb_grant *grant, const struct bb_grant *const *others, int count, int *fullest)
{
    uint8_t layers[BB_SYMBOLS][BB_MAX_PRBS] = {{0}};
    int most = 0;
    for (int i = 0; i <= count; i++) {
        const struct bb_grant *next = i < count ? others[i] : grant;
        struct segments segments;
        find_segments(next, &segments);
        for (const struct bb_extent *segment = segments.at; segment < segments.at + segments.count; segment++)
            BB_EACH_BIT (symbol, segment->symbols)
                for (int prb = segment->prb_start; prb < segment->prb_start + segment->prbs; prb++) {
                    layers[symbol][prb] += (uint8_t)next->dmrs.layers;
                    *fullest = layers[symbol][prb] > most ? prb : *fullest;
                    most = bb_max(most, layers[symbol][prb]);
                }
    }
    return most;
}

/* `layers` share the PRB, but perhaps not at the same time. Only beams and weights from sounding must then still keep
 * them apart, and only the uplink has buffers for each. */
static bool check_layers(const struct bb_cell *cell, const struct bb_grant *grant, const struct bb_grant *const *others,
                         int count, int prb, int layers, struct bb_grant_fault *fault)
{
    int room = cell->beams ? cell->beams : cell->antennas, at_once = layers, busiest = prb;
    if (layers > bb_min(room, cell->max_layers) && !cell->beams && !cell->array && !bb_cell_is_sounded(cell))
        at_once = most_at_once(grant, others, count, &busiest);
    if (at_once > room)
        return bb_refuse(fault, "dmrs.ports", "%d layers share PRB %d, more than the cell's %d %s can separate",
                         at_once, busiest, room,
                         cell->beams   ? "beams"
                         : cell->array ? "streams"
                                       : "antennas");
    if (layers > BB_MAX_LAYERS)
        return bb_refuse(fault, "dmrs.ports", "%d layers share PRB %d (at most %d)", layers, prb, BB_MAX_LAYERS);
    bool uplink = cell->direction == BB_UPLINK;
    return (uplink ? layers : at_once) <= cell->max_layers ||
           bb_refuse(fault, "dmrs.ports", "%d layers share PRB %d, but the cell was set up for at most %d",
                     uplink ? layers : at_once, uplink ? prb : busiest, cell->max_layers);
}

/* Sizes that follow from an MCS always fit. */
static bool add_blocks(const struct bb_cell *cell, struct bb_load *load, const struct bb_grant *grant,
                       struct bb_grant_fault *fault)
{
    struct bb_transport transport = bb_transport_of(grant);
    load->blocks += transport.blocks;
    load->bytes += (transport.tb_bits + transport.tb_crc_bits) / 8;
    return (load->blocks <= bb_most_code_blocks(cell) && (size_t)load->bytes <= bb_most_block_bytes(cell)) ||
           bb_refuse(fault, "tb_bytes", "with these %d bytes, the slot holds more than the whole carrier could carry",
                     transport.tb_bits / 8);
}

static bool check_alone(const struct bb_cell *cell, const struct bb_grant *grant, struct bb_grant_fault *fault)
{
    if (!check_ranges(grant, fault) || !bb_allocation_check(cell, grant, fault) || !check_dmrs(&grant->dmrs, fault))
        return false;
    if (bb_grant_data_per_prb(grant) == 0)
        return bb_refuse(fault, "symbols", "all %d symbols hold DM-RS, and none holds data", grant->symbols);
    return check_ptrs(grant, fault) && check_coding(grant, fault) && check_buffer(grant, fault) &&
           check_antennas(cell, grant, fault) && bb_ulsch_check(cell, grant, fault);
}

bool bb_grant_check(const struct bb_cell *cell, const struct bb_grant *grant, const struct bb_grant *const *others,
                    int count, struct bb_load *load, struct bb_grant_fault *fault)
{
    static const struct bb_reserved nothing;
    if (!check_alone(cell, grant, fault) || !bb_re_map_check(&nothing, grant, fault))
        return false;
    struct segments segments;
    find_segments(grant, &segments);
    for (int i = 0; i < count; i++)
        if (!check_pair(cell, grant, &segments, others[i], fault))
            return false;
    load->segments += segments.count;
    if (load->segments > BB_MAX_USERS)
        return bb_refuse(fault, "rnti", "a slot holds at most %d users, and each hop or run of PRBs counts as one",
                         BB_MAX_USERS);
    int fullest = add_layers(load, grant, &segments);
    return check_layers(cell, grant, others, count, fullest, load->layers[fullest], fault) &&
           add_blocks(cell, load, grant, fault);
}

bool bb_grants_check(const struct bb_cell *cell, const struct bb_grant *grants, int count, struct bb_grant_fault *fault)
{
    struct bb_load load = {0};
    const struct bb_grant *others[BB_MAX_USERS];
    for (int i = 0; i < count; i++) {
        fault->index = i;
        if (i == BB_MAX_USERS)
            return bb_refuse(fault, "rnti", "a slot holds at most %d users", BB_MAX_USERS);
        if (!bb_grant_check(cell, &grants[i], others, i, &load, fault))
            return false;
        others[i] = &grants[i];
    }
    return true;
}

int bb_grants_most_layers(const struct bb_grant *grants, int count)
{
    struct bb_load load = {0};
    int most = 0;
    for (int i = 0; i < count; i++) {
        struct segments segments;
        find_segments(&grants[i], &segments);
        int fullest = add_layers(&load, &grants[i], &segments);
        most = bb_max(most, load.layers[fullest]);
    }
    return most;
}
