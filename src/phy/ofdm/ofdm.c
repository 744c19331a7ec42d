#include "phy/ofdm/ofdm.h"

#include "kernels/ssb/waveform.h"
#include "phy/prach/prach.h"
#include "slot/used_prbs.h"

static struct bb_amount fft_cost(const struct bb_cell *cell, const struct bb_plan *plan, struct bb_range range)
{
    (void)plan;
    float transforms = (float)(range.count * range.symbols);
    return (struct bb_amount){transforms * 5 * (float)cell->fft_size * log2f((float)cell->fft_size),
                              transforms * (float)(bb_cell_row_offset(cell, 0, 1) + BB_ROW_BYTES * (size_t)cell->prbs)};
}

/* An SSB of double spacing takes two more transforms in each of its symbols, and a pass over the samples. */
static struct bb_amount ifft_cost(const struct bb_cell *cell, const struct bb_plan *plan, struct bb_range range)
{
    struct bb_amount amount = fft_cost(cell, plan, range);
    int symbols = plan ? bb_ssb_waveforms(plan, range) : 0;
    if (symbols) {
        amount.operations += fft_cost(cell, plan, (struct bb_range){0, 2, 0, symbols}).operations +
                             (float)(symbols * range.count * BB_MULTIPLY_ADD * cell->fft_size);
        amount.bytes += (float)(2 * symbols * range.count) * (float)bb_cell_row_offset(cell, 0, 1);
    }
    return amount;
}

static struct bb_amount packing_cost(const struct bb_cell *cell, const struct bb_plan *plan, struct bb_range range)
{
    /* A range with nothing in use still takes a launch, and the cost model divides by the work. */
    int tiles = plan ? bb_max(bb_plan_used_tiles(plan, range), 1) : range.count * range.symbols;
    return (struct bb_amount){bb_packing_operations(cell, tiles),
                              (float)tiles * (float)cell->antennas * (float)(bb_cell_prb_bytes(cell) + BB_ROW_BYTES)};
}

static const uint64_t EACH_PRB = UINT64_C(0x0001000100010001);

/* A 1 for each PRB of a word that has any subcarrier: that carries into the bit above the PRB's twelve. */
static uint64_t prbs_in_use(uint64_t word)
{
    return (word + EACH_PRB * BB_ALL_SUBCARRIERS) >> BB_SUBCARRIERS & EACH_PRB;
}

int bb_ofdm_reserved_tiles(const struct bb_plan *plan, struct bb_range range)
{
    const struct bb_reserved *reserved = &plan->reserved;
    int end = range.first + range.count;
    int first = range.first / BB_RESERVED_PRBS_PER_WORD, last = (end - 1) / BB_RESERVED_PRBS_PER_WORD;
    uint64_t sums = 0;
    BB_EACH_BIT (symbol, range.count ? bb_range_symbols(range) & reserved->box.symbols : 0) {
        const uint64_t *words = reserved->words[symbol];
        sums += prbs_in_use(words[first] & bb_reserved_part(first, range.first, end));
        for (int word = first + 1; word < last; word++)
            sums += prbs_in_use(words[word]);
        sums += last > first ? prbs_in_use(words[last] & bb_reserved_part(last, range.first, end)) : 0;
    }
    return (int)(sums * EACH_PRB >> 48); /* the product adds the four sums up */
}

/* In a slot with PDSCH, it zeroes only what is reserved. */
static struct bb_amount clearing_cost(const struct bb_cell *cell, const struct bb_plan *plan, struct bb_range range)
{
    int tiles = plan->user_count && plan->reserved.box.symbols ? bb_ofdm_reserved_tiles(plan, range)
                                                               : range.count * range.symbols;
    float rows = (float)(tiles * cell->antennas);
    return (struct bb_amount){rows * 2 * BB_SUBCARRIERS, rows * BB_ROW_BYTES};
}

static const struct bb_stage stages[] = {
    {BB_STAGE_FFT, "fft", BB_AXIS_ANTENNAS, .by_symbol = true, .reads = BB_ON(SAMPLES), .writes = BB_ON(GRID),
     .cost = fft_cost},
    {BB_STAGE_UNPACK, "unpack", BB_AXIS_PRBS, .by_symbol = true, .reads = BB_ON(SAMPLES), .writes = BB_ON(GRID),
     .cost = packing_cost},
    {BB_STAGE_IFFT, "ifft", BB_AXIS_ANTENNAS, .by_symbol = true, .reads = BB_ON(GRID), .writes = BB_SENT_BUFFERS,
     .cost = ifft_cost, .stand_in = BB_STAGE_FFT},
    {BB_STAGE_PACK, "pack", BB_AXIS_PRBS, .by_symbol = true, .reads = BB_ON(GRID), .writes = BB_SENT_BUFFERS,
     .cost = packing_cost, .stand_in = BB_STAGE_UNPACK},
    {BB_STAGE_CLEAR_GRID, "clear_grid", BB_AXIS_PRBS, .by_symbol = true, .writes = BB_ON(GRID), .cost = clearing_cost,
     .stand_in = BB_STAGE_UNPACK},
    {0},
};

