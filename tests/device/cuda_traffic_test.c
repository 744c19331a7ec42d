/* The bytes of device memory that each stage moves at full size, as the counted module sees them, against those that
 * the instruction unit says it must. It prints the tables of docs/reports/gpu-traffic.md. */
#include <limits.h>

#include "instr/cut.h"
#include "model/shape.h"
#include "tests/device/cuda_rig.h"

/* As multiples of what a stage must move. Far less than that would mean that the count is blind. */
struct limits {
    double least, by_launch, by_block;
};

static struct limits limits_of(bb_stage_id type)
{
    switch (type) {
    case BB_STAGE_ENCODE: /* a code block is 3.5 KB, and the tables that each needs are half as much again */
        return (struct limits){0.9, 1.5, 2.1};
    case BB_STAGE_MODULATE: /* a block writes 11 KB, and reads scattered fields of eight users */
        return (struct limits){0.9, 1.5, 1.55};
    case BB_STAGE_ESTIMATE: /* each layer and each neighbouring PRB reads the same pilots */
        return (struct limits){0.9, 1.5, 7.5};
    case BB_STAGE_MEASURE: /* it has an allowance for each user, and users that share PRBs share sectors */
        return (struct limits){0.2, 1.5, 1.5};
    default:
        return (struct limits){0.9, 1.5, 1.5};
    }
}

static void (*read_counters)(struct bb_emu_counters *copy);

/* It lies beside the emulated one. */
static bool choose_counted_module(void)
{
    const char *emulated = getenv("BBPOOL_CUDA_MODULE");
    const char *name = emulated ? strstr(emulated, "bbpool-cuda-emulated.so") : NULL;
    char path[PATH_MAX];
    if (!name)
        return false;
    snprintf(path, sizeof path, "%.*sbbpool-cuda-counted.so", (int)(name - emulated), emulated);
    return setenv("BBPOOL_CUDA_MODULE", path, 1) == 0 && (read_counters = find_hook("bb_emu_read_counters"));
}

/* The receiver with weights from DM-RS does more or less by what it hears, so it gets its users, who hold still. The
 * other stages get noise. The iterations that noise would take are all in shared memory, so one is enough. */
static struct rig *rig_for(const struct bb_job *job)
{
    struct scene *scene = scene_create(job->cell->prbs, job->cell->antennas);
    bool from_dmrs = job->stages >> BB_STAGE_MEASURE & 1;
    scene->cell = *job->cell;
    scene->cell.max_iterations = 1;
    for (; scene->count < job->plan->user_count; scene->count++)
        scene->grants[scene->count] = job->plan->users[scene->count].grant;
    if (!scene->count)
        scene_add(scene, 0, 0, 1);
    scene->air.snr_db = 10;
    struct rig *rig = from_dmrs ? rig_create(scene) : rig_create_with(scene, bb_host_buffers(false));
    free(scene);
    memcpy(rig->host[BB_BUFFER_PLAN], job->plan, sizeof *job->plan);
    enum bb_buffer input = bb_input_buffer(job->cell);
    if (!from_dmrs)
        bb_random_bytes(&(struct bb_random){1}, rig->host[input], bb_buffer_bytes(job->cell, input, false));
    rig->setup = (struct bb_cell_setup){.cell = rig->setup.cell, .slots = 1};
    assert_rig(rig, rig_start(rig, 0));
    choose_own_kernels(rig->device, 0, true); /* the emulation cannot see into the libraries */
    return rig;
}

static struct bb_emu_counters run_alone(struct rig *rig, const struct bb_instr *instr)
{
    struct bb_emu_counters before, after;
    read_counters(&before);
    struct bb_launch *launch = rig_plan_move(rig, 0, instr->route, instr->piece);
    launch->stage = instr->stage;
    launch->items->range = instr->range;
    rig_release(rig);
    assert_rig(rig, rig_wait(rig));
    read_counters(&after);
    return (struct bb_emu_counters){.work_calls = after.work_calls - before.work_calls,
                                    .bytes_by_launch = after.bytes_by_launch - before.bytes_by_launch,
                                    .bytes_by_block = after.bytes_by_block - before.bytes_by_block};
}

