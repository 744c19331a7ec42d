/* Tones through the filters, against the sum over the taps of TS 38.104 annex G.2 worked out directly. */
#include "propagation/multipath.h"

#include <complex.h>

#include "tests/support/test.h"

enum { FFT = 512, ROW = 560, MARGIN = 200, ANTENNAS = 3, LEVEL = 20000 };

static const double RATE = 15.36e6;

static struct bb_cell cell_of(enum bb_direction direction)
{
    return (struct bb_cell){direction, .scs_khz = 30, .prbs = 24, .antennas = ANTENNAS, .fft_size = FFT};
}

/* Sends a tone from one antenna, and gives what each of the others makes of it. Any other signal fails the test. */
static void respond(struct bb_multipath *multipath, int64_t number, int symbol, int from, double cycles,
                    double complex responses[ANTENNAS])
{
    static int16_t in[ANTENNAS][ROW + 2 * MARGIN][2];
    static struct bb_complex out[ANTENNAS][ROW];
    struct bb_multipath_reach reach = bb_multipath_reach(multipath);
    const struct bb_cell cell = cell_of(BB_UPLINK);
    int samples = FFT + bb_cell_prefix(&cell, number, symbol);
    memset(in, 0, sizeof in);
    memset(out, 0, sizeof out);
    for (int i = -reach.before; i < samples + reach.after; i++) {
        in[from][MARGIN + i][0] = (int16_t)lround(LEVEL * cos(2 * M_PI * cycles * i));
        in[from][MARGIN + i][1] = (int16_t)lround(LEVEL * sin(2 * M_PI * cycles * i));
    }
    bb_multipath_pass(multipath, number, symbol, (struct bb_sample_rows){in[0][MARGIN], ROW + 2 * MARGIN, ANTENNAS},
                      out[0]);
    for (int antenna = 0; antenna < ANTENNAS; antenna++) {
        responses[antenna] = (out[antenna][0].re + I * out[antenna][0].im) / LEVEL;
        double complex last = (out[antenna][samples - 1].re + I * out[antenna][samples - 1].im) / LEVEL;
        assert_between(cabs(last - responses[antenna] * cexp(2 * M_PI * I * cycles * (samples - 1))), 0, 1e-3);
    }
}

TEST(a_delay_of_any_length_is_exact_over_the_widest_carrier)
{
    const struct bb_cell cell = cell_of(BB_UPLINK);
    for (int step = 0; step < 40; step++) {
        double delay = 0.125 * step * step / 2;
        struct bb_multipath_options options = {true, {.delay_ns = delay / RATE * 1e9}, -6, .ue_antennas = 1};
        struct bb_multipath *multipath = bb_multipath_create(&cell, &options);
        assert_in_range(bb_multipath_reach(multipath).before, 0,
                        bb_multipath_most_before(&cell, options.channel.delay_ns));
        for (int tone = -17; tone <= 17; tone++) {
            double complex responses[ANTENNAS], expected = cexp(-2 * M_PI * I * tone * 0.025 * delay);
            respond(multipath, 0, 1, 0, tone * 0.025, responses);
            for (int antenna = 0; antenna < ANTENNAS; antenna++)
                assert_between(cabs(responses[antenna] / pow(10, -0.3) - expected), 0, 0.01);
        }
        bb_multipath_destroy(multipath);
    }
}

TEST(it_is_the_radio_emulators_channel_in_both_directions)
{
    const struct bb_cell up = cell_of(BB_UPLINK), down = cell_of(BB_DOWNLINK);
    for (enum bb_channel_model model = 0; model <= BB_CHANNEL_AWGN; model++) {
        struct bb_multipath_options options = {.channel = {model, 300, .delay_ns = 123}, .ue_antennas = 2, .seed = 5};
        struct bb_multipath *uplink = bb_multipath_create(&up, &options),
                            *downlink = bb_multipath_create(&down, &options);
        struct bb_channel *channel = bb_channel_create(&up, &options.channel);
        const struct bb_delay_line *line = bb_channel_line(channel);
        for (int i = 0; i < 12; i++) {
            int number = 1000 * (i / 2), symbol = i, ue = i % 2, antenna = i % ANTENNAS;
            double cycles = 0.05 * (i - 6);
            double complex at_cell[ANTENNAS], at_ue[ANTENNAS], expected = 0;
            bb_channel_draw(channel, &(struct bb_random){5}, number * 0.5e-3, 2);
            for (int tap = 0; tap < line->taps; tap++) {
                struct bb_complex gain = bb_channel_gain(channel, symbol, 2 * antenna + ue, tap);
                expected += (gain.re - I * gain.im) * cexp(-2 * M_PI * I * cycles * RATE * 1e-9 * line->delay_ns[tap]);
            }
            respond(uplink, number, symbol, ue, cycles, at_cell);
            respond(downlink, number, symbol, antenna, cycles, at_ue);
            assert_between(cabs(at_cell[antenna] - expected), 0, 0.02);
            assert_between(cabs(at_ue[ue] - expected), 0, 0.02);
        }
        bb_multipath_destroy(uplink);
        bb_multipath_destroy(downlink);
        bb_channel_destroy(channel);
    }
}

/* After one symbol, also across a slot's edge, and at the first zero of Jakes's J0(2 pi f t). */
TEST(it_has_unit_power_and_fades_at_the_doppler_frequency)
{
    enum { DRAWS = 300 };
    const struct bb_cell cell = cell_of(BB_UPLINK);
    double complex power = 0, next = 0, far = 0, across = 0;
    for (int seed = 0; seed < DRAWS; seed++) {
        struct bb_multipath_options options = {.channel = {BB_CHANNEL_FLAT, 2.405 / (2 * M_PI * 0.005)},
                                               .ue_antennas = 1};
        options.seed = bb_random_next(&(struct bb_random){(uint64_t)seed});
        struct bb_multipath *multipath = bb_multipath_create(&cell, &options);
        double complex then[3][ANTENNAS];
        respond(multipath, 40, 13, 0, 0.1, then[0]);
        respond(multipath, 41, 0, 0, 0.1, then[1]);
        respond(multipath, 50, 13, 0, 0.1, then[2]);
        for (int antenna = 0; antenna < ANTENNAS; antenna++) {
            power += conj(then[0][antenna]) * then[0][antenna];
            next += conj(then[0][antenna]) * then[1][antenna];
            far += conj(then[0][antenna]) * then[2][antenna];
            across += conj(then[0][antenna]) * then[0][(antenna + 1) % ANTENNAS];
        }
        bb_multipath_destroy(multipath);
    }
    assert_between(creal(power) / (DRAWS * ANTENNAS), 0.9, 1.1);
    assert_between(creal(next / power), 0.995, 1.005);
    assert_between(cabs(far / power), 0, 0.1);
    assert_between(cabs(across / power), 0, 0.1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_delay_of_any_length_is_exact_over_the_widest_carrier),
        cmocka_unit_test(it_is_the_radio_emulators_channel_in_both_directions),
        cmocka_unit_test(it_has_unit_power_and_fades_at_the_doppler_frequency),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
