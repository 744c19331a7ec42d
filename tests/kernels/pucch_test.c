/* The PUCCH receiver's kernel, on what emulated UEs send. */
#include "nr/pucch_format.h"
#include "tests/support/pucch_link.h"
#include "tests/support/test.h"

static const struct bb_channel_options still = {.model = BB_CHANNEL_AWGN},
                                       fading = {.model = BB_CHANNEL_TDLC300, .doppler_hz = 100};

/* One of each format, for a cell of two PRBs. */
static const struct bb_pucch usual[] = {
    {1, 0, .prbs = 1, .symbols = 1, .bits = {1}},
    {2, 1, .prbs = 1, .second_hop_prb = {true, 1}, .symbols = 14, .bits = {2}},
    {3, 2, .prbs = 2, .symbols = 1, .bits = {4}},
    {4, 3, .prbs = 1, .second_hop_prb = {true, 1}, .symbols = 14, .bits = {16}},
    {5, 4, .prbs = 1, .symbols = 14, .occ_length = 2, .bits = {22}},
};

struct trial {
    int antennas;
    struct bb_channel_options channel;
    double snr_db, inr_db; /* NAN for silence */
    int count;
};

struct tally {
    double detected, right, sinr_db, power_db, timing_ns; /* shares, and means */
};

static bool is_right(const struct pucch_link *link, int index)
{
    return link->results.pucchs[index].detected && same_uci(&link->sent[index], &link->results.pucchs[index].uci);
}

static struct tally run(struct bb_pucch pucch, struct trial trial)
{
    struct bb_cell cell = pucch_cell(trial.antennas, 2);
    struct pucch_link *link = pucch_link_open(&cell, trial.channel, 1 + (uint64_t)pucch.format);
    struct tally tally = {0};
    for (int i = 0; i < trial.count; i++) {
        pucch_link_begin(link);
        pucch.hopping_id = pucch.scrambling_id = pucch.dmrs_id = i % 1024;
        pucch_link_add(link, &pucch, trial.snr_db);
        if (!isnan(trial.inr_db))
            pucch_link_interfere(link, trial.inr_db);
        pucch_link_receive(link, bb_cpu_best_loops(), 1);
        const struct bb_pucch_result *result = link->results.pucchs;
        double share = 1.0 / trial.count;
        tally.detected += share * result->detected;
        tally.right += share * is_right(link, 0);
        tally.sinr_db += share * result->sinr_db;
        tally.power_db += share * result->power_dbfs;
        tally.timing_ns += share * result->timing_advance_ns;
    }
    pucch_link_close(link);
    return tally;
}

TEST(random_pucchs_come_through_on_every_instruction_set_and_at_any_level)
{
    static const float gains[] = {1, 1e-6f, 1e6f, 1e4f};
    for (int antennas = 1; antennas < 6; antennas += 2) {
        struct bb_cell cell = pucch_cell(antennas, 17);
        cell.scs_khz = 15 << antennas / 2;
        struct pucch_link *link = pucch_link_open(&cell, still, (uint64_t)antennas);
        for (int i = 0; i < 60; i++) {
            struct bb_pucch pucch = random_pucch(&link->random, &cell, i % 5);
            pucch_link_begin(link);
            pucch_link_add(link, &pucch, 14);
            float sinr_db = 0;
            for (int set = 0; set < BB_COUNT(gains) && bb_cpu_loops_at(set); set++) {
                pucch_link_receive(link, bb_cpu_loops_at(set), gains[set]);
                if (!is_right(link, 0))
                    fail_msg("%d antennas, case %d, %s: format %d is lost", antennas, i, bb_cpu_loops_at(set)->name,
                             pucch.format);
                sinr_db = set ? sinr_db : link->results.pucchs->sinr_db;
                assert_between(link->results.pucchs->sinr_db, sinr_db - 0.02, sinr_db + 0.02);
            }
        }
        pucch_link_close(link);
    }
}

