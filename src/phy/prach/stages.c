/* PRACH's stages, their buffers, and their order. */
#include "kernels/prach/detect.h"
#include "phy/prach/parts.h"
#include "phy/prach/prach.h"

#define EACH_OCCASION(own, plan)                                                                                       \
    for (const struct bb_planned_prach *(own) = bb_plan_prachs(plan);                                                  \
         (own) < bb_plan_prachs(plan) + (plan)->lists[BB_PRACH].count; (own)++)

static float transform_operations(int size)
{
    return (float)(5 * size * __builtin_ctz((unsigned)size));
}

static float row_bytes(const struct bb_planned_prach *own)
{
    return (float)bb_prach_row_values(own->half) * sizeof(float);
}

/* Each value is decompressed and added to its segment. */
static struct bb_amount unpack_cost(const struct bb_cell *cell, const struct bb_plan *plan, struct bb_range range)
{
    struct bb_amount cost = {1, 0};
    EACH_OCCASION(own, plan)
    {
        float prbs = (float)(bb_prach_rows_end(own) - own->first_prb);
        cost.operations += prbs * 10 * BB_SUBCARRIERS;
        cost.bytes += prbs * (float)bb_cell_prb_bytes(cell) + (own->ends ? row_bytes(own) * (float)own->segments : 0);
    }
    return (struct bb_amount){cost.operations * (float)range.count, cost.bytes * (float)range.count};
}

/* Each sample is added to its segment, and each of a period's is in six of the filter's outputs. */
static struct bb_amount demodulate_cost(const struct bb_cell *cell, const struct bb_plan *plan, struct bb_range range)
{
    if (cell->split == BB_SPLIT_7_2)
        return unpack_cost(cell, plan, range);
    struct bb_amount cost = {0};
    EACH_OCCASION(own, plan)
    {
        cost.operations += (float)(2 * own->length * own->earlier_count);
        cost.bytes += row_bytes(own) * (float)own->earlier_count;
        for (int segment = 0; segment < own->segments; segment++) {
            float samples = (float)bb_prach_segment_samples(own, segment);
            cost.operations += samples * (2 + 2.0f * BB_PRACH_SPREAD * BB_MULTIPLY_ADD / (float)own->folds) +
                               (samples > 0 ? transform_operations(2 * own->size) : 0);
            cost.bytes += samples * (float)bb_cell_sample_bytes(cell) + (own->ends || samples > 0 ? row_bytes(own) : 0);
        }
    }
    /* A slot that has only a prefix still takes its launch. */
    return (struct bb_amount){(cost.operations + 1) * (float)range.count, cost.bytes * (float)range.count};
}

/* The beams, and their even lags for each root. One root is taken to have a preamble. */
static struct bb_amount detect_cost(const struct bb_cell *cell, const struct bb_plan *plan, struct bb_range range)
{
    (void)cell;
    struct bb_amount cost = {0};
    for (int i = range.first; i < range.first + range.count; i++) {
        const struct bb_planned_prach *own = &bb_plan_prachs(plan)[i];
        if (!own->ends)
            continue;
        int rounds = bb_prach_rounds(own), beams = own->beams;
        int products = (rounds + 1) * beams * beams + 2 * rounds * beams * own->branches;
        int transforms = (own->roots + 1) * beams + 2 * own->branches;
        cost.operations += (float)products * BB_MULTIPLY_ADD * (float)own->length +
                           (float)transforms * (transform_operations(own->size) + 10 * (float)own->length);
        cost.bytes += row_bytes(own) * (float)(own->branches + 2 * beams) + BB_PREAMBLES * sizeof(struct bb_prach_peak);
    }
    return cost;
}

static int occasions_of(const struct bb_plan *plan)
{
    return plan->lists[BB_PRACH].count;
}

/* The buffers that the slot's occasions use. */
static bb_buffer_set buffers_of(const struct bb_plan *plan)
{
    bb_buffer_set used = 0;
    EACH_OCCASION(own, plan)
    {
        used |= own->ends ? BB_ON(PRACH_BINS) | BB_ON(PREAMBLES) : 0;
        used |= own->earlier_count ? BB_ON(PRACH_EARLIER) : 0;
        for (int segment = 0; segment < own->segments; segment++)
            used |= own->later[segment] != BB_NO_PRACH_PAGE ? BB_ON(PRACH_LATER) : 0;
    }
    return used;
}

