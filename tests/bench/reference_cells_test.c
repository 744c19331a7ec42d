#include "bench/reference_cells.h"

#include "config/cell_request.h"
#include "model/fit.h"
#include "tests/support/test.h"

/* Whoever adds a stage learns here that `bbpool calibrate` would not measure it. */
TEST(every_kernel_runs_in_as_many_cells_as_its_cost_has_terms)
{
    static struct bb_cell_config config;
    static struct bb_slot_request request;
    static struct bb_plan plan;
    static struct bb_job job;
    int cells[BB_STAGES] = {0};
    for (int i = 0; i < BB_REFERENCE_CELLS; i++) {
        struct bb_error error;
        enum bb_flow flow;
        if (!bb_reference_cell(i, &config, &flow, &error))
            fail_msg("cell %d: %s", i, error.message);
        const struct bb_cell cell = flow == BB_FLOW_DOWNLINK ? bb_downlink_cell(&config) : config.cell;
        if (flow == BB_FLOW_SOUNDING)
            bb_cell_request(&request, &config, &cell, config.sounding.users[0].offset_slots, 1u << BB_SRS);
        else
            bb_cell_request(&request, &config, &cell, 0, BB_ALL_CHANNELS);
        bb_plan_request(&plan, &cell, &request);
        assert_true(bb_job_make(&job, &cell, &plan, false));
        BB_EACH_BIT (stage, job.stages | job.gpu_stages)
            cells[stage]++;
    }
    /* These run only where blocks fail, so a profile derives them; see docs/sic.md. */
    bb_stage_set derived = BB_RUNS(REENCODE) | BB_RUNS(REPRECODE) | BB_RUNS(CANCEL) | BB_RUNS(REDECODE);
    for (bb_stage_id stage = BB_FIRST_KERNEL; stage < BB_STAGES; stage++)
        if (derived & BB_BIT(stage) ? !bb_stage(stage)->stand_in : cells[stage] < BB_FIT_TERMS)
            fail_msg("%s runs in %d cells", bb_stage(stage)->name, cells[stage]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_kernel_runs_in_as_many_cells_as_its_cost_has_terms)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
