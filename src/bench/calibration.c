#include "bench/calibration.h"

#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/host.h"
#include "base/log.h"
#include "base/pin.h"
#include "bench/reference_cells.h"
#include "bench/timing.h"
#include "model/fit.h"
#include "model/profile.h"
#include "model/simulate.h"

enum { REFERENCES = BB_REFERENCE_CELLS, WAKES = 101, MOST_CHECKS = 16 };

/* How a cell is timed. A CPU's is also timed COLD, after as much of other work as leaves nothing of it in the cache. */
enum way { WARM, COLD, PACED };

struct calibration {
    struct bb_pool_config pool; /* the device, and perhaps a peer */
    struct bb_timing_options options;
    struct bb_timing timings[COLD + 1][REFERENCES];
    struct check {
        struct bb_cell_config cell;
        enum bb_flow flow;
        float measured_us[BB_MAX_CALIBRATION_ROUNDS];
        double modelled_us;
    } checks[BB_DIRECTIONS * MOST_CHECKS];
    int64_t rounds;
    bb_stage_set unmeasured;
    int check_count, checked_cells;
    struct bb_model model;
    double misfit[COLD + 1][BB_STAGES];
};

/* Of those that the references are timed in. */
static enum way last_way(const struct calibration *c)
{
    return c->model.is_cpu ? COLD : WARM;
}

static bool time_cell(const struct calibration *c, struct bb_cell_config *cell, enum bb_flow flow, enum way way,
                      struct bb_timing *timing, struct bb_error *error)
{
    struct bb_config config = {.pool = c->pool, .cells = cell, .cell_count = 1};
    struct bb_timing_options options = c->options;
    config.pool.device_count = 1;
    options.flow = flow;
    options.paced = way == PACED;
    options.pins = way == COLD;
    options.evicts = way == COLD ? 2 * (size_t)c->model.cache_bytes : 0;
    /* A GPU's host thread is taken as it runs under load. On a CPU, fresh samples are part of the cost. */
    options.repeat = !c->model.is_cpu;
    options.busy = options.repeat && !options.paced;
    options.seconds *= options.paced ? 10 : 1;
    return bb_time_slots(&config, &options, timing, error);
}

static int by_time(const void *a, const void *b)
{
    double difference = ((const struct bb_timing *)a)->us - ((const struct bb_timing *)b)->us;
    return (difference > 0) - (difference < 0);
}

/* A shared host changes its speed from second to second. So each cell is timed in every round, and its middle one
 * counts. */
static bool time_cells(struct calibration *c, struct bb_error *error)
{
    static struct bb_cell_config cell;
    static struct bb_timing timings[COLD + 1][REFERENCES][BB_MAX_CALIBRATION_ROUNDS];
    for (int round = 0; round < c->rounds; round++) {
        if (isatty(STDERR_FILENO))
            bb_log(BB_LOG_INFO, "round %d of %d", round + 1, (int)c->rounds);
        for (int i = 0; i < REFERENCES; i++) {
            enum bb_flow flow;
            if (!bb_reference_cell(i, &cell, &flow, error))
                return false;
            for (enum way way = WARM; way <= last_way(c); way++)
                if (!time_cell(c, &cell, flow, way, &timings[way][i][round], error))
                    return false;
        }
        for (struct check *check = c->checks; check < c->checks + c->check_count; check++) {
            struct bb_timing timing;
            if (!time_cell(c, &check->cell, check->flow, PACED, &timing, error))
                return false;
            check->measured_us[round] = (float)timing.us;
        }
    }
    for (enum way way = WARM; way <= COLD; way++)
        for (int i = 0; i < REFERENCES; i++) {
            qsort(timings[way][i], (size_t)c->rounds, sizeof(struct bb_timing), by_time);
            c->timings[way][i] = timings[way][i][c->rounds / 2];
        }
    return true;
}

static void ignore_slot(void *context, const struct bb_slot_result *result)
{
    (void)context;
    (void)result;
}

