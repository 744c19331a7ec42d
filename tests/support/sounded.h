/* What the tests of sounding through the engine share. Each runs on the cpu device, and again on the cuda device. */
#ifndef BB_TESTS_SOUNDED_H
#define BB_TESTS_SOUNDED_H

#include <stdlib.h>

#include "tests/support/scene.h"
#include "tests/support/test.h"

static bool on_cuda;

/* At 25 dB, with each user's own timing. Slot 0 only sounds, and slot 1 has the grants. */
static inline struct scene *sounded_scene(int prbs, int antennas)
{
    if (on_cuda)
        need_gpus(1);
    struct scene *scene = scene_create(prbs, antennas);
    scene->devices = on_cuda ? "cuda:0" : "cpu:2";
    scene->air.snr_db = 25;
    scene->air.channel.timing_ns = 100;
    scene->silent_slots = 1;
    return scene;
}

static inline struct tally run_and_free(struct scene *scene)
{
    struct tally tally = scene_run(scene);
    free(scene);
    return tally;
}

#define RUN_ON_BOTH_DEVICES(tests)                                                                                     \
    (cmocka_run_group_tests_name("cpu", tests, NULL, NULL)                                                             \
         ? 1                                                                                                           \
         : (on_cuda = true, cmocka_run_group_tests_name("cuda", tests, NULL, NULL)))

#endif