/* Returns the stages that are outside their limits. */
static bb_stage_set count_job(const struct bb_job *job, bool fused)
{
    static struct bb_ledger ledger;
    struct bb_graph graph;
    struct bb_job own = *job;
    own.gpu_stages = fused ? job->gpu_stages : job->stages;
    struct bb_cut cut = {.runs = 1, .transforms = 1, .width = 1, .members = {{0, 1, INFINITY, .is_gpu = true}}};
    assert_true(bb_graph_init(&graph, 1));
    bb_ledger_open(&ledger, &graph, &own);
    assert_true(bb_cut_build(&ledger, NULL, &cut));
    struct rig *rig = rig_for(job);
    bb_stage_set outside = 0;
    for (const struct bb_node *node = graph.nodes; node < graph.nodes + graph.count; node++) {
        const struct bb_instr *instr = &node->instr;
        struct bb_emu_counters moved = run_alone(rig, instr);
        if (bb_stage_moves(instr->stage))
            continue;
        struct limits limits = limits_of(instr->stage);
        double by_launch = (double)moved.bytes_by_launch / instr->bytes;
        double by_block = (double)moved.bytes_by_block / instr->bytes;
        print_message("| %s | `%s` | %d | %.1f | %.2f | %.2f | %.2f |\n", bb_flow_name(job->flow),
                      bb_stage(instr->stage)->name, (int)moved.work_calls, instr->work / 1e6, instr->bytes / 1e6,
                      by_launch, by_block);
        outside |=
            (bb_stage_set)(by_launch < limits.least || by_launch > limits.by_launch || by_block > limits.by_block)
            << instr->stage;
    }
    rig_destroy(rig);
    bb_graph_free(&graph);
    return outside;
}

static void check_cell(const char *path, bool fused)
{
    static struct bb_shape shape;
    struct bb_error error;
    if (!read_counters && !choose_counted_module()) {
        print_message("skipped: only the emulation counts bytes\n");
        skip();
    }
    struct bb_config *config = bb_config_load(path, BB_CONFIG_OFFLINE, &error);
    if (!config || !bb_shape_init(&shape, config->cells, 1, &error))
        fail_msg("%s", error.message);
    print_message("%s%s\n", path, fused ? "" : ", not fused");
    print_message("| Slot | Stage | Calls | M operations | Must move, MB | By launch | By block |\n");
    bb_stage_set outside = 0;
    for (enum bb_flow flow = 0; flow < BB_FLOWS; flow++)
        outside |= shape.usual[flow] ? count_job(&shape.usual[flow]->job, fused) : 0;
    bb_shape_free(&shape);
    bb_config_free(config);
    BB_EACH_BIT (type, outside)
        fail_msg("%s is outside its limits", bb_stage(type)->name);
}

TEST(the_cell_of_64x16_on_packed_samples)
{
    check_cell("configs/grid/64x16-both.yaml", true);
}

TEST(that_cell_as_a_cut_by_task_has_it)
{
    check_cell("configs/grid/64x16-both.yaml", false);
}

TEST(that_cell_with_split_8)
{
    check_cell("configs/64x16-100mhz.yaml", true);
}

TEST(weights_from_dmrs)
{
    check_cell("configs/grid/64x12-100mhz.yaml", true);
}

TEST(weights_from_dmrs_after_beams)
{
    check_cell("configs/grid/64x32x4-100mhz.yaml", true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_cell_of_64x16_on_packed_samples),
        cmocka_unit_test(that_cell_as_a_cut_by_task_has_it),
        cmocka_unit_test(that_cell_with_split_8),
        cmocka_unit_test(weights_from_dmrs),
        cmocka_unit_test(weights_from_dmrs_after_beams),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
