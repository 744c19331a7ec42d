/* Successive interference cancellation through the engine, in each kind of cell and on each kind of pool. */
#include "tests/support/sounded.h"

static struct outcome {
    int good, saved;             /* of the last user's blocks */
    int retransmissions_at_once; /* of those that were sent again, how many passed without SIC */
    uint32_t hash;
} outcome;

static void inspect(const struct scene *scene, const struct bb_slot_result *result)
{
    (void)scene;
    for (int i = 0; i < result->block_count; i++) {
        const struct bb_block *block = &result->blocks[i];
        bool is_last = i == result->block_count - 1;
        outcome.good += is_last && block->crc_ok;
        outcome.saved += is_last && block->saved_by_sic;
        outcome.retransmissions_at_once += is_last && block->transmissions > 1 && block->crc_ok && !block->saved_by_sic;
        outcome.hash = hash_byte(hash_byte(outcome.hash, block->measured.ldpc_iterations), block->crc_ok);
    }
}

static struct outcome run(struct scene *scene)
{
    outcome = (struct outcome){.hash = HASH_START};
    scene->inspect = inspect;
    run_and_free(scene);
    return outcome;
}

enum kind {
    PLAIN,
    PORTABLE,
    PACKED,
    BEAMS,
    IRC,
    UCI,
    PTRS,
    HOPS,
    ONE_OCCASION,
    DATA_BESIDE_PILOTS,
    TWO_LAYERS,
    PRECODED,
    SOUNDED,
    SOUNDED_PACKED,
    KINDS
};

static void vary_grant(struct bb_grant *grant, enum kind kind, int user)
{
    if (kind == UCI)
        grant->uci = (struct bb_pusch_uci){1 + user, 8, 0, 6, 6, 6, 1, false};
    if (kind == PTRS)
        grant->ptrs = (struct bb_ptrs){.time_density = 2, .frequency_density = 2, .re_offset = user};
    if (kind == HOPS) {
        grant->prbs /= 2;
        grant->second_hop_prb = (struct bb_optional){true, grant->prbs};
    }
    if (kind == ONE_OCCASION)
        grant->dmrs.additional_position = 0;
    if (kind == DATA_BESIDE_PILOTS)
        grant->dmrs.type = 2;
    grant->transform_precoding = kind == PRECODED;
    grant->pi2_bpsk = kind == PRECODED && user == 0;
}

/* Four layers on four antennas, of which the last user's have too high a rate for what nulling the others leaves. */
static struct scene *crowded_scene(enum kind kind, int prbs, int slots)
{
    struct scene *scene = scene_on_pool(prbs, kind == IRC ? 6 : kind == BEAMS ? 5 : 4);
    scene->cell.sic = true;
    scene->cell.max_layers = 4;
    scene->air.snr_db = kind >= SOUNDED ? 19 : kind == TWO_LAYERS ? 16 : kind == BEAMS || kind == IRC ? 12 : 14;
    scene->air.channel.offset_hz = kind == ONE_OCCASION ? 200 : kind >= SOUNDED ? 0 : 500;
    scene->air.channel.delay_ns = 300;
    scene->slots = slots;
    if (kind >= SOUNDED) {
        scene_crowd(scene, 0, 4, 1);
        scene->silent_slots = 1;
        scene->slots++;
    }
    while (scene->count < (kind == TWO_LAYERS ? 3 : 4))
        scene_add(scene, 0, scene->count, 1 + (kind == TWO_LAYERS && scene->count == 2));
    for (int i = 0; i < scene->count; i++) {
        scene->grants[i].mcs = i + 1 < scene->count ? 1 : 24;
        vary_grant(&scene->grants[i], kind, i);
    }
    scene->portable = kind == PORTABLE;
    scene->cell.beams = kind == BEAMS ? 4 : 0;
    scene->cell.detector = kind == IRC ? BB_DETECTOR_IRC : BB_DETECTOR_MMSE;
    scene->air.interferers = kind == IRC;
    scene->air.inr_db = 15;
    scene->cell.split = kind == PACKED || kind == SOUNDED_PACKED ? BB_SPLIT_7_2 : BB_SPLIT_8;
    scene->cell.iq_bits = 16;
    return scene;
}

static struct outcome run_crowded(enum kind kind, int slots, const char *devices)
{
    struct scene *scene = crowded_scene(kind, 4, slots);
    scene->devices = devices;
    return run(scene);
}

/* An emulated GPU has time for few slots, and must save what a CPU saves of those. */
TEST(a_block_that_nulling_loses_is_saved_in_each_kind_of_cell)
{
    int slots = on_cuda() && !full_tests() ? 2 : 16, saved = 0;
    for (enum kind kind = 0; kind < KINDS; kind++) {
        if (on_cuda() && kind == PORTABLE)
            continue;
        struct outcome own = run_crowded(kind, slots, current_pool);
        if (on_cuda())
            assert_int_equal(own.good, run_crowded(kind, slots, "cpu:1").good);
        else
            assert_true(own.good >= 10 && own.saved >= 6);
        saved += own.saved;
    }
    assert_true(saved >= slots * KINDS / 2);
}

TEST(without_it_only_the_saved_blocks_are_missing)
{
    struct scene *scene = crowded_scene(PLAIN, 4, 4);
    scene->cell.sic = false;
    struct outcome without = run(scene), with = run_crowded(PLAIN, 4, current_pool);
    assert_true(with.saved > 0 && without.saved == 0);
    assert_int_equal(without.good, with.good - with.saved);
}

