/* A MAC's message about one slot, while a session takes it. For the session's own parts. */
#ifndef BB_MAC_SLOT_MESSAGE_H
#define BB_MAC_SLOT_MESSAGE_H

#include "mac/session.h"

struct bb_slot_message {
    struct bb_session *session;
    int type;
    struct bb_codec *body;
    struct bb_fapi_slot slot;
    enum bb_direction direction;
    int64_t number;
    struct bb_tti_request *tti; /* the slot's, as a draft; NULL if the message is refused whole */
};

#define BB_REFUSE(message, ...) bb_session_refuse((message)->session, (message)->type, &(message)->slot, __VA_ARGS__)

/* Refuses the message if it is not. */
bool bb_message_is_in_time(const struct bb_slot_message *message);

/* The request of this direction for the message's slot or a later one, as a draft: the one that earlier messages have
 * begun, or a new one. NULL if the engine has its place. */
struct bb_tti_request *bb_message_draft(const struct bb_slot_message *message, int64_t number);

/* Hands a draft to the engine, unless all that it has waits for TX_DATA. */
void bb_post_draft(struct bb_tti_request *tti);

/* tti_pdus.c: adds the PDUs of UL_TTI, DL_TTI or UL_DCI to the draft. One that is refused leaves the others alone. */
void bb_take_pdus(const struct bb_slot_message *message);

/* tx_data.c. */
void bb_take_tx_data(struct bb_slot_message *message);

#endif
