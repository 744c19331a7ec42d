/* Random SSBs, DCIs, CSI-RS and rate-match patterns for tests. */
#ifndef BB_TESTS_CONTROLS_H
#define BB_TESTS_CONTROLS_H

#include "base/random.h"
#include "phy/request.h"

/* PMIs 1 and 3 are for one port, and an even PMI is for as many ports as it says. It lasts until the next call. */
struct bb_codebook controls_codebook(int antennas);

/* From a string of 0 and 1. */
struct bb_bit_string controls_bits(const char *text);

/* Gives the request that codebook, and tries PDUs of every kind on it. Those that are refused are left out. */
void controls_add_random(struct bb_slot_request *request, const struct bb_cell *cell, struct bb_random *random);

#endif
