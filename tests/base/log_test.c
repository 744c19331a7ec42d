#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log.h"
#include "tests/support/test.h"

TEST(a_flood_of_one_message_is_cut_short_and_does_not_drown_another)
{
    static char text[8192];
    FILE *file = tmpfile();
    int saved = dup(STDERR_FILENO);
    dup2(fileno(file), STDERR_FILENO);
    bb_log_next_period();
    for (int i = 1; i <= 1000; i++)
        bb_log(BB_LOG_WARNING, "flood %d", i);
    bb_log(BB_LOG_ERROR, "rare");
    bb_log(BB_LOG_DEBUG, "chatter");
    bb_log_next_period();
    bb_log(BB_LOG_WARNING, "flood %d", 0);
    dup2(saved, STDERR_FILENO);
    close(saved);
    assert_true(pread(fileno(file), text, sizeof text - 1, 0) > 0);
    fclose(file);
    assert_contains(text, "log_test: warning: flood 20\nlog_test: rare\n"
                          "log_test: warning: left out 979 more like this: flood 1000\nlog_test: warning: flood 0\n");
    assert_int_equal(bb_log_left_out(), 980);
}

TEST(an_error_that_is_cut_in_mid_character_is_still_text)
{
    struct bb_error error;
    bb_error_set(&error, BB_INVALID, "%.4s|\xff|\xed\xa0\x80|\xc0\x80|\xf0\x9f\x93\xa1", "\xe5\x8c\x97\xe5\x8c\x97");
    assert_string_equal(error.message, "\xe5\x8c\x97?|?|?"
                                       "??|?"
                                       "?|\xf0\x9f\x93\xa1");
}

TEST(a_message_cannot_hold_a_control_character)
{
    struct bb_error error;
    bb_error_set(&error, BB_INVALID, "\"%s\"", "\033[2J");
    bb_error_prefix(&error, "%s: ", "two\nlines");
    assert_string_equal(error.message, "two\\u000alines: \"\\u001b[2J\"");
}

TEST(a_reader_that_pauses_holds_nobody_up_and_is_told_what_it_missed)
{
    enum { LINES = 2000 };
    int ends[2], saved = dup(STDERR_FILENO);
    struct bb_error error;
    assert_int_equal(pipe(ends), 0);
    dup2(ends[1], STDERR_FILENO);
    close(ends[1]);
    bool started = bb_log_start_thread(&error);
    uint64_t before = bb_log_left_out();
    for (int i = 0; i < LINES; i++) {
        bb_log_next_period();
        bb_log(BB_LOG_ERROR, "%-900d", i);
    }
    FILE *reader = fdopen(ends[0], "r");
    char line[1024], wanted[128];
    int next = 0;
    uint64_t told = 0;
    bool in_order = true;
    while (next < LINES && fgets(line, sizeof line, reader)) {
        int length = snprintf(wanted, sizeof wanted, "log_test: warning: left out ");
        long missed = strncmp(line, wanted, (size_t)length) == 0 ? strtol(line + length, NULL, 10) : 0;
        in_order &= missed || strtol(line + strlen("log_test: "), NULL, 10) == next;
        next += missed ? (int)missed : 1;
        told += (uint64_t)missed;
    }
    bb_log_finish();
    dup2(saved, STDERR_FILENO);
    close(saved);
    fclose(reader);
    assert_true(started && in_order);
    assert_int_equal(next, LINES);
    assert_true(told > 0);
    assert_int_equal(told, bb_log_left_out() - before);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_flood_of_one_message_is_cut_short_and_does_not_drown_another),
        cmocka_unit_test(an_error_that_is_cut_in_mid_character_is_still_text),
        cmocka_unit_test(a_message_cannot_hold_a_control_character),
        cmocka_unit_test(a_reader_that_pauses_holds_nobody_up_and_is_told_what_it_missed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