TEST(silence_is_rarely_taken_for_a_pucch_in_noise_or_beside_an_interferer)
{
    static const struct trial trials[] = {
        {1, .inr_db = NAN, .count = 500}, {4, .inr_db = NAN, .count = 300}, {32, .inr_db = NAN, .count = 100},
        {2, .inr_db = 20, .count = 300},  {16, .inr_db = -3, .count = 100},
    };
    double alarms = 0, all = 0;
    for (int format = 0; format < BB_COUNT(usual); format++)
        for (int i = 0; i < BB_COUNT(trials); i++) {
            struct trial trial = {trials[i].antennas, fading, NAN, trials[i].inr_db, trials[i].count};
            double share = run(usual[format], trial).detected;
            assert_between(share * trial.count, 0, 0.01 * trial.count + 4);
            alarms += share * trial.count;
            all += trial.count;
        }
    assert_between(alarms / all, 0.001, 0.01);
}

TEST(many_antennas_hear_what_few_cannot)
{
    static const double snrs_db[] = {-9, -19, -11, -15, -14};
    for (int format = 0; format < BB_COUNT(usual); format++) {
        assert_between(run(usual[format], (struct trial){64, still, snrs_db[format], NAN, 40}).right, 0.92, 1.01);
        assert_between(run(usual[format], (struct trial){4, still, snrs_db[format], NAN, 40}).right, 0, 0.4);
    }
}

TEST(a_strong_interferer_is_taken_out)
{
    for (int format = 0; format < BB_COUNT(usual); format++)
        assert_between(run(usual[format], (struct trial){8, still, 3, 30, 40}).right, 0.92, 1.01);
}

TEST(it_measures_sinr_power_and_timing)
{
    for (int format = 0; format < BB_COUNT(usual); format++)
        for (int late_ns = -600; late_ns <= 1000; late_ns += 800) {
            struct tally tally =
                run(usual[format], (struct trial){4, {BB_CHANNEL_AWGN, .delay_ns = late_ns}, 8, NAN, 20});
            assert_between(tally.right, 0.99, 1.01);
            assert_between(tally.sinr_db, 13, 15);
            assert_between(tally.power_db, 7.5, 8.5);
            assert_between(tally.timing_ns, late_ns - 60, late_ns + 60);
        }
}

/* UE i has shift i % shifts times `step`, and cover i / shifts. Every fifth is silent. */
static void check_crowd(struct bb_pucch pucch, int shifts, int step, int covers)
{
    struct bb_cell cell = pucch_cell(4, 2);
    struct pucch_link *link = pucch_link_open(&cell, still, 9);
    int alarms = 0;
    for (int slot = 0; slot < 5; slot++) {
        pucch_link_begin(link);
        for (int i = 0; i < shifts * covers; i++) {
            pucch.rnti = i + 1;
            pucch.cyclic_shift = i % shifts * step;
            pucch.occ_index = i / shifts;
            pucch_link_add(link, &pucch, (i + slot) % 5 ? 12.0 + i % 3 : NAN);
        }
        pucch_link_receive(link, bb_cpu_best_loops(), 1);
        for (int i = 0; i < shifts * covers; i++)
            if ((i + slot) % 5 == 0)
                alarms += link->results.pucchs[i].detected;
            else if (!is_right(link, i))
                fail_msg("format %d: UE %d of %d is lost", pucch.format, i, shifts * covers);
    }
    assert_in_range(alarms, 0, 1);
    pucch_link_close(link);
}

TEST(a_resource_holds_all_the_ues_that_it_can)
{
    check_crowd(usual[0], 6, 1, 1);
    check_crowd((struct bb_pucch){.prbs = 1, .symbols = 2, .bits = {2}}, 3, 1, 1);
    check_crowd((struct bb_pucch){.format = 1, .prbs = 1, .symbols = 14, .bits = {2}}, 12, 1, 7);
    check_crowd((struct bb_pucch){.format = 4, .prbs = 1, .symbols = 14, .occ_length = 4, .bits = {13}}, 1, 0, 4);
}

TEST(a_silent_ue_is_rarely_taken_for_the_echoes_of_the_next_shift)
{
    enum { SLOTS = 400 };
    for (int antennas = 1; antennas <= 2; antennas++) {
        struct bb_cell cell = pucch_cell(antennas, 2);
        struct pucch_link *link = pucch_link_open(&cell, fading, 5);
        int alarms = 0;
        for (int slot = 0; slot < 2 * SLOTS; slot++) {
            struct bb_pucch pucch = usual[slot % 2];
            pucch_link_begin(link);
            pucch_link_add(link, &pucch, NAN);
            pucch.rnti = 9;
            pucch.cyclic_shift = 1;
            pucch_link_add(link, &pucch, 6.0 + slot % 30);
            pucch_link_receive(link, bb_cpu_best_loops(), 1);
            alarms += link->results.pucchs->detected;
        }
        assert_in_range(alarms, 0, 2 * SLOTS / 100);
        pucch_link_close(link);
    }
}

