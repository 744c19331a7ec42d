#include "bench/timing.h"

#include <malloc.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "base/clock.h"
#include "base/host.h"
#include "base/memory.h"
#include "base/pin.h"
#include "bench/made_air.h"
#include "device/sim/model.h"
#include "kernels/sch/cpu/ldpc_decode.h"
#include "phy/prach/carry.h"
#include "phy/results.h"

enum { WARM_UP_RUNS = 2, LEAST_RUNS = 5, MOST_RUNS = 20000, INPUTS = 4 };

/* Of each run. */
static float wholes_us[MOST_RUNS], cpus_us[MOST_RUNS];
static struct {
    float us[MOST_RUNS], busy_us[MOST_RUNS], submit_us[MOST_RUNS];
} stages_us[BB_STAGES];

double bb_quantile(float *values, int count, double fraction)
{
    qsort(values, (size_t)count, sizeof *values, bb_compare_floats);
    return values[bb_min((int)(count * fraction), count - 1)];
}

/* Runs below 0 only warm up. */
static bool keeps_running(int run, int64_t *until_ns, const struct bb_timing_options *options)
{
    if (run == 0)
        *until_ns = bb_now_ns() + (int64_t)(options->seconds * BB_SECOND);
    return run < LEAST_RUNS || (run < MOST_RUNS && bb_now_ns() < *until_ns);
}

static void count_blocks(void *context, const struct bb_slot_result *result)
{
    struct bb_timing *timing = context;
    timing->bits = 0;
    timing->detected = result->results->preamble_count;
    for (int i = 0; i < result->results->pucch_count; i++)
        timing->detected += result->results->pucchs[i].detected;
    for (int i = 0; i < result->block_count; i++) {
        timing->blocks++;
        timing->good_blocks += result->blocks[i].crc_ok;
        timing->bits += result->blocks[i].tb_bits;
    }
}

static void count_launch(void *context, const struct bb_instr *instr, const struct bb_launch *launch)
{
    struct bb_timing *timing = context;
    struct bb_stage_timing *stage = &timing->stages[instr->stage];
    bool on_gpu = launch->submit_ns > 0;
    stage->us += (double)launch->run_ns / BB_US;
    stage->busy_us += (double)launch->run_ns / BB_US * (on_gpu ? 1 : launch->units);
    stage->submit_us += (double)launch->submit_ns / BB_US;
    stage->launches++;
    stage->tiles += instr->tiles;
    stage->serial_ops += instr->work / bb_model_items(instr);
    stage->items += bb_model_items(instr);
    stage->ops += instr->work;
    stage->bytes += bb_instr_bytes_on(instr, on_gpu);
    timing->operations += bb_stage_moves(instr->stage) ? 0 : instr->work;
}

void bb_wait_for_engine(const struct bb_engine *engine, int64_t until_ns)
{
    struct timespec timeout = bb_timespec(bb_max64(until_ns - bb_now_ns(), 0));
    eventfd_t rings;
    if (ppoll(&(struct pollfd){.fd = bb_engine_wake_fd(engine), .events = POLLIN}, 1, &timeout, NULL) > 0)
        eventfd_read(bb_engine_wake_fd(engine), &rings);
}

bool bb_step_and_wait(struct bb_engine *engine, int64_t until_ns, struct bb_error *error)
{
    int64_t again_ns;
    if (!bb_engine_step(engine, &again_ns, error))
        return false;
    bb_wait_for_engine(engine, bb_min64(again_ns, until_ns));
    return true;
}

static bool step_until(struct bb_engine *engine, int64_t until_ns, struct bb_error *error)
{
    while (bb_now_ns() < until_ns)
        if (!bb_step_and_wait(engine, until_ns, error))
            return false;
    return true;
}

