/* Where a cell's MAC and the engine meet, without a lock. The MAC's thread posts an order for a slot; the engine's
 * thread takes it when the slot begins, and leaves the results in it. Neither ever waits for the other. */
#ifndef BB_LIVE_ORDERS_H
#define BB_LIVE_ORDERS_H

#include "base/ring.h"
#include "engine/engine.h"
#include "nr/srs_delay.h"
#include "slot/schedule.h"

enum { BB_ORDERS = 64 }; /* of each direction; a slot's is at its number modulo this */

/* Only in TAKEN is an order the engine's. */
enum bb_order_state { BB_ORDER_FREE, BB_ORDER_DRAFT, BB_ORDER_POSTED, BB_ORDER_TAKEN, BB_ORDER_DONE, BB_ORDER_STATES };

struct bb_order {
    _Atomic int64_t tag; /* its slot's number and its state in one, so that the engine cannot take another slot's */
    struct bb_orders *orders;
    struct bb_schedule schedule;
    uint8_t *bytes; /* the transport blocks */
    int first_byte[BB_MAX_SCHEDULED];
    struct bb_block blocks[BB_MAX_SCHEDULED]; /* of the uplink, once it is done */

    /* Of the MAC's thread. */
    int64_t expiry_ns;
    bool orphaned; /* the MAC that gave it has gone */
};

enum { BB_CHANNEL_UNIT = 4096 }; /* a sounded channel's RMS */

/* A user's channel from an SRS. */
struct bb_sounded {
    int64_t number;
    uint32_t handle;
    int rnti, ports, antennas, group_prbs, groups;
    struct bb_srs_port nearest;          /* of its ports, the one that is nearest to another's cyclic shift */
    struct bb_complex lags[BB_SRS_LAGS]; /* summed over them */
    int16_t values[];                    /* [port][antenna][group], I then Q */
};

enum bb_mac_state { BB_MAC_ABSENT, BB_MAC_IDLE, BB_MAC_CONFIGURED, BB_MAC_RUNNING, BB_MAC_STOPPING, BB_MAC_STATES };

enum bb_mac_refusal {
    BB_MAC_MALFORMED,
    BB_MAC_WRONG_STATE,
    BB_MAC_WRONG_CONFIG,
    BB_MAC_LATE,
    BB_MAC_EARLY,
    BB_MAC_UNSUPPORTED,
    BB_MAC_INVALID,
    BB_MAC_BUSY,
    BB_MAC_REFUSALS,
};

enum bb_mac_event {
    BB_MAC_CONNECTIONS,
    BB_MAC_SLOTS,
    BB_MAC_SLOTS_SKIPPED,
    BB_MAC_PUSCH,
    BB_MAC_CRCS,
    BB_MAC_PDSCH,
    BB_MAC_SRS,
    BB_MAC_SRS_REPORTS,
    BB_MAC_EVENTS,
};

/* The MAC's thread writes; any thread reads. */
struct bb_mac_stats {
    _Atomic enum bb_mac_state state;
    struct bb_counter events[BB_MAC_EVENTS], refusals[BB_MAC_REFUSALS];
};

extern const char *const bb_mac_state_names[BB_MAC_STATES], *const bb_mac_refusal_names[BB_MAC_REFUSALS],
                                                                *const bb_mac_event_names[BB_MAC_EVENTS];

struct bb_orders {
    struct bb_cell cells[BB_DIRECTIONS];
    struct bb_order *places[BB_DIRECTIONS]; /* NULL for a downlink that the cell does not have */
    struct bb_ring sounded;
    struct bb_mac_stats stats;
    int wake_fd; /* an eventfd, which the engine writes to */
    /* The engine writes these: the last slot that the MAC is to hear of, and the last that it is too late for. They are
     * -1 at first, and may jump either way when the radio restarts. */
    _Atomic int64_t announced, closed[BB_DIRECTIONS];
};

/* NULL on error. */
struct bb_orders *bb_orders_create(const struct bb_cell_config *config, struct bb_error *error);

/* None of them is taken. Accepts NULL. */
void bb_orders_destroy(struct bb_orders *orders);

static inline struct bb_order *bb_order_at(const struct bb_orders *orders, enum bb_direction direction, int64_t number)
{
    return &orders->places[direction][number % BB_ORDERS];
}

static inline enum bb_order_state bb_order_state(const struct bb_order *order)
{
    return (enum bb_order_state)(atomic_load(&order->tag) % BB_ORDER_STATES);
}

/* By the thread whose it is. */
static inline void bb_order_set(struct bb_order *order, enum bb_order_state state)
{
    atomic_store(&order->tag, order->schedule.number * BB_ORDER_STATES + state);
}

/* Moves a slot's order on from POSTED. False if it is not that, or the other thread was first. */
static inline bool bb_order_claim(struct bb_order *order, int64_t number, enum bb_order_state state)
{
    int64_t posted = number * BB_ORDER_STATES + BB_ORDER_POSTED;
    return atomic_compare_exchange_strong(&order->tag, &posted, number * BB_ORDER_STATES + state);
}

/* Gives it the results of a slot that was never begun. By the thread whose it is. */
void bb_order_lose(struct bb_order *order);

/* The rest is for the engine's thread. */

void bb_orders_announce(struct bb_orders *orders, int64_t number, bool anew);

/* The slot's order, or NULL. From then on it is too late for one. `orders` may be NULL. */
struct bb_order *bb_orders_take(struct bb_orders *orders, enum bb_direction direction, int64_t number);

/* Hands back all that are taken, as lost. For any thread, once the engine's has ended. */
void bb_orders_abandon(struct bb_orders *orders);

/* Hands a taken order back. `result` is NULL if its slot was not begun. */
void bb_order_finish(struct bb_order *order, const struct bb_slot_result *result);

#endif
