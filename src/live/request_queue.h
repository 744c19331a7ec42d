/* Where a cell's MAC and the engine meet, without a lock. The MAC's thread posts a request for a slot; the engine's
 * thread takes it when the slot begins, and leaves the results in it. Neither ever waits for the other. */
#ifndef BB_LIVE_REQUEST_QUEUE_H
#define BB_LIVE_REQUEST_QUEUE_H

#include "base/ring.h"
#include "engine/engine.h"
#include "fronthaul/sections/beam_store.h"
#include "live/mac_stats.h"
#include "nr/prach_section.h"
#include "nr/srs_delay.h"
#include "phy/request.h"

enum { BB_QUEUE_SLOTS = 64 }; /* of each direction; a slot's is at its number modulo this */

/* Only in TAKEN is a request the engine's. */
enum bb_tti_state { BB_TTI_FREE, BB_TTI_DRAFT, BB_TTI_POSTED, BB_TTI_TAKEN, BB_TTI_DONE, BB_TTI_STATES };

/* What an uplink slot has brought besides its blocks. */
struct bb_tti_control {
    struct bb_uci pusch_uci[BB_MAX_SCHEDULED]; /* that the blocks point to */
    struct bb_pucch_result pucchs[BB_MAX_PUCCHS];
    int preamble_count;
    struct bb_preamble preambles[BB_MAX_SLOT_PREAMBLES];
};

struct bb_tti_request {
    _Atomic int64_t status; /* its slot's number and its state in one, so that the engine cannot take another slot's */
    struct bb_request_queue *queue;
    struct bb_slot_request request;
    uint8_t *bytes; /* the transport blocks */
    int first_byte[BB_MAX_SCHEDULED];
    bool lacks_data; /* those of its PDSCH have not come. If it is taken so, only its other PDUs are sent */

    /* Once it is done. */
    bool lost; /* its slot was given up, or none of it was sent */
    struct bb_block blocks[BB_MAX_SCHEDULED];
    struct bb_tti_control *control; /* NULL in the downlink */

    /* Of the MAC's thread. */
    int64_t expiry_ns;
    bool orphaned;      /* the MAC that gave it has gone */
    bool ends_occasion; /* the preambles of an earlier slot's PRACH come with it, so it is posted even if it is empty */
};

enum { BB_CHANNEL_UNIT = 4096 }; /* a sounded channel's RMS */

/* A user's channel from an SRS. */
struct bb_srs_report {
    int64_t number;
    uint32_t handle;
    int rnti, ports, antennas, group_prbs, groups;
    struct bb_srs_port nearest;          /* of its ports, the one that is nearest to another's cyclic shift */
    struct bb_complex lags[BB_SRS_LAGS]; /* summed over them */
    int16_t values[];                    /* [port][antenna][group], I then Q */
};

/* The SRS of a slot's request. With category B their samples come after that has been handed back. */
struct bb_kept_srs {
    int64_t number;
    int count;
    struct {
        uint32_t handle;
        struct bb_srs srs;
    } pdus[BB_MAX_USERS];
    struct bb_sounding sounding;
};

enum { BB_MOST_MAC_BEAM_WEIGHTS = 1 << 16 }; /* of all the beams in a MAC's table */

struct bb_request_queue {
    struct bb_cell cells[BB_DIRECTIONS];
    struct bb_tti_request *ttis[BB_DIRECTIONS]; /* NULL for a downlink that the cell does not have */
    struct bb_ring srs_reports;
    struct bb_beam_store *beams; /* with category B, the MAC's table, which its thread writes; else NULL */
    struct bb_mac_stats stats;
    struct bb_attaches *attaches;           /* the MAC's session owns it */
    _Atomic(struct bb_recorder *) recorder; /* for captures of MAC PDUs, or NULL. Any thread may set it */
    _Atomic bool mac_sends_ssb;             /* the MAC has sent an SSB of its own, so the configuration's stays out */
    int wake_fd;                            /* an eventfd, which the engine writes to */
    /* The engine writes these: the last slot that the MAC is to hear of, and the last that it is too late for. They are
     * -1 at first, and may jump either way when the radio restarts. */
    _Atomic int64_t announced, closed[BB_DIRECTIONS];
    /* For a radio whose time can wait: the slot whose requests the engine needs next, or -1 if it has never asked; and
     * the last slot for which the MAC has said all. The MAC's thread writes the second. */
    _Atomic int64_t awaited, answered;
    _Atomic int engine_fd; /* the engine's eventfd, or -1 */
    /* With split 7.2 the radio is told of a PRACH before its request is taken. The MAC's thread only appends. */
    struct bb_posted_prach {
        _Atomic int64_t number;
        _Atomic int count;
        struct bb_prach occasions[BB_MAX_PRACHS + BB_MAX_PRACH_FDM];
    } prach[BB_QUEUE_SLOTS];

    /* So is it of the grants. The last slot that it has been asked for, by the engine; and by the MAC's thread, the
     * slot plus 1 whose UL_TTI.request has come, and how many of those in a row came before that. */
    _Atomic int64_t asked, told[BB_QUEUE_SLOTS];
    _Atomic int in_time;

