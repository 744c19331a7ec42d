#include "tools/bbpool/bench_packets.h"

#include <jansson.h>

#include "base/text.h"
#include "tools/bbpool/commands.h"

static json_t *way_json(const struct bb_wire_timing *timing, enum bb_frame_io io)
{
    const struct bb_wire_way *way = &timing->ways[io];
    return json_pack("{sf sf sf sf}", "us", way->receive_us, "packets_per_s", timing->packets / way->receive_us * 1e6,
                     "softirq_us", way->softirq_us, "send_us", way->send_us);
}

bool bb_run_wire_case(const struct bb_bench_case *c, double seconds, bool as_json, struct bb_error *error)
{
    struct bb_wire_timing timing;
    if (!bb_time_wire(c, seconds, &timing, error))
        return false;
    const struct bb_wire_way *socket = &timing.ways[BB_IO_SOCKET], *xdp = &timing.ways[BB_IO_XDP];
    double ratio = socket->receive_us / xdp->receive_us;
    double with_softirq = (socket->receive_us + socket->softirq_us) / (xdp->receive_us + xdp->softirq_us);
    if (as_json) {
        bb_print_json_line(stdout,
                           json_pack("{ss sf si si ss ss sf sf so so}", "case", c->name, "us", xdp->receive_us, "runs",
                                     timing.runs, "packets", timing.packets, "backend", timing.backend, "xdp_mode",
                                     timing.xdp_mode, "ratio", ratio, "ratio_with_softirq", with_softirq, "socket",
                                     way_json(&timing, BB_IO_SOCKET), "xdp", way_json(&timing, BB_IO_XDP)),
                           6);
        return true;
    }
    printf("%s: %s\n  CPU time for a slot of %d packets; median of %d\n  %-20s %12s %12s %12s %12s\n", c->name,
           c->about, timing.packets, timing.runs, "", "receive us", "packets/s", "softirq us", "send us");
    for (const struct bb_wire_way *way = socket; way <= xdp; way++)
        printf("  %-8s%-12s %12.1f %12.0f %12.1f %12.1f\n", way == xdp ? "xdp," : "socket,",
               way == xdp ? timing.xdp_mode : timing.backend, way->receive_us, timing.packets / way->receive_us * 1e6,
               way->softirq_us, way->send_us);
    printf("  The receiving core takes %.2f times as many packets with xdp; with the softirq's time added, %.2f.\n\n",
           ratio, with_softirq);
    return true;
}

bool bb_run_queues_case(const struct bb_bench_case *c, double seconds, bool as_json, struct bb_error *error)
{
    struct bb_queue_timing timing;
    if (!bb_time_queues(c, seconds, &timing, error))
        return false;
    double ratio = timing.us[0] / timing.us[1];
    if (as_json) {
        bb_print_json_line(stdout,
                           json_pack("{ss sf sf si si sf}", "case", c->name, "us", timing.us[1], "one_queue_us",
                                     timing.us[0], "runs", timing.slots, "packets", timing.packets, "ratio", ratio),
                           6);
        return true;
    }
    printf("%s: %s\n  on the clock, for a slot of %d packets; median of %d\n  %-8s %10s %12s\n", c->name, c->about,
           timing.packets, timing.slots, "queues", "us", "packets/s");
    for (int i = 0; i < BB_BENCH_QUEUES; i++)
        printf("  %-8d %10.1f %12.0f\n", i + 1, timing.us[i], timing.packets / timing.us[i] * 1e6);
    printf("  Two queues take %.2f times what one does.\n\n", ratio);
    return true;
}
