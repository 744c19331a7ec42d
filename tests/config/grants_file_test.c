#include "tests/config/parse.h"

#include <stdio.h>
#include <unistd.h>

#include "config/grants_file.h"

#define TWO_CELLS CELL "  - {name: b, pci: 1, scs_khz: 120, prbs: 66, antennas: 1}\n"
#define AT(sfn, slot, keys) "{\"sfn\": " #sfn ", \"slot\": " #slot ", \"mcs\": 1, " keys "}\n"
#define RNTI(number) "\"rnti\": " #number

struct outcome {
    bool ok;
    struct bb_error error;
    char grants[256]; /* "slot:rnti " for each */
    struct bb_grant last;
    int64_t unused;
};

/* Reads slots of the first cell from a pipe that holds `lines`. */
static struct outcome run(const char *yaml, const char *lines, int64_t first_slot, int slots)
{
    struct outcome outcome = {.ok = true};
    struct bb_config *config = parse(yaml);
    int ends[2];
    char path[32];
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(write(ends[1], lines, strlen(lines)), strlen(lines));
    snprintf(path, sizeof path, "/dev/fd/%d", ends[0]);
    struct bb_grants_file *file = bb_grants_file_open(path, config, 0, &config->cells[0].cell, &outcome.error);
    assert_non_null(file);
    close(ends[0]);
    close(ends[1]);
    for (int64_t slot = first_slot; outcome.ok && slot < first_slot + slots; slot++) {
        struct bb_grant grants[BB_MAX_USERS];
        int count;
        outcome.ok = bb_grants_file_read(file, slot, grants, &count, &outcome.error);
        for (int i = 0; outcome.ok && i < count; i++) {
            size_t used = strlen(outcome.grants);
            snprintf(outcome.grants + used, sizeof outcome.grants - used, "%d:%d ", (int)slot, grants[i].rnti);
            outcome.last = grants[i];
        }
    }
    outcome.ok = outcome.ok && bb_grants_file_finish(file, &outcome.unused, &outcome.error);
    bb_grants_file_close(file);
    bb_config_free(config);
    return outcome;
}

static void assert_gives(struct outcome outcome, const char *grants, int unused)
{
    if (!outcome.ok)
        fail_msg("refused with: %s", outcome.error.message);
    assert_string_equal(outcome.grants, grants);
    assert_int_equal(outcome.unused, unused);
}

static void assert_lines_refused(const char *yaml, const char *lines, const char *part)
{
    struct outcome outcome = run(yaml, lines, 0, 40);
    assert_false(outcome.ok);
    assert_int_equal(outcome.error.status, BB_INVALID);
    assert_contains(outcome.error.message, part);
}

TEST(each_slot_gets_its_lines)
{
    const char *lines = AT(0, 1, RNTI(1)) AT(0, 3, RNTI(2)) AT(0, 3, RNTI(3) ", \"dmrs\": {\"ports\": [1]}")
        AT(1, 0, RNTI(4)) AT(9, 0, RNTI(5));
    assert_gives(run(CELL, lines, 0, 200), "1:1 3:2 3:3 20:4 180:5 ", 0);
    assert_gives(run(CELL, lines, 2, 19), "3:2 3:3 20:4 ", 2);
    assert_gives(run(CELL, lines, 0, 0), "", 5);
    assert_gives(run(CELL, "", 0, 3), "", 0);
}

TEST(a_line_has_a_users_keys_and_defaults)
{
    struct outcome outcome =
        run(CELL,
            AT(0, 0,
               "\"rnti\": \"0x4601\", \"mcs_table\": \"QAM256\", \"prb_start\": 4.0, \"rv\": null, "
               "\"harq_id\": 15, \"new_data\": true, \"dmrs\": {\"ports\": [2, 3], \"n_scid\": 1}"),
            0, 1);
    struct bb_grant wanted = {
        0x4601, 1, BB_MCS_QAM256, 0, 0, 4, 20, 0, 14, 7, 15, false, .dmrs = {{2, 3}, 2, 1, 1, 1, 2, 2, 7, 1, 0}};
    assert_same_grant(&outcome.last, &wanted);
    assert_int_equal(run(CELL, AT(0, 0, RNTI(1)), 0, 1).last.harq_id, BB_NO_HARQ_ID);
}

