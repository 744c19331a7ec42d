/* PUSCH with UCI and with transform precoding through the engine, in each kind of cell and on each kind of pool. */
#include "tests/support/ulsch.h"

#include "engine/state.h"
#include "tests/support/sounded.h"

static struct tally expect_all(struct scene *scene)
{
    scene->tuning.spread = strchr(current_pool, ',') ? BB_SPREAD_ALWAYS : scene->tuning.spread;
    struct tally tally = run_and_free(scene);
    assert_true(tally.sent + tally.uci.sent > 0);
    assert_int_equal(tally.good, tally.sent);
    assert_int_equal(tally.uci.good, tally.uci.sent);
    return tally;
}

struct variety {
    struct bb_random random;
    struct bb_grant plain[BB_MAX_USERS];
    uint32_t hash; /* of how many iterations each code block took, in which a changed LLR would show */
};

static void vary(struct scene *scene, int64_t number)
{
    struct variety *variety = scene->context;
    if (number == 0)
        memcpy(variety->plain, scene->grants, sizeof variety->plain);
    for (int i = 0; i < scene->count; i++) {
        scene->grants[i] = variety->plain[i];
        randomize_ulsch(&scene->cell, &scene->grants[i], &variety->random);
    }
}

static void add_to_hash(const struct scene *scene, const struct bb_slot_result *result)
{
    struct variety *variety = scene->context;
    for (int i = 0; i < result->block_count; i++)
        variety->hash = hash_byte(variety->hash, result->blocks[i].measured.ldpc_iterations);
}

/* Three users side by side, of whom one has two layers. */
static struct scene *varied_scene(int antennas, int slots, struct variety *variety)
{
    struct scene *scene = scene_on_pool(24, antennas);
    scene->cell.max_layers = 4;
    scene->slots = slots;
    scene->regrant = vary;
    scene->inspect = add_to_hash;
    scene->context = variety;
    for (int i = 0; i < 3; i++) {
        struct bb_grant *grant = scene_add(scene, 0, i, 1 + (i == 1));
        grant->prb_start = 7 * i;
        grant->prbs = i < 2 ? 6 : 10;
    }
    return scene;
}

static void pack(struct scene *scene)
{
    scene->cell.split = BB_SPLIT_7_2;
    scene->cell.iq_bits = 16;
}

TEST(random_grants_decode_with_either_split_with_beams_and_with_irc)
{
    struct variety variety = {.random = {1}};
    for (int kind = 0; kind < 4; kind++) {
        struct scene *scene =
            varied_scene(kind == 2 ? 12 : 4, (on_cuda() ? 3 : 12) * (full_tests() ? 20 : 1), &variety);
        if (kind % 2)
            pack(scene);
        scene->cell.beams = kind == 2 ? 8 : 0;
        scene->cell.detector = kind == 3 ? BB_DETECTOR_IRC : BB_DETECTOR_MMSE;
        assert_true(expect_all(scene).uci.sent > 0);
    }
}

TEST(every_cut_gives_what_one_device_gives)
{
    uint32_t alone = 0;
    for (int round = 0; round < 2 * (BB_POLICY_TASK + 1) && strchr(current_pool, ','); round++) {
        static const enum bb_policy policies[] = {BB_POLICY_FRAME, BB_POLICY_LROC, BB_POLICY_SYMBOL, BB_POLICY_TASK};
        struct variety variety = {.random = {2 + (uint64_t)round / 4}};
        struct scene *scene = varied_scene(4, on_cuda() ? 3 : 8, &variety);
        if (round >= 4)
            pack(scene);
        scene->air.snr_db = 22;
        scene->tuning.policy = policies[round % 4];
        assert_int_equal(expect_all(scene).fragmented > 0, round % 4 > 0);
        alone = round % 4 ? alone : variety.hash;
        assert_int_equal(variety.hash, alone);
    }
}

static void note_fusing(void *context, const struct bb_instr *instr, const struct bb_launch *launch)
{
    (void)context;
    (void)launch;
    assert_true(instr->stage != BB_STAGE_UNPACK && instr->stage != BB_STAGE_DEMAP);
}

static void expect_fusing(struct bb_engine *engine)
{
    engine->options.observe = note_fusing;
}

TEST(with_weights_from_sounding_users_may_have_different_sequences)
{
    for (int round = 0; round < 3; round++) {
        struct scene *scene = sounded_scene(24, 16);
        if (round)
            pack(scene);
        scene_crowd(scene, 12, 3, 1);
        scene->grants[0].transform_precoding = scene->grants[1].transform_precoding = true;
        scene->grants[0].dmrs.additional_position = round != 1;
        scene->grants[1].dmrs.id = 9;
        scene->grants[1].prbs = 15;
        scene->grants[1].ptrs = (struct bb_ptrs){round / 2, .groups = round / 2 * 4, .group_samples = round / 2 * 2};
        scene->grants[1].uci = scene->grants[2].uci = (struct bb_pusch_uci){2, 9, 30, 9, 12, 12, 1, false};
        /* A cut by task, which the default policy may choose, is not fused. */
        scene->tuning.policy = BB_POLICY_SYMBOL;
        scene->prepare = round && on_cuda() ? expect_fusing : NULL;
        expect_all(scene);
    }
}

