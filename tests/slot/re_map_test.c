/* RE maps, and the CPU's kernels that follow them, against a walk over a table with a flag for each RE. */
#include <stdlib.h>

#include "kernels/common/cpu/cpu.h"
#include "kernels/pdsch/cpu/stages.h"
#include "kernels/pusch/cpu/stages.h"
#include "tests/support/reserved.h"
#include "tests/support/test.h"

static bool taken[BB_SYMBOLS][BB_MAX_PRBS * BB_SUBCARRIERS];

/* A slot with the scene's reservations, and one with none. */
static struct slot {
    void *buffers[BB_BUFFERS];
    struct bb_work work;
} with, without;

static void make_slot(struct slot *slot, const struct scene *scene, const struct bb_reserved *reserved)
{
    for (int i = 0; i < BB_BUFFERS; i++) {
        size_t bytes = bb_buffer_bytes(&scene->cell, i, false);
        slot->buffers[i] = bytes ? calloc(bytes, 1) : NULL;
    }
    scene_plan(scene, reserved, slot->buffers[BB_BUFFER_PLAN]);
    slot->work = bb_work_make(&scene->cell, bb_tables(), slot->buffers);
}

static struct scene *random_scene(struct bb_random *random, enum bb_direction direction, bool sounded)
{
    struct scene *scene = scene_create(1 + bb_random_below(random, 30), 12);
    scene_randomize(scene, random);
    scene->cell.direction = direction;
    if (sounded)
        scene->cell.weighting = BB_WEIGHTS_SOUNDED;
    memset(taken, 0, sizeof taken);
    for (int i = 0; i < 12; i++) {
        struct bb_reservation res = random_reservation(&scene->cell, random);
        if (!scene_reserve(scene, &res))
            continue;
        BB_EACH_BIT (symbol, res.symbols)
            for (int k = 12 * res.prb_start; k < 12 * (res.prb_start + res.prbs); k++)
                taken[symbol][k] |= res.subcarriers[k / 12 % 2] >> k % 12 & 1;
    }
    make_slot(&with, scene, &scene->reserved);
    make_slot(&without, scene, &(struct bb_reserved){0});
    return scene;
}

static void free_scene(struct scene *scene)
{
    for (int i = 0; i < BB_BUFFERS; i++) {
        free(with.buffers[i]);
        free(without.buffers[i]);
    }
    free(scene);
}

/* Whether it would hold data if nothing were reserved (TS 38.211 7.4.1.1.2). */
static bool is_allocated(const struct bb_grant *grant, int symbol, int k)
{
    int cdm_group = grant->dmrs.type == 1 ? k % 2 : k % 6 / 2;
    return k / 12 >= grant->prb_start && k / 12 < grant->prb_start + grant->prbs && symbol >= grant->symbol_start &&
           symbol < grant->symbol_start + grant->symbols &&
           !(bb_dmrs_symbols(grant) >> symbol & 1 && cdm_group < grant->dmrs.cdm_groups_without_data);
}

/* Returns how many REs the reservations took. */
static int check_map(const struct bb_plan *plan, const struct bb_user *user)
{
    int count = 0, lost = 0;
    for (int symbol = 0; symbol < BB_SYMBOLS; symbol++)
        for (int prb = user->grant.prb_start;; prb++) {
            assert_int_equal(bb_user_first_point(plan, user, prb, symbol), count * user->transport.layers);
            if (prb == user->grant.prb_start + user->grant.prbs)
                break;
            for (int k = 12 * prb; k < 12 * prb + 12; k++) {
                bool allocated = is_allocated(&user->grant, symbol, k), data = allocated && !taken[symbol][k];
                assert_int_equal(bb_user_data_subcarriers(plan, user, prb, symbol) >> k % 12 & 1, data);
                count += data;
                lost += allocated && !data;
            }
        }
    assert_int_equal(user->transport.elements, count);
    return lost;
}

TEST(rate_matching_counts_the_res_left_and_the_block_keeps_its_size)
{
    struct bb_random random = {1};
    int lost = 0;
    for (int round = 0; round < 300; round++) {
        struct scene *scene = random_scene(&random, BB_DOWNLINK, false);
        for (int u = 0; u < scene->count; u++) {
            lost += check_map(with.work.plan, &with.work.plan->users[u]);
            assert_int_equal(with.work.plan->users[u].transport.tb_bits, bb_transport_of(&scene->grants[u]).tb_bits);
        }
        free_scene(scene);
    }
    assert_true(lost > 50000);
}

