#include "phy/ofdm/ofdm.h"
#include "phy/sch/sch.h"

static bb_buffer_set one_grid(const struct bb_cell *cell, bb_buffer_set buffers)
{
    if ((buffers & BB_STREAM_BUFFERS) != BB_STREAM_BUFFERS)
        return buffers;
    return buffers & ~(bb_cell_beams(cell) ? BB_ON(GRID) : BB_ON(BEAM_GRID));
}

void bb_sch_narrow_to_streams(const struct bb_cell *cell, const struct bb_plan *plan, struct bb_access *access)
{
    (void)plan;
    access->reads = one_grid(cell, access->reads);
    access->writes = one_grid(cell, access->writes);
}

int bb_sch_block_boundary(const struct bb_plan *plan, int block)
{
    const struct bb_user *user = bb_plan_user_of_block(plan, block);
    int blocks = user->transport.blocks;
    if (block == plan->blocks || !user->soft.transmissions)
        return block;
    return user->first_block + (2 * (block - user->first_block) > blocks ? blocks : 0);
}

/* Bytes that wait to be offered, in case the next follow them in memory. */
struct pending {
    size_t offset, bytes;
};

/* What a segment has on the visit's PRBs in one symbol, among its grant's coded bits from `least` up to `most`. */
static bool visit_segment(struct bb_visit *visit, const struct bb_user *segment, int symbol, int least, int most,
                          struct pending *pending)
{
    const struct bb_re_map *map = &segment->map;
    const struct bb_reserved *reserved = &visit->plan->reserved;
    bool llrs = visit->buffer == BB_BUFFER_LLRS;
    int per_re = segment->transport.bits_per_symbol * segment->transport.layers;
    int per_byte = llrs ? 1 : segment->transport.bits_per_symbol, last = bb_min(visit->tiles.prbs.end, map->prbs.end);
    for (int prb = bb_max(visit->tiles.prbs.first, map->prbs.start), next; prb < last; prb = next) {
        next = bb_min(bb_re_map_bundle_end(map, prb), last);
        int first = bb_max(least, bb_re_map_first(map, reserved, prb, symbol) * per_re);
        int end = bb_min(most, bb_re_map_up_to(map, reserved, prb, next, symbol) * per_re);
        if (end <= first)
            continue;
        size_t offset = (size_t)(llrs ? segment->first_llr : segment->first_point) + (size_t)(first / per_byte);
        if (offset != pending->offset + pending->bytes) {
            if (!bb_offer_bytes(visit, pending->offset, pending->bytes))
                return false;
            *pending = (struct pending){offset, 0};
        }
        pending->bytes += (size_t)((end - first) / per_byte);
    }
    return true;
}

/* Symbols that follow each other in memory become one operand. */
bool bb_sch_visit_coded(struct bb_visit *visit)
{
    const struct bb_plan *plan = visit->plan;
    struct pending pending = {0};
    const struct bb_user *user = bb_plan_user_of_block(plan, visit->tiles.blocks.first);
    while (user > plan->users && !user[-1].transport.blocks)
        user--;
    for (; user < plan->users + plan->grant_count && user->first_block <= visit->tiles.blocks.end; user++) {
        int least, most;
        bb_user_llrs(plan, user, visit->tiles.blocks, &least, &most);
        BB_EACH_BIT (symbol, least < most ? visit->tiles.symbols : 0)
            BB_EACH_SEGMENT (segment, plan, user)
                if (!visit_segment(visit, segment, symbol, least, most, &pending))
                    return false;
    }
    return bb_offer_bytes(visit, pending.offset, pending.bytes);
}

static size_t beams_bytes(const struct bb_cell *cell)
{
    return (size_t)cell->prbs * bb_beams_bytes_per_prb(cell);
}

static size_t beam_grid_bytes(const struct bb_cell *cell)
{
    return bb_grid_index(bb_cell_beams(cell), cell->prbs, 0, 0) * sizeof(struct bb_complex);
}

static struct bb_strided beam_grid_on(const struct bb_visit *visit, int symbol, int symbols)
{
    int beams = bb_cell_beams(visit->cell);
    return bb_grid_operand(visit, beams, bb_span_of(0, beams), symbol, symbols);
}

static bool visit_beam_grid(struct bb_visit *visit)
{
    return bb_offer_runs(visit, beam_grid_on);
}

/* Only `track` and `cancel` need another device's. */
static bool beam_grid_travels(const struct bb_cell *cell)
{
    return cell->direction == BB_UPLINK && (bb_cell_is_sounded(cell) || cell->sic);
}

/* The block after the last gives their end. */
static int first_byte(const struct bb_plan *plan, int block)
{
    if (block == 0 || block >= plan->blocks)
        return block ? plan->bytes : 0;
    const struct bb_user *user = bb_plan_user_of_block(plan, block);
    return user->first_byte + (block - user->first_block) * bb_code_block_bytes(&user->transport);
}

bool bb_sch_visit_bytes(struct bb_visit *visit)
{
    int first = first_byte(visit->plan, visit->tiles.blocks.first),
        end = first_byte(visit->plan, visit->tiles.blocks.end);
    return bb_offer_bytes(visit, (size_t)first, (size_t)bb_max(end - first, 0));
}

static const struct bb_buffer_type buffers[] = {
    {BB_BUFFER_BEAMS, BB_BY_PRB, BB_HOST_SPREAD, .bytes = beams_bytes},
    {BB_BUFFER_BEAM_GRID, BB_BY_PRB | BB_BY_SYMBOL, BB_HOST_SPREAD, .bytes = beam_grid_bytes, .visit = visit_beam_grid,
     .travels = beam_grid_travels},
    {BB_BUFFER_BYTES, BB_BY_BLOCK, BB_HOST_ALWAYS, .bytes = bb_most_block_bytes, .visit = bb_sch_visit_bytes},
    {0},
};

const struct bb_descriptors bb_sch_descriptors = {.buffers = buffers};
