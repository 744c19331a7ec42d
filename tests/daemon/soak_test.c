/* The real daemon for BBPOOL_SOAK_SECONDS, with packets lost, doubled and reordered, while cells are reloaded and
 * devices come and go. `make soak` runs it for ten minutes; otherwise it makes a few rounds. */
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/host.h"
#include "base/random.h"
#include "tests/support/site.h"

/* The first cell never changes, the second has a downlink and changes with every reload, and the third comes and goes.
 */
#define STEADY "metrics: {listen: '@:9000'}\ncells:\n" CELL_WITH("a", 10, SMALL, 50000, 5000)
#define SECOND(deadline_us) CELL_BOTH("b", 11, deadline_us, 5000, 10, "precoding: zf, lead_us: 8000, deadline_us: 2000")
#define THIRD CELL_WITH("c", 12, "prbs: 6, antennas: 8", 50000, 5000)

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
static const bool SANITISED = true; /* it is slow, and keeps what is freed */
#else
static const bool SANITISED = false;
#endif

enum { LEAST_ROUNDS = 3, MOST_GROWTH_KB = 1024 };

struct footprint {
    int64_t resident_kb, threads, descriptors;
};

static int64_t from_status(const char *key)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/status", (int)site.pid);
    return bb_host_number(path, key, 0);
}

static int64_t count_descriptors(void)
{
    char path[64];
    int64_t count = -2;
    snprintf(path, sizeof path, "/proc/%d/fd", (int)site.pid);
    DIR *folder = opendir(path);
    while (folder && readdir(folder))
        count++;
    if (folder)
        closedir(folder);
    return count;
}

/* The least of several looks: the last client, or a cell that was replaced, may not have gone at the first. */
static struct footprint measure(void)
{
    struct footprint least = {INT64_MAX, INT64_MAX, INT64_MAX};
    for (int64_t end_ns = bb_now_ns() + BB_SECOND / 2; bb_now_ns() < end_ns; site_let_slots_pass())
        least = (struct footprint){bb_min64(least.resident_kb, from_status("VmRSS:")),
                                   bb_min64(least.threads, from_status("Threads:")),
                                   bb_min64(least.descriptors, count_descriptors())};
    return least;
}

static void tell(const char *command, const char *name, struct bb_random *random)
{
    static const char *const questions[] = {"status", "cells", "devices", "scoreboard", "metrics", "config", "trace"};
    assert_done(command, name);
    assert_done(questions[bb_random_below(random, BB_COUNT(questions))], NULL);
    site_let_slots_pass();
    site_read_blocks();
}

/* It ends as it began. */
static void make_round(struct bb_random *random)
{
    site_configure("pool: {devices: 'cpu:1', hang_ms: 20000}\n" STEADY SECOND(40000) THIRD);
    tell("reload", NULL, random);
    tell("device add", "cpu:1", random);
    tell("policy", bb_policy_names[bb_random_below(random, BB_POLICIES)], random);
    tell("device drain", "cpu0", random);
    tell("cell stop", "b", random);
    tell("cell start", "b", random);
    tell("device add", "cpu0", random);
    site_configure("cells: [");
    assert_refused("reload", NULL, "not valid YAML");
    tell("device remove", "cpu1", random);
    site_configure("pool: {devices: 'cpu:2', hang_ms: 20000}\n" STEADY SECOND(30000));
    tell("reload", NULL, random);
    site_configure("pool: {devices: 'cpu:1', hang_ms: 20000}\n" STEADY SECOND(50000));
    tell("reload", NULL, random);
}

/* Each slot is decoded or counted lost, and has its lines once. */
static void check_books(struct air *radio)
{
    const char *name = radio->config.name;
    char path[64];
    snprintf(path, sizeof path, "cells.%.8s.slots.given_up", name);
    /* Slots that are missing show only by a later one. */
    air_restart(radio, (struct bb_sender_options){0}, radio->number);
    air_send(radio, 1);
    WAIT_UNTIL(site_accounted(name) >= radio->sent);
    assert_int_equal(site_accounted(name), radio->sent);
    int64_t decoded = site_decoded(name), lines = SITE_USERS * (decoded + site_number("stats", path));
    WAIT_UNTIL((site_read_blocks(), radio->lines >= lines));
    print_message("cell %s: %lld slots sent, %lld decoded, %lld counted lost; %lld blocks right, none wrong\n", name,
                  (long long)radio->sent, (long long)decoded, (long long)(radio->sent - decoded),
                  (long long)radio->right);
    assert_true(radio->lines == lines && radio->repeated == 0 && radio->right > (SANITISED ? 0 : radio->sent / 2));
}

/* At the soak's pace a slow host may have sent none in time, so the cell is slowed down. */
static void expect_a_downlink(struct air *radio)
{
    int64_t sent = site_number("stats", "cells.b.downlink.sent");
    site_configure("pool: {devices: 'cpu:1', hang_ms: 20000}\n" STEADY CELL_BOTH("b", 11, 50000, 5000, 200,
                                                                                 "lead_us: 12000, deadline_us: 4000"));
    assert_done("reload", NULL);
    air_restart(radio, (struct bb_sender_options){.stream = 1}, radio->number);
    air_send(radio, 1);
    WAIT_UNTIL(site_number("stats", "cells.b.downlink.sent") > sent);
}

TEST(no_block_is_wrong_and_nothing_grows)
{
    const char *seconds = getenv("BBPOOL_SOAK_SECONDS");
    int64_t span_ns = seconds ? strtol(seconds, NULL, 10) * BB_SECOND : 0, start_ns = bb_now_ns();
    struct bb_random random = {1};
    site_configure("pool: {devices: 'cpu:1', hang_ms: 20000}\n" STEADY SECOND(50000) THIRD);
    site_start();
    for (int i = 0; i < 3; i++)
        site_add_radio(
            (const char *[]){"a", "b", "c"}[i],
            (struct bb_sender_options){.loss = 0.002, .duplicate = 0.01, .reorder = 0.05, .seed = (uint64_t)i});
    site_begin_traffic(SANITISED ? 25 * BB_MS : 5 * BB_MS);
    struct footprint early = {0};
    int rounds = 0;
    for (; rounds < LEAST_ROUNDS || bb_now_ns() - start_ns < span_ns; rounds++) {
        make_round(&random);
        if (!early.threads && bb_now_ns() - start_ns >= span_ns / 5)
            early = measure();
    }
    struct footprint late = measure();
    site_end_traffic();
    print_message(
        "%d rounds in %lld s; from the first fifth to the end: %lld to %lld KB resident, %lld to %lld descriptors\n",
        rounds, (long long)((bb_now_ns() - start_ns) / BB_SECOND), (long long)early.resident_kb,
        (long long)late.resident_kb, (long long)early.descriptors, (long long)late.descriptors);
    check_books(site.radios[0]);
    check_books(site.radios[1]);
    assert_true(site.radios[2]->right > 0);
    expect_a_downlink(site.radios[1]);
    assert_true(late.descriptors == early.descriptors && late.threads == early.threads);
    assert_true(SANITISED || span_ns < 60 * BB_SECOND || late.resident_kb - early.resident_kb <= MOST_GROWTH_KB);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SITE_TEST(no_block_is_wrong_and_nothing_grows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
