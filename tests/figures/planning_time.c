/* planning_time CONFIG: what one PDU of each control channel of the first cell adds to the engine's thread's time for
 * its slot's request, and for its plan and job. src/model/simulate.c charges these. Each time is the least of many. */
#include "base/clock.h"
#include "base/options.h"
#include "config/cell_request.h"
#include "phy/channels.h"
#include "phy/pipeline.h"

static struct bb_slot_request request;

struct times {
    double request_ns, plan_ns;
};

static struct times time_slot(const struct bb_cell_config *config, const struct bb_cell *cell, int number,
                              unsigned channels)
{
    enum { ROUNDS = 2000, SLOTS = 10 };
    static struct bb_plan plan;
    static struct bb_job job;
    struct times least = {INFINITY, INFINITY};
    for (int round = 0; round < ROUNDS; round++) {
        int64_t start_ns = bb_now_ns();
        for (int i = 0; i < SLOTS; i++)
            bb_cell_request(&request, config, cell, number, channels);
        int64_t middle_ns = bb_now_ns();
        for (int i = 0; i < SLOTS; i++) {
            bb_plan_request(&plan, cell, &request);
            bb_job_make(&job, cell, &plan, false);
        }
        least.plan_ns = fmin(least.plan_ns, (double)(bb_now_ns() - middle_ns) / SLOTS);
        least.request_ns = fmin(least.request_ns, (double)(middle_ns - start_ns) / SLOTS);
    }
    return least;
}

/* In the last slot of the cycle that has it. */
static void print_channel(const struct bb_cell_config *config, enum bb_channel_id channel)
{
    const struct bb_cell cell = bb_channels[channel]->direction == BB_UPLINK ? config->cell : bb_downlink_cell(config);
    int number = BB_CYCLE_SLOTS - 1;
    while (number >= 0 && !(bb_control_due_in(&config->control, &cell, number).channels >> channel & 1))
        number--;
    if (number < 0)
        return;
    struct times without = time_slot(config, &cell, number, BB_ALL_CHANNELS & ~(1u << channel));
    struct times with = time_slot(config, &cell, number, BB_ALL_CHANNELS);
    int count = bb_max(request.counts[channel], 1);
    printf("%-8s %4d %10.0f %8.0f %15.0f\n", bb_channels[channel]->name, count,
           (with.request_ns - without.request_ns) / count, (with.plan_ns - without.plan_ns) / count, with.plan_ns);
}

int main(int argc, char **argv)
{
    struct bb_error error;
    struct bb_config *config = NULL;
    if (argc != 2)
        bb_error_set(&error, BB_INVALID, "usage: planning_time CONFIG");
    if (argc != 2 || !(config = bb_config_load(argv[1], BB_CONFIG_OFFLINE, &error)))
        return bb_report_error(&error);
    puts("CHANNEL  PDUS REQUEST_NS  PLAN_NS  SLOTS_PLAN_NS");
    BB_EACH_BIT (channel, BB_CONTROL_CHANNELS)
        print_channel(config->cells, (enum bb_channel_id)channel);
    bb_config_free(config);
    return bb_finish_output();
}
