#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "live/output.h"
#include "tests/support/test.h"

enum { BLOCK_BYTES = 100000, BLOCKS = 400 }; /* more than the queue holds */

static struct bb_output *open_output(const char *path)
{
    struct bb_error error;
    struct bb_output *output = bb_output_create(&error);
    struct bb_output_file *file = bb_output_file_open(path, &error);
    assert_true(output && file);
    bb_output_switch(output, file);
    return output;
}

static void close_output(struct bb_output *output)
{
    bb_output_finish(output);
    bb_output_destroy(output);
}

static void add_blocks(struct bb_output *output, int count)
{
    static const uint8_t payload[BLOCK_BYTES];
    struct bb_block block = {.tb_bits = 8 * BLOCK_BYTES, .crc_ok = true, .payload = payload};
    for (block.rnti = 0; block.rnti < count; block.rnti++)
        bb_output_add(output, &(struct bb_slot_result){.cell_name = "a", .blocks = &block, .block_count = 1});
}

TEST(a_reader_that_stalls_costs_blocks_but_no_time)
{
    int ends[2];
    char path[32];
    assert_int_equal(pipe(ends), 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", ends[1]);
    struct bb_output *output = open_output(path);
    add_blocks(output, BLOCKS);
    uint64_t dropped = bb_output_counts(output).queue_full;
    assert_in_range(dropped, 1, BLOCKS - 100);

    FILE *reader = fdopen(ends[0], "r");
    char *line = NULL;
    size_t size = 0;
    for (uint64_t i = dropped; i < BLOCKS; i++)
        assert_true(getline(&line, &size, reader) > 2 * BLOCK_BYTES);
    close_output(output);
    close(ends[1]);
    assert_int_equal(getline(&line, &size, reader), -1);
    free(line);
    fclose(reader);
}

TEST(a_full_disk_is_counted)
{
    struct bb_output *output = open_output("/dev/full");
    add_blocks(output, 3);
    bb_output_finish(output);
    assert_int_equal(bb_output_counts(output).write_failed, 3);
    assert_int_equal(bb_output_counts(output).written, 0);
    bb_output_destroy(output);
}

TEST(a_file_that_is_appended_to_is_private_and_has_whole_lines)
{
    static const char *const cases[][2] = {
        {"{\"cell\": \"a\"}\n{\"cell\": \"a\", \"sf", "{\"cell\": \"a\"}\n"},
        {"{\"ce", ""},
        {"{\"cell\": \"a\"}", "{\"cell\": \"a\"}\n"},
        {"a note", "a note\n"},
        {"a note\n", "a note\n"},
    };
    for (int i = 0; i < BB_COUNT(cases); i++) {
        char path[] = "/tmp/bbpool-output-XXXXXX", text[64] = "", expected[64];
        int fd = mkstemp(path);
        dprintf(fd, "%s", cases[i][0]);
        fchmod(fd, 0644);
        struct bb_output *output = open_output(path);
        unlink(path);
        add_blocks(output, 1);
        close_output(output);
        int length = snprintf(expected, sizeof expected, "%s{\"cell\": \"a\", \"sfn\": 0,", cases[i][1]);
        assert_int_equal(pread(fd, text, (size_t)length, 0), length);
        assert_string_equal(text, expected);
        struct stat status;
        assert_int_equal(fstat(fd, &status), 0);
        assert_int_equal(status.st_mode & 0777, 0640);
        close(fd);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_reader_that_stalls_costs_blocks_but_no_time),
        cmocka_unit_test(a_full_disk_is_counted),
        cmocka_unit_test(a_file_that_is_appended_to_is_private_and_has_whole_lines),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
