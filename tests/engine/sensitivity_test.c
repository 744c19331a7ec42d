/* The SNR that the receiver needs, on the cpu device. tests/engine/estimator_test.c holds the cuda device to it. */
#include <stdlib.h>

#include "tests/support/link.h"
#include "tests/support/test.h"

static double threshold_db(struct link link, int slots)
{
    link.scene->slots = slots;
    double snr_db = link_find_threshold(&link).snr_db;
    free(link.scene);
    return snr_db;
}

/* Each limit is about half a decibel above what is needed. If the receiver gains so much that another decibel of noise
 * passes, lower the limit. */
TEST(a_loss_of_one_decibel_is_noticed)
{
    static const struct {
        enum link_scenario scenario;
        int prbs, slots;
        double limit_db;
    } cases[] = {{LINK_QAM16_4X2, 24, 200, 8.1}, {LINK_QAM64_16X8, 6, 40, 5.2}, {LINK_WEAK_AND_FAST, 24, 120, -8.95}};
    for (int i = 0; i < BB_COUNT(cases); i++) {
        double needed_db[2];
        for (int worse = 0; worse < 2; worse++) {
            struct link link = {.scene = link_scene(cases[i].scenario, cases[i].prbs), .extra_noise_db = worse};
            link.scene->air.snr_db = cases[i].limit_db;
            needed_db[worse] = threshold_db(link, cases[i].slots);
        }
        print_message("needs %.2f dB, and %.2f with 1 dB more noise; the limit is %.2f\n", needed_db[0], needed_db[1],
                      cases[i].limit_db);
        assert_true(needed_db[0] <= cases[i].limit_db);
        assert_true(needed_db[1] > cases[i].limit_db);
    }
}

TEST(offsets_that_differ_between_two_users_cost_under_a_decibel)
{
    struct link plain = {.scene = link_scene(LINK_QAM16_4X2, 12)};
    struct link offset = {.scene = link_scene(LINK_QAM16_4X2, 12),
                          .users = {{.late = 0.5, .offset_hz = 500}, {.late = -0.1, .offset_hz = -500}}};
    assert_between(threshold_db(offset, 150) - threshold_db(plain, 150), -0.5, 1);
}

TEST(half_as_many_beams_as_antennas_cost_under_half_a_decibel)
{
    double sinr_db[2];
    for (int reduce = 0; reduce < 2; reduce++) {
        struct link link = {.scene = scene_create(8, 64)};
        link.scene->cell.beams = 32 * reduce;
        link.scene->air.channel.model = BB_CHANNEL_TDLC300;
        link.scene->air.snr_db = -6;
        link.scene->dump = true;
        for (int port = 0; port < 4; port++)
            scene_add(link.scene, 16, port, 1);
        sinr_db[reduce] = link_run(&link).users[0].true_sinr_db;
        free(link.scene);
    }
    assert_between(sinr_db[0] - sinr_db[1], -0.3, 0.5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_loss_of_one_decibel_is_noticed),
        cmocka_unit_test(offsets_that_differ_between_two_users_cost_under_a_decibel),
        cmocka_unit_test(half_as_many_beams_as_antennas_cost_under_half_a_decibel),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
