/* The sizes of the PUSCH receiver's buffers, and what some tiles hold of each. kernels/pusch/buffers.h has their
 * layouts. */
#include "phy/ofdm/ofdm.h"
#include "phy/pusch/pusch.h"
#include "phy/sch/sch.h"

static const size_t VALUE = sizeof(struct bb_complex);

static size_t if_uplink(const struct bb_cell *cell, size_t bytes)
{
    return cell->direction == BB_UPLINK ? bytes : 0;
}

/* For the receiver with weights from DM-RS. */
static size_t if_by_dmrs(const struct bb_cell *cell, size_t bytes)
{
    return bb_cell_is_sounded(cell) ? 0 : if_uplink(cell, bytes);
}

static size_t antenna_weights_bytes(const struct bb_cell *cell)
{
    return if_by_dmrs(cell, sizeof(struct bb_antenna_weights));
}

static bool visit_antenna_weights(struct bb_visit *visit)
{
    return bb_offer_bytes(visit, 0, sizeof(struct bb_antenna_weights));
}

static size_t dmrs_stats_bytes(const struct bb_cell *cell)
{
    return if_by_dmrs(cell, bb_most_users(cell) * sizeof(struct bb_dmrs_stats));
}

static bool visit_dmrs_stats(struct bb_visit *visit)
{
    return bb_offer_bytes(visit, 0, (size_t)visit->plan->user_count * sizeof(struct bb_dmrs_stats));
}

static size_t channel_bytes(const struct bb_cell *cell)
{
    return if_by_dmrs(cell, (size_t)cell->prbs * bb_channel_per_prb(cell) * VALUE);
}

/* A CPU keeps a PRB's channel together, and a GPU a subcarrier's. The terms that the plan can fill come first. */
static bool visit_channel(struct bb_visit *visit)
{
    int parts = visit->layout == BB_LAYOUT_CPU ? 1 : BB_SUBCARRIERS;
    size_t room = bb_channel_per_prb(visit->cell) / (size_t)parts * VALUE;
    return bb_offer_prbs(visit, parts, room / BB_MAX_TERMS * (size_t)bb_plan_terms(visit->plan), room);
}

static size_t interference_bytes(const struct bb_cell *cell)
{
    return bb_cell_rejects_interference(cell) ? (size_t)cell->prbs * bb_interference_bytes_per_prb(cell) : 0;
}

static size_t weights_bytes(const struct bb_cell *cell)
{
    return if_by_dmrs(cell, (size_t)cell->prbs * bb_weights_per_prb(bb_cell_dmrs_layers(cell)) * VALUE);
}

static bool visit_weights(struct bb_visit *visit)
{
    return bb_offer_prbs(visit, 1, bb_weights_per_prb(visit->plan->most_layers) * VALUE,
                         bb_weights_per_prb(bb_cell_dmrs_layers(visit->cell)) * VALUE);
}

static size_t points_bytes(const struct bb_cell *cell)
{
    return if_by_dmrs(cell, bb_grid_index(bb_point_streams(cell), cell->prbs, 0, 0) * VALUE);
}

static struct bb_strided points_on(const struct bb_visit *visit, int symbol, int symbols)
{
    return bb_grid_operand(visit, bb_point_streams(visit->cell), bb_span_of(0, 2 * visit->plan->most_layers), symbol,
                           symbols);
}

static bool visit_points(struct bb_visit *visit)
{
    return bb_offer_runs(visit, points_on);
}

size_t bb_pusch_llrs_bytes(const struct bb_cell *cell)
{
    return if_uplink(cell, 8 * bb_most_points(cell) + bb_most_users(cell) * BB_LLR_PADDING);
}

static size_t sinr_bytes(const struct bb_cell *cell)
{
    return if_uplink(cell, (size_t)cell->prbs * (size_t)cell->max_layers * sizeof(struct bb_prb_sinr));
}

static size_t tracks_bytes(const struct bb_cell *cell)
{
    return if_uplink(cell, bb_most_users(cell) * BB_MAX_USER_LAYERS * sizeof(struct bb_track));
}

static bool visit_tracks(struct bb_visit *visit)
{
    return bb_offer_bytes(visit, 0, (size_t)visit->plan->user_count * BB_MAX_USER_LAYERS * sizeof(struct bb_track));
}

static size_t uci_bytes(const struct bb_cell *cell)
{
    return if_uplink(cell, bb_most_users(cell) * sizeof(struct bb_decoded_uci));
}

static bool visit_uci(struct bb_visit *visit)
{
    return bb_offer_bytes(visit, 0, (size_t)visit->plan->grant_count * sizeof(struct bb_decoded_uci));
}

