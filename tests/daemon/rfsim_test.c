/* The real daemon's simulated radio. A PDSCH and a PUSCH with the same grant are the same signal, so a UE that sends
 * back what it hears, N_TA,offset earlier, has its blocks decoded. */
#include <signal.h>
#include <unistd.h>

#include "base/random.h"
#include "tests/support/rfsim_ue.h"
#include "tests/support/scene.h"
#include "tests/support/site.h"

#define USERS(ports) "users: [{rnti: 1, mcs: 12, dmrs: {ports: " ports "}}]"
#define SIMULATED(cell, fronthaul, rfsim, ports)                                                                       \
    "- {name: a, pci: 7, prbs: 12, " cell ", fronthaul: {transport: rfsim, listen: '@:4043', " fronthaul               \
    " rfsim: {" rfsim "}},\n"                                                                                          \
    "   uplink: {" USERS(ports) "}, downlink: {level_dbfs: -15, " USERS(ports) "}}\n"
#define PATIENT "stall_ms: 600000, "
#define USUAL(rfsim) SIMULATED("scs_khz: 30, antennas: 1", "", rfsim, "[0]")

/* At 7.68 Msample/s. */
enum { SLOT = 3840, N_TA = 100, ECHOES = 12 };

static void configure(const char *cells)
{
    site_configure("pool: {devices: [cpu:1], hang_ms: 0}\ncells:\n%s", cells);
}

static void start(const char *cells)
{
    configure(cells);
    site_start();
}

static void reload(const char *cells)
{
    configure(cells);
    assert_done("reload", NULL);
}

static struct rfsim_ue join(void)
{
    struct rfsim_ue ue;
    assert_true(rfsim_ue_connect(&ue, air_address(), 4043));
    return ue;
}

static int64_t count(const char *key)
{
    char path[64];
    snprintf(path, sizeof path, "cells.a.%s", key);
    return site_number("stats", path);
}

/* The downlink has no gap, whatever happens between two calls. */
static void hear(struct rfsim_ue *ue)
{
    int64_t next = ue->count == 1 ? ue->first : ue->timestamp + ue->count;
    assert_true(rfsim_ue_hear(ue));
    assert_int_equal(ue->timestamp, next);
}

static void echo(struct rfsim_ue *ue, int slots, int advance)
{
    for (int i = 0; i < slots; i++) {
        hear(ue);
        rfsim_ue_send(ue, ue->timestamp - advance, ue->samples, ue->count, ue->antennas);
    }
}

static void leave(struct rfsim_ue *ue)
{
    int64_t ues = site_number("status", "cells.a.rfsim.ues");
    rfsim_ue_close(ue);
    WAIT_UNTIL(site_number("status", "cells.a.rfsim.ues") < ues);
}

static void expect_no_loss(void)
{
    static const char *const losses[] = {"slots.late",         "slots.given_up",          "lost.no_buffer",
                                         "downlink.lost.late", "downlink.lost.no_buffer", "downlink.lost.held_up"};
    for (int i = 0; i < BB_COUNT(losses); i++)
        assert_int_equal(count(losses[i]), 0);
}

/* Stops the daemon. The mean of a key over the blocks that were decoded. */
static double mean_of_good(const char *key)
{
    assert_int_equal(site_stop(SIGTERM), 0);
    FILE *file = fopen(site_path(site.blocks), "re");
    assert_non_null(file);
    double sum = 0, good = 0;
    for (json_t *block; (block = json_loadf(file, JSON_DISABLE_EOF_CHECK, NULL)); json_decref(block))
        if (json_is_true(json_object_get(block, "crc_ok"))) {
            sum += json_number_value(json_object_get(block, key));
            good++;
        }
    fclose(file);
    unlink(site_path(site.blocks));
    return sum / good;
}

/* The offsets are those of TS 38.133 table 7.1.2-2, at each sample rate. There is no noise at all. */
TEST(a_ue_is_on_time_n_ta_offset_before_the_downlink)
{
    static const struct {
        const char *cell;
        int advance;
    } cases[] = {
        {USUAL(PATIENT), N_TA},
        {SIMULATED("scs_khz: 15, antennas: 2", "", PATIENT "ues: [{antennas: 2}]", "[0, 1]"), 50},
        {SIMULATED("scs_khz: 60, antennas: 3", "n_ta_offset: 39936,", PATIENT, "[0]"), 312},
        {SIMULATED("scs_khz: 120, antennas: 1, fft_size: 1024", "", PATIENT, "[0]"), 862},
    };
    for (int i = 0; i < BB_COUNT(cases); i++) {
        start(cases[i].cell);
        struct rfsim_ue ue = join();
        echo(&ue, ECHOES, cases[i].advance);
        WAIT_UNTIL(count("blocks.ok") == ECHOES);
        expect_no_loss();
        assert_between(mean_of_good("timing_advance_ns"), -2, 2);
        rfsim_ue_close(&ue);
    }
}

