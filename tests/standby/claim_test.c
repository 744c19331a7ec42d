/* Three daemons' claims to one lock, in made-up time. Each may be held up anywhere, even within a read or a write,
 * which may also fail with or without effect. Their clocks differ in offset and rate. */
#include "base/random.h"
#include "standby/claim.h"
#include "tests/support/test.h"

enum { DAEMONS = 3, SILENCE_MS = 100, CYCLE = 5120, SLOT_NS = 500000, LEAD_SLOTS = 4 };

struct daemon {
    struct bb_lock lock;
    struct bb_claim claim;
    enum bb_fitness fitness;
    bool busy; /* within a turn */
    uint64_t version;
    int64_t due_ns;
    int64_t next_slot;
};

static struct {
    struct daemon daemons[DAEMONS], *acting;
    struct bb_lock_view view;
    uint64_t version;
    int64_t now_ns;
    struct bb_random random;
    double trouble; /* the chance of each kind */
    bool unreachable;
    int64_t last_sent, sent;
    const struct daemon *sender;
} world;

static int64_t clock_of(const struct daemon *daemon)
{
    int64_t index = daemon - world.daemons;
    return (index + 1) * BB_SECOND + world.now_ns + world.now_ns / 20 * index;
}

static int64_t read_clock(void)
{
    return clock_of(world.acting);
}

static bool happens(void)
{
    return bb_random_uniform(&world.random) < world.trouble;
}

/* Each tries every slot, a slot later than the daemon before it would. */
static void watch_the_air(void)
{
    int open = 0;
    for (struct daemon *daemon = world.daemons; daemon < world.daemons + DAEMONS; daemon++) {
        struct bb_fence *fence = &daemon->claim.fence;
        open += clock_of(daemon) < fence->until_ns;
        for (; daemon->next_slot < world.now_ns / SLOT_NS - (daemon - world.daemons); daemon->next_slot++) {
            if (!bb_fence_begin_slot(fence, daemon->next_slot, CYCLE, true, clock_of(daemon)))
                continue;
            bb_fence_end_slot(fence);
            assert_true(daemon->next_slot > world.last_sent);
            world.last_sent = daemon->next_slot;
            world.sender = daemon;
            world.sent++;
        }
    }
    assert_in_range(open, 0, 1);
}

static void run_for(int64_t span_ns)
{
    struct daemon *waiting = world.acting;
    for (int64_t end_ns = world.now_ns + span_ns; world.now_ns < end_ns; world.now_ns += SLOT_NS / 2) {
        for (struct daemon *daemon = world.daemons; daemon < world.daemons + DAEMONS; daemon++) {
            if (daemon->busy || clock_of(daemon) < daemon->due_ns)
                continue;
            world.acting = daemon;
            daemon->busy = true;
            daemon->due_ns = bb_claim_turn(&daemon->claim, &daemon->lock, daemon->fitness);
            daemon->claim.bound = daemon->claim.standing.bindings;
            daemon->busy = false;
            watch_the_air();
        }
        watch_the_air();
    }
    world.acting = waiting;
}

static void maybe_stall(void)
{
    if (happens())
        run_for(bb_random_below(&world.random, 3 * SILENCE_MS) * BB_MS);
}

static bool read_lock(struct bb_lock *lock, struct bb_lock_view *view, struct bb_error *error)
{
    maybe_stall();
    *view = world.view;
    ((struct daemon *)lock)->version = world.version;
    maybe_stall();
    return !(happens() || world.unreachable) || bb_fail(error, "unreachable");
}

static enum bb_write replace(struct bb_lock *lock, const struct bb_lock_record *record, struct bb_error *error)
{
    bb_error_set(error, BB_FAILED, "timed out");
    maybe_stall();
    if (happens())
        return BB_WRITE_FAILED;
    if (((struct daemon *)lock)->version != world.version)
        return BB_WRITE_OVERTAKEN;
    world.view = (struct bb_lock_view){true, .record = *record};
    world.version++;
    maybe_stall();
    return happens() ? BB_WRITE_FAILED : BB_WRITE_DONE;
}

static void remove_lock(void)
{
    world.view = (struct bb_lock_view){0};
    world.version++;
}

/* The first daemon then has the cell. */
static void begin(uint64_t seed)
{
    static const struct bb_lock_ops ops = {read_lock, replace, NULL, 100 * BB_US, 10 * BB_MS};
    static const char *const names[DAEMONS] = {"a", "b", "c"};
    memset(&world, 0, sizeof world);
    world.random.state = seed;
    for (int i = 0; i < DAEMONS; i++)
        world.daemons[i] = (struct daemon){
            {&ops},
            {names[i], SILENCE_MS, read_clock, SLOT_NS, (int64_t)LEAD_SLOTS * SLOT_NS, .warmth = BB_WARM_BY_SAMPLES},
            .fitness = i ? BB_FIT_TO_HOLD : BB_FIT};
    run_for(2 * BB_MS * SILENCE_MS);
    assert_ptr_equal(world.sender, world.daemons);
    world.daemons[1].fitness = BB_FIT;
}

static bool is_on_air(void)
{
    int64_t sent = world.sent;
    run_for((int64_t)10 * SLOT_NS);
    return world.sent == sent + 10;
}

#define A (&world.daemons[0])
#define B (&world.daemons[1])

