/* What the libFuzzer targets share. Each gives the product an input as a user could, and aborts if a promise is broken.
 */
#ifndef BB_TESTS_FUZZ_H
#define BB_TESTS_FUZZ_H

#include <jansson.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition)                                                                                             \
    ((condition) ? (void)0 : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), abort()))

/* A refusal says something, in text that can go into JSON. */
static inline void require_message(const struct bb_error *error)
{
    json_t *text = json_string(error->message);
    REQUIRE(text && error->message[0] && error->status != BB_OK);
    json_decref(text);
}

#endif