/* An engine measures its links when it has two devices. A lone device is paired with itself, which shows no peer. */
static bool measure_links(struct calibration *c, struct bb_error *error)
{
    static struct bb_cell_config cell;
    struct bb_config config = {.pool = c->pool, .cells = &cell, .cell_count = 1};
    bb_timed_cell_make(&(struct bb_timed_cell){51, 32, 0, 1, BB_MCS_QAM64, 10}, &cell);
    config.pool.devices[1] = config.pool.devices[c->pool.device_count > 1];
    config.pool.device_count = 2;
    struct bb_engine *engine =
        bb_engine_create(&config, &(struct bb_engine_options){.tuned = true, .deliver = ignore_slot}, error);
    if (!engine)
        return false;
    const struct bb_device *device = bb_engine_pool(engine)->devices[0];
    struct bb_model *model = &c->model;
    snprintf(model->name, sizeof model->name, "%.95s", device->description);
    model->is_cpu = !device->profile.is_gpu;
    model->units = device->profile.units;
    struct bb_stage_model *copy = &model->stages[BB_STAGE_COPY];
    bool peer = bb_engine_links(engine, 0, model->links, &copy->submit_ns) && c->pool.device_count > 1;
    if (model->is_cpu) {
        *copy = (struct bb_stage_model){.fixed_ns = model->links[BB_ROUTE_OUT].latency_ns,
                                        .ns_per_byte = model->links[BB_ROUTE_OUT].ns_per_byte};
        model->cache_bytes = (float)(bb_host_number("/sys/devices/system/cpu/cpu0/cache/index3/size", "", 32768) << 10);
    }
    if (!peer)
        model->links[BB_ROUTE_PEER] = (struct bb_link){0};
    bb_engine_destroy(engine);
    return true;
}

static void *echo(void *argument)
{
    const int *fds = argument;
    for (eventfd_t value; eventfd_read(fds[0], &value) == 0 && value == 1;)
        eventfd_write(fds[1], (eventfd_t)bb_now_ns());
    return NULL;
}

/* How long a sleeping thread takes to wake on a core of its own, which takes far longer than on the waker's. */
static bool measure_notice(struct bb_model *model, struct bb_error *error)
{
    int fds[2] = {eventfd(0, EFD_CLOEXEC), eventfd(0, EFD_CLOEXEC)};
    float wakes_ns[WAKES];
    pthread_t thread;
    bool started = fds[0] >= 0 && fds[1] >= 0 && pthread_create(&thread, NULL, echo, fds) == 0;
    cpu_set_t allowed;
    bool pins = started && sched_getaffinity(0, sizeof allowed, &allowed) == 0;
    if (pins) {
        int cpu = -1;
        bb_pin_to_next(thread, &allowed, &cpu);
        bb_pin_to_next(pthread_self(), &allowed, &cpu);
    }
    for (int i = 0; started && i < WAKES; i++) {
        bb_sleep_until(bb_now_ns() + 100 * BB_US);
        eventfd_t start_ns = (eventfd_t)bb_now_ns(), woken_ns = start_ns;
        eventfd_write(fds[0], 1);
        eventfd_read(fds[1], &woken_ns);
        wakes_ns[i] = (float)(woken_ns - start_ns);
    }
    if (pins)
        sched_setaffinity(0, sizeof allowed, &allowed);
    if (started) {
        eventfd_write(fds[0], 2);
        pthread_join(thread, NULL);
        model->notice_ns = (float)bb_quantile(wakes_ns, WAKES, 0.5);
    }
    close(fds[0]);
    close(fds[1]);
    return started || bb_fail(error, "cannot start a thread");
}

