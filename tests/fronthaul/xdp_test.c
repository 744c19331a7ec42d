/* AF_XDP at both ends of a veth pair, in a network namespace of the test's own. It takes root. */
#include "fronthaul/transport/xdp.h"

#include <errno.h>

#include "base/clock.h"
#include "base/random.h"
#include "bench/veth.h"
#include "fronthaul/transport/receiver.h"
#include "fronthaul/wire/bytes.h"
#include "fronthaul/wire/ethernet.h"
#include "tests/support/test.h"

enum { MTU = 9000, READERS = 2, BURST = 100, HEAD = 32, QUEUE_CHUNKS = 8192 };

static const struct bb_mac radio = {true, {2, 0, 0, 0, 0, 7}};

static struct {
    struct bb_xdp *near, *far;
    struct bb_receiver *receivers[READERS];
    uint8_t noise[2 * MTU];
    int sent, taken;
    int64_t from_ns, first_ns; /* when the last sending began, and when its first frame arrived */
} rig;

/* Frame `number` has an eAxC id, up to two tags and a length of its own. Returns the length, which its head is of. */
static size_t write_head(int number, uint8_t head[HEAD])
{
    struct bb_random random = {(uint64_t)number};
    int at = BB_ETHERNET_ADDRESS_BYTES;
    memset(head, 0, HEAD);
    memcpy(head + BB_MAC_BYTES, radio.bytes, BB_MAC_BYTES);
    for (int tags = number % 3; tags > 0; tags--, at += BB_ETHERNET_TAG_BYTES)
        bb_put32(head + at, tags == 2 ? 0x88a80009 : 0x81000005);
    bb_put16(head + at, BB_ETHERTYPE_ECPRI);
    bb_put16(head + at + 6, 0x100 + number % 4);
    bb_put32(head + HEAD - 4, (uint32_t)number);
    return (size_t)BB_ETHERNET_LEAST_FRAME + (size_t)bb_random_below(&random, MTU - BB_ETHERNET_LEAST_FRAME);
}

static void send_frames(int count)
{
    rig.from_ns = bb_now_ns();
    for (int end = rig.sent + count; rig.sent < end; rig.sent++) {
        uint8_t head[HEAD];
        size_t length = write_head(rig.sent, head);
        const struct iovec parts[2] = {{head, HEAD}, {rig.noise + rig.sent % MTU, length - HEAD}};
        assert_int_equal(bb_xdp_write(rig.far, rig.sent % 2, parts, 1), 1);
    }
}

static void check_frame(void *reader, int socket_index, const uint8_t *bytes, size_t length, int64_t arrival_ns)
{
    uint8_t head[HEAD];
    int number = (int)bb_get32(bytes + HEAD - 4);
    assert_int_equal(socket_index, 0);
    assert_int_equal(length, write_head(number, head));
    assert_memory_equal(bytes + BB_MAC_BYTES, head + BB_MAC_BYTES, HEAD - BB_MAC_BYTES);
    assert_true(memcmp(bytes + HEAD, rig.noise + number % MTU, length - HEAD) == 0);
    assert_int_equal((struct bb_receiver **)reader - rig.receivers, number % 4 / 2);
    assert_true(arrival_ns >= rig.from_ns && arrival_ns <= bb_now_ns());
    rig.first_ns = bb_min64(rig.first_ns, arrival_ns);
    rig.taken++;
}

static void take_all(void)
{
    struct bb_error error;
    struct bb_poll_result result;
    rig.first_ns = BB_NEVER;
    for (int64_t limit_ns = bb_now_ns() + 60 * BB_SECOND; rig.taken + (int)bb_xdp_status(rig.near).drops < rig.sent;) {
        assert_true(bb_now_ns() < limit_ns);
        for (int i = 0; i < READERS; i++)
            assert_true(bb_receiver_poll(rig.receivers[i], 0, check_frame, &rig.receivers[i], &result, &error));
    }
}

static void need_link(void)
{
    struct bb_error error;
    if (rig.near)
        return;
    if (!bb_xdp_is_allowed(MTU, &error) || !bb_veth_leave_network(&error) || !bb_veth_add("du", "ru", MTU, &error)) {
        print_message("skipped: %s\n", error.message);
        skip();
    }
    rig.near = bb_xdp_create("du", READERS, 1, &error);
    rig.far = bb_xdp_create("ru", 1, 2, &error);
    if (!bb_xdp_attach(rig.near, &error) || !bb_xdp_attach(rig.far, &error)) {
        bb_xdp_release(rig.near);
        bb_xdp_release(rig.far);
        rig.near = rig.far = NULL;
        assert_contains(error.message, "Linux 6.6");
        skip();
    }
    struct bb_queue_rules rules = {0};
    for (int id = 0; id < 4; id++)
        bb_queue_rules_add(&rules, &radio, 0x100 + id, id / 2);
    bb_xdp_steer(rig.near, &rules);
    for (int i = 0; i < READERS; i++) {
        rig.receivers[i] = bb_receiver_create(-1, &error);
        bb_receiver_swap_xdp(rig.receivers[i], 0, rig.near, i);
    }
    struct bb_random random = {1};
    for (size_t i = 0; i < sizeof rig.noise; i++)
        rig.noise[i] = (uint8_t)bb_random_below(&random, 256);
}

static int close_link(void **state __attribute__((unused)))
{
    for (int i = 0; i < READERS; i++)
        bb_receiver_destroy(rig.receivers[i]);
    bb_xdp_release(rig.near);
    bb_xdp_release(rig.far);
    return 0;
}

/* Round the memory several times, so that some frames' pieces lie at both of its ends. */
TEST(frames_of_any_length_reach_their_readers_as_they_were_sent)
{
    need_link();
    while (rig.sent < 2 * QUEUE_CHUNKS) {
        send_frames(BURST);
        take_all();
    }
    assert_int_equal(rig.taken, rig.sent);
}

TEST(frames_for_which_there_is_no_room_are_counted_and_the_rest_keep_their_times)
{
    need_link();
    send_frames(QUEUE_CHUNKS);
    int64_t sent_ns = bb_now_ns();
    take_all();
    assert_true(rig.first_ns < sent_ns);
    uint64_t drops = bb_xdp_status(rig.near).drops;
    assert_true(drops > 0);
    send_frames(BURST);
    take_all();
    assert_int_equal(bb_xdp_status(rig.near).drops, drops);
}

TEST(a_frame_beyond_the_mtu_is_refused)
{
    need_link();
    const struct iovec parts[2] = {{rig.noise, HEAD}, {rig.noise, MTU}};
    assert_int_equal(bb_xdp_write(rig.far, 0, parts, 1), -1);
    assert_int_equal(errno, EMSGSIZE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frames_of_any_length_reach_their_readers_as_they_were_sent),
        cmocka_unit_test(frames_for_which_there_is_no_room_are_counted_and_the_rest_keep_their_times),
        cmocka_unit_test(a_frame_beyond_the_mtu_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, close_link);
}
