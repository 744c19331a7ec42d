/* One cell's frames, from memory through one inlet and through two, each on a core of its own. The first thread also
 * does the assembler's part, which in the daemon is the engine's. The two counts take turns, a few slots at a time, and
 * the wall clock times them. */
#include <stdalign.h>
#include <stdlib.h>

#include "base/bell.h"
#include "base/memory.h"
#include "base/pin.h"
#include "base/thread.h"
#include "bench/packet_cell.h"
#include "fronthaul/assembly/inlet.h"
#include "fronthaul/transport/sender.h"
#include "fronthaul/wire/oran.h"

enum { QUEUES = BB_BENCH_QUEUES, TURN_SLOTS = 16, BATCH = 64, KEPT_RUNS = 1024, LEAST_RUNS = 2, PATIENCE_S = 60 };
enum { MOST_FRAMES = 16 * BB_MAX_ANTENNAS, SEQUENCE_AT = 6, FRAME_AT = 9, TIME_AT = 10 };

struct rig {
    struct bb_packet_cell cell;
    uint8_t *frames; /* of a symbol, antenna after antenna, each on a cache line's start as a card would put it */
    struct {
        uint8_t *bytes, *message;
        size_t length;
    } list[MOST_FRAMES];
    int count;

    /* By the count of queues less one. */
    struct bb_assembler *assemblers[QUEUES];
    float us[QUEUES][KEPT_RUNS]; /* for a slot */

    int64_t runs, until_ns;
    struct bb_bell bell;
    _Atomic int64_t turns; /* that the second thread has been given; -1 to end */
    _Atomic bool second_is_busy;
};

static void keep(void *context, const uint8_t *head, size_t head_length, const uint8_t *rest, size_t rest_length)
{
    struct rig *rig = context;
    struct bb_frame frame;
    uint8_t *bytes =
        rig->count ? rig->list[rig->count - 1].bytes + bb_round_up(rig->list[rig->count - 1].length, BB_CACHE_LINE)
                   : rig->frames;
    memcpy(bytes, head, head_length);
    memcpy(bytes + head_length, rest, rest_length);
    bb_frame_parse(head, head_length, &frame);
    rig->list[rig->count].bytes = bytes;
    rig->list[rig->count].message = bytes + (frame.payload - head);
    rig->list[rig->count++].length = head_length + rest_length;
}

static void assemble(void *assembler, const struct bb_packet *packet)
{
    struct bb_frame frame;
    bb_frame_parse(packet->bytes, packet->length, &frame);
    bb_assembler_add_frame(assembler, &frame, packet->arrival_ns);
}

/* One thread's part of a turn. */
struct feeder {
    struct rig *rig;
    struct bb_assembler *assembler;
    struct bb_inlet *inlet;
    int queue, first, end; /* its frames */
};

/* False once the turn has taken too long. */
static bool settle(const struct feeder *feeder)
{
    uint32_t answered;
    bb_inlet_settle(feeder->inlet);
    if (feeder->queue == 0)
        bb_assembler_collect(feeder->assembler, assemble, feeder->assembler, &answered);
    return bb_now_ns() < feeder->rig->until_ns;
}

static bool await_slots(const struct feeder *feeder, int64_t count)
{
    while ((int64_t)bb_assembler_count(feeder->assembler, BB_SLOTS_COMPLETE) < count && settle(feeder))
        bb_give_way();
    return settle(feeder);
}

static void feed_symbol(const struct feeder *feeder, int64_t number, int symbol)
{
    const struct rig *rig = feeder->rig;
    int slot = bb_cell_slot_in_frame(&rig->cell.config.cell, number),
        pieces = rig->count / rig->cell.config.cell.antennas;
    int frame = bb_cell_sfn(&rig->cell.config.cell, number), time = slot / 2 << 12 | slot % 2 << 6 | symbol;
    for (int first = feeder->first; first < feeder->end; first += BATCH) {
        int end = bb_min(first + BATCH, feeder->end);
        int64_t now_ns = bb_now_ns();
        for (int i = first; i < end; i++) {
            rig->list[i].message[SEQUENCE_AT] = (uint8_t)((number * BB_SYMBOLS + symbol) * pieces + i % pieces);
            rig->list[i].message[FRAME_AT] = (uint8_t)frame;
            bb_put16(rig->list[i].message + TIME_AT, time);
        }
        for (int i = first; i < end; i++) {
            const struct bb_packet packet = {rig->list[i].bytes, rig->list[i].length, now_ns, .is_frame = true};
            while (!bb_inlet_add(feeder->inlet, &packet, false) && settle(feeder))
                bb_give_way();
        }
        settle(feeder);
    }
}

/* A radio's queues keep in step, so a thread goes no further ahead than there are buffers. */
static bool feed(struct rig *rig, int queues, int queue)
{
    struct bb_assembler *assembler = rig->assemblers[queues - 1];
    const struct feeder feeder = {rig,
                                  assembler,
                                  bb_assembler_inlet(assembler, queue),
                                  queue,
                                  rig->count * queue / queues,
                                  rig->count * (queue + 1) / queues};
    int64_t end = (rig->runs + 1) * TURN_SLOTS;
    for (int64_t number = end - TURN_SLOTS; number < end && await_slots(&feeder, number - BB_PACKET_BUFFERS + 2);
         number++)
        for (int symbol = 0; symbol < BB_SYMBOLS; symbol++)
            feed_symbol(&feeder, number, symbol);
    return await_slots(&feeder, end);
}

