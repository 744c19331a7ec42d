/* From the text of one value to its place in a struct, whatever the locale. For configurations and profiles. Any
 * thread. */
#ifndef BB_CONFIG_VALUE_H
#define BB_CONFIG_VALUE_H

#include "config/keys.h"

/* Checks `text` and stores it at the key's offset from `target`. For a key that takes a list, `index` says which entry
 * this is; entry 0 replaces the default. The error says what is allowed, and leaves naming the key to the caller. */
bool bb_value_set(const struct bb_key *key, void *target, const char *text, int index, struct bb_error *error);

static inline bool bb_key_takes_list(const struct bb_key *key)
{
    return key->type == BB_KEY_DEVICES || key->type == BB_KEY_PORTS || key->type == BB_KEY_CPUS ||
           key->type == BB_KEY_REALS || key->type == BB_KEY_INTS || key->type == BB_KEY_PMIS ||
           key->type == BB_KEY_BEAMS || key->type == BB_KEY_WINDOW;
}

static inline int bb_ascii_lower(char letter)
{
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

#endif
