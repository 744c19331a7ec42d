/* A slot's sections of type 1, stream by stream, as both planes have them. One that is too long for a message is cut
 * into pieces of equal size, each with an id of its own. Pure functions; any one thread. */
#ifndef BB_FRONTHAUL_SECTIONS_SECTION_LIST_H
#define BB_FRONTHAUL_SECTIONS_SECTION_LIST_H

#include "base/error.h"
#include "fronthaul/assembly/prb_set.h"
#include "fronthaul/wire/oran_writer.h"
#include "slot/sections.h"

/* What the messages of one direction of a cell depend on. */
struct bb_section_rules {
    struct bb_cell cell;
    struct bb_wire wire;
    int most_bytes; /* of a message */
};

struct bb_section_list {
    int64_t number;
    /* A bit for each symbol in which any section begins, in which one with weights does, and that any covers. */
    unsigned starts, weighted, covered;
    struct bb_section_span {
        int first, end;
    } streams[BB_MAX_ANTENNAS];

    int room;
    struct bb_beam_section *sections; /* `id` is that of the first piece */
    int16_t *piece_prbs;              /* of each */
};

/* NULL if out of memory. Give it to free(). */
struct bb_section_list *bb_section_list_create(const struct bb_cell *cell, struct bb_error *error);

/* The same PRBs of every stream, with no beam. With NULL it is the carrier, in all the symbols of the direction. */
void bb_section_list_of_prbs(struct bb_section_list *list, const struct bb_section_rules *rules, int64_t number,
                             const struct bb_prb_set *prbs);

/* With category B, as in slot/sections.h. False if there are more sections than it has room or ids for. */
bool bb_section_list_of_plan(struct bb_section_list *list, const struct bb_section_rules *rules, int64_t number,
                             void *const *host, bool has_weights);

/* What the C-plane says of the piece that begins `done` PRBs into a section. A static beam has only its id. */
void bb_section_request(const struct bb_section_rules *rules, const struct bb_beam_section *section, int done,
                        int piece_prbs, struct bb_oran_request *request);

/* For any message of a stream; its eAxC is that of the direction. */
struct bb_oran_head bb_section_head(const struct bb_section_rules *rules, int64_t number, int symbol, int stream);

#endif
