/* `modulate`: QAM, layer mapping, DM-RS and PT-RS (TS 38.211 7.3.1.2, 7.3.1.3, 7.4.1.1, 7.4.1.2), and a MAC's matrices.
 */
#include <string.h>

#include "kernels/common/cpu/matmul.h"
#include "kernels/common/demap.h"
#include "kernels/ofdm/cpu/clear_grid.h"
#include "kernels/pdsch/cpu/stages.h"
#include "nr/dmrs.h"

enum { MOST_POINTS = 256 };

/* How many data REs come before a PRB. Counting them round reserved REs takes long, and users that share PRBs as a rule
 * have the same map. */
struct starts {
    const struct bb_re_map *map;
    int prb;
    int of_symbol[BB_SYMBOLS];
};

/* Where a user's layers go. */
struct target {
    struct bb_complex *grid;
    int first_prb; /* of the grid */
    int streams;
    int stream_of[BB_MAX_USER_LAYERS];
    const struct bb_work *work; /* if the streams count from the user's first layer in each PRB's region */
    bool shared;   /* the streams have been cleared, and may be another user's outside the grant's symbols */
    bool precodes; /* the layers are added to them through the user's matrices */
    struct starts starts;
};

static void prepare_pilots(const struct bb_user *user, int nth, struct bb_pilot_symbol *pilots)
{
    const struct bb_dmrs *dmrs = &user->grant.dmrs;
    float amplitude = bb_pilot_amplitude(user);
    pilots->symbol = user->dmrs_symbol[nth];
    pilots->has_data = user->map.per_prb[pilots->symbol] > 0;
    for (int layer = 0; layer < dmrs->layers; layer++) {
        memset(pilots->values[layer], 0, sizeof pilots->values[layer]);
        memset(pilots->bit_of[layer], 0, sizeof pilots->bit_of[layer]);
        for (int pilot = 0, port = dmrs->ports[layer]; pilot < bb_dmrs_pilots_per_prb(dmrs->type); pilot++) {
            int k = bb_dmrs_subcarrier(dmrs->type, bb_dmrs_cdm_group(dmrs->type, port), pilot);
            float value = amplitude * (float)bb_dmrs_occ(dmrs->type, port, pilot, nth % dmrs->length);
            pilots->values[layer][k] = bb_cmake(value, value);
            pilots->bit_of[layer][2 * k] = 1 << 2 * pilot;
            pilots->bit_of[layer][2 * k + 1] = 2 << 2 * pilot;
        }
    }
}

struct bb_qam_levels bb_qam_levels_of(const struct bb_user *user)
{
    int bits = user->transport.bits_per_symbol;
    const struct bb_complex *points = bb_tables()->points[bits / 2 - 1];
    struct bb_qam_levels levels = {.step = bb_qam_step(bits) * user->amplitude};
    for (int i = 0; i < BB_AXIS_CODES; i++)
        levels.of_code[i] = (int8_t)lrintf(points[(i & 5) | (i & 10) << 3].re / bb_qam_step(bits));
    return levels;
}

static float axis_value(const struct bb_qam_levels *levels, int bits)
{
    return (float)levels->of_code[((bits & 0x55) | (bits & 0x55) >> 3) % BB_AXIS_CODES] * levels->step;
}

/* `room` takes the constellation of a user whose power is not the cell's. */
static void prepare_levels(const struct bb_user *user, struct bb_complex room[MOST_POINTS], struct bb_qam_job *job)
{
    int bits = user->transport.bits_per_symbol;
    job->levels = bb_qam_levels_of(user);
    job->points = user->amplitude == 1 ? bb_tables()->points[bits / 2 - 1] : room;
    for (int i = 0; job->points == room && i < 1 << bits; i++)
        room[i] = bb_cmake(axis_value(&job->levels, i), axis_value(&job->levels, i >> 1));
}

void bb_map_qam_plain(const struct bb_qam_job *job)
{
    const struct bb_complex *points = job->points;
    BB_EACH_BIT (symbol, job->symbols)
        for (int layer = 0, layers = job->layers; layer < layers; layer++)
            for (int k = 0; k < BB_SUBCARRIERS; k++)
                job->rows[layer][symbol * BB_SUBCARRIERS + k] = points[job->qam_indices[symbol][k * layers + layer]];
    for (const struct bb_pilot_symbol *pilots = job->pilots; pilots < job->pilots + job->pilot_count; pilots++)
        for (int layer = 0; layer < job->layers; layer++) {
            float *out = &job->rows[layer][pilots->symbol * BB_SUBCARRIERS].re;
            const float *values = (const float *)pilots->values[layer];
            for (int i = 0; i < 2 * BB_SUBCARRIERS; i++)
                out[i] = (pilots->has_data ? out[i] : 0) +
                         (pilots->bits & pilots->bit_of[layer][i] ? -values[i] : values[i]);
        }
}