static size_t samples_bytes(const struct bb_cell *cell)
{
    return bb_cell_slot_bytes(cell);
}

static struct bb_strided samples_on(const struct bb_visit *visit, int symbol, int symbols)
{
    const struct bb_cell *cell = visit->cell;
    struct bb_strided operand = {.rows = bb_span_length(visit->tiles.antennas),
                                 .planes = symbols,
                                 .offset = bb_cell_row_offset(cell, symbol, visit->tiles.antennas.first),
                                 .row_bytes = bb_cell_row_offset(cell, 0, 1),
                                 .row_stride = bb_cell_row_offset(cell, 0, 1),
                                 .plane_stride = bb_cell_row_offset(cell, 1, 0)};
    if (cell->split == BB_SPLIT_7_2) {
        operand.offset += (size_t)visit->tiles.prbs.first * bb_cell_prb_bytes(cell);
        operand.row_bytes = (size_t)bb_span_length(visit->tiles.prbs) * bb_cell_prb_bytes(cell);
    }
    return operand;
}

static bool visit_samples(struct bb_visit *visit)
{
    const struct bb_tiles all = visit->tiles;
    int boxes = visit->plan ? visit->plan->used_count : 0;
    bool goes_on = boxes || bb_offer_runs(visit, samples_on);
    for (int i = 0; goes_on && i < boxes; i++) {
        struct bb_extent box = visit->plan->used[i];
        visit->tiles.prbs = bb_span_common(all.prbs, bb_span_of(box.prb_start, box.prb_start + box.prbs));
        visit->tiles.symbols = (uint16_t)(all.symbols & box.symbols);
        goes_on = !bb_span_length(visit->tiles.prbs) || bb_offer_runs(visit, samples_on);
    }
    visit->tiles = all;
    return goes_on && bb_prach_visit_rows(visit);
}

struct bb_strided bb_grid_operand(const struct bb_visit *visit, int streams, struct bb_span which, int symbol,
                                  int symbols)
{
    size_t value = sizeof(struct bb_complex);
    return (struct bb_strided){.rows = bb_span_length(which),
                               .planes = bb_span_length(visit->tiles.prbs),
                               .offset = bb_grid_index(streams, visit->tiles.prbs.first, which.first, symbol) * value,
                               .row_bytes = bb_grid_index(streams, 0, 0, symbols) * value,
                               .row_stride = bb_grid_index(streams, 0, 1, 0) * value,
                               .plane_stride = bb_grid_index(streams, 1, 0, 0) * value};
}

static size_t grid_bytes(const struct bb_cell *cell)
{
    return bb_grid_index(cell->antennas, cell->prbs, 0, 0) * sizeof(struct bb_complex);
}

static struct bb_strided grid_on(const struct bb_visit *visit, int symbol, int symbols)
{
    return bb_grid_operand(visit, visit->cell->antennas, visit->tiles.antennas, symbol, symbols);
}

static bool visit_grid(struct bb_visit *visit)
{
    return bb_offer_runs(visit, grid_on);
}

static size_t clips_bytes(const struct bb_cell *cell)
{
    return cell->direction == BB_DOWNLINK ? (size_t)BB_SYMBOLS * bb_clip_columns(cell) * sizeof(uint32_t) : 0;
}

static struct bb_strided clips_on(const struct bb_visit *visit, int symbol, int symbols)
{
    size_t count = sizeof(uint32_t), row = (size_t)bb_clip_columns(visit->cell) * count;
    struct bb_span columns = visit->cell->split == BB_SPLIT_8 ? visit->tiles.antennas : visit->tiles.prbs;
    return (struct bb_strided){.rows = symbols,
                               .planes = 1,
                               .offset = (size_t)symbol * row + (size_t)columns.first * count,
                               .row_bytes = (size_t)bb_span_length(columns) * count,
                               .row_stride = row};
}

static bool visit_clips(struct bb_visit *visit)
{
    return bb_offer_runs(visit, clips_on);
}

enum { BY_TILE = BB_BY_ANTENNA | BB_BY_SYMBOL | BB_BY_PRB };

static const struct bb_buffer_type buffers[] = {
    {BB_BUFFER_SAMPLES, BY_TILE, BB_HOST_ALWAYS, .shared_with_cpu = true, .bytes = samples_bytes,
     .visit = visit_samples},
    {BB_BUFFER_GRID, BY_TILE, BB_HOST_TASKS, .bytes = grid_bytes, .visit = visit_grid},
    {BB_BUFFER_CLIPS, BY_TILE, BB_HOST_ALWAYS, .bytes = clips_bytes, .visit = visit_clips},
    {0},
};

const struct bb_descriptors bb_ofdm_descriptors = {stages, buffers};
