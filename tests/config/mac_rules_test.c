#include "tests/config/parse.h"

#define LIVE CELL "    fronthaul: {listen: '127.0.0.1:1', radio: '127.0.0.1:2'}\n"
#define USERS "    uplink: {users: [{rnti: 1, mcs: 2}]}\n"

static struct bb_cell_config live_cell(const char *text)
{
    struct bb_config *config = parse_for(BB_CONFIG_LIVE, text);
    struct bb_cell_config cell = config->cells[0];
    bb_config_free(config);
    return cell;
}

TEST(a_live_cell_is_sized_for_its_mac)
{
    struct bb_cell_config cell = live_cell(LIVE USERS "    mac: {socket: a}");
    assert_true(cell.cell.has_mac && cell.user_count == 0 && cell.cell.harq_blocks > 0);
    assert_true(cell.cell.max_layers == 4 && cell.downlink.max_layers == 4 && cell.cell.srs_ports == 32);
    assert_int_equal(cell.mac.slots_ahead, 3 + 2);
    cell =
        live_cell(CELL "    fronthaul: {listen: '127.0.0.1:1'}\n    mac: {socket: a, max_layers: 2, slots_ahead: 1}");
    assert_true(cell.cell.max_layers == 2 && cell.downlink.max_layers == 0);
}

TEST(a_mac_over_nfapi_has_its_own_rules)
{
    struct bb_cell_config cell = live_cell(LIVE "    mac: {nfapi: '127.0.0.1:3'}");
    assert_true(cell.cell.has_mac && cell.mac.nfapi_transport == BB_NFAPI_SCTP);
    assert_refused(LIVE "    mac: {nfapi: '127.0.0.1:3', socket: a}", "mac.nfapi: a cell has one MAC");
    assert_refused(LIVE "    mac: {socket: a, nfapi_transport: tcp}", "mac.nfapi: missing");
    assert_refused(LIVE "    mac: {nfapi: '127.0.0.1:3', nfapi_p7: '[::1]:4'}", "must both be IPv4 or both IPv6");
    assert_refused(LIVE "    mac: {nfapi: '127.0.0.1:3', nfapi_p7: '0.0.0.0:4'}\n"
                        "  - {name: b, pci: 1, scs_khz: 30, prbs: 1, antennas: 1,\n"
                        "     mac: {nfapi: '127.0.0.1:5', nfapi_p7: '127.0.0.1:4'}}",
                   "cells[1].mac.nfapi_p7: 127.0.0.1:4 is taken by cell a");
}

TEST(offline_the_users_hold)
{
    struct bb_cell_config cell = parse_cell(LIVE USERS "    mac: {socket: a}");
    assert_true(!cell.cell.has_mac && cell.user_count == 1 && cell.cell.srs_ports == 0);
}

TEST(what_cannot_work_is_refused)
{
    assert_refused(LIVE "    mac: {slots_ahead: 4}", "mac.socket: missing");
    assert_refused(LIVE "    mac: {socket: a, slots_ahead: 3}",
                   "3 leaves the MAC no time before downlink.lead_us, 1500 (at least 4)");
    assert_refused(LIVE "    mac: {socket: a, max_layers: 13}", "mac.max_layers: 13 is more than");
    assert_refused(LIVE "    mac: {socket: " BB_DEFAULT_SOCKET "}", "is control.socket");
    assert_refused(LIVE
                   "    mac: {socket: a}\n  - {name: b, pci: 1, scs_khz: 30, prbs: 1, antennas: 1, mac: {socket: a}}",
                   "cells[1].mac.socket: a is also that of cell a");
    assert_refused_for(BB_CONFIG_LIVE, LIVE "    tdd_pattern: DDDS\n    mac: {socket: a}",
                       "the MAC takes its time from those");
    assert_refused_for(BB_CONFIG_LIVE, CELL_WITH("scs_khz: 30, prbs: 3, downlink: {precoding: zf}, mac: {socket: a}"),
                       "need room for an SRS");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_live_cell_is_sized_for_its_mac),
        cmocka_unit_test(a_mac_over_nfapi_has_its_own_rules),
        cmocka_unit_test(offline_the_users_hold),
        cmocka_unit_test(what_cannot_work_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
