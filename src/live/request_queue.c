#include "live/request_queue.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "kernels/srs/buffers.h"

static void touch_list(void *list, size_t each, int count, int room)
{
    explicit_bzero(list, each * (size_t)bb_min(count, room));
}

#define TOUCH_LIST(list, count) touch_list(list, sizeof(list)[0], count, BB_COUNT(list))

/* A page's first use would hold up the slot that it is for. All of the lists would take 43 MB, which no small cell can
 * fill, so they are made resident only as far as a PDU for each PRB, and some more. */
static void make_resident(struct bb_tti_request *tti, struct bb_tti_control *control, const struct bb_cell *cell)
{
    int pdus = cell->prbs + 16;
    char *after = (char *)(&tti->request + 1);
    explicit_bzero(tti, offsetof(struct bb_tti_request, request.pdus));
    TOUCH_LIST(tti->request.pdus, pdus);
    explicit_bzero(after, (size_t)((char *)(tti + 1) - after));
    if (!control)
        return;
    TOUCH_LIST(control->pusch_uci, pdus);
    TOUCH_LIST(control->pucchs, pdus);
    TOUCH_LIST(control->preambles, BB_MAX_SLOT_PREAMBLES);
}

static bool make_ttis(struct bb_request_queue *queue, enum bb_direction direction, struct bb_error *error)
{
    size_t bytes = bb_most_block_bytes(&queue->cells[direction]);
    size_t controls = direction == BB_UPLINK ? BB_QUEUE_SLOTS : 0;
    struct bb_tti_request *ttis = queue->ttis[direction] =
        bb_memory_zeros(BB_QUEUE_SLOTS * (sizeof *ttis + bytes) + controls * sizeof(struct bb_tti_control), error);
    for (size_t i = 0; ttis && i < BB_QUEUE_SLOTS; i++) {
        struct bb_tti_control *first_control = (struct bb_tti_control *)(ttis + BB_QUEUE_SLOTS);
        struct bb_tti_control *control = controls ? first_control + i : NULL;
        make_resident(&ttis[i], control, &queue->cells[direction]);
        ttis[i].queue = queue;
        ttis[i].control = control;
        ttis[i].bytes = (uint8_t *)(first_control + controls) + i * bytes;
        explicit_bzero(ttis[i].bytes, bytes);
    }
    return ttis != NULL;
}

static bool make_room_for_beams(struct bb_request_queue *queue, struct bb_error *error)
{
    int array = queue->cells[BB_UPLINK].array;
    return !array || ((queue->beams = bb_beam_store_create(array, BB_MOST_MAC_BEAM_WEIGHTS / array, error)) &&
                      (queue->kept_srs = bb_memory_allocate(BB_QUEUE_SLOTS * sizeof *queue->kept_srs, true, error)) &&
                      (queue->srs_request = bb_memory_allocate(sizeof *queue->srs_request, true, error)));
}

struct bb_request_queue *bb_request_queue_create(const struct bb_cell_config *config, struct bb_error *error)
{
    struct bb_request_queue *queue = bb_memory_zeros(sizeof *queue, error);
    if (!queue)
        return NULL;
    queue->cells[BB_UPLINK] = config->cell;
    queue->cells[BB_DOWNLINK] = bb_downlink_cell(config);
    queue->announced = queue->closed[BB_UPLINK] = queue->closed[BB_DOWNLINK] = -1;
    queue->awaited = queue->answered = queue->asked = -1;
    queue->engine_fd = -1;
    if (((queue->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) >= 0 ||
         bb_fail(error, "cannot make an eventfd: %s", strerror(errno))) &&
        make_ttis(queue, BB_UPLINK, error) && (!config->downlink.max_layers || make_ttis(queue, BB_DOWNLINK, error)) &&
        make_room_for_beams(queue, error) &&
        bb_ring_init(&queue->srs_reports, 2 * bb_srs_bank_bytes(&config->cell) + (1 << 16), error))
        return queue;
    bb_request_queue_destroy(queue);
    return NULL;
}

void bb_request_queue_destroy(struct bb_request_queue *queue)
{
    if (!queue)
        return;
    if (queue->wake_fd >= 0)
        close(queue->wake_fd);
    free(queue->ttis[BB_UPLINK]);
    free(queue->ttis[BB_DOWNLINK]);
    bb_beam_store_release(queue->beams);
    free(queue->kept_srs);
    free(queue->srs_request);
    bb_ring_free(&queue->srs_reports);
    free(queue);
}

