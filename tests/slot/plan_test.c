#include <stdlib.h>

#include "tests/support/scene.h"
#include "tests/support/test.h"

static struct bb_plan plan;

static void check_prb(const struct scene *scene, int prb)
{
    int layers = 0;
    for (int u = 0; u < scene->count; u++) {
        const struct bb_grant *grant = &scene->grants[u];
        if (prb < grant->prb_start || prb >= grant->prb_start + grant->prbs)
            continue;
        const struct bb_region *region = &plan.regions[plan.region_of_prb[prb]];
        assert_in_range(prb, region->prb_start, region->prb_start + region->prbs - 1);
        assert_true(!scene->cell.beams || region->prb_start / BB_MAX_BEAM_PRBS == prb / BB_MAX_BEAM_PRBS);
        for (int l = 0; l < grant->dmrs.layers; l++, layers++) {
            assert_int_equal(region->user[layers], u);
            assert_int_equal(region->user_layer[layers], l);
        }
    }
    assert_int_equal(plan.region_of_prb[prb] == BB_NO_REGION ? 0 : plan.regions[plan.region_of_prb[prb]].layers,
                     layers);
}

TEST(each_prb_has_the_layers_that_its_grants_put_there)
{
    struct bb_random random = {1};
    for (int i = 0; i < 300; i++) {
        struct scene *scene = scene_create(1 + bb_random_below(&random, BB_MAX_PRBS), 24);
        scene->cell.beams = i % 2 * 16;
        scene_randomize(scene, &random);
        bb_plan_make(&plan, &scene->cell, i, scene->grants, scene->count);
        for (int prb = 0; prb < scene->cell.prbs; prb++)
            check_prb(scene, prb);
        for (const struct bb_user *user = plan.users; user < plan.users + plan.user_count; user++) {
            assert_ptr_equal(bb_plan_user_of_block(&plan, user->first_block), user);
            assert_ptr_equal(bb_plan_user_of_block(&plan, user->first_block + user->transport.blocks - 1), user);
        }
        assert_true((size_t)plan.llrs <= bb_buffer_bytes(&scene->cell, BB_BUFFER_LLRS, false));
        free(scene);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_prb_has_the_layers_that_its_grants_put_there),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
