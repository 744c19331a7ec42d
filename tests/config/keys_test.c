#include "tests/config/parse.h"

#include <glob.h>
#include <stdio.h>

#include "config/keys.h"

TEST(an_unknown_key_gets_the_nearest)
{
    assert_refused(CELL "    antenas: 4", "c.yaml:7: cells[0].antenas: unknown key; the nearest known one is antennas");
    assert_refused("cells: [{scs: 30}]", "the nearest known one is scs_khz");
    assert_refused("cells: [{PCI: 30}]", "the nearest known one is pci");
    assert_refused("cells: [{pbrs: 30}]", "the nearest known one is prbs");
    assert_refused("cell: []", "the nearest known one is cells");
}

TEST(a_misplaced_key_gets_its_section)
{
    assert_refused(CELL "    beams: 2", "cells[0].beams: unknown key here, it belongs under a cell's uplink");
    assert_refused(CELL "prbs: 2", "it belongs in a cell or in one of uplink.users");
    assert_refused(CELL "    uplink: {users: [{harq_id: 1}]}", "it belongs in a grants file");
}

static const char *read_page(const char *path)
{
    static char page[1 << 16];
    FILE *file = fopen(path, "r");
    if (!file) {
        fail_msg("%s is missing; run the test from the top of the repository", path);
        return "";
    }
    page[fread(page, 1, sizeof page - 1, file)] = '\0';
    fclose(file);
    return page;
}

/* Alone, or after its section as in `dmrs.hopping`. */
static bool quotes(const char *page, const char *word)
{
    char alone[64], last[64];
    snprintf(alone, sizeof alone, "`%s`", word);
    snprintf(last, sizeof last, ".%s`", word);
    return strstr(page, alone) || strstr(page, last);
}

static bool describes(const char *page, const struct bb_key *key)
{
    bool all = quotes(page, key->name) && (!key->fallback || quotes(page, key->fallback));
    for (int i = 0; key->choices && key->choices[i]; i++)
        all &= !key->choices[i][0] || quotes(page, key->choices[i]); /* an empty one keeps a number free */
    return all;
}

TEST(a_page_of_the_docs_has_each_key_with_its_choices_and_default)
{
    glob_t pages;
    bool described[1024] = {0};
    int missing = 0;
    assert_true(bb_key_count <= BB_COUNT(described));
    assert_int_equal(glob("docs/*.md", 0, NULL, &pages), 0);
    for (size_t page = 0; page < pages.gl_pathc; page++) {
        const char *text = read_page(pages.gl_pathv[page]);
        for (int i = 0; i < bb_key_count; i++)
            described[i] |= describes(text, &bb_keys[i]);
    }
    globfree(&pages);
    for (int i = 0; i < bb_key_count; i++)
        if (!described[i]) {
            print_error("no page has `%s` with its choices and its default\n", bb_keys[i].name);
            missing++;
        }
    assert_int_equal(missing, 0);
}

TEST(the_example_in_the_docs_is_valid)
{
    const char *start = strstr(read_page("docs/configuration.md"), "```yaml\n") + strlen("```yaml\n");
    struct bb_error error = {0};
    struct bb_config *config =
        bb_config_parse("example", start, (size_t)(strstr(start, "```") - start), BB_CONFIG_LIVE, &error);
    if (!config)
        fail_msg("%s", error.message);
    bb_config_free(config);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_unknown_key_gets_the_nearest),
        cmocka_unit_test(a_misplaced_key_gets_its_section),
        cmocka_unit_test(a_page_of_the_docs_has_each_key_with_its_choices_and_default),
        cmocka_unit_test(the_example_in_the_docs_is_valid),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