static void *feed_second(void *argument)
{
    struct rig *rig = argument;
    for (int64_t done = 0;;) {
        uint32_t rung = bb_bell_listen(&rig->bell);
        int64_t turns = atomic_load(&rig->turns);
        if (turns < 0)
            return NULL;
        if (turns == done) {
            bb_bell_wait(&rig->bell, rung);
            continue;
        }
        feed(rig, QUEUES, 1);
        done = turns;
        atomic_store(&rig->second_is_busy, false);
    }
}

static bool time_turn(struct rig *rig, int queues, struct bb_error *error)
{
    int64_t start_ns = bb_now_ns();
    rig->until_ns = start_ns + PATIENCE_S * BB_SECOND;
    if (queues > 1) {
        atomic_store(&rig->second_is_busy, true);
        atomic_fetch_add(&rig->turns, 1);
        bb_bell_ring(&rig->bell, 1);
    }
    bool done = feed(rig, queues, 0);
    rig->us[queues - 1][rig->runs % KEPT_RUNS] = (float)(bb_now_ns() - start_ns) / BB_US / TURN_SLOTS;
    while (atomic_load(&rig->second_is_busy))
        bb_give_way();
    if (!done)
        return bb_fail(error, "a slot was not complete after all of its packets");
    return rig->runs >= LEAST_RUNS || bb_packet_cell_check(&rig->cell, error);
}

static bool set_up(struct rig *rig, const struct bb_bench_case *c, struct bb_error *error)
{
    const struct bb_cell *cell = &rig->cell.config.cell;
    const struct bb_wire *wire = &rig->cell.config.fronthaul.wire;
    const struct bb_sender_options keeping = {
        .wire = wire, .from_radio = true, .tap = keep, .tap_context = rig, .tap_only = true};
    struct bb_sender *sender = NULL;
    bool ok = bb_packet_cell_make(&rig->cell, c, error) &&
              (rig->frames = bb_memory_allocate(2 * bb_cell_row_offset(cell, 1, 0), true, error)) &&
              (sender = bb_sender_create(cell, &keeping, error));
    for (int antenna = 0; ok && antenna < cell->antennas; antenna++)
        ok = bb_sender_send(sender, 0, 0, antenna, 1, rig->cell.samples + bb_cell_row_offset(cell, 0, antenna), error);
    bb_sender_destroy(sender);
    const struct bb_assembler_options options = {bb_cell_slot_ns(cell), 3600 * BB_SECOND, BB_PACKET_BUFFERS,
                                                 .wire = wire};
    const struct bb_slot_sink sink = bb_packet_cell_sink(&rig->cell);
    for (int i = 0; ok && i < QUEUES; i++)
        ok = (rig->assemblers[i] = bb_assembler_create(cell, &options, &sink, error)) &&
             bb_assembler_add_inlets(rig->assemblers[i], i + 1, (2u << i) - 1, error);
    return ok;
}

static bool measure(struct rig *rig, double seconds, struct bb_error *error)
{
    cpu_set_t cpus;
    pthread_t second;
    sched_getaffinity(0, sizeof cpus, &cpus);
    if (!bb_thread_start(&second, "the second queue's thread", feed_second, rig, error))
        return false;
    int cpu = -1;
    bb_pin_to_next(pthread_self(), &cpus, &cpu);
    bb_pin_to_next(second, &cpus, &cpu);
    bool ok = true;
    int64_t until_ns = bb_now_ns() + (int64_t)(seconds * BB_SECOND);
    for (; ok && (rig->runs < LEAST_RUNS || bb_now_ns() < until_ns); rig->runs++)
        for (int queues = 1; ok && queues <= QUEUES; queues++)
            ok = time_turn(rig, queues, error);
    atomic_store(&rig->turns, -1);
    bb_bell_ring(&rig->bell, 1);
    pthread_join(second, NULL);
    sched_setaffinity(0, sizeof cpus, &cpus);
    return ok;
}

bool bb_time_queues(const struct bb_bench_case *c, double seconds, struct bb_queue_timing *timing,
                    struct bb_error *error)
{
    struct rig *rig = bb_memory_zeros(sizeof *rig, error);
    if (!rig)
        return false;
    bool ok = set_up(rig, c, error) && measure(rig, seconds, error);
    *timing = (struct bb_queue_timing){.slots = (int)rig->runs * TURN_SLOTS, .packets = rig->count * BB_SYMBOLS};
    for (int i = 0; i < QUEUES; i++) {
        timing->us[i] = ok ? bb_quantile(rig->us[i], (int)bb_min64(rig->runs, KEPT_RUNS), 0.5) : 0;
        bb_assembler_destroy(rig->assemblers[i]);
    }
    bb_packet_cell_free(&rig->cell);
    free(rig->frames);
    free(rig);
    return ok;
}
