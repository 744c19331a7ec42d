/* Whatever a simulated UE sends, its samples stay within their window, and reading ends: with all that was asked for,
 * with the stream, or with a reason. The first bytes choose how the stream is cut and what is asked for. */
#include "tests/fuzz/fuzz.h"

#include <sys/socket.h>

#include "fronthaul/rfsim/inflow.h"

enum { SPAN = 60, RATE = 20000, START = 100, WINDOWS = 200 };

static void look_at(const struct bb_inflow *inflow, int64_t from, int64_t end)
{
    struct bb_sample_rows rows = bb_inflow_at(inflow, from);
    REQUIRE(rows.count <= 4 && rows.first == inflow->samples);
    REQUIRE(inflow->filled >= end && inflow->filled - inflow->first <= inflow->room);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bb_random random;
    struct bb_inflow inflow;
    int fds[2];
    if (size < sizeof random)
        return 0;
    memcpy(&random, data, sizeof random);
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, fds) == 0 && bb_inflow_init(&inflow, SPAN, RATE));
    bb_inflow_begin(&inflow, fds[0], START);
    size_t sent = sizeof random;
    enum bb_inflow_state state = BB_INFLOW_COMPLETE;
    for (int i = 0; i < WINDOWS && state == BB_INFLOW_COMPLETE; i++) {
        int64_t end = START + (int64_t)i * SPAN / 3, from = end - 2 * SPAN / 3 + bb_random_below(&random, SPAN);
        while ((state = bb_inflow_receive(&inflow, from, end)) == BB_INFLOW_BUSY || state == BB_INFLOW_EMPTY) {
            size_t bytes = (size_t)bb_min64(1 + bb_random_below(&random, 300), (int64_t)(size - sent));
            REQUIRE(bytes ? write(fds[1], data + sent, bytes) == (ssize_t)bytes : shutdown(fds[1], SHUT_WR) == 0);
            sent += bytes;
            inflow.readable = true;
        }
        if (state == BB_INFLOW_COMPLETE)
            look_at(&inflow, from, end);
    }
    REQUIRE((state == BB_INFLOW_MALFORMED) == (inflow.fault[0] != '\0'));
    bb_inflow_free(&inflow);
    close(fds[0]);
    close(fds[1]);
    return 0;
}
