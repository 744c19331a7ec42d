#include "fronthaul/assembly/timescale.h"

#include <fcntl.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "fronthaul/assembly/air_clock.h"

const char bb_timescale_advice[] = "set fronthaul.system_timescale to tai if phc2sys runs with -O 0, and else to utc";

struct bb_timescale_finding bb_timescale_find(struct bb_timescale_clues clues, int kernel_leap_s)
{
    enum bb_timescale seen = clues.by_radio ? clues.by_radio : clues.by_card;
    bool tai = (clues.given ? clues.given : seen) == BB_TIMESCALE_TAI;
    struct bb_timescale_finding finding = {.timescale = tai ? BB_TIMESCALE_TAI : BB_TIMESCALE_UTC};
    if (clues.given && seen && seen != clues.given) {
        finding.doubtful = true;
        finding.text = tai ? "system_timescale is tai, but the radio or the network card shows that the system clock "
                             "keeps UTC, so slots are 37 s out"
                           : "system_timescale is utc, but the radio or the network card shows that the system clock "
                             "keeps TAI, so slots are 37 s out";
    } else if (clues.given) {
        finding.text =
            tai ? "the system clock keeps TAI, by system_timescale" : "the system clock keeps UTC, by system_timescale";
    } else if (clues.by_radio) {
        finding.text = tai ? "the system clock keeps TAI, 37 s ahead of UTC, by the radio's packets"
                           : "the system clock keeps UTC, by the radio's packets";
    } else if (clues.by_card) {
        finding.text = tai ? "the system clock keeps TAI, 37 s ahead of UTC, by the network card's PTP clock"
                           : "the system clock keeps UTC, by the network card's PTP clock";
    } else {
        /* phc2sys tells the kernel the leap seconds when it keeps UTC, and does not with -O 0. */
        finding.doubtful = !kernel_leap_s;
        finding.text = kernel_leap_s ? "the system clock is taken to keep UTC, since the kernel has been told TAI"
                                     : "the system clock is taken to keep UTC, but nothing confirms that; if it keeps "
                                       "TAI, slots are 37 s out and a radio will not answer";
    }
    return finding;
}

enum bb_timescale bb_timescale_by_reading(int64_t before_ns, int64_t card_ns, int64_t after_ns, int leap_s)
{
    /* Drivers start a card's clock from the system's. One that nothing steers drifts past this within seconds. */
    const int64_t locked_ns = 100 * BB_US, utc_ns = card_ns - leap_s * BB_SECOND;
    if (card_ns >= before_ns - locked_ns && card_ns <= after_ns + locked_ns)
        return BB_TIMESCALE_TAI;
    return utc_ns >= before_ns - locked_ns && utc_ns <= after_ns + locked_ns ? BB_TIMESCALE_UTC : BB_TIMESCALE_AUTO;
}

/* -1 if it cannot. */
static int open_card_clock(const char *interface)
{
    struct ethtool_ts_info info = {.cmd = ETHTOOL_GET_TS_INFO};
    struct ifreq request = {.ifr_data = (void *)&info};
    memcpy(request.ifr_name, interface, strnlen(interface, IFNAMSIZ - 1));
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    bool has_clock = ioctl(fd, SIOCETHTOOL, &request) == 0 && info.phc_index >= 0;
    close(fd);
    char path[32];
    snprintf(path, sizeof path, "/dev/ptp%d", info.phc_index);
    return has_clock ? open(path, O_RDONLY | O_CLOEXEC) : -1;
}

enum bb_timescale bb_timescale_by_card(const char *interface)
{
    int fd = interface[0] ? open_card_clock(interface) : -1;
    if (fd < 0)
        return BB_TIMESCALE_AUTO;
    clockid_t card = (clockid_t)(~(unsigned)fd << 3 | 3); /* a dynamic clock, as in clock_gettime(2) */
    int64_t before_ns = bb_read_clock_ns(CLOCK_REALTIME), card_ns = bb_read_clock_ns(card);
    int64_t after_ns = bb_read_clock_ns(CLOCK_REALTIME);
    close(fd);
    return bb_timescale_by_reading(before_ns, card_ns, after_ns, bb_leap_seconds());
}