/* Twelve UEs with only an SR, of which so many send. Returns the false alarms. */
static int check_requests(int symbols, int sending, double snr_db)
{
    struct bb_cell cell = pucch_cell(4, 2);
    struct pucch_link *link = pucch_link_open(&cell, still, 6);
    int alarms = 0;
    for (int slot = 0; slot < BB_SUBCARRIERS; slot++) {
        pucch_link_begin(link);
        for (int i = 0; i < BB_SUBCARRIERS; i++) {
            struct bb_pucch pucch = {i + 1, 0, .prbs = 1, .symbols = symbols, .cyclic_shift = (5 * i + slot) % 12};
            pucch.bits[BB_UCI_SR] = 1;
            pucch_link_add(link, &pucch, NAN);
            const struct bb_uci positive = {{[BB_UCI_SR] = {.count = 1, .ok = true, .words = {1}}}};
            if (i < sending)
                pucch_link_send(link, &pucch, &positive, snr_db);
        }
        pucch_link_receive(link, bb_cpu_best_loops(), 1);
        for (int i = 0; i < BB_SUBCARRIERS; i++)
            if (i >= sending)
                alarms += link->results.pucchs[i].detected;
            else if (!link->results.pucchs[i].detected)
                fail_msg("%d symbols: SR %d of %d is lost", symbols, i, sending);
    }
    pucch_link_close(link);
    return alarms;
}

TEST(twelve_scheduling_requests_share_a_prb)
{
    int alarms = 0;
    for (int sending = 0; sending <= BB_SUBCARRIERS; sending += 2)
        alarms +=
            check_requests(2, sending, 3) + (sending < 12 ? check_requests(1, sending, sending < 8 ? 15 : 30) : 0);
    assert_in_range(alarms, 0, 10); /* of 1008 */
}

TEST(zeros_and_nans_are_not_detected)
{
    struct bb_cell cell = pucch_cell(2, 2);
    struct pucch_link *link = pucch_link_open(&cell, still, 3);
    for (int i = 0; i < 2 * BB_COUNT(usual); i++) {
        pucch_link_begin(link);
        pucch_link_add(link, &usual[i / 2], 20);
        for (int set = 0; bb_cpu_loops_at(set); set++) {
            pucch_link_receive(link, bb_cpu_loops_at(set), i % 2 ? NAN : 0);
            assert_false(link->results.pucchs->detected || link->results.pucchs->uci.fields[BB_UCI_HARQ].ok);
        }
    }
    pucch_link_close(link);
}

TEST(the_discounted_subcarrier_is_left_out)
{
    struct bb_cell cell = pucch_cell(1, 2);
    cell.discounts_dc = true;
    cell.dc_subcarrier = 4;
    struct pucch_link *link = pucch_link_open(&cell, still, 4);
    for (int format = 0; format < BB_COUNT(usual); format++) {
        pucch_link_begin(link);
        pucch_link_add(link, &usual[format], 12);
        for (int symbol = 0; symbol < BB_SYMBOLS; symbol++)
            link->grid[bb_grid_index(1, 0, 0, symbol) + 4].re += 1000;
        pucch_link_receive(link, bb_cpu_best_loops(), 1);
        assert_true(is_right(link, 0));
    }
    pucch_link_close(link);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_pucchs_come_through_on_every_instruction_set_and_at_any_level),
        cmocka_unit_test(silence_is_rarely_taken_for_a_pucch_in_noise_or_beside_an_interferer),
        cmocka_unit_test(many_antennas_hear_what_few_cannot),
        cmocka_unit_test(a_strong_interferer_is_taken_out),
        cmocka_unit_test(it_measures_sinr_power_and_timing),
        cmocka_unit_test(a_resource_holds_all_the_ues_that_it_can),
        cmocka_unit_test(a_silent_ue_is_rarely_taken_for_the_echoes_of_the_next_shift),
        cmocka_unit_test(twelve_scheduling_requests_share_a_prb),
        cmocka_unit_test(zeros_and_nans_are_not_detected),
        cmocka_unit_test(the_discounted_subcarrier_is_left_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
