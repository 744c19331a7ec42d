/* How an emulated O-RU with split 7.2 answers an uplink slot: it sends the sections that the C-plane has asked for,
 * through their beams. Until there is a C-plane it sends the whole carrier and the slot's own occasions and SRS, as if
 * its M-plane had named them. The uplink's thread. */
#ifndef BB_EMULATOR_RU_ANSWERS_H
#define BB_EMULATOR_RU_ANSWERS_H

#include "emulator/ru_port.h"
#include "emulator/ru_prach.h"

struct bb_ru_answers {
    /* Set these before bb_ru_answers_open. */
    struct bb_ru_sender *sender;
    struct bb_ru_port *port;      /* or NULL */
    struct bb_emulator *emulator; /* NULL if the samples are a recording's */

    struct bb_ru_slot *own; /* what it does unasked */
    struct bb_ru_prach *prach;
    char *antennas; /* rows for the SRS */
    bool asked;     /* in the slot in hand */
};

/* Close it either way. */
bool bb_ru_answers_open(struct bb_ru_answers *answers, struct bb_error *error);
void bb_ru_answers_close(struct bb_ru_answers *answers);

/* Whether the C-plane has so far asked for anything of a slot. */
bool bb_ru_answers_are_due(const struct bb_ru_answers *answers, int64_t number);

/* For each slot that is sent, in this order; the second and third for each symbol. `samples` are the slot's, and with
 * category B the emulator's are made only here. The SRS are held in the sender until their window. */
bool bb_ru_answers_begin(struct bb_ru_answers *answers, const struct bb_slot_request *request, struct bb_error *error);
bool bb_ru_answers_receive(struct bb_ru_answers *answers, int symbol, char *samples, struct bb_error *error);
bool bb_ru_answers_send(struct bb_ru_answers *answers, int symbol, int first_port, int ports, const char *samples,
                        struct bb_error *error);
bool bb_ru_answers_end(struct bb_ru_answers *answers, struct bb_error *error);

/* For a recording's packets: holds those of the PRACH and the SRS in the sender, to be sent in their turn. */
bool bb_ru_hold_recorded(void *sender, int radio, int64_t number, struct bb_oran_message message,
                         struct bb_error *error);

#endif