/* Returns when the last symbol is due. */
static bool pace_symbols(struct bb_engine *engine, struct bb_slot *slot, const struct bb_cell_config *cell,
                         struct bb_error *error)
{
    int64_t slot_ns = (int64_t)((double)bb_cell_slot_ns(&cell->cell) * cell->fronthaul.time_scale);
    int64_t end_ns = bb_now_ns() + slot_ns * (BB_SYMBOLS - 1) / BB_SYMBOLS;
    prctl(PR_SET_TIMERSLACK, (unsigned long)BB_US);
    for (int symbols = 1; symbols < BB_SYMBOLS; symbols++) {
        bb_engine_arrived(engine, slot, (1u << symbols) - 1, end_ns, 0);
        if (!step_until(engine, end_ns - slot_ns * (BB_SYMBOLS - 1 - symbols) / BB_SYMBOLS, error))
            return false;
    }
    return true;
}

/* What one cell is timed with. */
struct rig {
    const struct bb_cell_config *cell;
    struct bb_cell whole; /* the direction that is timed, without its TDD pattern */
    const struct bb_timing_options *options;
    struct bb_made_air *air;
    struct bb_engine *engine;
    size_t bytes, sounding_bytes; /* of a slot's samples */
    char *inputs;                 /* of the timed slots, if those are uplink ones with grants */
    char *sounding;               /* the slot in which the first user sounds, if it does */
    int numbers[INPUTS];
};

/* It runs on each worker's core in turn, as a core has caches of its own. */
static bool evict_caches(const struct rig *rig, struct bb_error *error)
{
    static volatile char *others; /* kept, as touching it for the first time takes long */
    static size_t room;
    size_t bytes = rig->options->evicts;
    if (room < bytes) {
        free((void *)others);
        room = (others = bb_memory_allocate(bytes, true, error)) ? bytes : 0;
    }
    const struct bb_device *device = bb_engine_pool(rig->engine)->devices[0];
    size_t share = room / (size_t)device->thread_count;
    cpu_set_t own, core;
    sched_getaffinity(0, sizeof own, &own);
    for (int i = 0; i < device->thread_count; i++) {
        pthread_getaffinity_np(device->threads[i], sizeof core, &core);
        sched_setaffinity(0, sizeof core, &core);
        for (size_t at = 0; at < share; at += BB_CACHE_LINE)
            others[(size_t)i * share + at]++;
    }
    sched_setaffinity(0, sizeof own, &own);
    return room > 0;
}

static int place_of(const struct rig *rig, enum bb_flow flow)
{
    if (flow == BB_FLOW_DOWNLINK)
        return bb_engine_downlink(rig->engine, 0);
    if (flow == BB_FLOW_UPLINK || !rig->cell->cell.array)
        return 0;
    return (flow == BB_FLOW_WEIGHTS ? bb_engine_weights : bb_engine_srs)(rig->engine, 0);
}

static bool sound(const struct rig *rig, int number, struct bb_error *error)
{
    struct bb_slot *slot = bb_engine_reserve(rig->engine, place_of(rig, BB_FLOW_SOUNDING));
    if (number == rig->cell->sounding.users[0].offset_slots)
        memcpy(bb_slot_samples(slot), rig->sounding, rig->sounding_bytes);
    else
        bb_made_air_sound(rig->air, number, bb_slot_samples(slot));
    bb_engine_begin(rig->engine, slot, number, NULL, 0);
    bb_engine_arrived(rig->engine, slot, BB_ALL_SYMBOLS, bb_now_ns(), 0);
    return bb_engine_drain(rig->engine, 0, error);
}

static bool sound_all(const struct rig *rig, struct bb_error *error)
{
    const struct bb_sounding *sounding = &rig->cell->sounding;
    for (int user = 0; user < sounding->user_count; user++)
        if (bb_sounds_first(sounding, user) && !sound(rig, sounding->users[user].offset_slots, error))
            return false;
    return true;
}

/* It lasts until the next call. Every slot is taken as a whole one, whatever the TDD pattern. */
static const struct bb_slot_request *request_of(const struct rig *rig, int input)
{
    static struct bb_slot_request request;
    static struct bb_prach_carry carry;
    enum bb_flow flow = rig->options->flow;
    if (flow == BB_FLOW_SOUNDING)
        bb_cell_request(&request, rig->cell, &rig->whole, rig->cell->sounding.users[0].offset_slots, 1u << BB_SRS);
    else
        bb_cell_request(&request, rig->cell, &rig->whole, flow == BB_FLOW_UPLINK ? rig->numbers[input] : input,
                        BB_ALL_CHANNELS);
    if (rig->options->lead_in)
        bb_prach_carry_on(&carry, &rig->whole, &request);
    return &request;
}