void bb_request_queue_announce(struct bb_request_queue *queue, int64_t number, bool anew)
{
    for (int direction = 0; anew && direction < BB_DIRECTIONS; direction++)
        atomic_store(&queue->closed[direction], -1);
    if (anew) {
        atomic_store(&queue->answered, -1);
        atomic_store(&queue->asked, -1);
    }
    atomic_store(&queue->announced, number);
    queue->has_news = false;
    queue->news_due_ns = BB_NEVER;
    eventfd_write(queue->wake_fd, 1);
}

int64_t bb_request_queue_pass_news(struct bb_request_queue *queue, int64_t now_ns, int64_t patience_ns)
{
    if (!queue)
        return BB_NEVER;
    queue->holds_news = true;
    queue->news_due_ns = queue->has_news ? bb_min64(queue->news_due_ns, now_ns + patience_ns) : BB_NEVER;
    if (now_ns < queue->news_due_ns)
        return queue->news_due_ns;
    queue->has_news = false;
    eventfd_write(queue->wake_fd, 1);
    return queue->news_due_ns = BB_NEVER;
}

static void note_prach(struct bb_posted_prach *posted, const struct bb_slot_request *request)
{
    if (atomic_load(&posted->number) != request->number) {
        atomic_store(&posted->count, 0);
        atomic_store(&posted->number, request->number);
    }
    int count = 0, known = atomic_load(&posted->count);
    BB_EACH_PDU (pdu, request, BB_PRACH)
        if (count < BB_COUNT(posted->occasions) && count++ >= known)
            posted->occasions[count - 1] = pdu->prach;
    atomic_store(&posted->count, count);
}

void bb_tti_post(struct bb_tti_request *tti)
{
    if (tti->control && bb_cell_has_prach_rows(&tti->queue->cells[BB_UPLINK]))
        note_prach(&tti->queue->prach[tti->request.number % BB_QUEUE_SLOTS], &tti->request);
    bb_tti_set(tti, BB_TTI_POSTED);
}

void bb_request_queue_prach(const struct bb_request_queue *queue, struct bb_prach_list *list)
{
    const struct bb_posted_prach *posted = queue ? &queue->prach[list->number % BB_QUEUE_SLOTS] : NULL;
    list->count = posted && atomic_load(&posted->number) == list->number ? atomic_load(&posted->count) : 0;
    for (int i = 0; i < list->count; i++)
        list->occasions[i] = posted->occasions[i];
}

void bb_request_queue_answer(struct bb_request_queue *queue, int64_t number)
{
    int64_t earlier = atomic_exchange(&queue->answered, number), awaited = atomic_load(&queue->awaited);
    if (earlier < awaited && awaited <= number)
        eventfd_write(atomic_load(&queue->engine_fd), 1);
}

bool bb_request_queue_has_answer(struct bb_request_queue *queue, int64_t number)
{
    if (!queue || number > atomic_load(&queue->announced))
        return true;
    bool is_new = atomic_exchange(&queue->awaited, number) != number;
    if (number <= atomic_load(&queue->answered) || atomic_load(&queue->stats.state) != BB_MAC_RUNNING)
        return true;
    if (is_new)
        eventfd_write(queue->wake_fd, 1);
    return false;
}

enum { PUNCTUAL_REQUESTS = 32 };

static bool has_running_mac(const struct bb_request_queue *queue)
{
    return queue && atomic_load(&queue->stats.state) == BB_MAC_RUNNING;
}

bool bb_request_queue_is_punctual(const struct bb_request_queue *queue)
{
    return queue && atomic_load(&queue->in_time) == PUNCTUAL_REQUESTS;
}

/* Each thread writes before it reads, so either the engine sees the request or the MAC's thread sees that it is late.
 */
bool bb_request_queue_tell_uplink(struct bb_request_queue *queue, int64_t number)
{
    atomic_store(&queue->told[number % BB_QUEUE_SLOTS], number + 1);
    bool late = number <= atomic_load(&queue->asked), trusted = bb_request_queue_is_punctual(queue);
    atomic_store(&queue->in_time, late ? 0 : bb_min(atomic_load(&queue->in_time) + 1, PUNCTUAL_REQUESTS));
    return !(late && trusted);
}