/* A symbol that data does not fill. */
static void map_sparsely(const struct bb_qam_job *job, int symbol, unsigned subcarriers)
{
    for (int layer = 0; layer < job->layers; layer++) {
        struct bb_complex *out = job->rows[layer] + symbol * BB_SUBCARRIERS;
        for (int k = 0; k < BB_SUBCARRIERS; k++)
            out[k] = bb_cmake(0, 0);
        int index = layer;
        BB_EACH_BIT (k, subcarriers) {
            out[k] = job->points[job->qam_indices[symbol][index]];
            index += job->layers;
        }
    }
}

/* A user's way through a range, from one PRB to the next. */
struct walk {
    struct bb_qam_job job;
    struct bb_re_map map; /* with the subcarriers of one PRB at a time, but for PT-RS */
    unsigned symbols;
    unsigned sparse; /* those that are written even if data does not fill them */
    struct bb_gold golds[BB_MAX_DMRS_SYMBOLS], ptrs_gold;
    int prb_bits; /* of each sequence */
    struct bb_complex points[MOST_POINTS];
};

static void begin_walk(struct walk *walk, const struct bb_user *user, struct bb_range range, bool shared)
{
    const struct bb_dmrs *dmrs = &user->grant.dmrs;
    struct bb_qam_job *job = &walk->job;
    walk->map = user->map;
    walk->symbols = bb_range_symbols(range);
    walk->sparse = walk->symbols & (shared ? bb_grant_symbols(&user->grant) : ~0u);
    walk->prb_bits = 2 * bb_dmrs_pilots_per_prb(dmrs->type);
    job->layers = dmrs->layers;
    job->symbols = job->pilot_count = 0;
    prepare_levels(user, walk->points, job);
    int skipped = walk->prb_bits * (range.first - dmrs->reference_prb);
    for (int nth = 0; nth < user->dmrs_sent; nth++)
        if (walk->symbols >> user->dmrs_symbol[nth] & 1) {
            walk->golds[job->pilot_count] = bb_gold_seek(&bb_tables()->gold, user->dmrs_c_init[nth], skipped);
            prepare_pilots(user, nth, &job->pilots[job->pilot_count++]);
            walk->sparse &= ~((unsigned)!user->map.per_prb[user->dmrs_symbol[nth]] << user->dmrs_symbol[nth]);
        }
    if (user->map.ptrs_symbols)
        walk->ptrs_gold = bb_gold_seek(&bb_tables()->gold, user->ptrs_c_init, skipped);
    BB_EACH_BIT (symbol, walk->symbols)
        job->symbols |= (unsigned)(user->map.per_prb[symbol] == BB_SUBCARRIERS) << symbol;
}

/* The vector loops take the PRB's symbols with PT-RS as if data filled them. */
static void map_with_ptrs(const struct bb_cpu *cpu, const struct bb_user *user, struct walk *walk, unsigned symbols,
                          int ptrs_bits)
{
    struct bb_qam_job *job = &walk->job;
    uint8_t spread[BB_SYMBOLS][BB_SUBCARRIERS * BB_MAX_USER_LAYERS] = {{0}};
    const uint8_t *given[BB_SYMBOLS];
    memcpy((void *)given, (const void *)job->qam_indices, sizeof given);
    int k = user->map.ptrs_subcarrier, layers = job->layers;
    BB_EACH_BIT (symbol, symbols & job->symbols) {
        memcpy(spread[symbol], given[symbol], (size_t)k * layers);
        memcpy(spread[symbol] + (k + 1) * layers, given[symbol] + k * layers,
               (size_t)(BB_SUBCARRIERS - 1 - k) * layers);
        job->qam_indices[symbol] = spread[symbol];
    }
    cpu->loops->map_qam(job);
    struct bb_complex value = bb_cscale(bb_ptrs_value(user, ptrs_bits), user->ptrs_amplitude);
    BB_EACH_BIT (symbol, symbols) {
        for (int layer = 0; layer < layers; layer++)
            job->rows[layer][symbol * BB_SUBCARRIERS + k] = layer == user->grant.ptrs.layer ? value : bb_cmake(0, 0);
        job->qam_indices[symbol] = given[symbol] - layers;
    }
}