/* Gives a slot its input and its request. Returns for how long the engine worked on that. */
static int64_t begin_slot(const struct rig *rig, struct bb_slot *slot, int run)
{
    enum bb_flow flow = rig->options->flow;
    int input = rig->options->repeat ? 0 : (run + INPUTS) % INPUTS;
    bool fresh = !rig->options->repeat || run < 0;
    const char *samples = flow == BB_FLOW_UPLINK ? rig->inputs + input * rig->bytes : rig->sounding;
    if (fresh && !bb_flow_is_ahead(flow) && samples)
        memcpy(bb_slot_samples(slot), samples, flow == BB_FLOW_UPLINK ? rig->bytes : rig->sounding_bytes);
    int64_t start_ns = bb_now_ns();
    const struct bb_slot_request *request = request_of(rig, input);
    bb_engine_begin_request(rig->engine, slot, request, NULL);
    int64_t took_ns = bb_now_ns() - start_ns;
    for (int i = 0; fresh && i < request->counts[BB_PDSCH]; i++) {
        size_t bytes;
        uint8_t *payload = bb_slot_payload(slot, i, &bytes);
        bb_random_bytes(&(struct bb_random){(uint64_t)(input * BB_MAX_USERS + i)}, payload, bytes);
    }
    return took_ns;
}

static bool time_slot(const struct rig *rig, int nth, struct bb_timing *timing, struct bb_error *error)
{
    const struct bb_timing_options *options = rig->options;
    struct bb_engine *engine = rig->engine;
    bool sends = bb_flow_is_ahead(options->flow);
    bool sounds = timing->runs == -WARM_UP_RUNS || (!options->paced && !options->repeat && !options->keeps);
    if (sounds && nth == 0 && options->flow != BB_FLOW_SOUNDING && !sound_all(rig, error))
        return false;
    int place = bb_max(timing->runs, 0);
    memset(timing->stages, 0, sizeof timing->stages);
    timing->operations = 0;
    struct bb_slot *slot = bb_engine_reserve(engine, place_of(rig, options->flow));
    int64_t begin_ns = begin_slot(rig, slot, timing->runs * (options->lead_in + 1) + nth);
    if (options->evicts && !evict_caches(rig, error))
        return false;
    if (options->paced && !sends) {
        if (!pace_symbols(engine, slot, rig->cell, error))
            return false;
        begin_ns = 0;
    }
    int64_t cpu_start_ns = bb_read_clock_ns(CLOCK_PROCESS_CPUTIME_ID) - begin_ns;
    int64_t start_ns = bb_now_ns() - begin_ns;
    bb_engine_arrived(engine, slot, BB_ALL_SYMBOLS, start_ns, 0);
    bool ok = bb_engine_drain(engine, 0, error);
    wholes_us[place] = (float)(bb_now_ns() - start_ns) / BB_US;
    cpus_us[place] = (float)(bb_read_clock_ns(CLOCK_PROCESS_CPUTIME_ID) - cpu_start_ns) / BB_US;
    BB_EACH_BIT (type, options->left_out)
        wholes_us[place] -= (float)timing->stages[type].us;
    for (int type = 0; type < BB_STAGES; type++) {
        stages_us[type].us[place] = (float)timing->stages[type].us;
        stages_us[type].busy_us[place] = (float)timing->stages[type].busy_us;
        stages_us[type].submit_us[place] = (float)timing->stages[type].submit_us;
    }
    return ok;
}

/* A thread that has just been woken takes longer over a launch than one that has a queue of them, as in service. Runs
 * below 0 fill every set of buffers. */
