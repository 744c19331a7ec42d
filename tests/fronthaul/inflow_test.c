/* A UE's stream, cut up at random, against a plain array of what it sent. It goes over TCP, for MSG_TRUNC. */
#include "fronthaul/rfsim/inflow.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>

#include "tests/support/rfsim_ue.h"
#include "tests/support/test.h"

enum { SPAN = 150, RATE = 40000, MOST_BLOCK = 80, SAMPLES = 3000, START = 1000 };

struct rig {
    struct bb_inflow in;
    int ue;
    struct bb_random random;
    int antennas;
    uint32_t truth[4][START + SAMPLES + 20 * MOST_BLOCK];
    uint8_t stream[1 << 17];
    size_t length, written;
};

static struct rig *open_rig(uint64_t seed, int antennas)
{
    struct rig *rig = calloc(1, sizeof *rig);
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t length = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    rig->ue = socket(AF_INET, SOCK_STREAM, 0);
    setsockopt(rig->ue, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    assert_true(bind(listener, (struct sockaddr *)&address, length) == 0 && listen(listener, 1) == 0 &&
                getsockname(listener, (struct sockaddr *)&address, &length) == 0 &&
                connect(rig->ue, (struct sockaddr *)&address, length) == 0);
    assert_true(bb_inflow_init(&rig->in, SPAN, RATE));
    bb_inflow_begin(&rig->in, accept(listener, NULL, NULL), START);
    close(listener);
    rig->random.state = seed;
    rig->antennas = antennas;
    return rig;
}

static void close_rig(struct rig *rig)
{
    close(rig->ue);
    close(rig->in.fd);
    bb_inflow_free(&rig->in);
    free(rig);
}

static void add_header(struct rig *rig, int64_t timestamp, uint32_t count, uint32_t antennas)
{
    rfsim_put_header(rig->stream + rig->length, timestamp, count, antennas);
    rig->length += 32;
}

/* Some blocks are empty, some follow a gap, and some repeat samples that were sent before. */
static void make_stream(struct rig *rig)
{
    for (int end = START; end < START + SAMPLES + SPAN;) {
        int kind = bb_random_below(&rig->random, 8), shift = bb_random_below(&rig->random, 3 * MOST_BLOCK);
        int start = end + (kind == 0 ? shift : kind == 1 ? -shift / 4 : 0);
        int count = bb_random_below(&rig->random, (rig->antennas == 1 && kind == 2 ? 6 : 1) * MOST_BLOCK + 1);
        add_header(rig, start, (uint32_t)count, (uint32_t)rig->antennas);
        for (int antenna = 0; antenna < rig->antennas; antenna++, rig->length += (size_t)4 * count) {
            for (int i = bb_max(start, end); i < start + count; i++)
                rig->truth[antenna][i] = (uint32_t)bb_random_next(&rig->random);
            memcpy(rig->stream + rig->length, &rig->truth[antenna][start], (size_t)4 * count);
        }
        end = bb_max(end, start + count);
    }
}

static enum bb_inflow_state receive(struct rig *rig, int64_t from, int64_t end)
{
    for (enum bb_inflow_state state;;) {
        if ((state = bb_inflow_receive(&rig->in, from, end)) == BB_INFLOW_BUSY)
            continue;
        if (state != BB_INFLOW_EMPTY)
            return state;
        int most = bb_random_below(&rig->random, 2) ? 40 : 2000;
        size_t bytes = (size_t)bb_min(1 + bb_random_below(&rig->random, most), (int)(rig->length - rig->written));
        struct pollfd readable = {rig->in.fd, .events = POLLIN};
        if (poll(&readable, 1, 0) == 0 && bytes)
            rig->written += (size_t)write(rig->ue, rig->stream + rig->written, bytes);
        else if (!readable.revents)
            shutdown(rig->ue, SHUT_WR);
        assert_int_equal(poll(&readable, 1, 60000), 1);
        rig->in.readable = true;
    }
}

TEST(any_cutting_gives_the_samples_that_were_sent)
{
    for (int seed = 0; seed < 100; seed++) {
        struct rig *rig = open_rig((uint64_t)seed, 1 + seed % 4);
        make_stream(rig);
        for (int start = START - 30, dropped = 0, length; start < START + SAMPLES; start += length) {
            length = 1 + bb_random_below(&rig->random, SPAN / 3);
            int kind = bb_random_below(&rig->random, 6), end = start + length;
            int from = kind == 0 ? end + bb_random_below(&rig->random, SPAN / 3) : start - (kind == 1) * SPAN / 3;
            assert_int_equal(receive(rig, from, end), BB_INFLOW_COMPLETE);
            dropped = bb_max(dropped, from);
            struct bb_sample_rows rows = bb_inflow_at(&rig->in, from);
            for (int antenna = 0; antenna < rows.count; antenna++)
                for (int i = from; i < end; i++) {
                    uint32_t sample;
                    memcpy(&sample, rows.first + 2 * (antenna * rows.row + i - from), sizeof sample);
                    assert_true(sample == rig->truth[antenna][i] || (i < dropped && sample == 0));
                }
        }
        assert_int_equal(rig->in.antennas, rig->antennas);
        assert_int_equal(receive(rig, 100 * SAMPLES, 100 * SAMPLES), BB_INFLOW_CLOSED);
        assert_int_equal(rig->in.counts.bytes, rig->length);
        close_rig(rig);
    }
}

TEST(a_header_that_makes_no_sense_is_named)
{
    static const struct {
        int64_t timestamp;
        uint32_t count, antennas;
        uint8_t beams;
        const char *fault;
    } cases[] = {
        {START, 1, 0, 1, "0 antennas (1 to 4)"},
        {START, 1, 5, 1, "5 antennas (1 to 4)"},
        {START, 1, 1, 1, "1 antennas, and the first had 2"},
        {START, 1, 2, 3, "beam map is 0x3"},
        {START, MOST_BLOCK + 1, 2, 1, "81 samples (at most 80)"},
        {-1, 1, 2, 1, "timestamp is 18446744073709551615"},
        {START + 61 * RATE, 1, 2, 1, "timestamp is 2441000, and the cell is at 1010"},
    };
    for (int i = 0; i < BB_COUNT(cases); i++) {
        struct rig *rig = open_rig(1, 2);
        add_header(rig, START, 0, 2);
        add_header(rig, cases[i].timestamp, cases[i].count, cases[i].antennas);
        rig->stream[32 + 24] = cases[i].beams;
        assert_int_equal(receive(rig, START, START + 10), BB_INFLOW_MALFORMED);
        assert_contains(rig->in.fault, cases[i].fault);
        close_rig(rig);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_cutting_gives_the_samples_that_were_sent),
        cmocka_unit_test(a_header_that_makes_no_sense_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
