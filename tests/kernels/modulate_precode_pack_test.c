/* The fused stage on a CPU against the three that it stands for, to the bit. Each buffer is an allocation of its own,
 * so that ASan sees an overrun. */
#include <stdlib.h>

#include "kernels/ofdm/cpu/pack.h"
#include "kernels/pdsch/cpu/stages.h"
#include "phy/pipeline.h"
#include "slot/grant_check.h"
#include "tests/support/packed.h"
#include "tests/support/scene.h"
#include "tests/support/test.h"

struct slot {
    struct bb_cell cell;
    void *buffers[BB_BUFFERS];
    struct bb_work work;
};

static void fill(struct bb_random *random, struct bb_complex *values, size_t count, float level)
{
    for (size_t i = 0; i < count; i++)
        values[i] = bb_cmake(level * (float)bb_random_normal(random), level * (float)bb_random_normal(random));
}

static struct bb_cell random_cell(struct bb_random *random, int round)
{
    static const int antennas[] = {4, 1, 4, 2, 7, 4, 16, 70};
    struct bb_cell cell = scene_cell(1 + bb_random_below(random, round % 8 == 7 ? 40 : 30), antennas[round % 8]);
    cell.direction = BB_DOWNLINK;
    use_format(&cell, round % 3 ? nth_format(bb_random_below(random, IQ_FORMATS)) : (struct bb_prb_format){16, false});
    cell.phase_compensation = bb_random_below(random, 2) ? BB_PHASE_BY_DU : BB_PHASE_BY_RADIO;
    cell.carrier_hz = 3500010000;
    cell.weighting = bb_random_below(random, 2) ? BB_WEIGHTS_SOUNDED : cell.weighting;
    cell.prb_group = 1 << bb_random_below(random, 3);
    cell.max_layers = 4 + bb_random_below(random, 3);
    cell.level_dbfs = round % 7 ? -20 : -4;
    return cell;
}

static struct bb_grant random_grant(struct bb_random *random, const struct bb_cell *cell)
{
    struct bb_grant grant = bb_grant_default(cell);
    grant.rnti = 1 + bb_random_below(random, 60000);
    grant.mcs_table = BB_MCS_QAM256;
    grant.mcs = bb_random_below(random, 27);
    grant.prb_start = bb_random_below(random, cell->prbs);
    grant.prbs = 1 + bb_random_below(random, cell->prbs - grant.prb_start);
    grant.symbol_start = bb_random_below(random, 3);
    grant.symbols = BB_SYMBOLS - grant.symbol_start - bb_random_below(random, 4);
    grant.power_db = bb_random_below(random, 3) ? 0 : -bb_random_below(random, 7);
    grant.dmrs.type = 1 + bb_random_below(random, 2);
    grant.dmrs.length = 1 + bb_random_below(random, 2);
    grant.dmrs.cdm_groups_without_data = bb_dmrs_cdm_groups(grant.dmrs.type) - (bb_random_below(random, 5) == 0);
    grant.dmrs.layers = 1 + bb_random_below(random, BB_MAX_USER_LAYERS);
    for (int i = 0, first = bb_random_below(random, 2) * bb_random_below(random, 8); i < grant.dmrs.layers; i++)
        grant.dmrs.ports[i] = first + i;
    if (bb_random_below(random, 8) == 0)
        grant.ptrs = (struct bb_ptrs){.time_density = 2, .frequency_density = 2};
    grant.vrb_bundle = bb_random_below(random, 8) ? 0 : 2;
    return grant;
}

/* Half of the users get a random matrix for each of their PRGs. */
static void add_matrices(struct bb_random *random, const struct bb_cell *cell, struct bb_plan *plan)
{
    int values = BB_MAX_USER_LAYERS * cell->antennas, matrices = 5;
    for (int prg = 0; prg < cell->prbs; prg++)
        *(uint16_t *)bb_plan_append(plan, &plan->prgs, sizeof(uint16_t)) =
            (uint16_t)(1 + bb_random_below(random, matrices) * values);
    fill(random, bb_plan_append(plan, &plan->weights, (size_t)(matrices * values) * sizeof(struct bb_complex)),
         (size_t)matrices * (size_t)values, 0.3f);
    for (int u = 0; u < plan->user_count; u++) {
        plan->users[u].precoding.prg_prbs = (int16_t)(bb_random_below(random, 2) * (1 + bb_random_below(random, 9)));
        plan->precodes_users |= plan->users[u].precoding.prg_prbs != 0;
    }
}

static void make_plan(struct bb_random *random, const struct bb_cell *cell, struct bb_plan *plan)
{
    enum { TRIES = 12 };
    static struct bb_reserved reserved;
    struct bb_grant grants[TRIES];
    struct bb_grant_fault fault;
    reserved.box = (struct bb_extent){0};
    for (int i = bb_random_below(random, 3), start; i > 0; i--) {
        start = bb_random_below(random, cell->prbs);
        uint16_t subcarriers = i == 1 ? BB_ALL_SUBCARRIERS : 0x222;
        bb_reserve(&reserved, &(struct bb_reservation){1u << bb_random_below(random, BB_SYMBOLS),
                                                       start,
                                                       1 + bb_random_below(random, cell->prbs - start),
                                                       {subcarriers, subcarriers}});
    }
    int count = 0;
    for (int i = 0; i < TRIES; i++) {
        grants[count] = random_grant(random, cell);
        count += bb_grants_check(cell, grants, count + 1, &fault) && bb_re_map_check(&reserved, &grants[count], &fault);
    }
    bb_plan_make_round(plan, cell, 3, &reserved, grants, count);
    if (!bb_cell_is_sounded(cell))
        add_matrices(random, cell, plan);
}

