/* Short ways for the configuration's tests to parse text and to expect a refusal. */
#ifndef BB_TESTS_CONFIG_PARSE_H
#define BB_TESTS_CONFIG_PARSE_H

#include "tests/support/test.h"

#include <stdlib.h>

#include "config/config.h"

/* Six lines, to which a test adds more of the cell's keys. */
#define CELL "cells:\n  - name: a\n    pci: 7\n    scs_khz: 30\n    prbs: 24\n    antennas: 4\n"

/* A cell on one line, with the keys that a test is about. */
#define CELL_WITH(keys) "cells: [{name: a, pci: 7, antennas: 4, " keys "}]"

static inline struct bb_config *parse_for(enum bb_config_use use, const char *text)
{
    struct bb_error error;
    struct bb_config *config = bb_config_parse("c.yaml", text, strlen(text), use, &error);
    if (!config) {
        fail_msg("refused with: %s", error.message);
        abort();
    }
    return config;
}

static inline struct bb_config *parse(const char *text)
{
    return parse_for(BB_CONFIG_OFFLINE, text);
}

static inline struct bb_cell_config parse_cell(const char *text)
{
    struct bb_config *config = parse(text);
    struct bb_cell_config cell = config->cells[0];
    bb_config_free(config);
    return cell;
}

static inline void assert_refused_for(enum bb_config_use use, const char *text, const char *part)
{
    struct bb_error error = {0};
    if (bb_config_parse("c.yaml", text, strlen(text), use, &error))
        fail_msg("accepted, instead of \"%s\"", part);
    assert_int_equal(error.status, BB_INVALID);
    assert_contains(error.message, part);
}

static inline void assert_refused(const char *text, const char *part)
{
    assert_refused_for(BB_CONFIG_OFFLINE, text, part);
}

/* All but the padding, which may hold anything. */
static inline void assert_same_grant(const struct bb_grant *got, const struct bb_grant *wanted)
{
    assert_memory_equal(got, wanted, offsetof(struct bb_grant, retransmission) + sizeof got->retransmission);
    assert_memory_equal(&got->dmrs, &wanted->dmrs, sizeof got->dmrs);
}

#endif