/* One DM-RS symbol is too few for this Doppler, so the later code blocks fail until the earlier ones are pilots. */
TEST(code_blocks_that_passed_save_the_rest_of_their_transport_block)
{
    struct scene *scene = scene_on_pool(32, 4);
    scene->cell.sic = true;
    scene->air.snr_db = 25;
    scene->air.channel.doppler_hz = 200;
    scene->slots = on_cuda() ? 2 : 8;
    scene_add(scene, 27, 0, 1)->dmrs.additional_position = 0;
    int slots = scene->slots;
    struct outcome own = run(scene);
    assert_true(own.good == slots && own.saved >= slots / 2);
}

/* The last user sends each block twice. */
static void send_twice(struct scene *scene, int64_t number)
{
    static struct bb_grant grants[4];
    if (number == 0)
        memcpy(grants, scene->grants, sizeof grants);
    memcpy(scene->grants, grants, sizeof grants);
    for (int i = 0; i < 4; i++) {
        scene->grants[i].harq_id = 0;
        scene->grants[i].retransmission = number % 2 && i == 3;
        scene->grants[i].rv = number % 2 && i == 3 ? 2 : 0;
    }
}

static struct scene *harq_scene(bool sic, double snr_db, int blocks)
{
    struct scene *scene = crowded_scene(PLAIN, 4, 2 * blocks);
    scene->cell.sic = sic;
    scene->cell.harq_blocks = 16;
    scene->air.snr_db = snr_db;
    scene->regrant = send_twice;
    return scene;
}

/* No first transmission passes. The first pass over the second gains from what SIC has left of the first, and SIC then
 * puts its own LLRs in place of that pass's. */
TEST(harq_keeps_the_soft_bits_that_sic_has_improved)
{
    int blocks = on_cuda() ? 3 : 24;
    struct outcome with = run(harq_scene(true, 5, blocks)), without = run(harq_scene(false, 5, blocks));
    if (on_cuda()) {
        struct scene *scene = harq_scene(true, 5, blocks);
        scene->devices = "cpu:1";
        struct outcome expected = run(scene);
        assert_true(with.good == expected.good && with.saved == expected.saved && with.good > without.good);
        return;
    }
    assert_true(with.retransmissions_at_once >= without.retransmissions_at_once + 4);
    assert_true(with.good >= with.retransmissions_at_once + 4);
}

static struct scene *scene_to_spread(enum kind kind)
{
    struct scene *scene = kind == KINDS ? harq_scene(true, 5, 2) : crowded_scene(kind, 12, 2);
    scene->tuning.crossovers.peer_from_bytes = 1;
    return scene;
}

/* KINDS stands for HARQ. */
TEST(three_devices_save_what_one_saves_however_they_cut_the_slot)
{
    static const enum kind kinds[] = {SOUNDED_PACKED, KINDS, BEAMS, UCI, PRECODED, ONE_OCCASION, IRC};
    for (int i = 0; i < (on_cuda() && !full_tests() ? 1 : BB_COUNT(kinds)); i++) {
        struct outcome whole = run(scene_to_spread(kinds[i]));
        assert_true(whole.saved > 0);
        for (enum bb_policy policy = 0; policy <= BB_POLICY_TASK; policy++) {
            if (policy == BB_POLICY_FRAME)
                continue;
            struct scene *scene = scene_to_spread(kinds[i]);
            scene->devices = on_cuda() ? "cuda:0,cuda:0,cuda:0" : "cpu:1,cpu:2,cpu:1";
            scene->tuning.policy = policy;
            scene->tuning.spread = BB_SPREAD_ALWAYS;
            scene->tuning.peer_access = (i + (int)policy) % 2 ? BB_SWITCH_ON : BB_SWITCH_OFF;
            assert_int_equal(run(scene).hash, whole.hash);
        }
    }
}

/* scene_run fails the test on a wrong block. These are the smallest, and have a 16-bit CRC. */
TEST(no_wrong_block_passes_among_many_that_fail)
{
    if (on_cuda())
        return;
    struct scene *scene = scene_on_pool(24, 2);
    scene->cell.sic = true;
    scene->air.snr_db = -7;
    scene->slots = full_tests() ? 20000 : 20;
    for (int i = 0; i < 2 * 24; i++) {
        struct bb_grant *grant = scene_add(scene, i % 2 * 4, i % 2, 1);
        grant->prb_start = i / 2;
        grant->prbs = 1;
    }
    struct tally tally = run_and_free(scene);
    assert_between(tally.good, tally.sent / 20.0, tally.sent / 2.0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_block_that_nulling_loses_is_saved_in_each_kind_of_cell),
        cmocka_unit_test(without_it_only_the_saved_blocks_are_missing),
        cmocka_unit_test(code_blocks_that_passed_save_the_rest_of_their_transport_block),
        cmocka_unit_test(harq_keeps_the_soft_bits_that_sic_has_improved),
        cmocka_unit_test(three_devices_save_what_one_saves_however_they_cut_the_slot),
        cmocka_unit_test(no_wrong_block_passes_among_many_that_fail),
    };
    return RUN_ON_POOLS(tests, "cpu:1", "cuda:0");
}