bool bb_request_queue_has_uplink(const struct bb_request_queue *queue, int64_t number)
{
    return !has_running_mac(queue) || atomic_load(&queue->told[number % BB_QUEUE_SLOTS]) == number + 1;
}

bool bb_request_queue_ask(struct bb_request_queue *queue, int64_t number)
{
    if (queue)
        atomic_store(&queue->asked, number);
    return bb_request_queue_has_uplink(queue, number);
}

struct bb_tti_request *bb_request_queue_borrow(struct bb_request_queue *queue, int64_t number)
{
    struct bb_tti_request *tti = queue ? bb_tti_at(queue, BB_UPLINK, number) : NULL;
    return tti && bb_tti_claim(tti, number, BB_TTI_TAKEN) ? tti : NULL;
}

/* A session that is stopping may have found it taken, and waits to hear of it. */
void bb_tti_give_back(struct bb_tti_request *tti)
{
    struct bb_request_queue *queue = tti->queue;
    bb_tti_set(tti, BB_TTI_POSTED);
    if (!has_running_mac(queue))
        eventfd_write(queue->wake_fd, 1);
}

struct bb_tti_request *bb_request_queue_take(struct bb_request_queue *queue, enum bb_direction direction,
                                             int64_t number)
{
    if (!queue || !queue->ttis[direction])
        return NULL;
    struct bb_tti_request *tti = bb_tti_at(queue, direction, number);
    bool taken = bb_tti_claim(tti, number, BB_TTI_TAKEN);
    if (number > atomic_load(&queue->closed[direction]))
        atomic_store(&queue->closed[direction], number);
    for (int i = taken && tti->lacks_data ? tti->request.count : 0; i-- > 0;)
        if (tti->request.pdus[i].channel == BB_PDSCH)
            bb_request_remove(&tti->request, i);
    return taken ? tti : NULL;
}

static int16_t narrow(float value)
{
    return (int16_t)(value > -INT16_MAX ? value < INT16_MAX ? value : INT16_MAX : -INT16_MAX);
}