size_t bb_pusch_statuses_bytes(const struct bb_cell *cell)
{
    return if_uplink(cell, (size_t)bb_most_code_blocks(cell) * sizeof(struct bb_code_block_status));
}

bool bb_pusch_visit_statuses(struct bb_visit *visit)
{
    size_t status = sizeof(struct bb_code_block_status);
    return bb_offer_bytes(visit, (size_t)visit->tiles.blocks.first * status,
                          (size_t)bb_span_length(visit->tiles.blocks) * status);
}

/* The pages of the users that begin among the code blocks, and whose earlier transmissions lie with the holder. */
static bool visit_soft(struct bb_visit *visit)
{
    const struct bb_plan *plan = visit->plan;
    struct bb_tiles tiles = visit->tiles;
    for (const struct bb_user *user = plan->users; user < plan->users + plan->user_count; user++) {
        if (!user->soft.earlier_rows || user->soft.holder != tiles.antennas.first ||
            user->first_block < tiles.blocks.first || user->first_block >= tiles.blocks.end)
            continue;
        size_t used =
            offsetof(struct bb_soft_page, bits) + (size_t)bb_soft_extent(&user->transport, user->soft.earlier_rows);
        if (!bb_offer(visit, (struct bb_strided){.rows = user->transport.blocks,
                                                 .planes = 1,
                                                 .offset = (size_t)user->soft.first_page * sizeof(struct bb_soft_page),
                                                 .row_bytes = used,
                                                 .row_stride = sizeof(struct bb_soft_page)}))
            return false;
    }
    return true;
}

static size_t dump_channel_bytes(const struct bb_cell *cell)
{
    return if_by_dmrs(cell, (size_t)cell->prbs * bb_channel_per_prb(cell) / BB_MAX_TERMS * VALUE);
}

static bool visit_dump_channel(struct bb_visit *visit)
{
    return bb_offer_bytes(visit, 0, dump_channel_bytes(visit->cell));
}

static size_t dump_points_bytes(const struct bb_cell *cell)
{
    return if_by_dmrs(cell, bb_most_points(cell) * VALUE);
}

static bool visit_dump_points(struct bb_visit *visit)
{
    return bb_offer_bytes(visit, 0, (size_t)visit->plan->points * VALUE);
}

const struct bb_buffer_type bb_pusch_buffers[] = {
    {BB_BUFFER_ANTENNA_WEIGHTS, 0, BB_HOST_SPREAD, .bytes = antenna_weights_bytes, .visit = visit_antenna_weights},
    {BB_BUFFER_DMRS_STATS, 0, BB_HOST_SPREAD, .bytes = dmrs_stats_bytes, .visit = visit_dmrs_stats},
    {BB_BUFFER_CHANNEL, BB_BY_PRB, BB_HOST_SPREAD, .bytes = channel_bytes, .visit = visit_channel},
    {BB_BUFFER_INTERFERENCE, BB_BY_PRB, BB_HOST_SPREAD, .bytes = interference_bytes},
    {BB_BUFFER_WEIGHTS, BB_BY_PRB, BB_HOST_SPREAD, .bytes = weights_bytes, .visit = visit_weights},
    {BB_BUFFER_POINTS, BB_BY_PRB | BB_BY_SYMBOL, BB_HOST_SPREAD, .bytes = points_bytes, .visit = visit_points},
    {BB_BUFFER_LLRS, BB_BY_PRB | BB_BY_SYMBOL | BB_BY_BLOCK, BB_HOST_TASKS, .bytes = bb_pusch_llrs_bytes,
     .visit = bb_sch_visit_coded},
    {BB_BUFFER_SINR, BB_BY_PRB, BB_HOST_ALWAYS, .bytes = sinr_bytes},
    {BB_BUFFER_TRACKS, 0, BB_HOST_ALWAYS, .bytes = tracks_bytes, .visit = visit_tracks},
    {BB_BUFFER_BLOCK_STATUS, BB_BY_BLOCK, BB_HOST_ALWAYS, .bytes = bb_pusch_statuses_bytes,
     .visit = bb_pusch_visit_statuses},
    {BB_BUFFER_UCI, 0, BB_HOST_ALWAYS, .bytes = uci_bytes, .visit = visit_uci},
    {BB_BUFFER_SOFT, BB_BY_BLOCK, BB_HOST_PER_CELL, .bytes = bb_soft_bytes, .visit = visit_soft},
    {BB_BUFFER_DUMP_CHANNEL, 0, BB_HOST_DUMP, .bytes = dump_channel_bytes, .visit = visit_dump_channel},
    {BB_BUFFER_DUMP_POINTS, 0, BB_HOST_DUMP, .bytes = dump_points_bytes, .visit = visit_dump_points},
    {0},
};
