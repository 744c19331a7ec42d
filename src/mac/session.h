/* The PHY's side of FAPI for one cell: from the messages in a stream to queued requests, and from their results to
 * messages. It makes no system call but to log, and time is an argument. One thread. */
#ifndef BB_MAC_SESSION_H
#define BB_MAC_SESSION_H

#include "live/request_queue.h"
#include "mac/setup.h"
#include "mac/srs_port_table.h"
#include "mac/stream.h"

/* How far beyond the last SLOT.indication a request may be. */
enum { BB_EARLY_SLOTS = 16 };

/* A CONFIG.request that changes the carrier is answered once the cell has followed it. */
enum bb_retuning { BB_TUNED, BB_RETUNING_WANTED, BB_RETUNING_DONE, BB_RETUNING_FAILED };

enum { BB_FIRST_DOUBTS = 64, BB_MOST_DOUBTS = 1024 };

struct bb_session {
    struct bb_cell_config stated;      /* by the file. Any thread may read it */
    struct bb_cell_config config;      /* with the carrier that a MAC gave last */
    _Atomic enum bb_retuning retuning; /* while it is wanted, any thread may read offered.carrier and end it */
    bool owes_config;                  /* the response, to the MAC that is there now */
    int configs;                       /* how many have passed their checks */
    struct bb_request_queue *queue;
    struct bb_stream stream;
    struct bb_srs_port_table srs_port_table;
    struct bb_mac_setup setup, offered; /* the second is that of a CONFIG.request, until it is accepted */
    int64_t now_ns;
    int64_t indicated;  /* the last slot, whether or not the MAC was told; or -1 */
    int64_t first_slot; /* that a MAC is told of, if it has to wait for one after START; else 0 */
    int64_t newest;     /* the last slot for which a request has come in time, or -1 */
    uint64_t overdue;   /* requests that were late, though none for a later slot had come: the MAC is slow */
    int64_t finished;   /* the last slot for which the MAC seemed to have sent all its requests, or -1 */
    int doubts;         /* how many more requests must come before their slots seem so, until that is believed */
    int64_t damaged[BB_DIRECTIONS]; /* the slot of the last TTI request if that was malformed, which may come again */
    int64_t requested[BB_DIRECTIONS][BB_QUEUE_SLOTS]; /* the last slot of each place that had a TTI request */
    /* A block's serial number is its HARQ process's count of new data, and above that the epoch, which grows whenever
     * some new data may have gone uncounted. The engine may never see a first transmission, and must not combine the
     * retransmission with an older block. */
    uint16_t new_data_counts[UINT16_MAX + 1][BB_HARQ_PROCESSES], harq_epoch;
    uint16_t first_rates[UINT16_MAX + 1][BB_HARQ_PROCESSES]; /* of each process's block, for a reserved MCS */
};

/* NULL on error. */
struct bb_session *bb_session_create(const struct bb_cell_config *config, struct bb_error *error);

/* The engine no longer knows its requests. Accepts NULL. */
void bb_session_destroy(struct bb_session *session);

/* A MAC has connected on `fd`, or with -1 has gone. What the last one asked for is dropped. */
void bb_session_attach(struct bb_session *session, int fd);

/* The same, for a link that does not use the stream's socket. */
void bb_session_restart(struct bb_session *session, bool has_mac);

/* For such a link, which hands each message over between two turns. */
bool bb_session_can_take(const struct bb_session *session);
void bb_session_take(struct bb_session *session, struct bb_message *message);
void bb_session_refuse_config(struct bb_session *session, const char *reason);

/* Does what a STOP.request does. */
void bb_session_stop(struct bb_session *session);

/* Takes the messages that have come, and writes those that are due, as far as the stream has room. Returns when to call
 * it again at the latest. */
int64_t bb_session_turn(struct bb_session *session, int64_t now_ns);

/* Whether no request is under way. */
bool bb_session_is_quiet(const struct bb_session *session);

/* The rest is for its own parts. */

/* refusals.c: counts and logs a refusal. `when` is put after the message's name. */
void bb_session_log_refusal(const struct bb_session *session, int type, const char *when, enum bb_mac_refusal kind,
                            const char *reason);

/* Does that, and writes an ERROR.indication. `slot` is NULL if the message has none. */
__attribute__((format(printf, 5, 6))) void bb_session_refuse(struct bb_session *session, int type,
                                                             const struct bb_fapi_slot *slot, enum bb_mac_refusal kind,
                                                             const char *format, ...);

static inline void bb_session_count(const struct bb_session *session, enum bb_mac_event event, int count)
{
    bb_counter_add(&session->queue->stats.events[event], (uint64_t)count);
}

/* requests.c: takes a message about a slot. */
void bb_session_request(struct bb_session *session, struct bb_message *message);

/* indications.c: writes those of slots and results, and frees the requests that are over. Returns when one next
 * expires.
 */
int64_t bb_session_indicate(struct bb_session *session);

/* Ends a request that the engine has not taken, and frees one that is done. There is room in the stream. */
void bb_session_close_tti(struct bb_session *session, enum bb_direction direction, struct bb_tti_request *tti);

#endif
