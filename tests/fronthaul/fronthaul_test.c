/* The time of a real radio's port. */
#include "fronthaul/fronthaul.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include "tests/config/parse.h"
#include "tests/support/air.h"

/* In such slow motion, T_c lasts 50.86 us. */
TEST(the_uplink_is_n_ta_offset_ahead_of_gps_time)
{
    static const struct {
        const char *cell, *fronthaul;
        double ms;
    } cases[] = {{"scs_khz: 15", "", 1302.1},
                 {"scs_khz: 30, tdd_pattern: DDDSU", "", 1302.1},
                 {"scs_khz: 60, carrier_hz: 28e9", "", 701.5},
                 {"scs_khz: 30", "n_ta_offset: 39936", 2031.3},
                 {"scs_khz: 15", "n_ta_offset: 0", 0}};
    for (int i = 0; i < BB_COUNT(cases); i++) {
        char text[256];
        snprintf(
            text, sizeof text,
            CELL_WITH("prbs: 4, %s, fronthaul: {split: 7.2, listen: '%s:5000', clock: system, time_scale: 1e5, %s}"),
            cases[i].cell, air_address(), cases[i].fronthaul);
        struct bb_config *config = parse_for(BB_CONFIG_LIVE, text);
        struct bb_error error;
        struct bb_tx_stats tx[BB_DIRECTIONS] = {0};
        const struct bb_port_setup setup = {config->cells, 1, .tx = tx, .wake_fd = eventfd(0, 0)};
        struct bb_fronthaul *fronthaul = bb_fronthaul_create(setup.wake_fd, &config->packets, &error);
        struct bb_radio_port *port = bb_fronthaul_open_port(fronthaul, &setup, &error);
        assert_non_null(port);
        port->ops->start(port, NULL);
        bb_fronthaul_commit(fronthaul, &port, 1);
        const struct bb_air_clock *uplink = port->ops->clock(port);
        struct bb_air_clock gps =
            bb_air_clock_of_gps(&config->cells->fronthaul.wire, uplink->slot_ns, bb_gps_offset_ns(), bb_now_ns());
        assert_between((double)(gps.start_ns - bb_air_clock_start(uplink, gps.number)) / BB_MS, cases[i].ms - 20,
                       cases[i].ms + 20);
        assert_between((double)port->n_ta_offset_ns / BB_MS, cases[i].ms - 0.1, cases[i].ms + 0.1);
        bb_fronthaul_destroy(fronthaul);
        port->ops->destroy(port);
        close(setup.wake_fd);
        bb_config_free(config);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_uplink_is_n_ta_offset_ahead_of_gps_time)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