static void narrow(const struct bb_cell *cell, const struct bb_plan *plan, struct bb_access *access)
{
    (void)cell;
    access->reads &= buffers_of(plan) | BB_ON(SAMPLES);
    access->writes &= buffers_of(plan);
}

static const struct bb_stage stages[] = {
    {BB_STAGE_PRACH_DEMODULATE, "prach_demodulate", BB_AXIS_ANTENNAS, .reads = BB_ON(SAMPLES) | BB_ON(PRACH_EARLIER),
     .writes = BB_ON(PRACH_BINS) | BB_ON(PRACH_LATER), .narrow = narrow, .cost = demodulate_cost,
     .stand_in = BB_STAGE_FFT},
    {BB_STAGE_PRACH_DETECT, "prach_detect", BB_AXIS_LIST, occasions_of, .reads = BB_ON(PRACH_BINS),
     .writes = BB_ON(PREAMBLES), .cost = detect_cost, .stand_in = BB_STAGE_FFT},
    {0},
};

static size_t bins_bytes(const struct bb_cell *cell)
{
    return bb_cell_takes_prach(cell) ? (size_t)bb_prach_most_values(cell) * sizeof(float) : 0;
}

static bool visit_bins(struct bb_visit *visit)
{
    struct bb_span antennas = visit->tiles.antennas;
    EACH_OCCASION(own, visit->plan)
    {
        size_t antenna = (size_t)own->segments * (size_t)row_bytes(own);
        if (own->ends && !bb_offer_bytes(visit, (size_t)own->first_value * sizeof(float) + antennas.first * antenna,
                                         bb_span_length(antennas) * antenna))
            return false;
    }
    return true;
}

static size_t pages_bytes(const struct bb_cell *cell)
{
    return bb_prach_page_index(cell, bb_prach_page_count(cell), 0) * sizeof(float);
}

static bool offer_page(struct bb_visit *visit, int page)
{
    struct bb_span antennas = visit->tiles.antennas;
    return page == BB_NO_PRACH_PAGE ||
           bb_offer_bytes(visit, bb_prach_page_index(visit->cell, page, antennas.first) * sizeof(float),
                          bb_prach_page_index(visit->cell, 0, bb_span_length(antennas)) * sizeof(float));
}

static bool visit_earlier(struct bb_visit *visit)
{
    EACH_OCCASION(own, visit->plan)
    for (int part = 0; part < own->earlier_count; part++)
        if (!offer_page(visit, own->earlier[part].page))
            return false;
    return true;
}

static bool visit_later(struct bb_visit *visit)
{
    EACH_OCCASION(own, visit->plan)
    for (int segment = 0; segment < own->segments; segment++)
        if (!offer_page(visit, own->later[segment]))
            return false;
    return true;
}

static size_t preambles_bytes(const struct bb_cell *cell)
{
    return bb_cell_takes_prach(cell) ? sizeof(struct bb_prach_peak) * BB_PREAMBLES * BB_MAX_PLANNED_PRACHS : 0;
}

static bool visit_preambles(struct bb_visit *visit)
{
    return bb_offer_bytes(visit, 0, sizeof(struct bb_prach_peak) * BB_PREAMBLES * (size_t)occasions_of(visit->plan));
}

static const struct bb_buffer_type buffers[] = {
    {BB_BUFFER_PRACH_BINS, BB_BY_ANTENNA, BB_HOST_SPREAD, .bytes = bins_bytes, .visit = visit_bins},
    {BB_BUFFER_PRACH_EARLIER, BB_BY_ANTENNA, BB_HOST_PER_CELL, .shared_with_cpu = true, .bytes = pages_bytes,
     .visit = visit_earlier},
    {BB_BUFFER_PRACH_LATER, BB_BY_ANTENNA, BB_HOST_PER_CELL, .shared_with_cpu = true,
     .alias_of = BB_BUFFER_PRACH_EARLIER, .bytes = pages_bytes, .visit = visit_later},
    {BB_BUFFER_PREAMBLES, 0, BB_HOST_ALWAYS, .bytes = preambles_bytes, .visit = visit_preambles},
    {0},
};

const struct bb_descriptors bb_prach_descriptors = {stages, buffers};