static bool time_busy_submitting(const struct rig *rig, struct bb_timing *timing, struct bb_error *error)
{
    int runs = -1;
    struct bb_timing lone = *timing;
    for (int64_t until_ns = 0; keeps_running(runs, &until_ns, rig->options); runs++) {
        memset(timing->stages, 0, sizeof timing->stages);
        for (struct bb_slot *slot; (slot = bb_engine_reserve(rig->engine, place_of(rig, rig->options->flow)));) {
            begin_slot(rig, slot, runs);
            bb_engine_arrived(rig->engine, slot, BB_ALL_SYMBOLS, bb_now_ns(), 0);
        }
        if (!bb_engine_drain(rig->engine, 0, error))
            return false;
        for (int type = 0; runs >= 0 && type < BB_STAGES; type++)
            stages_us[type].submit_us[runs] =
                (float)(timing->stages[type].submit_us / fmax(timing->stages[type].launches, 1));
    }
    *timing = lone;
    for (int type = 0; type < BB_STAGES; type++)
        timing->stages[type].submit_us = lone.stages[type].launches * bb_quantile(stages_us[type].submit_us, runs, 0.5);
    return true;
}

/* The timed slots are the first that have no SRS, unless every slot has one. */
static bool make_inputs(struct rig *rig, struct bb_error *error)
{
    const struct bb_cell_config *cell = rig->cell;
    bool sounds = cell->sounding.user_count > 0;
    rig->bytes = bb_cell_slot_bytes(&cell->cell);
    rig->sounding_bytes = bb_made_air_sounding_bytes(cell);
    if (!(rig->air = bb_made_air_create(cell, rig->options->air, error)) ||
        (sounds && !(rig->sounding = bb_memory_allocate(rig->sounding_bytes, true, error))))
        return false;
    if (sounds)
        bb_made_air_sound(rig->air, cell->sounding.users[0].offset_slots, rig->sounding);
    if (rig->options->flow != BB_FLOW_UPLINK)
        return true;
    int inputs = rig->options->repeat ? 1 : INPUTS;
    if (!(rig->inputs = bb_memory_allocate(inputs * rig->bytes, true, error)))
        return false;
    for (int i = 0, number = 0; i < inputs; i++, number++) {
        while (number < BB_MAX_TDD_SLOTS && bb_sounding_symbols(&cell->sounding, number))
            number++;
        rig->numbers[i] = number;
        if (!bb_made_air_send(rig->air, request_of(rig, i), rig->inputs + i * rig->bytes, error))
            return false;
    }
    return true;
}

/* Of this process, without what it has freed. 0 if Linux does not say. */
static size_t resident_bytes(void)
{
    malloc_trim(0);
    return (size_t)bb_host_number("/proc/self/status", "VmRSS:", 0) << 10;
}

static void sum_up_stage(struct bb_stage_timing *stage, int type, int runs)
{
    float *busy_us = stages_us[type].busy_us;
    stage->us = bb_quantile(stages_us[type].us, runs, 0.5);
    stage->submit_us = bb_quantile(stages_us[type].submit_us, runs, 0.5);
    stage->busy_us = bb_quantile(busy_us, runs, 0.5);
    /* The quartiles of a Gaussian lie 1.35 standard deviations apart. */
    stage->spread =
        (bb_quantile(busy_us, runs, 0.75) - bb_quantile(busy_us, runs, 0.25)) / 1.35 / fmax(stage->busy_us, 1e-3);
}

void bb_pin_threads(const struct bb_engine *engine, const cpu_set_t *allowed)
{
    cpu_set_t left = *allowed;
    int cpu = -1;
    BB_EACH_BIT (place, bb_engine_devices(engine)) {
        const struct bb_device *device = bb_engine_pool(engine)->devices[place];
        for (int i = 0; i < device->thread_count; i++) {
            bb_pin_to_next(device->threads[i], allowed, &cpu);
            CPU_CLR(cpu, &left);
        }
    }
    if (CPU_COUNT(&left))
        sched_setaffinity(0, sizeof left, &left);
}