TEST(a_grant_fills_its_bandwidth_part_unless_it_says_otherwise)
{
    struct outcome outcome = run(CELL, AT(0, 0, RNTI(1) ", \"bwp_start\": 3, \"bwp_prbs\": 8"), 0, 1);
    assert_gives(outcome, "0:1 ", 0);
    assert_int_equal(outcome.last.prb_start, 3);
    assert_int_equal(outcome.last.prbs, 8);
}

TEST(frame_numbers_wrap)
{
    const char *lines = AT(1023, 18, RNTI(1)) AT(1023, 19, RNTI(2)) AT(0, 1, RNTI(3));
    assert_gives(run(CELL, lines, 20479, 3), "20479:2 20481:3 ", 1);
    assert_gives(run(CELL, lines, 0, 3), "1:3 ", 2);
    assert_gives(run(CELL, lines, 61438, 1), "61438:1 ", 2);
    assert_gives(run(CELL, AT(0, 0, RNTI(1)), 20479, 2), "20480:1 ", 0);
    const char *longer = AT(0, 0, RNTI(1)) AT(400, 0, RNTI(2)) AT(700, 0, RNTI(3)) AT(0, 0, RNTI(4));
    assert_gives(run(CELL, longer, 0, 20481), "0:1 8000:2 14000:3 20480:4 ", 0);
    assert_gives(run(CELL, longer, 14000, 1), "14000:3 ", 3);
    assert_gives(run(CELL, AT(600, 0, RNTI(1)), 0, 12001), "12000:1 ", 0);
}

TEST(other_cells_are_skipped)
{
    assert_gives(run(TWO_CELLS, AT(5, 79, "\"cell\": \"b\", " RNTI(1)) AT(0, 2, "\"cell\": \"a\", " RNTI(2)), 0, 3),
                 "2:2 ", 0);
    assert_lines_refused(TWO_CELLS, AT(0, 0, "\"cell\": \"c\", " RNTI(1)), ":1: cell: there is no cell \"c\"");
    assert_lines_refused(TWO_CELLS, AT(0, 0, RNTI(1)), ":1: cell: missing");
}

TEST(line_ends_and_marks_do_not_matter)
{
    assert_gives(run(CELL,
                     "\xef\xbb\xbf{\"sfn\":0,\"slot\":0,\"rnti\":1,\"mcs\":1}\r\n\r\n \t\n"
                     "{\"sfn\":0,\"slot\":1,\"rnti\":2,\"mcs\":1}\r{\"sfn\":0,\"slot\":2,\"rnti\":3,\"mcs\":1}",
                     0, 4),
                 "0:1 1:2 2:3 ", 0);
}

TEST(a_bad_line_is_pointed_at)
{
    static const char *const refusals[][2] = {
        {AT(0, 5, RNTI(1)) "\r\n" AT(0, 4, RNTI(1)), ":3: sfn 0 slot 4 is out of order after sfn 0 slot 5"},
        {AT(9, 0, RNTI(1)) AT(8, 0, RNTI(1)), ":2: sfn 8 slot 0 is out of order"},
        {AT(0, 20, RNTI(1)), ":1: slot: 20 is outside the frame at 30 kHz (0 to 19)"},
        {AT(1024, 0, RNTI(1)), ":1: sfn: 1024 is out of range (0 to 1023)"},
        {AT(0, 0, RNTI(1)) AT(0, 0, RNTI(2)) AT(0, 1, RNTI(2)), ":2: dmrs.ports: port 0 overlaps"},
        {AT(0, 0, RNTI(1) ", \"harq_id\": 16"), "harq_id: 16 is out of range (0 to 15)"},
        {AT(0, 0, RNTI(1) ", \"new_data\": false"), "new_data: false needs harq_id"},
        {AT(0, 0, RNTI(1) ", \"dmrs\": {\"port\": 1}"), ":1: dmrs.port: unknown key; the nearest known one is ports"},
        {AT(0, 0, RNTI(1) ", \"dmrs\": 1"), "dmrs: expected keys"},
        {AT(0, 0, RNTI(1) ", \"dmrs\": {\"ports\": []}"), "the list is empty"},
        {AT(0, 0, RNTI([1])), "rnti: expected a value, not a list"},
        {AT(0, 0, RNTI(1.5)), "rnti: 1.5 is not a whole number"},
        {AT(0, 0, RNTI(null)), ":1: rnti: missing"},
        {AT(0, 0, RNTI(1) ", " RNTI(2)), "duplicate"},
        {"\n{\"sfn\": 0,", ":2: not valid JSON"},
        {"[\n", ":1: expected one object a line"},
    };
    for (int i = 0; i < BB_COUNT(refusals); i++)
        assert_lines_refused(CELL, refusals[i][0], refusals[i][1]);
}