TEST(time_stands_still_for_a_ue_and_goes_on_without_one)
{
    start(USUAL(PATIENT));
    struct rfsim_ue ue = join();
    echo(&ue, ECHOES, N_TA);
    WAIT_FOR_TEXT("status", "cells.a.reason", "its simulated time stands still, waiting for a UE");
    WAIT_UNTIL(count("rfsim_ms.air") == (ue.timestamp / SLOT + 1) / 2);
    int64_t air_ms = count("rfsim_ms.air"), left_ns = bb_now_ns();
    leave(&ue);
    WAIT_UNTIL(count("rfsim_ms.air") > air_ms + 100);
    assert_true(bb_now_ns() - left_ns > 95 * BB_MS);
    assert_int_equal(count("blocks.ok"), ECHOES);
    assert_int_equal(count("rfsim_ues.left"), 1);
    assert_true(count("rfsim_ms.ue") > 0);
    expect_no_loss();
}

/* The other cell keeps the engine's thread from doing the work itself. */
TEST(a_device_that_is_held_up_loses_nothing)
{
    start(USUAL(PATIENT) CELL("b", 11));
    struct rfsim_ue ue = join();
    echo(&ue, ECHOES, N_TA);
    site_freeze("bb-worker", 0);
    rfsim_ue_send(&ue, ue.timestamp + (int64_t)20 * SLOT, NULL, 1, 1);
    WAIT_FOR_TEXT("status", "cells.a.reason", "its simulated time stands still, waiting for the pool");
    site_thaw();
    for (int i = 0; i < 20; i++) {
        hear(&ue);
        assert_true(ue.samples[0] || ue.samples[1] || ue.samples[2]);
    }
    echo(&ue, ECHOES, N_TA);
    WAIT_UNTIL(count("blocks.ok") == (int64_t)2 * ECHOES);
    expect_no_loss();
    rfsim_ue_close(&ue);
}

/* Each buries its half of the signal in noise that the other's cancels. */
TEST(the_uplinks_of_several_ues_add)
{
    start(USUAL(PATIENT));
    struct rfsim_ue first = join(), second = join();
    struct bb_random random = {1};
    for (int64_t next = first.first; next < second.first; next += SLOT) {
        hear(&first);
        rfsim_ue_send(&first, next - N_TA, NULL, SLOT, 1);
    }
    for (int slot = 0; slot < ECHOES; slot++) {
        hear(&first);
        hear(&second);
        assert_memory_equal(first.samples, second.samples, sizeof(int16_t[SLOT][2]));
        for (int i = 0; i < 2 * SLOT; i++) {
            int noise = bb_random_below(&random, 30000) - 15000;
            first.samples[i] = (int16_t)(first.samples[i] / 2 + noise);
            second.samples[i] = (int16_t)(second.samples[i] / 2 - noise);
        }
        rfsim_ue_send(&first, first.timestamp - N_TA, first.samples, SLOT, 1);
        rfsim_ue_send(&second, second.timestamp - N_TA, second.samples, SLOT, 1);
    }
    WAIT_UNTIL(count("blocks.ok") == ECHOES);
    rfsim_ue_close(&first);
    rfsim_ue_close(&second);
}

TEST(a_path_has_its_delay_and_gain_in_both_directions_and_the_noise_is_as_loud_as_asked)
{
    start(USUAL(PATIENT "noise_dbfs: -50, ues: [{delay_ns: 400, gain_db: -6, noise_dbfs: -44}]"));
    struct rfsim_ue ue = join();
    echo(&ue, 4 * ECHOES, N_TA);
    WAIT_UNTIL(count("blocks.ok") >= 4 * ECHOES - 1);
    assert_between(mean_of_good("timing_advance_ns"), 790, 810);
    rfsim_ue_close(&ue);

    /* The downlink leaves at -15 dBFS, and 144 of 256 subcarriers have all of it. Either noise ends at -50 dBFS. */
    start(USUAL(PATIENT "noise_dbfs: -50, ues: [{gain_db: -6, noise_dbfs: -44}]"));
    ue = join();
    echo(&ue, 4 * ECHOES, N_TA);
    WAIT_UNTIL(count("blocks.ok") == (int64_t)4 * ECHOES);
    double expected_db = -15 - 2 * 6 + 50 - 3 + 2.5;
    assert_between(mean_of_good("sinr_db"), expected_db - 1, expected_db + 0.5);
    rfsim_ue_close(&ue);
}

