#include "kernels/cpu/modulate.h"

#include <string.h>

#include "kernels/cpu/precode.h"
#include "nr/dmrs.h"

/* Where a user's layers go. */
struct target {
    struct bb_complex *grid;
    int streams;
    int stream_of[BB_MAX_USER_LAYERS];
    const struct bb_work *work; /* if the streams count from the user's first layer in each PRB's region */
};

/* One DM-RS symbol of a user. */
struct pilots {
    struct bb_gold gold;
    struct bb_complex values[BB_MAX_USER_LAYERS][2][4]; /* for even and odd pilots, by their two bits */
};

static void prepare_pilots(const struct bb_user *user, int nth, int prb, struct pilots *pilots)
{
    const struct bb_dmrs *dmrs = &user->grant.dmrs;
    pilots->gold = bb_gold_seek(&bb_tables()->gold, user->dmrs_seed[nth], 2 * bb_dmrs_pilots_per_prb(dmrs->type) * prb);
    float amplitude = sqrtf((float)dmrs->cdm_groups_without_data / 2);
    for (int layer = 0; layer < dmrs->layers; layer++)
        for (int i = 0; i < 8; i++) {
            float value = amplitude * (float)bb_dmrs_cover(dmrs->type, dmrs->ports[layer], i / 4, nth % dmrs->length);
            pilots->values[layer][i / 4][i % 4] = bb_cmake(i & 1 ? -value : value, i & 2 ? -value : value);
        }
}

static inline void place_pilots(const struct bb_dmrs *dmrs, int type, struct pilots *pilots, int symbol,
                                struct bb_complex *const *rows)
{
    int count = bb_dmrs_pilots_per_prb(type), bits = (int)bb_gold_next(&pilots->gold, 2 * count);
    for (int layer = 0; layer < dmrs->layers; layer++) {
        struct bb_complex *out = rows[layer] + symbol * BB_SUBCARRIERS +
                                 bb_dmrs_subcarrier(type, bb_dmrs_cdm_group(type, dmrs->ports[layer]), 0);
        for (int pilot = 0; pilot < count; pilot++)
            out[bb_dmrs_subcarrier(type, 0, pilot)] = pilots->values[layer][pilot % 2][bits >> 2 * pilot & 3];
    }
}

void bb_map_plain(const struct bb_qam_mapping *job)
{
    const struct bb_complex *points = job->points;
    BB_EACH_BIT (symbol, job->symbols)
        for (int layer = 0, layers = job->layers; layer < layers; layer++)
            for (int k = 0; k < BB_SUBCARRIERS; k++)
                job->rows[layer][symbol * BB_SUBCARRIERS + k] = points[job->labels[symbol][k * layers + layer]];
}

/* A symbol that data does not fill. */
static void map_sparsely(const struct bb_user *user, const struct bb_qam_mapping *job, int symbol)
{
    for (int layer = 0; layer < job->layers; layer++) {
        struct bb_complex *out = job->rows[layer] + symbol * BB_SUBCARRIERS;
        for (int k = 0; k < BB_SUBCARRIERS; k++)
            out[k] = bb_cmake(0, 0);
        int index = layer;
        BB_EACH_BIT (k, user->data_subcarriers[symbol]) {
            out[k] = job->points[job->labels[symbol][index]];
            index += job->layers;
        }
    }
}

static void place(const struct bb_cpu *cpu, const struct bb_user *user, const uint8_t *labels, struct bb_range range,
                  const struct target *target)
{
    const struct bb_dmrs *dmrs = &user->grant.dmrs;
    unsigned symbols = bb_range_symbols(range), nths = 0;
    struct pilots pilots[BB_MAX_DMRS_SYMBOLS];
    for (int nth = 0; nth < user->dmrs_sent; nth++)
        if (symbols >> user->dmrs_symbol[nth] & 1) {
            prepare_pilots(user, nth, range.first, &pilots[nth]);
            nths |= 1u << nth;
        }
    struct bb_qam_mapping job = {.points = bb_tables()->points[user->transport.bits_per_symbol / 2 - 1],
                                 .layers = dmrs->layers};
    BB_EACH_BIT (symbol, symbols) {
        job.symbols |= (unsigned)(user->data_count[symbol] == BB_SUBCARRIERS) << symbol;
        job.labels[symbol] = labels + bb_user_first_point(user, range.first, symbol);
    }
    for (int prb = range.first; prb < range.first + range.count; prb++) {
        const struct bb_work *work = target->work;
        int first = work ? bb_region_first_layer(bb_work_region(work, prb), (int)(user - work->plan->users)) : 0;
        for (int layer = 0; layer < job.layers; layer++)
            job.rows[layer] = target->grid + bb_grid_index(target->streams, prb, first + target->stream_of[layer], 0);
        cpu->loops->map(&job);
        BB_EACH_BIT (symbol, symbols & ~job.symbols)
            map_sparsely(user, &job, symbol);
        BB_EACH_BIT (nth, nths)
            if (dmrs->type == 1)
                place_pilots(dmrs, 1, &pilots[nth], user->dmrs_symbol[nth], job.rows);
            else
                place_pilots(dmrs, 2, &pilots[nth], user->dmrs_symbol[nth], job.rows);
        for (int symbol = range.symbol_start; symbol < range.symbol_start + range.symbols; symbol++)
            job.labels[symbol] += user->data_count[symbol] * job.layers;
    }
}

void bb_modulate_user(const struct bb_cpu *cpu, const struct bb_user *user, const uint8_t *labels,
                      struct bb_range range, struct bb_complex *grid)
{
    place(cpu, user, labels, range, &(struct target){grid, user->transport.layers, {0, 1, 2, 3}, NULL});
}

void bb_cpu_modulate(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range)
{
    bool sounded = bb_cell_is_sounded(&work->cell);
    if (!sounded)
        bb_grid_clear(work, range);
    struct target target = {work->streams, bb_cell_streams(&work->cell), {0}, sounded ? work : NULL};
    for (const struct bb_user *user = work->plan->users; user < work->plan->users + work->plan->user_count; user++) {
        struct bb_range own = bb_range_within(range, user->grant.prb_start, user->grant.prbs);
        for (int layer = 0; layer < user->transport.layers; layer++)
            target.stream_of[layer] = sounded ? layer : user->grant.dmrs.ports[layer];
        if (own.count > 0)
            place(cpu, user, work->labels + user->first_point, own, &target);
    }
}