/* To the job's rows. */
static void map_prb(const struct bb_cpu *cpu, const struct bb_plan *plan, const struct bb_user *user, struct walk *walk,
                    int prb)
{
    struct bb_qam_job *job = &walk->job;
    struct bb_re_map *own = &walk->map;
    unsigned with_ptrs = bb_re_map_has_ptrs(own, prb) ? own->ptrs_symbols & walk->symbols : 0;
    BB_EACH_BIT (symbol, walk->symbols & own->reserved_symbols) {
        unsigned left = user->map.subcarriers[symbol] & ~bb_reserved_subcarriers(&plan->reserved, prb, symbol);
        bool full = left == BB_ALL_SUBCARRIERS;
        if (left != own->subcarriers[symbol])
            own->per_prb[symbol] = (uint8_t)bb_popcount(left);
        own->subcarriers[symbol] = (uint16_t)left;
        job->symbols = (job->symbols & ~(1u << symbol)) | (unsigned)full << symbol;
        with_ptrs &= ~((~left >> own->ptrs_subcarrier & 1) << symbol);
    }
    BB_EACH_BIT (symbol, walk->sparse & ~job->symbols)
        map_sparsely(job, symbol, own->subcarriers[symbol] & ~((with_ptrs >> symbol & 1) << own->ptrs_subcarrier));
    for (int i = 0; i < job->pilot_count; i++)
        job->pilots[i].bits = (int)bb_gold_next(&walk->golds[i], walk->prb_bits);
    int ptrs_bits = own->ptrs_symbols ? (int)bb_gold_next(&walk->ptrs_gold, walk->prb_bits) : 0;
    if (with_ptrs)
        map_with_ptrs(cpu, user, walk, with_ptrs, ptrs_bits);
    else
        cpu->loops->map_qam(job);
    BB_EACH_BIT (symbol, walk->symbols)
        job->qam_indices[symbol] += own->per_prb[symbol] * job->layers;
}

void bb_user_adjoint(const struct bb_user *user, const struct bb_complex *weights, int antennas, struct bb_complex *out)
{
    for (int antenna = 0; antenna < antennas; antenna++)
        for (int layer = 0; layer < user->transport.layers; layer++)
            out[antenna * BB_MAX_USER_LAYERS + layer] =
                bb_conj(bb_user_weight(user, weights, antennas, layer, antenna));
}

/* A user's layers in one PRB, before its matrix. */
struct unprecoded {
    struct bb_complex rows[BB_MAX_USER_LAYERS][BB_PRB_ELEMENTS];
    const struct bb_complex *weights; /* that `adjoint` was made from */
    struct bb_complex adjoint[BB_MAX_ANTENNAS][BB_MAX_USER_LAYERS];
};

static void add_precoded(const struct bb_cpu *cpu, const struct bb_plan *plan, const struct bb_user *user,
                         struct unprecoded *from, struct bb_range range, int prb, const struct target *target)
{
    const struct bb_complex *weights = bb_precoding_weights(plan, &user->precoding, prb);
    int layers = user->transport.layers, antennas = target->streams;
    if (prb == range.first || weights != from->weights)
        bb_user_adjoint(user, weights, antennas, from->adjoint[0]);
    from->weights = weights;
    unsigned symbols = bb_range_symbols(range) & bb_grant_symbols(&user->grant);
    int first = __builtin_ctz(symbols);
    cpu->loops->matmul(
        &(struct bb_matmul_job){.rows = antennas,
                                .length = bb_popcount(symbols) * BB_SUBCARRIERS,
                                .inner = layers,
                                .a = from->adjoint[0],
                                .a_row = BB_MAX_USER_LAYERS,
                                .b = from->rows[0] + first * BB_SUBCARRIERS,
                                .b_inner = BB_PRB_ELEMENTS,
                                .out = target->grid + bb_grid_index(antennas, prb - target->first_prb, 0, first),
                                .out_row = BB_PRB_ELEMENTS,
                                .add = true});
}

