#include "kernels/cpu/modulate.h"

#include <string.h>

#include "kernels/cpu/precode.h"
#include "nr/dmrs.h"

/* Where a user's layers go. */
struct target {
    struct bb_complex *grid;
    int streams;
    int stream_of[BB_MAX_USER_LAYERS];
};

static void place_data(const struct bb_user *user, const uint8_t *labels, struct bb_range range,
                       const struct target *target)
{
    const struct bb_complex *points = bb_tables()->points[user->transport.bits_per_symbol / 2 - 1];
    int layers = user->transport.layers;
    for (int prb = range.first; prb < range.first + range.count; prb++)
        for (int layer = 0; layer < layers; layer++)
            BB_EACH_BIT (symbol, bb_range_symbols(range)) {
                struct bb_complex *out =
                    target->grid + bb_grid_index(target->streams, prb, target->stream_of[layer], symbol);
                const uint8_t *label = labels + bb_user_first_point(user, prb, symbol);
                if (user->data_count[symbol] < BB_SUBCARRIERS)
                    memset(out, 0, BB_SUBCARRIERS * sizeof *out);
                BB_EACH_BIT (k, user->data_subcarriers[symbol]) {
                    out[k] = points[label[layer]];
                    label += layers;
                }
            }
}

static void place_dmrs(const struct bb_user *user, int nth, struct bb_range range, const struct target *target)
{
    const struct bb_dmrs *dmrs = &user->grant.dmrs;
    int pilots = bb_dmrs_pilots_per_prb(dmrs->type);
    float amplitude = sqrtf((float)dmrs->cdm_groups_without_data / 2);
    struct bb_gold gold = bb_gold_seek(&bb_tables()->gold, user->dmrs_seed[nth], 2 * pilots * range.first);
    for (int prb = range.first; prb < range.first + range.count; prb++)
        for (int pilot = 0; pilot < pilots; pilot++) {
            int bits = (int)bb_gold_next(&gold, 2);
            struct bb_complex value = bb_cmake(bits & 1 ? -amplitude : amplitude, bits & 2 ? -amplitude : amplitude);
            for (int layer = 0; layer < dmrs->layers; layer++) {
                int port = dmrs->ports[layer];
                int k = bb_dmrs_subcarrier(dmrs->type, bb_dmrs_cdm_group(dmrs->type, port), pilot);
                target
                    ->grid[bb_grid_index(target->streams, prb, target->stream_of[layer], user->dmrs_symbol[nth]) + k] =
                    bb_cscale(value, (float)bb_dmrs_cover(dmrs->type, port, pilot, nth % dmrs->length));
            }
        }
}

static void place(const struct bb_user *user, const uint8_t *labels, struct bb_range range, const struct target *target)
{
    place_data(user, labels, range, target);
    for (int nth = 0; nth < user->dmrs_sent; nth++)
        if (bb_range_symbols(range) >> user->dmrs_symbol[nth] & 1)
            place_dmrs(user, nth, range, target);
}

void bb_modulate_user(const struct bb_user *user, const uint8_t *labels, struct bb_range range, struct bb_complex *grid)
{
    place(user, labels, range, &(struct target){grid, user->transport.layers, {0, 1, 2, 3}});
}

static void place_region(const struct bb_work *work, const struct bb_region *region, struct bb_range range)
{
    struct target target = {.grid = work->streams, .streams = bb_cell_streams(&work->cell)};
    for (int first = 0; first < region->layers;) {
        const struct bb_user *user = &work->plan->users[region->user[first]];
        for (int layer = 0; layer < user->transport.layers; layer++)
            target.stream_of[layer] = bb_cell_is_sounded(&work->cell) ? first + layer : user->grant.dmrs.ports[layer];
        place(user, work->labels + user->first_point, range, &target);
        first += user->transport.layers;
    }
}

void bb_cpu_modulate(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range)
{
    (void)cpu;
    if (!bb_cell_is_sounded(&work->cell))
        bb_grid_clear(work, range);
    for (const struct bb_region *region = work->plan->regions; region < work->plan->regions + work->plan->region_count;
         region++) {
        struct bb_range own = bb_range_within(range, region->prb_start, region->prbs);
        if (own.count > 0)
            place_region(work, region, own);
    }
}