TEST(users_share_pilots_with_one_sequence)
{
    for (int length = 1; length <= 2; length++) {
        struct scene *scene = scene_on_pool(12, 8);
        scene->slots = 1;
        for (int user = 0; user < 4; user++) {
            struct bb_grant *grant = scene_add(scene, 12, user < 3 ? user : 2 * length + 1, 1);
            grant->transform_precoding = true;
            grant->dmrs.length = length;
            grant->dmrs.hopping = BB_DMRS_HOPPING_GROUP;
            grant->dmrs.id = grant->dmrs.ports[0] / 2 % 2;
            grant->dmrs.n_scid = user % 2;
        }
        expect_all(scene);
    }
}

TEST(the_largest_fields_and_grants_decode)
{
    struct scene *scene = scene_on_pool(BB_MAX_DFT_PRBS, 2);
    scene->slots = 1;
    struct bb_grant *grant = scene_add(scene, 10, 0, 1);
    grant->transform_precoding = true;
    grant->uci = (struct bb_pusch_uci){BB_MAX_UCI_BITS, 1013, 361, 2, 8, 12, 1, false};
    expect_all(scene);
}

TEST(a_slot_may_have_no_code_block)
{
    struct scene *scene = scene_on_pool(12, 2);
    scene_add(scene, 4, 0, 1)->uci = (struct bb_pusch_uci){1, 11, 0, 9, 12, 12, 1, true};
    scene_add(scene, 4, 2, 1)->uci = (struct bb_pusch_uci){0, 30, 100, 9, 12, 12, 1, true};
    scene->grants[0].harq_id = 3;
    struct tally tally = expect_all(scene);
    assert_int_equal(tally.sent, 0);
    assert_int_equal(tally.harq[BB_HARQ_NO_ROOM], 0);
}

TEST(one_dmrs_occasion_is_enough_with_a_frequency_offset)
{
    for (int mcs = 1; mcs < 25; mcs += 23) {
        struct scene *scene = scene_on_pool(8, 2);
        scene->air.channel.offset_hz = 900;
        struct bb_grant *grant = scene_add(scene, mcs, 0, 1);
        grant->transform_precoding = grant->pi2_bpsk = true;
        grant->dmrs.additional_position = 0;
        expect_all(scene);
    }
}

TEST(a_silent_user_has_no_uci)
{
    struct scene *scene = scene_on_pool(8, 2);
    scene->air.silent = 1u << BB_PUSCH;
    scene->slots = on_cuda() ? 4 : 100;
    scene_add(scene, 10, 0, 1)->uci = (struct bb_pusch_uci){3, 2, 12, 9, 12, 12, 1, false};
    struct tally tally = run_and_free(scene);
    assert_between(tally.uci.wrong, 0, 3);
    assert_int_equal(tally.uci.good, 0);
}

/* With up to two bits of HARQ-ACK, the emulator's silent user leaves out only those. */
TEST(a_user_that_leaves_out_its_harq_ack_still_has_its_csi)
{
    struct scene *scene = scene_on_pool(8, 2);
    scene->air.silent = 1u << BB_PUSCH;
    int slots = scene->slots = on_cuda() ? 4 : 100;
    scene_add(scene, 10, 0, 1)->uci = (struct bb_pusch_uci){1, 2, 12, 9, 12, 12, 1, false};
    struct tally tally = run_and_free(scene);
    assert_between(tally.uci.wrong, 0, 3);
    assert_int_equal(tally.uci.good, 2 * slots);
}

/* With `beta_harq` 0, random data is a codeword up to every second time. The cases have data and CSI part 2 under
 * HARQ-ACK, several code blocks, two layers and pi/2-BPSK. */
static struct scene *short_harq_scene(int kind, double snr_db)
{
    static const struct {
        int mcs, layers, harq_bits, csi2_bits;
    } cases[] = {{9, 1, 1, 0}, {16, 1, 2, 0}, {27, 1, 2, 0}, {7, 2, 1, 0}, {9, 1, 2, 5}, {12, 1, 1, 30}, {1, 1, 1, 0}};
    struct scene *scene = scene_on_pool(kind == 2 ? 14 : 4, 2);
    scene->cell.max_layers = 2;
    scene->air.channel.model = cases[kind].layers > 1 ? scene->air.channel.model : BB_CHANNEL_AWGN;
    scene->air.snr_db = snr_db;
    scene->slots = on_cuda() ? 3 : strchr(current_pool, ',') ? 10 : 60;
    struct bb_grant *grant = scene_add(scene, cases[kind].mcs, 0, cases[kind].layers);
    grant->transform_precoding = grant->pi2_bpsk = cases[kind].mcs == 1;
    grant->uci = (struct bb_pusch_uci){
        cases[kind].harq_bits, cases[kind].csi2_bits ? 4 : 0, cases[kind].csi2_bits, 0, 12, 12, 1, false};
    return scene;
}