static void find_starts(struct starts *starts, const struct bb_plan *plan, const struct bb_re_map *map, int prb,
                        unsigned symbols)
{
    /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): padding that differs only has them counted again */
    if (starts->map && starts->prb == prb && map->reserved_symbols && memcmp(starts->map, map, sizeof *map) == 0)
        return;
    starts->map = map;
    starts->prb = prb;
    BB_EACH_BIT (symbol, symbols)
        starts->of_symbol[symbol] = bb_re_map_first(map, &plan->reserved, prb, symbol);
}

static void place(const struct bb_cpu *cpu, const struct bb_plan *plan, const struct bb_user *user,
                  const uint8_t *qam_indices, struct bb_range range, struct target *target)
{
    struct walk walk;
    struct unprecoded unprecoded;
    struct bb_qam_job *job = &walk.job;
    begin_walk(&walk, user, range, target->shared);
    for (int prb = range.first, bundle_end = prb; prb < range.first + range.count; prb++) {
        if (prb == bundle_end) {
            find_starts(&target->starts, plan, &user->map, prb, walk.symbols);
            BB_EACH_BIT (symbol, walk.symbols)
                job->qam_indices[symbol] = qam_indices + target->starts.of_symbol[symbol] * job->layers;
            bundle_end = bb_re_map_bundle_end(&user->map, prb);
        }
        const struct bb_work *work = target->work;
        int first = work ? bb_region_first_layer(bb_work_region(work, prb), (int)(user - work->plan->users)) : 0;
        for (int layer = 0; layer < job->layers; layer++)
            job->rows[layer] = target->precodes ? unprecoded.rows[layer]
                                                : target->grid + bb_grid_index(target->streams, prb - target->first_prb,
                                                                               first + target->stream_of[layer], 0);
        /* The rows of one PRB and the next may be too far apart for the processor to fetch them by itself. */
        size_t next = bb_grid_index(target->streams, prb + 1 - target->first_prb, first + target->stream_of[0], 0);
        bool fetches = target->streams > job->layers && !target->precodes;
        for (int i = 0; fetches && i < job->layers * BB_PRB_ELEMENTS; i += BB_LINE_VALUES)
            __builtin_prefetch(target->grid + next + i);
        map_prb(cpu, plan, user, &walk, prb);
        if (target->precodes)
            add_precoded(cpu, plan, user, &unprecoded, range, prb, target);
    }
}

void bb_modulate_user(const struct bb_cpu *cpu, const struct bb_plan *plan, const struct bb_user *user,
                      const uint8_t *qam_indices, struct bb_range range, struct bb_complex *grid)
{
    place(cpu, plan, user, qam_indices, range,
          &(struct target){.grid = grid, .streams = user->transport.layers, .stream_of = {0, 1, 2, 3}});
}

static void place_users(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range,
                        struct bb_complex *grid, bool precodes)
{
    bool sounded = bb_cell_is_sounded(&work->cell);
    struct target target = {.grid = grid,
                            .first_prb = range.first,
                            .streams = bb_cell_streams(&work->cell),
                            .work = sounded ? work : NULL,
                            .shared = !sounded,
                            .precodes = precodes};
    for (const struct bb_user *user = work->plan->users; user < work->plan->users + work->plan->user_count; user++) {
        struct bb_range own = bb_range_within(range, user->grant.prb_start, user->grant.prbs);
        bool sends = sounded || bb_range_symbols(range) & bb_grant_symbols(&user->grant);
        for (int layer = 0; layer < user->transport.layers; layer++)
            target.stream_of[layer] = sounded ? layer : user->streams[layer];
        if (own.count > 0 && sends && (user->precoding.prg_prbs != 0) == precodes)
            place(cpu, work->plan, user, work->qam_indices + user->first_point, own, &target);
    }
}

void bb_modulate_strip(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range,
                       struct bb_complex *grid)
{
    if (!bb_cell_is_sounded(&work->cell))
        bb_clear_strip(grid, work->cell.antennas, range);
    /* Those without a matrix overwrite their antennas, so they go first. */
    place_users(cpu, work, range, grid, false);
    if (work->plan->precodes_users)
        place_users(cpu, work, range, grid, true);
}

void bb_cpu_modulate(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range)
{
    bb_modulate_strip(cpu, work, range, work->streams + bb_grid_index(bb_cell_streams(&work->cell), range.first, 0, 0));
}