TEST(a_grant_must_lie_in_the_uplink)
{
    const char *yaml = CELL "    tdd_pattern: DDDSU\n    special_slot: {downlink: 1, uplink: 12}";
    assert_gives(run(yaml, AT(0, 3, RNTI(1) ", \"symbol_start\": 2, \"symbols\": 12"), 0, 5), "3:1 ", 0);
    assert_lines_refused(yaml, AT(0, 3, RNTI(1)), ":1: symbol_start: 0 is before the uplink of this S slot (symbols 2");
    assert_lines_refused(yaml, AT(0, 5, RNTI(1)), ":1: slot: sfn 0 slot 5 has no uplink");
}

TEST(passing_a_limit_is_refused)
{
    char lines[8192] = "";
    memset(lines, ' ', BB_GRANTS_MAX_LINE);
    assert_gives(run(CELL, lines, 0, 1), "", 0);
    lines[BB_GRANTS_MAX_LINE] = ' ';
    assert_lines_refused(CELL, lines, ":1: the line is too long (at most 4096 bytes)");
    for (size_t i = 0, used = 0; i <= BB_MAX_USERS; i++)
        used += (size_t)snprintf(lines + used, sizeof lines - used, AT(0, 0, RNTI(1)));
    assert_lines_refused(CELL, lines, ":129: too many grants in one slot");
}

TEST(a_missing_file_is_named)
{
    struct bb_config *config = parse(CELL);
    struct bb_error error;
    assert_null(bb_grants_file_open("no/such.jsonl", config, 0, &config->cells[0].cell, &error));
    assert_contains(error.message, "no/such.jsonl: cannot open");
    bb_config_free(config);
}

#define OF_PROCESS(slot, mcs, keys)                                                                                    \
    "{\"sfn\": 0, \"slot\": " #slot ", \"rnti\": 1, \"mcs\": " #mcs ", \"harq_id\": " keys "}\n"
#define AGAIN ", \"new_data\": false, \"rv\": 2, \"prbs\": 4"

TEST(a_reserved_mcs_has_the_size_of_the_block_before)
{
    struct outcome first = run(CELL, OF_PROCESS(0, 12, "3"), 0, 1);
    struct bb_tb_format expected = bb_tb_format_of(&first.last);
    expected.bits_per_symbol = 6;
    /* Also when the first transmission is before the slots that are read. */
    struct outcome outcome = run(
        CELL, OF_PROCESS(0, 12, "3") OF_PROCESS(1, 2, "4") OF_PROCESS(2, 29, "3" AGAIN) OF_PROCESS(3, 31, "3" AGAIN), 1,
        3);
    assert_gives(outcome, "1:1 2:1 3:1 ", 1);
    assert_memory_equal(&outcome.last.coding, &expected, sizeof expected);
    assert_lines_refused(CELL, OF_PROCESS(0, 12, "3") OF_PROCESS(1, 30, "4" AGAIN), ":2: mcs: 30 is reserved");
    assert_lines_refused(CELL, OF_PROCESS(0, 12, "3") OF_PROCESS(1, 30, "3"), ":2: mcs: 30 is not in table");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_slot_gets_its_lines),
        cmocka_unit_test(a_line_has_a_users_keys_and_defaults),
        cmocka_unit_test(a_grant_fills_its_bandwidth_part_unless_it_says_otherwise),
        cmocka_unit_test(frame_numbers_wrap),
        cmocka_unit_test(other_cells_are_skipped),
        cmocka_unit_test(line_ends_and_marks_do_not_matter),
        cmocka_unit_test(a_bad_line_is_pointed_at),
        cmocka_unit_test(a_grant_must_lie_in_the_uplink),
        cmocka_unit_test(passing_a_limit_is_refused),
        cmocka_unit_test(a_reserved_mcs_has_the_size_of_the_block_before),
        cmocka_unit_test(a_missing_file_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
