#include <stdio.h>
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_flood_of_one_message_is_cut_short_and_does_not_drown_another),
        cmocka_unit_test(an_error_that_is_cut_in_mid_character_is_still_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
