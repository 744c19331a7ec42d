/* What `reencode` and `reprecode` make of decoded blocks, against what the emulated UE has sent. */
#include <stdlib.h>

#include "emulator/ue_pusch.h"
#include "kernels/sic/cpu/stages.h"
#include "phy/sic/sic.h"
#include "tests/support/test.h"
#include "tests/support/ulsch.h"

enum { PRBS = 24 };

static struct bb_complex sent[PRBS * BB_MAX_USER_LAYERS * BB_PRB_ELEMENTS];
static struct bb_code_block_status statuses[BB_MAX_CODE_BLOCKS];

static void send_block(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_random *random)
{
    const struct bb_user *user = work->plan->users;
    const struct bb_pusch_uci *asked = &user->grant.uci;
    struct bb_uci uci = {0};
    uci.fields[BB_UCI_HARQ].count = asked->harq_bits;
    uci.fields[BB_UCI_CSI1].count = asked->csi1_bits;
    uci.fields[BB_UCI_CSI2].count = asked->csi2_bits;
    size_t count = (size_t)user->transport.tb_bits / 8;
    enum bb_crc kind = bb_transport_crc(&user->transport);
    bb_random_bytes(random, work->bytes, count);
    bb_crc_write(kind, bb_crc(kind, work->bytes, count), work->bytes + count);
    struct bb_ue_pusch *ue = bb_ue_pusch_create(PRBS);
    bb_ue_pusch_send(ue, cpu, work->plan, user, work->bytes, &uci, sent);
    bb_ue_pusch_destroy(ue);
}

/* Returns how many values of the first grant are known. */
static int check_known(const struct bb_work *work)
{
    const struct bb_sic *sic = bb_sic_of(work->plan);
    int count = 0, layers = work->plan->users->transport.layers;
    for (int prb = 0; prb < PRBS; prb++) {
        const struct bb_region *region = bb_work_region(work, prb);
        for (int row = 0; row < region->layers * BB_SYMBOLS; row++) {
            int layer = row / BB_SYMBOLS, symbol = row % BB_SYMBOLS;
            struct bb_complex values[BB_SUBCARRIERS];
            unsigned known = bb_fill_known_row(work, region, layer, prb, symbol, values);
            assert_true(!known || sic->users[region->user[layer]].grant == 0);
            const struct bb_complex *expected = sent + bb_grid_index(layers, prb, region->user_layer[layer], symbol);
            for (int k = 0; k < BB_SUBCARRIERS; k++)
                assert_true(bb_cabs(known >> k & 1 ? bb_csub(values[k], expected[k]) : values[k]) < 1e-3f);
            count += bb_popcount(known);
        }
    }
    return count;
}

/* Of the code blocks that have passed, less those that UCI may have spoilt. */
static void expect_known(const struct bb_user *user, int known)
{
    const struct bb_transport *transport = &user->transport;
    const struct bb_uci_layout *uci = &user->pusch.layout;
    int passed = 0, clean = 0, all = transport->elements * transport->layers;
    for (int block = 0; block < transport->blocks; block++)
        passed +=
            statuses[block].ok * (bb_code_block_start(transport, block + 1) - bb_code_block_start(transport, block));
    passed /= transport->bits_per_symbol;
    for (int symbol = 0; symbol < BB_SYMBOLS; symbol++)
        clean += uci->symbols[symbol].res && !bb_uci_res_in(uci, symbol) && !uci->symbols[symbol].taken[BB_ULSCH_HARQ];
    if (user->grant.transform_precoding)
        assert_int_equal(known, passed == all ? clean * user->grant.prbs * BB_SUBCARRIERS : 0);
    else
        assert_between(known, passed - bb_harq_punctures(uci) * uci->res[BB_ULSCH_HARQ] * transport->layers, passed);
}

static void check_random_grant(const struct bb_cpu *cpu, struct bb_random *random)
{
    struct scene *scene = scene_create(PRBS, 4);
    scene->cell.sic = true;
    struct bb_grant *grant = scene_add(scene, 0, 0, 1 + bb_random_below(random, 2));
    do
        randomize_ulsch(&scene->cell, grant, random);
    while (grant->uci.without_data && (scene->count = 0, grant = scene_add(scene, 0, 0, 1)));
    scene_add(scene, 5, 2, 1);
    void *buffers[BB_BUFFERS], *memory = calloc(1, bb_buffers_place(&scene->cell, false, BB_ALL_BUFFERS, NULL, NULL));
    bb_buffers_place(&scene->cell, false, BB_ALL_BUFFERS, memory, buffers);
    struct bb_plan *plan = buffers[BB_BUFFER_PLAN];
    struct bb_work work = bb_work_make(&scene->cell, bb_tables(), buffers);
    struct bb_job job;
    bb_plan_make(plan, &scene->cell, bb_random_below(random, 20), scene->grants, scene->count);
    assert_true(bb_job_make(&job, &scene->cell, plan, false));
    send_block(cpu, &work, random);
    for (int block = 0; block < plan->blocks; block++)
        statuses[block].ok = block < plan->users->transport.blocks && bb_random_below(random, 5);
    assert_true(bb_sic_plan(&job, plan, statuses, NULL));
    bb_cpu_reencode(cpu, &work, (struct bb_range){.count = plan->blocks});
    bb_cpu_reprecode(cpu, &work, (struct bb_range){.count = plan->user_count});
    expect_known(plan->users, check_known(&work));
    free(memory);
    free(scene);
}

TEST(the_blocks_that_passed_give_what_was_sent_with_uci_ptrs_hops_and_transform_precoding)
{
    struct bb_random random = {1};
    for (int index = 0; bb_cpu_loops_at(index); index++) {
        struct bb_cpu cpu;
        assert_true(bb_cpu_init(&cpu, bb_cpu_loops_at(index)));
        for (int i = 0; i < (full_tests() ? 1000 : 60); i++)
            check_random_grant(&cpu, &random);
        bb_cpu_free(&cpu);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_blocks_that_passed_give_what_was_sent_with_uci_ptrs_hops_and_transform_precoding),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