typedef void stage(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range);

static void run_in_pieces(stage *run, const struct bb_cpu *cpu, const struct bb_work *work, struct bb_random *random)
{
    int prb = bb_random_below(random, work->cell.prbs + 1), symbol = 1 + bb_random_below(random, BB_SYMBOLS - 1);
    for (int i = 0; i < 4; i++)
        run(cpu, work,
            (struct bb_range){i % 2 ? 0 : prb, i % 2 ? prb : work->cell.prbs - prb, i / 2 ? 0 : symbol,
                              i / 2 ? symbol : BB_SYMBOLS - symbol});
}

/* What is not data is as in the slot without reservations. */
static void check_modulated(int u)
{
    const struct bb_work *work = &with.work;
    const struct bb_user *user = &work->plan->users[u];
    const struct bb_complex *points = bb_tables()->points[user->transport.bits_per_symbol / 2 - 1];
    const uint8_t *qam_indices = work->qam_indices + user->first_point;
    for (int symbol = 0; symbol < BB_SYMBOLS; symbol++)
        for (int k = 12 * user->grant.prb_start; k < 12 * (user->grant.prb_start + user->grant.prbs); k++)
            for (int layer = 0; layer < user->transport.layers; layer++) {
                int stream = bb_cell_is_sounded(&work->cell)
                                 ? bb_region_first_layer(bb_work_region(work, k / 12), u) + layer
                                 : user->grant.dmrs.ports[layer];
                size_t at = bb_grid_index(bb_cell_streams(&work->cell), k / 12, stream, symbol) + k % 12;
                struct bb_complex right = !is_allocated(&user->grant, symbol, k) ? without.work.streams[at]
                                          : taken[symbol][k]                     ? bb_cmake(0, 0)
                                                                                 : points[*qam_indices++];
                assert_true(bb_cabs(bb_csub(work->streams[at], right)) < 1e-6f);
            }
}

TEST(modulation_passes_over_reserved_res)
{
    struct bb_random random = {2};
    struct bb_cpu cpu;
    assert_true(bb_cpu_init(&cpu, NULL));
    for (int round = 0; (cpu.loops = bb_cpu_loops_at(round / 60)); round++) {
        struct scene *scene = random_scene(&random, BB_DOWNLINK, round % 2);
        for (const struct bb_user *user = with.work.plan->users; user < with.work.plan->users + scene->count; user++)
            for (int i = 0; i < user->transport.elements * user->transport.layers; i++)
                with.work.qam_indices[user->first_point + i] =
                    (uint8_t)bb_random_below(&random, 1 << user->transport.bits_per_symbol);
        memset(with.work.streams, 0x7f, /* what an earlier slot left */
               bb_grid_index(bb_cell_streams(&scene->cell), scene->cell.prbs, 0, 0) * sizeof(struct bb_complex));
        run_in_pieces(bb_cpu_modulate, &cpu, &with.work, &random);
        run_in_pieces(bb_cpu_modulate, &cpu, &without.work, &random);
        for (int u = 0; u < scene->count; u++)
            check_modulated(u);
        free_scene(scene);
    }
    bb_cpu_free(&cpu);
}

static void receive_noise(const struct bb_work *work)
{
    struct bb_random random = {3};
    for (size_t i = 0; i < bb_grid_index(work->cell.max_layers, work->cell.prbs, 0, 0); i++)
        work->streams[i] = bb_cexpj(7 * (float)bb_random_uniform(&random));
    for (int i = 0; i < work->plan->user_count * BB_MAX_USER_LAYERS; i++)
        work->tracks[i] = (struct bb_track){.gain = {1, 0}, .sinr = 1};
    for (int i = 0; i < work->cell.prbs * work->cell.max_layers; i++)
        work->sinr[i].mean = 3;
}

