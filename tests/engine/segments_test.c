/* Grants with hops, gaps, interleaved VRBs and PT-RS through the engine, in each kind of cell. */
#include "tests/support/sounded.h"

static void hop(struct bb_grant *grant, int first, int second, int prbs)
{
    grant->prb_start = first;
    grant->second_hop_prb = (struct bb_optional){true, second};
    grant->prbs = prbs;
}

static void scatter(struct bb_grant *grant, int first, int prbs, uint32_t bitmap)
{
    grant->prb_start = first;
    grant->prb_bitmap = (struct bb_bit_string){grant->prbs = prbs, {bitmap}};
}

static void interleave(struct bb_grant *grant, int first, int prbs)
{
    grant->vrb_bundle = 2;
    grant->bwp_start = 1;
    grant->bwp_prbs = 21;
    grant->prb_start = first;
    grant->prbs = prbs;
}

static void add_ptrs(struct bb_grant *grant)
{
    grant->ptrs = (struct bb_ptrs){.time_density = 2, .frequency_density = 2, .re_offset = 1};
}

static double expect_all(struct scene *scene)
{
    scene->tuning.spread = strchr(current_pool, ',') ? BB_SPREAD_ALWAYS : scene->tuning.spread;
    struct tally tally = run_and_free(scene);
    assert_true(tally.sent + tally.downlink.sent > 0);
    assert_int_equal(tally.good, tally.sent);
    assert_int_equal(tally.downlink.good, tally.downlink.sent);
    return tally.mean_sinr_db;
}

/* Two users who swap their PRBs in the middle of the slot, and one with gaps. */
static struct scene *hopping(int antennas, int mcs)
{
    struct scene *scene = scene_on_pool(24, antennas);
    scene->cell.max_layers = 2;
    hop(scene_add(scene, mcs, 0, 1), 0, 18, 6);
    hop(scene_add(scene, mcs, 0, 1), 18, 0, 6);
    scatter(scene_add(scene, mcs, 0, 1), 6, 12, 0xf33);
    add_ptrs(&scene->grants[1]);
    add_ptrs(&scene->grants[2]);
    return scene;
}

TEST(hops_and_gaps_decode_with_beams_and_with_irc)
{
    struct scene *scene = hopping(16, 20);
    scene->cell.beams = 6;
    expect_all(scene);
    scene = hopping(4, 20);
    scene->cell.detector = BB_DETECTOR_IRC;
    expect_all(scene);
}

TEST(users_who_take_turns_need_no_antennas_to_tell_them_apart)
{
    struct scene *together = hopping(1, 10), *apart = hopping(1, 10);
    together->air.channel.model = apart->air.channel.model = BB_CHANNEL_FLAT;
    apart->grants[0].second_hop_prb.value = 0;
    apart->grants[1].second_hop_prb.value = 18;
    double alone = expect_all(apart);
    assert_between(expect_all(together), alone - 1.5, alone + 1.5);
}

TEST(hops_and_gaps_decode_with_weights_from_sounding)
{
    for (int round = 0; round < 3; round++) {
        struct scene *scene = sounded_scene(24, 16);
        scene->cell.split = round ? BB_SPLIT_7_2 : BB_SPLIT_8;
        scene->cell.iq_bits = 16;
        scene_crowd(scene, 12, 3, 1);
        hop(&scene->grants[0], 0, 12, 12);
        hop(&scene->grants[1], 4, 8, 10);
        scatter(&scene->grants[2], 0, 24, 0xf00f3c);
        scene->cell.max_layers = 4;
        /* Without these two, a GPU fuses its stages. */
        if (round < 2)
            add_ptrs(&scene->grants[2]);
        else
            scene->grants[0].dmrs.symbols = scene->grants[1].dmrs.symbols = scene->grants[2].dmrs.symbols = 0x451;
        expect_all(scene);
    }
}

TEST(the_downlink_sends_them_with_either_precoding)
{
    for (int round = 0; round < 4; round++) {
        struct scene *scene = sounded_scene(24, 8);
        scene->cell.split = round % 2 ? BB_SPLIT_7_2 : BB_SPLIT_8;
        scene->cell.iq_bits = 16;
        scene_crowd(scene, 12, 2, 2);
        if (round < 2)
            scene->downlink.weighting = BB_WEIGHTS_PLAIN;
        interleave(&scene->grants[0], 2, 15);
        scene->grants[0].dmrs.reference_prb = 1;
        scatter(&scene->grants[1], 0, 24, 0xf00f3c);
        add_ptrs(&scene->grants[0]);
        add_ptrs(&scene->grants[1]);
        scene_mirror(scene);
        scene->count = 0;
        expect_all(scene);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hops_and_gaps_decode_with_beams_and_with_irc),
        cmocka_unit_test(users_who_take_turns_need_no_antennas_to_tell_them_apart),
        cmocka_unit_test(hops_and_gaps_decode_with_weights_from_sounding),
        cmocka_unit_test(the_downlink_sends_them_with_either_precoding),
    };
    return RUN_ON_POOLS(tests, "cpu:2", "cpu:1,cpu:1,cpu:1", "cuda:0", "cuda:0,cuda:0");
}