TEST(a_handover_goes_from_one_slot_to_the_next)
{
    begin(1);
    int64_t lacking = world.last_sent - world.sent;
    B->claim.wanted = true;
    run_for(SILENCE_MS * BB_MS / 2);
    assert_true(world.sender == B && is_on_air() && A->claim.standing.role == BB_LOCK_STANDBY);
    assert_int_equal(B->claim.standing.last_takeover, BB_TAKEOVER_HANDED);
    assert_int_equal(world.last_sent - world.sent - lacking, B->claim.fence.skipped);
    assert_int_equal(B->claim.fence.skipped, 0);
}

TEST(a_holder_that_hangs_loses_the_cell_after_the_silence_and_not_before)
{
    begin(1);
    A->fitness = BB_UNFIT;
    run_for(SILENCE_MS * BB_MS * 3 / 4);
    assert_ptr_equal(world.sender, A);
    run_for(SILENCE_MS * BB_MS / 2);
    A->fitness = BB_FIT;
    run_for(3 * BB_MS * SILENCE_MS);
    assert_true(world.sender == B && is_on_air());
    assert_int_equal(B->claim.standing.last_takeover, BB_TAKEOVER_SILENT);
}

TEST(a_holder_whose_slot_never_ends_does_not_release_but_falls_silent)
{
    begin(1);
    A->claim.fence.begun++;
    B->claim.wanted = true;
    run_for(5 * BB_MS * SILENCE_MS);
    assert_true(world.sender == B && B->claim.standing.last_takeover == BB_TAKEOVER_SILENT);
}

TEST(a_successor_that_hangs_costs_no_slot_and_the_holder_takes_its_uplink_back)
{
    begin(1);
    int64_t lacking = world.last_sent - world.sent;
    unsigned bindings = A->claim.standing.bindings;
    B->claim.wanted = true;
    while (B->claim.standing.role != BB_LOCK_JOINING)
        run_for(1);
    B->busy = true;
    run_for(4 * BB_MS * SILENCE_MS);
    assert_true(world.sender == A && world.last_sent - world.sent == lacking);
    assert_int_equal(A->claim.standing.bindings, bindings + 1);
    assert_int_equal(world.view.record.handover, BB_HANDOVER_NONE);
}

TEST(a_lock_that_is_removed_is_made_again_by_its_holder)
{
    begin(1);
    int64_t lacking = world.last_sent - world.sent;
    remove_lock();
    run_for(3 * BB_MS * SILENCE_MS);
    assert_true(world.sender == A && world.last_sent - world.sent == lacking);
}

TEST(without_the_lock_the_cell_is_off_the_air_until_that_is_back)
{
    begin(1);
    world.unreachable = true;
    run_for(SILENCE_MS * BB_MS);
    assert_false(is_on_air());
    assert_true(A->claim.standing.role == BB_LOCK_STANDBY && A->claim.standing.trouble[0]);
    world.unreachable = false;
    run_for(SILENCE_MS * BB_MS / 4);
    assert_true(is_on_air() && !A->claim.standing.trouble[0] && !B->claim.standing.trouble[0]);
}

TEST(whatever_happens_two_never_may_send_and_no_slot_goes_twice)
{
    uint64_t takeovers[BB_TAKEOVERS] = {0};
    for (uint64_t seed = 1; seed <= (full_tests() ? 1000 : 20); seed++) {
        begin(seed);
        world.trouble = seed % 2 ? 0.002 : 0.03;
        for (int event = 0; event < 60; event++) {
            struct daemon *daemon = &world.daemons[bb_random_below(&world.random, DAEMONS)];
            int kind = bb_random_below(&world.random, 12);
            daemon->fitness = kind == 0 ? BB_UNFIT : kind == 1 ? BB_LEAVING : BB_FIT;
            daemon->claim.wanted = kind >= 6;
            if (kind == 2)
                remove_lock();
            run_for(bb_random_below(&world.random, 2 * SILENCE_MS) * BB_MS);
        }
        world.trouble = 0;
        for (struct daemon *daemon = world.daemons; daemon < world.daemons + DAEMONS; daemon++)
            daemon->fitness = BB_FIT;
        run_for(8 * BB_MS * SILENCE_MS);
        assert_true(is_on_air());
        for (int i = 0; i < DAEMONS * BB_TAKEOVERS; i++)
            takeovers[i % BB_TAKEOVERS] += world.daemons[i / BB_TAKEOVERS].claim.standing.takeovers[i % BB_TAKEOVERS];
    }
    assert_true(takeovers[BB_TAKEOVER_HANDED] > 100 && takeovers[BB_TAKEOVER_SILENT] > 30);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_handover_goes_from_one_slot_to_the_next),
        cmocka_unit_test(a_holder_that_hangs_loses_the_cell_after_the_silence_and_not_before),
        cmocka_unit_test(a_holder_whose_slot_never_ends_does_not_release_but_falls_silent),
        cmocka_unit_test(a_successor_that_hangs_costs_no_slot_and_the_holder_takes_its_uplink_back),
        cmocka_unit_test(a_lock_that_is_removed_is_made_again_by_its_holder),
        cmocka_unit_test(without_the_lock_the_cell_is_off_the_air_until_that_is_back),
        cmocka_unit_test(whatever_happens_two_never_may_send_and_no_slot_goes_twice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