/* The channel is the mean over each group of PRBs. */
static void add_port(const struct bb_cell *cell, const struct bb_srs_port *port, const struct bb_complex *banks,
                     struct bb_srs_report *sounded, int16_t *values)
{
    for (int lag = 0; lag < BB_SRS_LAGS; lag++)
        sounded->lags[lag] = bb_cadd(sounded->lags[lag], banks[bb_srs_lags_index(cell, port) + lag]);
    if (port->gap < sounded->nearest.gap)
        sounded->nearest = *port;
    float scale = (float)BB_CHANNEL_UNIT / (float)sounded->group_prbs;
    for (int group = 0; group < sounded->groups; group++) {
        const struct bb_complex *first =
            banks + bb_srs_estimate_index(cell, port, port->prb_start + group * sounded->group_prbs);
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
static void pass_soundings(struct bb_request_queue *queue, const struct bb_slot_request *request,
                           const struct bb_slot_result *result)
{
    const struct bb_cell *cell = result->results->cell;
    const struct bb_plan *plan = result->host[BB_BUFFER_PLAN];
    const struct bb_srs_port *port = plan->srs, *end = port + plan->srs_count;
    BB_EACH_PDU (pdu, request, BB_SRS) {
        const struct bb_srs *srs = &pdu->srs;
        const struct bb_srs_port *first = port;
        while (port < end && port->rnti == srs->rnti)
            port++;
        size_t each = (size_t)2 * cell->antennas * (srs->prbs / cell->prb_group);
        struct bb_srs_report *sounded =
            port - first < srs->ports
                ? NULL
                : bb_ring_reserve(&queue->srs_reports, sizeof *sounded + srs->ports * each * sizeof(int16_t));
        if (!sounded)
            continue;
        *sounded = (struct bb_srs_report){result->number,
                                          pdu->handle,
                                          srs->rnti,
                                          srs->ports,
                                          cell->antennas,
                                          cell->prb_group,
                                          srs->prbs / cell->prb_group,
                                          .nearest = *first};
        for (int i = 0; i < srs->ports; i++)
            add_port(cell, first + i, result->host[BB_BUFFER_NEW_SRS_CHANNEL], sounded, sounded->values + i * each);
        bb_ring_commit(&queue->srs_reports);
    }
}

void bb_request_queue_keep_srs(struct bb_request_queue *queue, const struct bb_slot_request *request)
{
    struct bb_kept_srs *kept = &queue->kept_srs[request->number % BB_QUEUE_SLOTS];
    kept->number = request->number;
    kept->count = 0;
    BB_EACH_PDU (pdu, request, BB_SRS) {
        kept->pdus[kept->count].handle = pdu->handle;
        kept->pdus[kept->count++].srs = pdu->srs;
    }
    if (kept->count)
        kept->sounding = request->sounding;
}

const struct bb_slot_request *bb_request_queue_srs(struct bb_request_queue *queue, int64_t number)
{
    const struct bb_kept_srs *kept = queue ? &queue->kept_srs[number % BB_QUEUE_SLOTS] : NULL;
    if (!kept || kept->number != number || !kept->count)
        return NULL;
    struct bb_slot_request *request = queue->srs_request;
    bb_request_clear(request, number);
    request->sounding = kept->sounding;
    for (int i = 0; i < kept->count; i++)
        bb_request_add_valid(request, &queue->cells[BB_UPLINK],
                             &(struct bb_pdu){BB_SRS, kept->pdus[i].handle, .srs = kept->pdus[i].srs});
    return request;
}

void bb_request_queue_pass_srs(struct bb_request_queue *queue, const struct bb_slot_result *result)
{
    const struct bb_slot_request *request = bb_request_queue_srs(queue, result->number);
    if (!request || !result->results->ports_sounded)
        return;
    pass_soundings(queue, request, result);
    eventfd_write(queue->wake_fd, 1);
}

void bb_tti_lose(struct bb_tti_request *tti)
{
    tti->lost = true;
    for (int i = 0; i < BB_MAX_SCHEDULED; i++)
        tti->blocks[i] = (struct bb_block){.outcome = BB_GIVEN_UP, .sinr_db = NAN};
    for (int i = 0; i < tti->request.counts[BB_PUCCH]; i++)
        tti->control->pucchs[i] = (struct bb_pucch_result){.sinr_db = NAN, .power_dbfs = NAN, .timing_advance_ns = NAN};
    if (tti->control)
        tti->control->preamble_count = 0;
}

static void copy_blocks(struct bb_tti_request *tti, const struct bb_slot_result *result)
{
    uint8_t *next = tti->bytes;
    for (int i = 0; i < result->block_count; i++) {
        struct bb_block *block = &tti->blocks[i];
        *block = result->blocks[i];
        if (block->uci)
            block->uci = memcpy(&tti->control->pusch_uci[i], block->uci, sizeof *block->uci);
        if (!block->crc_ok || !block->tb_bits)
            continue;
        block->payload = memcpy(next, block->payload, (size_t)block->tb_bits / 8);
        next += block->tb_bits / 8;
    }
}

static void copy_results(struct bb_tti_request *tti, const struct bb_slot_result *result)
{
    const struct bb_results *results = result->results;
    copy_blocks(tti, result);
    memcpy(tti->control->pucchs, results->pucchs, (size_t)results->pucch_count * sizeof tti->control->pucchs[0]);
    tti->control->preamble_count = results->preamble_count;
    memcpy(tti->control->preambles, results->preambles,
           (size_t)results->preamble_count * sizeof tti->control->preambles[0]);
}

void bb_tti_finish(struct bb_tti_request *tti, const struct bb_slot_result *result)
{
    tti->lost =
        !result || (result->direction == BB_UPLINK ? result->outcome == BB_GIVEN_UP : !result->results->transmits);
    if (!result)
        bb_tti_lose(tti);
    else if (result->direction == BB_UPLINK)
        copy_results(tti, result);
    else
        for (int i = 0; i < result->block_count; i++)
            tti->blocks[i].crc_ok = result->blocks[i].crc_ok;
    if (result && result->results->ports_sounded)
        pass_soundings(tti->queue, &tti->request, result);
    struct bb_request_queue *queue = tti->queue;
    bool holds = queue->has_news = queue->holds_news;
    bb_tti_set(tti, BB_TTI_DONE);
    if (!holds)
        eventfd_write(queue->wake_fd, 1);
}

void bb_request_queue_abandon(struct bb_request_queue *queue)
{
    for (enum bb_direction direction = 0; direction < BB_DIRECTIONS; direction++)
        for (int i = 0; queue->ttis[direction] && i < BB_QUEUE_SLOTS; i++)
            if (bb_tti_state(&queue->ttis[direction][i]) == BB_TTI_TAKEN)
                bb_tti_finish(&queue->ttis[direction][i], NULL);
}