bool bb_time_slots(const struct bb_config *config, const struct bb_timing_options *options, struct bb_timing *timing,
                   struct bb_error *error)
{
    *timing = (struct bb_timing){0};
    struct bb_engine_options engine_options = {.live = options->paced,
                                               .tuned = true,
                                               .portable = options->portable,
                                               .recomputes = options->repeat,
                                               .polls = options->polls,
                                               .on_one_thread = options->on_one_thread,
                                               .deliver = count_blocks,
                                               .observe = count_launch,
                                               .context = timing};
    struct rig rig = {.cell = config->cells, .options = options};
    rig.whole = options->flow == BB_FLOW_DOWNLINK ? bb_downlink_cell(rig.cell) : rig.cell->cell;
    rig.whole.tdd_pattern[0] = 0;
    bool ok = make_inputs(&rig, error);
    size_t before = resident_bytes();
    struct bb_engine *engine = rig.engine = ok ? bb_engine_create(config, &engine_options, error) : NULL;
    ok = engine != NULL;
    cpu_set_t allowed;
    bool pinned = ok && options->pins && sched_getaffinity(0, sizeof allowed, &allowed) == 0;
    if (pinned)
        bb_pin_threads(engine, &allowed);
    int64_t until_ns = 0;
    for (timing->runs = -WARM_UP_RUNS; ok && keeps_running(timing->runs, &until_ns, options); timing->runs++)
        for (int nth = 0; ok && nth <= options->lead_in; nth++)
            ok = time_slot(&rig, nth, timing, error);
    if (pinned)
        sched_setaffinity(0, sizeof allowed, &allowed);
    if (ok) {
        timing->resident_bytes = (size_t)bb_max64((int64_t)resident_bytes() - (int64_t)before, 1);
        const struct bb_device *device = bb_engine_pool(engine)->devices[0];
        snprintf(timing->device, sizeof timing->device, "%s (%s)%s", device->name, device->description,
                 bb_engine_pool(engine)->count > 1 ? " and others" : "");
        timing->us = bb_quantile(wholes_us, timing->runs, 0.5);
        timing->cpu_us = bb_quantile(cpus_us, timing->runs, 0.5);
        timing->on_cpus = true;
        for (int i = 0; i < config->pool.device_count; i++)
            timing->on_cpus &= config->pool.devices[i].kind == BB_DEVICE_CPU;
        for (int type = 0; type < BB_STAGES; type++)
            sum_up_stage(&timing->stages[type], type, timing->runs);
    }
    ok = ok && (!options->busy || time_busy_submitting(&rig, timing, error));
    bb_engine_destroy(engine);
    bb_made_air_destroy(rig.air);
    free(rig.inputs);
    free(rig.sounding);
    return ok;
}

bool bb_time_ldpc(int llrs, const struct bb_timing_options *options, struct bb_timing *timing, struct bb_error *error)
{
    enum { LIFTING = BB_LDPC_MAX_LIFTING, PUNCTURED = BB_LDPC_PUNCTURED_COLUMNS * LIFTING };
    static int8_t codeword[BB_LDPC_MAX_COLUMNS * LIFTING];
    uint8_t bytes[BB_LDPC_MAX_INFO_BITS / 8];
    struct bb_random random = {1};
    for (int i = PUNCTURED; i < PUNCTURED + llrs; i++)
        codeword[i] = (int8_t)(bb_random_below(&random, 41) - 20);
    int rows = bb_max((PUNCTURED + llrs - BB_LDPC_MAX_INFO_BITS) / LIFTING, BB_LDPC_CORE_ROWS);
    struct bb_ldpc_job job = {bb_ldpc_graph(1), LIFTING, codeword, (UINT64_C(1) << rows) - 1, 6, .bytes = bytes};
    struct bb_cpu cpu;
    if (!bb_cpu_init(&cpu, options->portable ? bb_cpu_plain_loops() : bb_cpu_best_loops()))
        return bb_fail(error, "out of memory");

    *timing = (struct bb_timing){.bits = BB_LDPC_MAX_INFO_BITS};
    snprintf(timing->device, sizeof timing->device, "one core (%s kernels)", cpu.loops->name);
    int64_t until_ns = 0;
    for (timing->runs = -WARM_UP_RUNS; keeps_running(timing->runs, &until_ns, options); timing->runs++) {
        int64_t start_ns = bb_now_ns();
        cpu.loops->ldpc_decode(&job, cpu.scratch);
        wholes_us[bb_max(timing->runs, 0)] = (float)(bb_now_ns() - start_ns) / BB_US;
    }
    timing->us = bb_quantile(wholes_us, timing->runs, 0.5);
    bb_cpu_free(&cpu);
    return true;
}
