/* The weights of static beams by their ids, ready for the wire: those of the configuration, or of a MAC's table. One
 * thread writes it now and then, and those that send read it without ever waiting. */
#ifndef BB_FRONTHAUL_SECTIONS_BEAM_STORE_H
#define BB_FRONTHAUL_SECTIONS_BEAM_STORE_H

#include "base/error.h"
#include "fronthaul/wire/oran_extensions.h"

struct bb_beam_store;

/* Static beams are sent seldom, and so uncompressed. */
static inline struct bb_oran_weight_format bb_static_weight_format(int antennas)
{
    return (struct bb_oran_weight_format){antennas, 16, false};
}

/* With room for so many beams, and one holder. NULL if out of memory. */
struct bb_beam_store *bb_beam_store_create(int antennas, int room, struct bb_error *error);

/* The last holder to let go frees it. Both accept NULL. */
struct bb_beam_store *bb_beam_store_hold(struct bb_beam_store *store);
void bb_beam_store_release(struct bb_beam_store *store);

/* Empties it, and keeps readers out until the end. There is room for each beam that is added. */
void bb_beam_store_begin_writing(struct bb_beam_store *store);
void bb_beam_store_add(struct bb_beam_store *store, int id, const struct bb_complex *weights);
void bb_beam_store_end(struct bb_beam_store *store);

/* 0 if it is being written. Otherwise a number that no other contents of any store have, and it must be ended. */
uint64_t bb_beam_store_begin_reading(struct bb_beam_store *store);

/* NULL if it has no such beam. */
const uint8_t *bb_beam_store_find(const struct bb_beam_store *store, int id);

#endif