/* Returns how many of them are not zero. */
static int check_llrs(int u)
{
    const struct bb_user *user = &with.work.plan->users[u];
    const int8_t *llrs = with.work.llrs + user->first_llr;
    const int8_t *all = without.work.llrs + without.work.plan->users[u].first_llr;
    int heard = 0;
    for (int symbol = 0; symbol < BB_SYMBOLS; symbol++)
        for (int k = 0; k < 12 * with.work.cell.prbs; k++)
            for (int i = 0;
                 is_allocated(&user->grant, symbol, k) && i < user->transport.layers * user->transport.bits_per_symbol;
                 i++, all++) {
                if (taken[symbol][k])
                    continue;
                heard += *llrs != 0;
                assert_int_equal(*llrs++, *all);
            }
    return heard;
}

TEST(demapping_passes_over_reserved_res)
{
    struct bb_random random = {4};
    struct bb_cpu cpu;
    int heard = 0;
    assert_true(bb_cpu_init(&cpu, NULL));
    for (int round = 0; (cpu.loops = bb_cpu_loops_at(round / 30)); round++) {
        struct scene *scene = random_scene(&random, BB_UPLINK, true);
        receive_noise(&with.work);
        receive_noise(&without.work);
        run_in_pieces(bb_cpu_demap, &cpu, &with.work, &random);
        run_in_pieces(bb_cpu_demap, &cpu, &without.work, &random);
        for (int u = 0; u < scene->count; u++)
            heard += check_llrs(u);
        free_scene(scene);
    }
    assert_true(heard > 100000);
    bb_cpu_free(&cpu);
}

TEST(reservations_may_be_as_scattered_as_they_like)
{
    struct bb_reserved reserved;
    memset(&reserved, 0xff, sizeof reserved); /* what an earlier slot left */
    reserved.box = (struct bb_extent){0};
    for (int prb = BB_MAX_PRBS - 1; prb >= 0; prb -= 2)
        bb_reserve(&reserved, &(struct bb_reservation){1, prb, 1, {1, 1}});
    bb_reserve(&reserved, &(struct bb_reservation){2, 2, 6, {1, 3}});
    assert_int_equal(bb_reserved_among(&reserved, &(struct bb_reservation){7, 0, BB_MAX_PRBS, {0xfff, 0xfff}}),
                     138 + 3 * 1 + 3 * 2);
    assert_int_equal(bb_reserved_among(&reserved, &(struct bb_reservation){2, 3, 2, {0xfff, 2}}), 2);
}

TEST(a_grant_that_cannot_be_sent_round_reservations_is_refused)
{
    struct bb_cell cell = scene_cell(24, 1);
    struct bb_grant grant = bb_grant_default(&cell);
    struct bb_reserved reserved = {0};
    struct bb_grant_fault fault;
    /* Between the pilots of port 0, and then four symbols of 20 PRBs. */
    bb_reserve(&reserved, &(struct bb_reservation){1 << 2, 0, 24, {0xaaa, 0xaaa}});
    bb_reserve(&reserved, &(struct bb_reservation){0xf0, 2, 20, {0xfff, 0xfff}});
    assert_true(bb_re_map_check(&reserved, &grant, &fault));
    grant.mcs = 28;
    assert_false(bb_re_map_check(&reserved, &grant, &fault));
    assert_non_null(strstr(fault.reason, "only 2496 of its 3456 resource elements"));
    grant.rv = 2;
    assert_true(bb_re_map_check(&reserved, &grant, &fault));
    grant.dmrs.additional_position = 2;
    assert_false(bb_re_map_check(&reserved, &grant, &fault));
    assert_non_null(strstr(fault.reason, "in symbol 7 falls on PRB 2,"));

    grant.dmrs.additional_position = 1;
    bb_reserve(&reserved, &(struct bb_reservation){0x37fb, 0, 24, {0xfff, 0xfff}});
    assert_false(bb_re_map_check(&reserved, &grant, &fault));
    assert_non_null(strstr(fault.reason, "only 0 of"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rate_matching_counts_the_res_left_and_the_block_keeps_its_size),
        cmocka_unit_test(modulation_passes_over_reserved_res),
        cmocka_unit_test(demapping_passes_over_reserved_res),
        cmocka_unit_test(reservations_may_be_as_scattered_as_they_like),
        cmocka_unit_test(a_grant_that_cannot_be_sent_round_reservations_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