static uint16_t symbols_of(const struct bb_plan *plan)
{
    unsigned symbols = 0;
    EACH_OCCASION(own, plan)
    symbols |= own->symbols;
    return bb_symbols_around(symbols);
}

/* Of the samples that it reads. */
static struct bb_tiles tiles_of(const struct bb_cell *cell, const struct bb_plan *plan)
{
    return cell->split == BB_SPLIT_7_2 ? bb_prach_rows_tiles(cell, plan) : bb_tiles_of_symbols(cell, symbols_of(plan));
}

struct bb_channel_work bb_prach_work(const struct bb_cell *cell, const struct bb_plan *plan)
{
    if (!(plan ? occasions_of(plan) : bb_cell_takes_prach(cell)))
        return (struct bb_channel_work){0};
    bb_buffer_set used = plan ? buffers_of(plan) : BB_ON(PREAMBLES);
    return (struct bb_channel_work){.stages = BB_RUNS(PRACH_DEMODULATE) |
                                              (used & BB_ON(PREAMBLES) ? BB_RUNS(PRACH_DETECT) : 0),
                                    .tiles = plan ? tiles_of(cell, plan) : bb_tiles_of_symbols(cell, 0),
                                    .loads = used & BB_ON(PRACH_EARLIER),
                                    .stores = used & (BB_ON(PRACH_LATER) | BB_ON(PREAMBLES))};
}

static void demodulate_on(struct bb_builder *builder, int member, struct bb_tiles tiles, bb_buffer_set used)
{
    int device = bb_device_of(builder, member);
    struct bb_piece earlier = {BB_ON(PRACH_EARLIER), tiles};
    earlier.tiles.symbols &= (uint16_t)-tiles.symbols; /* they need not wait for the others */
    if (used & BB_ON(PRACH_EARLIER))
        bb_ledger_move(builder->ledger, BB_STAGE_LOAD, earlier, BB_HOST, device);
    bb_build_kernel(builder, member, BB_STAGE_PRACH_DEMODULATE, tiles);
    if (used & BB_ON(PRACH_LATER))
        bb_ledger_move(builder->ledger, BB_STAGE_STORE, (struct bb_piece){BB_ON(PRACH_LATER), tiles}, device, BB_HOST);
}

/* Where the members share the samples by antenna, each demodulates its own. Otherwise the first does all, and in a cut
 * by symbol, or with split 7.2, it loads the samples that it lacks. It also detects. */
void bb_prach_chain(struct bb_builder *builder)
{
    const struct bb_job *job = builder->job;
    bb_buffer_set used = buffers_of(job->plan);
    struct bb_piece all = {BB_ON(SAMPLES), job->tiles};
    all.tiles.symbols = tiles_of(job->cell, job->plan).symbols;
    bool has_rows = job->cell->split == BB_SPLIT_7_2;
    if (has_rows)
        all.tiles.prbs = bb_prach_rows_tiles(job->cell, job->plan).prbs;
    struct bb_piece lacking = all;
    if (!has_rows || !bb_tiles_empty(bb_tiles_common(all.tiles, builder->tiles[0][BB_PART_TRANSFORM])))
        lacking.tiles.symbols &= (uint16_t)~builder->tiles[0][BB_PART_TRANSFORM].symbols;
    if (!bb_tiles_empty(lacking.tiles))
        bb_ledger_move(builder->ledger, BB_STAGE_LOAD, lacking, BB_HOST, bb_device_of(builder, 0));
    bool by_antenna = builder->cut->scheme == BB_SCHEME_PRB && !has_rows;
    for (int m = 0; m < (by_antenna ? builder->cut->width : 1); m++) {
        struct bb_tiles own = all.tiles;
        own.antennas = has_rows ? own.antennas : builder->tiles[m][BB_PART_TRANSFORM].antennas;
        if (!bb_tiles_empty(own))
            demodulate_on(builder, m, own, used);
    }
    if (!(used & BB_ON(PREAMBLES)))
        return;
    if (by_antenna)
        bb_build_collect(builder, BB_ON(PRACH_BINS), BB_PART_TRANSFORM, all.tiles.symbols);
    bb_build_kernel(builder, 0, BB_STAGE_PRACH_DETECT, all.tiles);
    all.buffers = BB_ON(PREAMBLES);
    bb_ledger_move(builder->ledger, BB_STAGE_STORE, all, bb_device_of(builder, 0), BB_HOST);
}
