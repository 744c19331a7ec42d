#include "live/orders.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/memory.h"

const char *const bb_mac_state_names[] = {"absent", "idle", "configured", "running", "stopping"};
const char *const bb_mac_refusal_names[] = {"malformed", "state",       "config",  "late",
                                            "early",     "unsupported", "invalid", "busy"};
const char *const bb_mac_event_names[] = {"connections", "slots", "slots_skipped", "pusch",
                                          "crcs",        "pdsch", "srs",           "srs_reports"};

static bool make_places(struct bb_orders *orders, enum bb_direction direction, struct bb_error *error)
{
    size_t bytes = bb_buffer_bytes(&orders->cells[direction], BB_BUFFER_BYTES, false);
    struct bb_order *places = orders->places[direction] =
        bb_memory_allocate(BB_ORDERS * (sizeof *places + bytes), true, error);
    for (size_t i = 0; places && i < BB_ORDERS; i++) {
        places[i].orders = orders;
        places[i].bytes = (uint8_t *)(places + BB_ORDERS) + i * bytes;
    }
    return places != NULL;
}

struct bb_orders *bb_orders_create(const struct bb_cell_config *config, struct bb_error *error)
{
    struct bb_orders *orders = bb_memory_zeros(sizeof *orders, error);
    if (!orders)
        return NULL;
    orders->cells[BB_UPLINK] = config->cell;
    orders->cells[BB_DOWNLINK] = bb_downlink_cell(config);
    orders->announced = orders->closed[BB_UPLINK] = orders->closed[BB_DOWNLINK] = -1;
    if (((orders->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) >= 0 ||
         bb_fail(error, "cannot make an eventfd: %s", strerror(errno))) &&
        make_places(orders, BB_UPLINK, error) &&
        (!config->downlink.max_layers || make_places(orders, BB_DOWNLINK, error)) &&
        bb_ring_init(&orders->sounded, 2 * bb_bank_bytes(&config->cell) + (1 << 16), error))
        return orders;
    bb_orders_destroy(orders);
    return NULL;
}

void bb_orders_destroy(struct bb_orders *orders)
{
    if (!orders)
        return;
    if (orders->wake_fd >= 0)
        close(orders->wake_fd);
    free(orders->places[BB_UPLINK]);
    free(orders->places[BB_DOWNLINK]);
    bb_ring_free(&orders->sounded);
    free(orders);
}

void bb_orders_announce(struct bb_orders *orders, int64_t number, bool anew)
{
    for (int direction = 0; anew && direction < BB_DIRECTIONS; direction++)
        atomic_store(&orders->closed[direction], -1);
    atomic_store(&orders->announced, number);
    eventfd_write(orders->wake_fd, 1);
}

struct bb_order *bb_orders_take(struct bb_orders *orders, enum bb_direction direction, int64_t number)
{
    if (!orders || !orders->places[direction])
        return NULL;
    struct bb_order *order = bb_order_at(orders, direction, number);
    bool taken = bb_order_claim(order, number, BB_ORDER_TAKEN);
    if (number > atomic_load(&orders->closed[direction]))
        atomic_store(&orders->closed[direction], number);
    return taken ? order : NULL;
}

static int16_t narrow(float value)
{
    return (int16_t)(value > -INT16_MAX ? value < INT16_MAX ? value : INT16_MAX : -INT16_MAX);
}

/* The channel is the mean over each group of PRBs. */
static void add_port(const struct bb_cell *cell, const struct bb_srs_port *port, const void *banks,
                     struct bb_sounded *sounded, int16_t *values)
{
    const struct bb_complex *bank = (const void *)((const char *)banks + port->bank * bb_bank_bytes(cell));
    for (int lag = 0; lag < BB_SRS_LAGS; lag++)
        sounded->lags[lag] = bb_cadd(sounded->lags[lag], bank[bb_srs_lags_index(cell, port->index) + lag]);
    if (port->gap < sounded->nearest.gap)
        sounded->nearest = *port;
    float scale = (float)BB_CHANNEL_UNIT / (float)sounded->group_prbs;
    for (int group = 0; group < sounded->groups; group++) {
        const struct bb_complex *first =
            bank + bb_sounding_index(cell, port->index, port->prb_start + group * sounded->group_prbs);
        for (int antenna = 0; antenna < cell->antennas; antenna++) {
            struct bb_complex sum = {0, 0};
            for (int prb = 0; prb < sounded->group_prbs; prb++)
                sum = bb_cadd(sum, first[prb * cell->antennas + antenna]);
            values[2 * (antenna * sounded->groups + group)] = narrow(scale * sum.re);
            values[2 * (antenna * sounded->groups + group) + 1] = narrow(scale * sum.im);
        }
    }
}

/* A user of whom a port found no bank is left out, and so is one for whom the ring has no room. */
static void pass_soundings(const struct bb_order *order, const struct bb_slot_result *result)
{
    const struct bb_cell *cell = &order->orders->cells[BB_UPLINK];
    const struct bb_plan *plan = result->host[BB_BUFFER_PLAN];
    const struct bb_srs_port *port = plan->srs, *end = port + plan->srs_count;
    for (int user = 0; user < order->schedule.sounding_count; user++) {
        const struct bb_srs *srs = &order->schedule.sounding.users[user];
        const struct bb_srs_port *first = port;
        while (port < end && port->rnti == srs->rnti)
            port++;
        size_t each = (size_t)2 * cell->antennas * (srs->prbs / cell->prb_group);
        struct bb_sounded *sounded =
            port - first < srs->ports
                ? NULL
                : bb_ring_reserve(&order->orders->sounded, sizeof *sounded + srs->ports * each * sizeof(int16_t));
        if (!sounded)
            continue;
        *sounded = (struct bb_sounded){
            result->number,  order->schedule.srs_handles[user], srs->rnti,        srs->ports, cell->antennas,
            cell->prb_group, srs->prbs / cell->prb_group,       .nearest = *first};
        for (int i = 0; i < srs->ports; i++)
            add_port(cell, first + i, result->host[BB_BUFFER_SOUNDED], sounded, sounded->values + i * each);
        bb_ring_commit(&order->orders->sounded);
    }
}

void bb_order_lose(struct bb_order *order)
{
    for (int i = 0; i < order->schedule.count; i++)
        order->blocks[i] = (struct bb_block){.outcome = BB_GIVEN_UP, .sinr_db = NAN};
}

static void copy_blocks(struct bb_order *order, const struct bb_slot_result *result)
{
    uint8_t *next = order->bytes;
    for (int i = 0; i < result->block_count; i++) {
        struct bb_block *block = &order->blocks[i];
        *block = result->blocks[i];
        if (!block->crc_ok)
            continue;
        block->payload = memcpy(next, block->payload, (size_t)block->tb_bits / 8);
        next += block->tb_bits / 8;
    }
}

void bb_order_finish(struct bb_order *order, const struct bb_slot_result *result)
{
    if (!result)
        bb_order_lose(order);
    else if (result->direction == BB_UPLINK)
        copy_blocks(order, result);
    if (result && result->sounded)
        pass_soundings(order, result);
    bb_order_set(order, BB_ORDER_DONE);
    eventfd_write(order->orders->wake_fd, 1);
}

void bb_orders_abandon(struct bb_orders *orders)
{
    for (enum bb_direction direction = 0; direction < BB_DIRECTIONS; direction++)
        for (int i = 0; orders->places[direction] && i < BB_ORDERS; i++)
            if (bb_order_state(&orders->places[direction][i]) == BB_ORDER_TAKEN)
                bb_order_finish(&orders->places[direction][i], NULL);
}