TEST(a_ue_of_one_antenna_is_decoded_through_fading_onto_eight)
{
    start(SIMULATED("scs_khz: 30, antennas: 8", "",
                    PATIENT "noise_dbfs: -70, ues: [{channel: TDLB100, doppler_hz: 30, gain_db: -6}]", "[0]"));
    struct rfsim_ue ue = join();
    echo(&ue, ECHOES, N_TA);
    assert_int_equal(ue.antennas, 1);
    WAIT_UNTIL(count("blocks.ok") >= ECHOES - 1);
    assert_between(mean_of_good("sinr_db"), 20, 70);
    rfsim_ue_close(&ue);
}

static void expect_hang_up(struct rfsim_ue *ue, const char *reason)
{
    while (rfsim_ue_hear(ue))
        continue;
    rfsim_ue_close(ue);
    WAIT_UNTIL(site_logged(reason));
}

TEST(rubbish_costs_only_its_sender)
{
    start(USUAL(PATIENT));
    struct rfsim_ue good = join(), bad = join();
    const char request[] = "GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n";
    assert_int_equal(write(bad.fd, request, sizeof request), sizeof request);
    echo(&good, ECHOES, N_TA);
    expect_hang_up(&bad, "was dropped: a block has 1952804143 antennas (1 to 4)");
    WAIT_UNTIL(count("blocks.ok") == ECHOES);
    assert_int_equal(count("rfsim_ues.malformed"), 1);
    rfsim_ue_close(&good);
}

TEST(a_ue_that_does_not_send_or_does_not_read_is_dropped)
{
    start(USUAL("stall_ms: 200"));
    struct rfsim_ue mute = join();
    expect_hang_up(&mute, "held the cell up for longer than fronthaul.rfsim.stall_ms");
    struct rfsim_ue deaf = join();
    rfsim_ue_send(&deaf, deaf.first + (int64_t)50000 * SLOT, NULL, 1, 1);
    WAIT_UNTIL(count("rfsim_ues.stalled") == 2);
    int64_t air_ms = count("rfsim_ms.air");
    WAIT_UNTIL(count("rfsim_ms.air") > air_ms);
    expect_no_loss();
    rfsim_ue_close(&deaf);
}

TEST(a_seventeenth_ue_is_turned_away)
{
    start(USUAL(PATIENT));
    struct rfsim_ue ues[17];
    for (int i = 0; i < 17; i++)
        assert_int_equal(rfsim_ue_connect(&ues[i], air_address(), 4043), i < 16);
    WAIT_UNTIL(site_logged("was turned away"));
    assert_int_equal(site_number("status", "cells.a.rfsim.ues"), 16);
    for (int i = 0; i < 17; i++)
        rfsim_ue_close(&ues[i]);
}

TEST(a_reload_keeps_the_ues_unless_their_samples_change)
{
    start(USUAL(PATIENT));
    struct rfsim_ue ue = join();
    echo(&ue, ECHOES, N_TA);
    reload(USUAL(PATIENT "noise_dbfs: -60"));
    echo(&ue, ECHOES, N_TA);
    WAIT_UNTIL(count("blocks.ok") == (int64_t)2 * ECHOES);

    reload(SIMULATED("scs_khz: 30, antennas: 1, fft_size: 512", "", PATIENT, "[0]"));
    expect_hang_up(&ue, "was disconnected, since its cell has changed");
    ue = join();
    echo(&ue, ECHOES, 2 * N_TA);
    WAIT_UNTIL(count("blocks.ok") == (int64_t)3 * ECHOES);
    assert_int_equal(count("rfsim_ues.connected"), 2);
    rfsim_ue_close(&ue);
}