static void make_slot(struct slot *slot, int round)
{
    struct bb_random random = {(uint64_t)round + 1};
    const struct bb_cell *cell = &slot->cell;
    slot->cell = random_cell(&random, round);
    for (enum bb_buffer i = 0; i < BB_BUFFERS; i++)
        slot->buffers[i] = calloc(bb_buffer_bytes(cell, i, false) + 1, 1);
    slot->work = bb_work_make(cell, bb_tables(), slot->buffers);
    make_plan(&random, cell, slot->buffers[BB_BUFFER_PLAN]);
    const struct bb_plan *plan = slot->work.plan;
    fill(&random, slot->work.beams, bb_buffer_bytes(cell, BB_BUFFER_BEAMS, false) / sizeof(struct bb_complex), 0.3f);
    for (const struct bb_user *user = plan->users; user < plan->users + plan->grant_count; user++)
        for (int i = 0; i < user->transport.elements * user->transport.layers; i++)
            slot->work.qam_indices[user->first_point + i] =
                (uint8_t)bb_random_below(&random, 1 << user->transport.bits_per_symbol);
}

/* As a control channel would. */
static void fill_reserved(const struct bb_work *work)
{
    for (int prb = 0; prb < work->cell.prbs; prb++)
        for (int symbol = 0; symbol < BB_SYMBOLS; symbol++)
            BB_EACH_BIT (k, bb_reserved_subcarriers(&work->plan->reserved, prb, symbol))
                for (int antenna = 0; antenna < work->cell.antennas; antenna++)
                    work->grid[bb_grid_index(work->cell.antennas, prb, antenna, symbol) + k] =
                        bb_cexpj((float)(prb + 3 * symbol + 5 * k + 7 * antenna));
}

static const struct bb_cpu_loops *counted_loops;
static int symbols_sent[2]; /* by whether that worked */

static bool count_symbol(const struct bb_sending_job *job)
{
    bool sent = counted_loops->send_symbol(job);
    symbols_sent[sent]++;
    return sent;
}

/* In four pieces from the last, so that none can overrun into the next unseen. */
static void run_fused(const struct bb_cpu *cpu, const struct bb_work *work, int round)
{
    int prbs = work->cell.prbs, prb = round % prbs, symbol = round % BB_SYMBOLS;
    const struct bb_range pieces[] = {{prb, prbs - prb, symbol, BB_SYMBOLS - symbol},
                                      {0, prb, symbol, BB_SYMBOLS - symbol},
                                      {prb, prbs - prb, 0, symbol},
                                      {0, prb, 0, symbol}};
    memset(work->grid, 0x55, bb_buffer_bytes(&work->cell, BB_BUFFER_GRID, false));
    fill_reserved(work);
    for (int i = 0; i < BB_COUNT(pieces); i++) {
        memset(cpu->scratch, 0x55, round % 16 ? 0 : BB_CPU_SCRATCH_BYTES);
        bb_cpu_modulate_precode_pack(cpu, work, pieces[i]);
    }
}

static void check_slot(const struct bb_cpu *cpu, int round)
{
    struct slot slot;
    make_slot(&slot, round);
    struct bb_work *work = &slot.work;
    struct bb_range all = {0, slot.cell.prbs, 0, BB_SYMBOLS};
    bb_cpu_modulate(cpu, work, all);
    if (bb_cell_is_sounded(&slot.cell))
        bb_cpu_precode(cpu, work, all);
    fill_reserved(work);
    bb_cpu_pack(cpu, work, all);

    size_t bytes = bb_buffer_bytes(&slot.cell, BB_BUFFER_SAMPLES, false);
    size_t clip_bytes = bb_buffer_bytes(&slot.cell, BB_BUFFER_CLIPS, false);
    work->samples = memset(malloc(bytes), 0x55, bytes);
    work->clips = memset(malloc(clip_bytes), 0x55, clip_bytes);
    run_fused(cpu, work, round);
    assert_memory_equal(work->samples, slot.buffers[BB_BUFFER_SAMPLES], bytes);
    assert_memory_equal(work->clips, slot.buffers[BB_BUFFER_CLIPS], clip_bytes);
    free(work->samples);
    free(work->clips);
    for (enum bb_buffer i = 0; i < BB_BUFFERS; i++)
        free(slot.buffers[i]);
}

TEST(it_gives_the_samples_and_clips_of_the_separate_stages)
{
    struct bb_cpu cpu;
    assert_true(bb_cpu_init(&cpu, NULL));
    for (int i = 0; (counted_loops = bb_cpu_loops_at(i)); i++) {
        struct bb_cpu_loops loops = *counted_loops;
        loops.send_symbol = loops.send_symbol ? count_symbol : NULL;
        cpu.loops = &loops;
        symbols_sent[false] = symbols_sent[true] = 0;
        for (int round = 0; round < (!loops.send_symbol ? 40 : full_tests() ? 3000 : 240); round++)
            check_slot(&cpu, round);
        assert_true(!loops.send_symbol || (symbols_sent[true] > 1000 && symbols_sent[false] > 10));
    }
    bb_cpu_free(&cpu);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_gives_the_samples_and_clips_of_the_separate_stages),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