TEST(a_short_harq_ack_is_told_from_what_it_would_puncture)
{
    int sent = 0, good = 0;
    for (int kind = 0; kind < 7; kind++) {
        struct scene *scene = short_harq_scene(kind, 30);
        scene->air.silent = 1u << BB_PUSCH;
        assert_int_equal(run_and_free(scene).uci.wrong, 0);
        scene = short_harq_scene(kind, 30);
        int slots = scene->slots;
        struct tally tally = run_and_free(scene);
        assert_int_equal(tally.uci.wrong, 0);
        sent += slots;
        good += slots - (tally.uci.sent - tally.uci.good);
    }
    assert_between((double)good / sent, 0.75, 1.01);
}

TEST(a_short_harq_ack_of_three_bits_needs_the_blocks_crc)
{
    for (int decodes = 0; decodes < 2; decodes++) {
        struct scene *scene = scene_on_pool(4, 2);
        scene->air.channel.model = BB_CHANNEL_AWGN;
        scene->air.snr_db = 30;
        struct bb_grant *grant = scene_add(scene, 9, 0, 1);
        grant->uci = (struct bb_pusch_uci){.harq_bits = 3, .alpha = 1};
        grant->rv = decodes ? 0 : 1; /* which has too few of the block's own bits */
        struct tally tally = run_and_free(scene);
        assert_int_equal(tally.good, decodes * tally.sent);
        assert_int_equal(tally.uci.good, decodes * tally.uci.sent);
    }
}

TEST(uci_alone_is_heard_where_the_dmrs_is_too_weak)
{
    struct scene *scene = scene_on_pool(2, 2);
    scene->air.channel.model = BB_CHANNEL_AWGN;
    scene->air.snr_db = -6;
    scene->slots = on_cuda() ? 5 : 30;
    scene_add(scene, 0, 0, 1)->uci = (struct bb_pusch_uci){.csi1_bits = 5, .without_data = true};
    expect_all(scene);
}

/* Each transmission has other UCI, and the second a reserved MCS and another waveform. */
static void send_again(struct scene *scene, int64_t number)
{
    struct bb_grant *grant = scene->grants;
    grant->uci = (struct bb_pusch_uci){number ? 2 : 5, number ? 20 : 4, 0, 9, 14, 0, 1, false};
    if (!number)
        return;
    struct bb_tb_format first = bb_tb_format_of(grant);
    grant->retransmission = grant->transform_precoding = true;
    grant->rv = 2;
    grant->mcs = 30;
    grant->coding = bb_tb_format_resent(grant, first);
}

TEST(transmissions_with_different_uci_are_combined)
{
    for (int combines = 0; combines < 2; combines++) {
        struct scene *scene = scene_on_pool(12, 1);
        scene->cell.harq_blocks = 4 * combines;
        scene->air.channel.model = BB_CHANNEL_AWGN;
        scene->air.snr_db = 9.5;
        scene->regrant = send_again;
        scene_add(scene, 20, 0, 1)->harq_id = 0;
        struct tally tally = run_and_free(scene);
        assert_int_equal(tally.good, combines);
        assert_int_equal(tally.uci.good, 4);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_grants_decode_with_either_split_with_beams_and_with_irc),
        cmocka_unit_test(every_cut_gives_what_one_device_gives),
        cmocka_unit_test(with_weights_from_sounding_users_may_have_different_sequences),
        cmocka_unit_test(users_share_pilots_with_one_sequence),
        cmocka_unit_test(the_largest_fields_and_grants_decode),
        cmocka_unit_test(a_slot_may_have_no_code_block),
        cmocka_unit_test(one_dmrs_occasion_is_enough_with_a_frequency_offset),
        cmocka_unit_test(a_silent_user_has_no_uci),
        cmocka_unit_test(a_user_that_leaves_out_its_harq_ack_still_has_its_csi),
        cmocka_unit_test(a_short_harq_ack_is_told_from_what_it_would_puncture),
        cmocka_unit_test(a_short_harq_ack_of_three_bits_needs_the_blocks_crc),
        cmocka_unit_test(uci_alone_is_heard_where_the_dmrs_is_too_weak),
        cmocka_unit_test(transmissions_with_different_uci_are_combined),
    };
    return RUN_ON_POOLS(tests, "cpu:2", "cpu:1,cpu:1,cpu:1", "cuda:0,cuda:0");
}
