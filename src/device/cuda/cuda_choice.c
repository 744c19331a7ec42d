#include "device/cuda/cuda_choice.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

/* The least time of so many counts, which leaves out the first run's set-up and the delays from running cells. */
enum { ROUNDS = 5 };

struct trial {
    const struct bb_cuda_gpu *gpu;
    int place;
    cudaStream_t stream;
    struct bb_plan plan;
};

static bool same_shape(const struct bb_cell *a, const struct bb_cell *b)
{
    return a->direction == b->direction && a->split == b->split && a->sample_format == b->sample_format &&
           a->fft_size == b->fft_size && a->prbs == b->prbs && a->antennas == b->antennas && a->beams == b->beams &&
           a->max_layers == b->max_layers && a->weighting == b->weighting && a->array == b->array &&
           a->role == b->role && a->detector == b->detector;
}

/* The cell's layers on all its PRBs. With one occasion of DM-RS the channel has one term, so both ways form the same
 * products. */
static void make_plan(struct bb_plan *plan, const struct bb_cell *cell)
{
    struct bb_grant grants[BB_MAX_DMRS_LAYERS];
    int count = bb_cell_kernels(cell) & BB_RUNS(WEIGHTS) ? bb_cell_dmrs_layers(cell) : 0;
    for (int i = 0; i < count; i++) {
        grants[i] = bb_grant_default(cell);
        grants[i].dmrs.ports[0] = i;
        grants[i].dmrs.type = grants[i].dmrs.length = 2;
        grants[i].dmrs.cdm_groups_without_data = 3;
        grants[i].dmrs.additional_position = 0;
    }
    bb_plan_make(plan, cell, 0, grants, count);
}

/* The stage over a whole slot. The stream is empty, so the time includes the host's between the stage's calls. */
static bool time_stage(struct trial *trial, bb_stage_id stage, float *least_us, struct bb_error *error)
{
    const struct bb_cell *cell = &trial->gpu->cells[trial->place]->setup.cell;
    void *host[BB_BUFFERS] = {[BB_BUFFER_PLAN] = &trial->plan};
    int length = bb_stage(stage)->axis == BB_AXIS_ANTENNAS ? cell->antennas : cell->prbs;
    struct bb_work_item item = {.cell = (uint16_t)trial->place, .range = {0, length, 0, BB_SYMBOLS}, .host = host};
    struct bb_launch launch = {.stage = stage, .count = 1, .items = &item};
    float ms = 0;
    if (!BB_CUDA(error, cudaEventRecord, trial->gpu->trial_started, trial->stream) ||
        !bb_cuda_cell_enqueue(trial->gpu, BB_CUDA_SET_UP_LANE, &launch, error) ||
        !BB_CUDA(error, cudaEventRecord, trial->gpu->trial_ended, trial->stream) ||
        !BB_CUDA(error, cudaEventSynchronize, trial->gpu->trial_ended) ||
        !BB_CUDA(error, cudaEventElapsedTime, &ms, trial->gpu->trial_started, trial->gpu->trial_ended))
        return false;
    *least_us = fminf(*least_us, ms * 1000);
    return true;
}

/* On silence, as the work that the two ways differ in does not depend on the values. */
static bool try_stage(struct trial *trial, bb_stage_id stage, struct bb_error *error)
{
    struct bb_cuda_cell *cell = trial->gpu->cells[trial->place];
    struct bb_cuda_choice *choice = &cell->choices[stage];
    void *const *buffers = cell->sets[0].buffers;
    bool fine = true;
    BB_EACH_BIT (buffer, bb_stage(stage)->reads) {
        size_t bytes = bb_buffer_bytes(&cell->setup.cell, buffer, false);
        fine = fine && (!bytes || BB_CUDA(error, cudaMemsetAsync, buffers[buffer], 0, bytes, trial->stream));
    }
    choice->library_us = choice->own_us = INFINITY;
    for (int turn = 0; fine && turn < 2 * ROUNDS; turn++) {
        choice->takes_own = turn % 2;
        fine = time_stage(trial, stage, choice->takes_own ? &choice->own_us : &choice->library_us, error);
    }
    choice->takes_own = choice->own_us < BB_OWN_KERNEL_SHARE * choice->library_us;
    if (!fine)
        bb_error_prefix(error, "%s: ", bb_stage(stage)->name);
    return fine;
}

static bool try_stages(const struct bb_cuda_gpu *gpu, int place, struct bb_error *error)
{
    struct trial *trial = bb_memory_zeros(sizeof *trial, error);
    if (!trial)
        return false;
    trial->gpu = gpu;
    trial->place = place;
    trial->stream = gpu->lanes[BB_CUDA_SET_UP_LANE].stream;
    make_plan(&trial->plan, &gpu->cells[place]->setup.cell);
    bool fine = BB_CUDA(error, cudaMemcpy, gpu->cells[place]->sets[0].buffers[BB_BUFFER_PLAN], &trial->plan,
                        bb_plan_bytes(&trial->plan), cudaMemcpyHostToDevice) &&
                BB_CUDA(error, cudaStreamSynchronize, NULL);
    for (bb_stage_id stage = 0; fine && stage < BB_STAGES; stage++)
        fine = !gpu->cells[place]->choices[stage].has_own || try_stage(trial, stage, error);
    /* After an error the cell's memory is given up, which no work may still be using. */
    if (!fine)
        cudaStreamSynchronize(trial->stream);
    free(trial);
    return fine;
}

static bool choose(const struct bb_cuda_gpu *gpu, int place, struct bb_error *error)
{
    struct bb_cuda_cell *cell = gpu->cells[place];
    for (int i = 0; i < BB_CELL_PLACES; i++) {
        const struct bb_cuda_cell *other = gpu->cells[i];
        if (other && other != cell && other->setup.tuned && same_shape(&other->setup.cell, &cell->setup.cell)) {
            memcpy(cell->choices, other->choices, sizeof cell->choices);
            return true;
        }
    }
    return try_stages(gpu, place, error);
}

/* Has cuBLAS load its kernels. Between antennas and beams, a product's shape depends only on how many symbols it has.
 */
static bool warm_up(const struct bb_cuda_gpu *gpu, int place, struct bb_error *error)
{
    void *host[BB_BUFFERS] = {0};
    BB_EACH_BIT (stage, bb_cell_kernels(&gpu->cells[place]->setup.cell) & (BB_RUNS(BEAMFORM) | BB_RUNS(PRECODE)))
        for (int symbols = 1; symbols <= BB_SYMBOLS; symbols++) {
            struct bb_work_item item = {.cell = (uint16_t)place, .range = {0, 1, 0, symbols}, .host = host};
            struct bb_launch launch = {.stage = (bb_stage_id)stage, .count = 1, .items = &item};
            if (!bb_cuda_cell_enqueue(gpu, BB_CUDA_SET_UP_LANE, &launch, error))
                return false;
        }
    return true;
}

bool bb_cuda_tune(const struct bb_cuda_gpu *gpu, int place, struct bb_error *error)
{
    return choose(gpu, place, error) && warm_up(gpu, place, error) &&
           BB_CUDA(error, cudaStreamSynchronize, gpu->lanes[BB_CUDA_SET_UP_LANE].stream);
}