static void fit_stage(struct calibration *c, enum way way, bb_stage_id type)
{
    struct bb_model *model = &c->model;
    struct bb_fit_row rows[REFERENCES];
    float submits_ns[REFERENCES];
    int count = 0;
    double units = model->is_cpu ? 1 : model->units, gpu = !model->is_cpu, kernel = !bb_stage_moves(type);
    for (const struct bb_timing *timing = c->timings[way]; timing < c->timings[way] + REFERENCES; timing++) {
        const struct bb_stage_timing *stage = &timing->stages[type];
        if (stage->busy_us <= 0)
            continue;
        submits_ns[count] = (float)(stage->submit_us * BB_US / stage->launches);
        rows[count++] = (struct bb_fit_row){{stage->launches, gpu * stage->serial_ops, kernel * stage->items / units,
                                             kernel * stage->ops / units, stage->bytes / units},
                                            stage->busy_us * BB_US};
    }
    double costs[BB_FIT_TERMS] = {0};
    c->unmeasured |= count == 0 ? BB_BIT(type) : 0;
    /* A GPU's links stand for its copies. */
    if (model->is_cpu || !bb_stage_moves(type))
        c->misfit[way][type] = bb_fit(rows, count, costs);
    (way == COLD ? model->cold_stages : model->stages)[type] =
        (struct bb_stage_model){count ? (float)bb_quantile(submits_ns, count, 0.5) : 0,
                                (float)costs[0],
                                (float)costs[1],
                                (float)costs[2],
                                (float)costs[3],
                                (float)costs[4],
                                .library_ns = 0};
}

static void fit(struct calibration *c)
{
    float spreads[REFERENCES * BB_STAGES];
    int count = 0;
    for (const struct bb_timing *timing = c->timings[WARM]; timing < c->timings[WARM] + REFERENCES; timing++)
        for (bb_stage_id type = BB_FIRST_KERNEL; type < BB_STAGES; type++)
            if (timing->stages[type].busy_us > 0)
                spreads[count++] = (float)timing->stages[type].spread;
    c->model.jitter = (float)fmin(bb_quantile(spreads, count, 0.5), 0.25);
    for (bb_stage_id type = 0; type < BB_STAGES; type++)
        for (enum way way = WARM; type != BB_STAGE_COPY && way <= last_way(c); way++)
            fit_stage(c, way, type);
    c->model.derived = c->unmeasured;
    bb_model_derive(&c->model);
}

/* So that the slots that are measured and those that are modelled are alike. */
static void drop_rare_control(struct bb_control_config *control)
{
    control->has_prach = control->has_ssb = false;
    for (struct bb_periodic_list *list = control->lists; list < control->lists + BB_DIRECTIONS; list++) {
        int kept = 0;
        for (int i = 0; i < list->count; i++)
            if (list->times[i].period.slots == 1) {
                list->times[kept] = list->times[i];
                list->pdus[kept++] = list->pdus[i];
            }
        list->count = kept;
    }
}

/* One direction of a cell goes one slot at a time, is never given up, and has soundings that never go stale. */
static void add_check(struct calibration *c, const struct bb_cell_config *config, enum bb_flow flow)
{
    struct check *check = &c->checks[c->check_count++];
    struct bb_cell_config *cell = &check->cell;
    *cell = *config;
    check->flow = flow;
    drop_rare_control(&cell->control);
    memset(cell->cell.tdd_pattern, 'S', BB_MAX_TDD_SLOTS - 1);
    cell->cell.tdd_pattern[BB_MAX_TDD_SLOTS - 1] = flow == BB_FLOW_UPLINK ? 'U' : 'D';
    cell->deadline_us = 1000000;
    cell->downlink.lead_us = (int)(BB_MAX_TDD_SLOTS * bb_cell_slot_ns(&cell->cell) / BB_US);
    cell->downlink.deadline_us = 0;
    if (flow == BB_FLOW_UPLINK)
        cell->downlink.max_layers = cell->downlink.user_count = cell->control.lists[BB_DOWNLINK].count = 0;
    for (int i = 0; i < cell->sounding.user_count; i++)
        cell->sounding.users[i].max_age_slots = INT_MAX;
}

static bool add_checks(struct calibration *c, const char *path, struct bb_error *error)
{
    struct bb_config *config = bb_config_load(path, BB_CONFIG_OFFLINE, error);
    bool fine = config != NULL;
    for (int i = 0; fine && i < config->cell_count; i++) {
        const struct bb_cell_config *cell = &config->cells[i];
        fine =
            (c->checked_cells++ < MOST_CHECKS || bb_invalid(error, "at most %d cells can be checked", MOST_CHECKS)) &&
            (cell->user_count || cell->downlink.user_count ||
             bb_invalid(error, "%s: cell '%s' has no uplink.users and no downlink.users", path, cell->name));
        if (fine && cell->user_count)
            add_check(c, cell, BB_FLOW_UPLINK);
        if (fine && cell->downlink.user_count)
            add_check(c, cell, BB_FLOW_DOWNLINK);
    }
    bb_config_free(config);
    return fine;
}

