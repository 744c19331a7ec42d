/* The locks' names, the lock in a file, and the Lease as an object. */
#include <unistd.h>

#include "base/fence.h"
#include "standby/lease_object.h"
#include "tests/support/site.h"

static struct bb_standby_config config;
static struct bb_locks *locks[2];
static struct bb_lock *ours, *theirs;
static struct bb_lock_view view;
static struct bb_error error;

static int set_up(void **state)
{
    site_set_up(state);
    snprintf(config.locks, sizeof config.locks, "%s", site_path("locks"));
    locks[0] = bb_file_locks_create(&config, "us", &error);
    locks[1] = bb_file_locks_create(&config, "them", &error);
    ours = locks[0]->open(locks[0], "a", &error);
    theirs = locks[1]->open(locks[1], "a", &error);
    return 0;
}

static int tear_down(void **state)
{
    ours->ops->close(ours);
    if (theirs)
        theirs->ops->close(theirs);
    for (int i = 0; i < BB_COUNT(locks); i++)
        locks[i]->destroy(locks[i]);
    return site_tear_down(state);
}

static bool look(struct bb_lock *lock)
{
    return lock->ops->read(lock, &view, &error);
}

static enum bb_write write_as(struct bb_lock *lock, const char *holder)
{
    struct bb_lock_record record = {0};
    snprintf(record.holder, sizeof record.holder, "%s", holder);
    return lock->ops->replace(lock, &record, &error);
}

TEST(of_two_that_have_read_only_the_first_can_write)
{
    assert_true(look(ours) && look(theirs) && !view.exists);
    for (int i = 0; i < 3; i++) {
        assert_int_equal(write_as(theirs, "them"), BB_WRITE_DONE);
        assert_int_equal(write_as(ours, "us"), BB_WRITE_OVERTAKEN);
        assert_true(look(theirs) && look(ours) && view.exists);
        assert_string_equal(view.record.holder, "them");
    }
}

TEST(a_holder_is_known_to_have_ended_only_when_it_has_closed_the_file)
{
    assert_true(look(theirs) && write_as(theirs, "them") == BB_WRITE_DONE);
    assert_true(look(ours) && write_as(ours, "them") == BB_WRITE_DONE); /* as in asking for the cell */
    assert_true(look(ours) && !view.holder_has_ended);
    theirs->ops->close(theirs);
    theirs = NULL;
    assert_true(look(ours) && view.holder_has_ended);
}

TEST(a_file_that_is_removed_or_emptied_is_made_anew_for_both)
{
    for (int emptied = 0; emptied < 2; emptied++) {
        assert_true(look(ours) && write_as(ours, "us") == BB_WRITE_DONE && look(theirs) && view.exists);
        assert_int_equal(emptied ? truncate(site_path("locks/a.lock"), 0) : unlink(site_path("locks/a.lock")), 0);
        assert_true(look(theirs) && !view.exists && look(ours) && !view.exists);
    }
}

TEST(another_file_in_its_place_is_left_alone)
{
    FILE *file = fopen(site_path("locks/a.lock"), "w+e");
    fputs("1234\n", file);
    fflush(file);
    assert_false(look(ours));
    assert_contains(error.message, "a.lock is not a lock of bbpool's");
    assert_true(fseek(file, 0, SEEK_END) == 0 && ftell(file) == 5);
    fclose(file);
}

TEST(every_cell_has_a_name_of_its_own_that_kubernetes_takes)
{
    static const char *const cells[][2] = {{"north-1", "north-1"},     {"North 1", "north-1--"},
                                           {"north_1", "north-1--"},   {"../x", "x--"},
                                           {"\xe5\x8c\x97", "cell--"}, {"north-1--0", "north-1-0--"}};
    char names[BB_COUNT(cells)][BB_LOCK_NAME_SIZE];
    for (int i = 0; i < BB_COUNT(cells); i++) {
        bb_lock_name(cells[i][0], names[i]);
        assert_memory_equal(names[i], cells[i][1], strlen(cells[i][1]));
        assert_int_equal(strspn(names[i], "abcdefghijklmnopqrstuvwxyz0123456789-"), strlen(cells[i][1]) + (i ? 8 : 0));
        for (int other = 0; other < i; other++)
            assert_string_not_equal(names[i], names[other]);
    }
}

TEST(a_lease_keeps_its_version_and_what_others_have_put_there)
{
    json_t *old =
        json_loads("{\"kind\": \"Lease\", \"metadata\": {\"resourceVersion\": \"7\", \"annotations\": {\"team\": "
                   "\"ran\"}}, \"spec\": {\"holderIdentity\": \"x\\u001b\", \"leaseDurationSeconds\": 15, "
                   "\"leaseTransitions\": 2}}",
                   0, NULL);
    struct bb_lock_record record, next = {"us", "them", "2026-01-01T00:00:00.000001Z", 1500, BB_HANDOVER_READY, 40};
    assert_true(bb_lease_read(old, &record));
    assert_true(strcmp(record.holder, "x?") == 0 && record.silence_ms == 15000 && record.last_slot == BB_NO_SLOT);
    json_t *lease = bb_lease_make(old, "n", &next);
    assert_string_equal(json_string_value(site_at(lease, "metadata.resourceVersion")), "7");
    assert_string_equal(json_string_value(site_at(lease, "metadata.annotations.team")), "ran");
    assert_int_equal(json_integer_value(site_at(lease, "spec.leaseTransitions")), 3);
    assert_true(bb_lease_read(lease, &record));
    next.silence_ms = 2000; /* a standby waits no less than the holder has said */
    assert_memory_equal(&record, &next, sizeof record);
    json_object_del(site_at(lease, "metadata"), "resourceVersion");
    assert_false(bb_lease_read(lease, &record));
    json_decref(lease);
    json_decref(old);
}

#define FILE_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        FILE_TEST(of_two_that_have_read_only_the_first_can_write),
        FILE_TEST(a_holder_is_known_to_have_ended_only_when_it_has_closed_the_file),
        FILE_TEST(a_file_that_is_removed_or_emptied_is_made_anew_for_both),
        FILE_TEST(another_file_in_its_place_is_left_alone),
        cmocka_unit_test(every_cell_has_a_name_of_its_own_that_kubernetes_takes),
        cmocka_unit_test(a_lease_keeps_its_version_and_what_others_have_put_there),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