    /* Of the engine's thread. */
    bool holds_news, has_news;
    int64_t news_due_ns;
    struct bb_kept_srs *kept_srs;        /* with category B, BB_QUEUE_SLOTS of them; else NULL */
    struct bb_slot_request *srs_request; /* that one of those is made into */
};

/* NULL on error. */
struct bb_request_queue *bb_request_queue_create(const struct bb_cell_config *config, struct bb_error *error);

/* None of them is taken. Accepts NULL. */
void bb_request_queue_destroy(struct bb_request_queue *queue);

static inline struct bb_tti_request *bb_tti_at(const struct bb_request_queue *queue, enum bb_direction direction,
                                               int64_t number)
{
    return &queue->ttis[direction][number % BB_QUEUE_SLOTS];
}

static inline enum bb_tti_state bb_tti_state(const struct bb_tti_request *tti)
{
    return (enum bb_tti_state)(atomic_load(&tti->status) % BB_TTI_STATES);
}

/* By the thread whose it is. */
static inline void bb_tti_set(struct bb_tti_request *tti, enum bb_tti_state state)
{
    atomic_store(&tti->status, tti->request.number * BB_TTI_STATES + state);
}

/* Moves a slot's request on from POSTED. False if it is not that, or the other thread was first. */
static inline bool bb_tti_claim(struct bb_tti_request *tti, int64_t number, enum bb_tti_state state)
{
    int64_t posted = number * BB_TTI_STATES + BB_TTI_POSTED;
    return atomic_compare_exchange_strong(&tti->status, &posted, number * BB_TTI_STATES + state);
}

/* Gives it the results of a slot that was never begun. By the thread whose it is. */
void bb_tti_lose(struct bb_tti_request *tti);

/* For the MAC's thread: hands a draft to the engine. */
void bb_tti_post(struct bb_tti_request *tti);

/* For the MAC's thread: no further request will come for this slot or an earlier one. */
void bb_request_queue_answer(struct bb_request_queue *queue, int64_t number);

/* For the MAC's thread, once it has taken a slot's UL_TTI.request, which may be empty. False if the radio has already
 * been asked for that slot, on the assumption that there was none. */
bool bb_request_queue_tell_uplink(struct bb_request_queue *queue, int64_t number);

/* The rest is for the engine's thread. */

/* Whether a slot's UL_TTI.request has come, or there is no running MAC. `queue` may be NULL, as in the next three. */
bool bb_request_queue_has_uplink(const struct bb_request_queue *queue, int64_t number);

/* The same, as the radio is asked for the slot. One that comes after this is not in time. */
bool bb_request_queue_ask(struct bb_request_queue *queue, int64_t number);

/* Whether so many have been in time that one which has not come can be taken for empty. */
bool bb_request_queue_is_punctual(const struct bb_request_queue *queue);

/* An uplink slot's request, or NULL, for a look before the slot begins. It is given back at once. */
struct bb_tti_request *bb_request_queue_borrow(struct bb_request_queue *queue, int64_t number);
void bb_tti_give_back(struct bb_tti_request *tti);

/* With category B: keeps a borrowed request's SRS; makes a request of them that lasts until the next call, or NULL; and
 * hands the MAC what came of that. `queue` may be NULL in the last two. */
void bb_request_queue_keep_srs(struct bb_request_queue *queue, const struct bb_slot_request *request);
const struct bb_slot_request *bb_request_queue_srs(struct bb_request_queue *queue, int64_t number);
void bb_request_queue_pass_srs(struct bb_request_queue *queue, const struct bb_slot_result *result);

/* Whether all the requests for a slot are posted, or no running MAC has been told of it. If not, the engine is
 * woken once they are. From the first call on, requests do not expire by the wall clock. `queue` may be NULL. */
bool bb_request_queue_has_answer(struct bb_request_queue *queue, int64_t number);

void bb_request_queue_announce(struct bb_request_queue *queue, int64_t number, bool anew);

/* From the first call on, a request that is done wakes the MAC's thread only with the next announcement, or in one of
 * these calls once it has waited for `patience_ns`. Returns when that will be. `queue` may be NULL. */
int64_t bb_request_queue_pass_news(struct bb_request_queue *queue, int64_t now_ns, int64_t patience_ns);

/* Fills in the occasions that have been posted for the list's slot so far. `queue` may be NULL. */
void bb_request_queue_prach(const struct bb_request_queue *queue, struct bb_prach_list *list);

/* The slot's request, or NULL. From then on it is too late for one. `queue` may be NULL. */
struct bb_tti_request *bb_request_queue_take(struct bb_request_queue *queue, enum bb_direction direction,
                                             int64_t number);

/* Hands back all that are taken, as lost. For any thread, once the engine's has ended. */
void bb_request_queue_abandon(struct bb_request_queue *queue);

/* Hands a taken request back. `result` is NULL if its slot was not begun. */
void bb_tti_finish(struct bb_tti_request *tti, const struct bb_slot_result *result);

#endif