TEST(a_reload_changes_a_real_radio_for_a_simulated_one_and_back)
{
    start(CELL("a", 10));
    struct air *radio = site_add_radio("a", (struct bb_sender_options){.stream = 1});
    site_send(radio, 4, 2);
    WAIT_UNTIL(site_decoded("a") == 4);
    reload(USUAL(PATIENT));
    struct rfsim_ue ue = join();
    int64_t good = count("blocks.ok");
    echo(&ue, ECHOES, N_TA);
    WAIT_UNTIL(count("blocks.ok") == good + ECHOES);
    int64_t packets = count("fronthaul.packets");
    reload(CELL("a", 10));
    expect_hang_up(&ue, "was disconnected");
    assert_int_equal(count("fronthaul.packets"), packets);
    air_send(radio, 2);
    WAIT_UNTIL(count("blocks.ok") == good + ECHOES + (int64_t)2 * SITE_USERS);
}

TEST(a_stopped_cell_is_silent_and_keeps_its_ues)
{
    start(USUAL(PATIENT));
    struct rfsim_ue ue = join();
    assert_done("cell stop", "a");
    echo(&ue, ECHOES, N_TA);
    assert_memory_equal(ue.samples, (int16_t[2 * SLOT]){0}, sizeof(int16_t[SLOT][2]));
    assert_done("cell start", "a");
    echo(&ue, ECHOES, N_TA);
    WAIT_UNTIL(count("blocks.ok") > 0);
    rfsim_ue_close(&ue);
}

TEST(it_shares_the_daemon_with_a_real_radio)
{
    start(USUAL(PATIENT) CELL("b", 11));
    struct air *radio = site_add_radio("b", (struct bb_sender_options){.stream = 1});
    struct rfsim_ue ue = join();
    echo(&ue, ECHOES, N_TA);
    site_send(radio, 4, 2);
    WAIT_UNTIL(count("blocks.ok") == ECHOES && site_decoded("b") == 4);
    rfsim_ue_close(&ue);
}

/* The cell runs as fast as it can. */
TEST(a_capture_has_the_samples_of_both_directions)
{
    start(SIMULATED("scs_khz: 30, antennas: 1", "time_scale: 0.01,", PATIENT, "[0]"));
    FILE *answer = fdopen(site_connect(), "r");
    dprintf(fileno(answer), "{\"command\": \"capture\", \"slots\": 3, \"seconds\": 60}\n");
    json_t *capture = json_loadf(answer, JSON_DISABLE_EOF_CHECK, NULL);
    assert_int_equal(json_array_size(site_at(capture, "result.packets")), 3 * BB_DIRECTIONS * BB_SYMBOLS);
    json_decref(capture);
    fclose(answer);
}

/* Far slower than real time, where it is emulated. */
TEST(a_gpu_loses_no_slot_however_long_it_takes)
{
    need_gpus(1);
    site_configure("pool: {devices: [cuda:0], hang_ms: 0}\ncells:\n%s", USUAL(PATIENT));
    site_start();
    struct rfsim_ue ue = join();
    echo(&ue, ECHOES, N_TA);
    WAIT_UNTIL(count("blocks.ok") == ECHOES);
    expect_no_loss();
    rfsim_ue_close(&ue);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SITE_TEST(a_ue_is_on_time_n_ta_offset_before_the_downlink),
        SITE_TEST(time_stands_still_for_a_ue_and_goes_on_without_one),
        SITE_TEST(a_device_that_is_held_up_loses_nothing),
        SITE_TEST(the_uplinks_of_several_ues_add),
        SITE_TEST(a_path_has_its_delay_and_gain_in_both_directions_and_the_noise_is_as_loud_as_asked),
        SITE_TEST(a_ue_of_one_antenna_is_decoded_through_fading_onto_eight),
        SITE_TEST(rubbish_costs_only_its_sender),
        SITE_TEST(a_ue_that_does_not_send_or_does_not_read_is_dropped),
        SITE_TEST(a_seventeenth_ue_is_turned_away),
        SITE_TEST(a_reload_keeps_the_ues_unless_their_samples_change),
        SITE_TEST(a_reload_changes_a_real_radio_for_a_simulated_one_and_back),
        SITE_TEST(a_stopped_cell_is_silent_and_keeps_its_ues),
        SITE_TEST(it_shares_the_daemon_with_a_real_radio),
        SITE_TEST(a_capture_has_the_samples_of_both_directions),
        SITE_TEST(a_gpu_loses_no_slot_however_long_it_takes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
