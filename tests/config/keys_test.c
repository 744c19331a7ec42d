#include "tests/config/parse.h"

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

static void assert_quoted(const char *page, const char *word)
{
    char quoted[64];
    snprintf(quoted, sizeof quoted, "`%s`", word);
    if (!strstr(page, quoted))
        fail_msg("the docs do not mention %s", quoted);
}

TEST(the_docs_have_every_key_choice_and_default)
{
    for (const struct bb_key *key = bb_keys; key < bb_keys + bb_key_count; key++) {
        const char *page =
            read_page(key->section == BB_SECTION_SSB                             ? "docs/downlink.md"
                      : BB_BIT(key->section) & (BB_IN(LINE) | BB_IN(GRANT_LINE)) ? "docs/recordings.md"
                                                                                 : "docs/configuration.md");
        assert_quoted(page, key->name);
        if (key->fallback)
            assert_quoted(page, key->fallback);
        for (int i = 0; key->choices && key->choices[i]; i++)
            assert_quoted(page, key->choices[i]);
    }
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
        cmocka_unit_test(the_docs_have_every_key_choice_and_default),
        cmocka_unit_test(the_example_in_the_docs_is_valid),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
