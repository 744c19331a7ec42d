/* Packs a slot's sections into O-RAN messages that fit the MTU, and hands them to a sender: the C-plane with its beams
 * and weights, and the U-plane of a category B downlink. It keeps the sequence ids, and which static beams the radio
 * has been sent. docs/fronthaul.md has the rules. One thread. */
#ifndef BB_FRONTHAUL_SECTIONS_PACKER_H
#define BB_FRONTHAUL_SECTIONS_PACKER_H

#include "config/config.h"
#include "fronthaul/sections/beam_store.h"
#include "fronthaul/sections/section_list.h"
#include "fronthaul/transport/sender.h"

struct bb_packer;

/* Some streams of one symbol of a slot. */
struct bb_stream_burst {
    const struct bb_section_list *list;
    int symbol, first_stream, streams;
};

/* For one direction of a cell with split 7.2. The sender is of the same, and outlives it. NULL on error. */
struct bb_packer *bb_packer_create(const struct bb_cell_config *config, enum bb_direction direction,
                                   struct bb_sender *sender, struct bb_error *error);

/* Accepts NULL. */
void bb_packer_destroy(struct bb_packer *packer);

const struct bb_section_rules *bb_packer_rules(const struct bb_packer *packer);

/* Sends the C-plane of the sections that begin in the symbol. `table` has a MAC's beams, or is NULL. */
bool bb_packer_send_control(struct bb_packer *packer, const struct bb_stream_burst *burst, struct bb_beam_store *table,
                            struct bb_error *error);

/* Sends the U-plane of those that cover it. `samples` are the whole slot's. */
bool bb_packer_send_data(struct bb_packer *packer, const struct bb_stream_burst *burst, const char *samples,
                         struct bb_error *error);

/* Asks each stream for an occasion that begins in a slot. */
bool bb_packer_ask_prach(struct bb_packer *packer, int64_t number, const struct bb_prach *prach,
                         struct bb_beam_store *table, struct bb_error *error);

/* All of a category B slot at once, as for a recording. `host` are the buffers of a downlink slot, or of an uplink
 * slot's weights; `list` is only worked in. */
bool bb_packer_send_slot(struct bb_packer *packer, struct bb_section_list *list, int64_t number, void *const *host,
                         struct bb_error *error);

#endif
