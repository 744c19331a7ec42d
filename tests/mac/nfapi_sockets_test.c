/* A real daemon's P5 over the kernel's TCP and SCTP, in a network namespace whose ports and link the test works. */
#include "tests/mac/vnf.h"

#include <net/if.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>

static void set_loopback(bool up)
{
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    assert_int_equal(ioctl(fd, SIOCSIFFLAGS, &(struct ifreq){.ifr_name = "lo", .ifr_flags = up ? IFF_UP : 0}), 0);
    close(fd);
}

static void set_free_ports(int first, int last)
{
    FILE *file = fopen("/proc/sys/net/ipv4/ip_local_port_range", "we");
    if (!file) {
        print_message("skipped: /proc/sys cannot be written\n");
        skip();
    }
    fprintf(file, "%d %d\n", first, last);
    assert_int_equal(fclose(file), 0);
}

/* `state` is the name of the transport. */
static void prepare(void **state, const char *host)
{
    vnf.protocol = strcmp(*state, "sctp") == 0 ? IPPROTO_SCTP : 0;
    vnf.everywhere = false;
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, vnf.protocol);
    if (fd < 0 || close(fd) || unshare(CLONE_NEWNET)) {
        print_message("skipped: %s\n", fd < 0 ? "this kernel has no SCTP" : "a network namespace needs root");
        skip();
    }
    set_loopback(true);
    site_configure("pool: {devices: ['cpu:1']}\n"
                   "cells: [{name: a, pci: 417, scs_khz: 30, prbs: 24, antennas: 1,\n"
                   "         mac: {nfapi: '%s:25001', nfapi_transport: %s},\n"
                   "         fronthaul: {transport: rfsim, listen: '@:24043'}}]\n",
                   host, (const char *)*state);
}

static void a_mac_may_come_late_end_either_way_and_hears_of_the_daemons_end(void **state)
{
    prepare(state, "@");
    site_start();
    WAIT_UNTIL(site_logged("Connection refused"));
    for (int aborts = 0; aborts < 2; aborts++) {
        start_mac(TLVS_PRACH, "");
        next_slot();
        setsockopt(vnf.p5, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = aborts}, sizeof(struct linger));
        vnf_close();
        WAIT_FOR_TEXT("attaches", "cells.a.mac_state", "absent");
        close(vnf_bound_socket(SOCK_STREAM, VNF_P5_PORT, false)); /* as OpenAirInterface's MAC binds it */
    }
    start_mac(TLVS_PRACH, "");
    next_slot();
    assert_int_equal(site_number("stats", "cells.a.mac.connections"), 3);
    assert_int_equal(site_stop(SIGTERM), 0);
    assert_int_equal(wire_at(vnf_hear().bytes, 2, 2), BB_FAPI_STOP_INDICATION);
}

static void the_daemon_does_not_take_its_own_call_for_a_mac(void **state)
{
    prepare(state, "127.0.0.1"); /* which, unlike the test's own address, is an interface's */
    set_free_ports(VNF_P5_PORT, VNF_P5_PORT);
    site_start();
    WAIT_UNTIL(site_logged("waiting for its MAC") || site_logged("connected to its MAC"));
    assert_true(site_logged("Connection refused") && !site_logged("connected to its MAC"));
    assert_int_equal(site_stop(SIGTERM), 0);
    vnf.everywhere = true;
    close(vnf_bound_socket(SOCK_STREAM, VNF_P5_PORT, false)); /* no TIME_WAIT has been left there */
}

static void a_mac_whose_host_goes_silent_is_given_up_within_seconds(void **state)
{
    prepare(state, "@");
    site_start();
    connect_mac();
    assert_false(vnf_can_read(vnf.p5, 15000)); /* one that only has nothing to say is kept */
    set_loopback(false);
    int64_t start_ns = bb_now_ns();
    WAIT_UNTIL(site_logged("its MAC is disconnected"));
    print_message("given up after %.1f s\n", (double)(bb_now_ns() - start_ns) / BB_SECOND);
    assert_true(bb_now_ns() - start_ns < 20 * BB_SECOND);
}

static int tear_down(void **state)
{
    vnf_close();
    return site_tear_down(state);
}

int main(void)
{
#define OVER(transport, name) ((struct CMUnitTest){#name "_over_" transport, name, site_set_up, tear_down, transport})
#define OVER_BOTH(name) OVER("tcp", name), OVER("sctp", name)
    const struct CMUnitTest tests[] = {
        OVER_BOTH(a_mac_may_come_late_end_either_way_and_hears_of_the_daemons_end),
        OVER_BOTH(the_daemon_does_not_take_its_own_call_for_a_mac),
    };
    const struct CMUnitTest slow[] = {OVER_BOTH(a_mac_whose_host_goes_silent_is_given_up_within_seconds)};
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    return failed + (full_tests() ? cmocka_run_group_tests(slow, NULL, NULL) : 0);
}