static bool model_checks(struct calibration *c, struct bb_error *error)
{
    static struct bb_simulation result;
    bool fine = true;
    for (struct check *check = c->checks; fine && check < c->checks + c->check_count; check++) {
        struct bb_scenario scenario;
        /* Its users sounded before the slots that were measured, and not among them. */
        for (int i = 0; i < check->cell.sounding.user_count; i++)
            check->cell.sounding.users[i].offset_slots = BB_NO_SRS;
        /* Only whole slots were measured. */
        check->cell.cell.special_downlink = check->cell.cell.special_uplink = 0;
        fine = bb_scenario_init(&scenario, &(struct bb_config){.cells = &check->cell, .cell_count = 1}, true, error);
        scenario.pool.models[scenario.pool.devices++] = c->model;
        scenario.slots = 200;
        fine = fine && bb_simulate(&scenario, &result, NULL, error);
        check->modelled_us = result.all.latency_us[BB_P50];
        qsort(check->measured_us, (size_t)c->rounds, sizeof check->measured_us[0], bb_compare_floats);
        bb_scenario_free(&scenario);
    }
    return fine;
}

static void write_profile(const void *context, FILE *file)
{
    const struct calibration *c = context;
    fprintf(file, "# Written by bbpool calibrate " BBPOOL_VERSION ", from %d cells at an SNR of %g dB.\n",
            BB_REFERENCE_SHAPES, c->options.air.snr_db);
    fputs(c->unmeasured ? "# Stages that this device did not run:" : "# Every stage was measured.", file);
    BB_EACH_BIT (type, c->unmeasured)
        fprintf(file, " %s", bb_stage(type)->name);
    for (enum way way = WARM; way <= last_way(c); way++) {
        fprintf(file, "\n# RMS error of each %sfit:", way == COLD ? "cold " : "");
        for (int type = 0, shown = 0; type < BB_STAGES; type++)
            if (c->misfit[way][type] > 0)
                fprintf(file, "%s %s %.0f %%", shown++ % 6 ? "," : "\n#  ", bb_stage(type)->name,
                        100 * c->misfit[way][type]);
    }
    fputc('\n', file);
    for (const struct check *check = c->checks; check < c->checks + c->check_count; check++)
        fprintf(file, "# Median latency of cell %s%s: measured %.0f us, modelled %.0f us (%+.0f %%)\n",
                check->cell.name, check->flow == BB_FLOW_DOWNLINK ? ", downlink" : "",
                check->measured_us[c->rounds / 2], check->modelled_us,
                100 * (check->modelled_us / check->measured_us[c->rounds / 2] - 1));
    bb_model_write(&c->model, file);
}

/* `auto` and `cuda` stand for their first two devices. */
static bool choose_devices(struct calibration *c, const char *devices, struct bb_error *error)
{
    struct bb_pool pool = {0};
    if (!bb_config_override_pool(&c->pool, devices, NULL, BB_CONFIG_OFFLINE, error) ||
        !bb_pool_resolve(&pool, &c->pool, error))
        return false;
    c->pool.device_count = bb_min(pool.count, 2);
    memcpy(c->pool.devices, pool.wanted, 2 * sizeof pool.wanted[0]);
    return true;
}

bool bb_calibrate(const struct bb_calibration_options *options, char *const *configs, struct bb_error *error)
{
    static struct calibration c;
    const char *path = options->path;
    c.rounds = options->rounds;
    c.options = (struct bb_timing_options){.seconds = options->seconds, .air = {.snr_db = options->snr_db, .seed = 1}};
    bool fine = choose_devices(&c, options->devices, error) && (!path || bb_file_check(path, error));
    for (; fine && *configs; configs++)
        fine = add_checks(&c, *configs, error);
    if (!fine || !measure_links(&c, error) || !measure_notice(&c.model, error) || !time_cells(&c, error))
        return false;
    fit(&c);
    return model_checks(&c, error) && bb_file_write(path, write_profile, &c, error);
}
