/* What a real daemon says of an attach, in `attaches` and in a capture of MAC PDUs that tshark reads. */
#ifndef BB_TESTS_MAC_ATTACH_CHECKS_H
#define BB_TESTS_MAC_ATTACH_CHECKS_H

#include <signal.h>
#include <stdlib.h>

#include "tests/support/site.h"

static struct {
    FILE *client;
    pid_t pid;
} pdu_capture;

/* It ends with the daemon at the latest. */
static inline void begin_pdu_capture(void)
{
    char command[512], line[32];
    snprintf(command, sizeof command,
             "ctl='%s/bbpoolctl -s %s'; $ctl log-level debug >/dev/null; echo $$; exec $ctl capture --mac --seconds "
             "600 -o %s",
             getenv("BBPOOL_BIN") ? getenv("BBPOOL_BIN") : "build/bin", site_path("control.sock"),
             site_path("pdus.pcap"));
    pdu_capture.client = popen(command, "r");
    assert_non_null(fgets(line, sizeof line, pdu_capture.client));
    pdu_capture.pid = (pid_t)strtol(line, NULL, 10);
    WAIT_UNTIL(site_logged("asked for capture"));
}

/* Ends it, and checks that it has those messages in that order, and nothing malformed. */
static inline void expect_pdus(const char *const *messages, int count)
{
    char command[512], line[4096];
    assert_true(pdu_capture.pid > 0 && kill(pdu_capture.pid, SIGTERM) == 0 && pclose(pdu_capture.client) == 0);
    if (system("command -v tshark >/dev/null") != 0) {
        print_message("there is no tshark, so the capture is not read\n");
        return;
    }
    snprintf(command, sizeof command,
             "tshark 2>/dev/null -r %s --enable-heuristic mac_nr_udp -T fields -e _ws.col.Info -e _ws.malformed",
             site_path("pdus.pcap"));
    FILE *shown = popen(command, "r");
    int found = 0;
    while (fgets(line, sizeof line, shown)) {
        found += found < count && strstr(line, messages[found]);
        assert_null(strstr(line, "Malformed"));
    }
    assert_int_equal(pclose(shown), 0);
    if (found < count)
        fail_msg("tshark does not show %s", messages[found]);
}

static inline void expect_attach(int preamble, int tc_rnti, const char *identity)
{
    char response[64];
    assert_int_equal(site_number("attaches", "cells.a.attach_steps.preamble"), 1);
    assert_string_equal(site_text("attaches", "cells.a.attempts.0.state"), "attached");
    assert_int_equal(site_number("attaches", "cells.a.attempts.0.preamble.index"), preamble);
    assert_int_equal(site_number("attaches", "cells.a.attempts.0.msg2.tc_rnti"), tc_rnti);
    assert_string_equal(site_text("attaches", "cells.a.attempts.0.msg3.identity"), identity);
    assert_int_equal(site_number("attaches", "cells.a.attempts.0.ack.transmissions"), 1);
    snprintf(response, sizeof response, "RAPID=%d TA=3 Temp C-RNTI=%d", preamble, tc_rnti);
    const char *const messages[] = {"MIB", "SIB1", response, "RRC Setup Request", "RRC Setup  "};
    expect_pdus(messages, BB_COUNT(messages));
}

#endif
