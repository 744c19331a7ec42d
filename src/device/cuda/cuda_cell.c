#include "device/cuda/cuda_cell.h"

#include <stdlib.h>

#include "base/memory.h"
#include "device/cuda/cuda_move.h"
#include "phy/pipeline.h"

enum { MEGABYTE = 1000000, ALIGNMENT = 256 }; /* as cudaMalloc's */

/* The stages that are not here move data. */
static const struct bb_cuda_stage *const stages[BB_STAGES] = {
    [BB_STAGE_FFT] = &bb_cuda_fft_stage,
    [BB_STAGE_UNPACK] = &bb_cuda_unpack_stage,
    [BB_STAGE_ANTENNA_NOISE] = &bb_cuda_antenna_noise_stage,
    [BB_STAGE_MEASURE] = &bb_cuda_measure_stage,
    [BB_STAGE_DMRS_BEAM_WEIGHTS] = &bb_cuda_dmrs_beam_weights_stage,
    [BB_STAGE_BEAMFORM] = &bb_cuda_beamform_stage,
    [BB_STAGE_ESTIMATE] = &bb_cuda_estimate_stage,
    [BB_STAGE_IRC_COVARIANCE] = &bb_cuda_irc_covariance_stage,
    [BB_STAGE_WEIGHTS] = &bb_cuda_weights_stage,
    [BB_STAGE_EQUALIZE] = &bb_cuda_equalize_stage,
    [BB_STAGE_DATA_CFO] = &bb_cuda_data_cfo_stage,
    [BB_STAGE_CONVERT_DMRS] = &bb_cuda_convert_dmrs_stage,
    [BB_STAGE_CONVERT_ANTENNA_DMRS] = &bb_cuda_convert_antenna_dmrs_stage,
    [BB_STAGE_DEPRECODE] = &bb_cuda_deprecode_stage,
    [BB_STAGE_UCI] = &bb_cuda_uci_stage,
    [BB_STAGE_DECODE] = &bb_cuda_decode_stage,
    [BB_STAGE_REENCODE] = &bb_cuda_reencode_stage,
    [BB_STAGE_REPRECODE] = &bb_cuda_reprecode_stage,
    [BB_STAGE_CANCEL] = &bb_cuda_cancel_stage,
    [BB_STAGE_REDECODE] = &bb_cuda_redecode_stage,
    [BB_STAGE_SRS_ESTIMATE] = &bb_cuda_srs_estimate_stage,
    [BB_STAGE_RZF_WEIGHTS] = &bb_cuda_rzf_weights_stage,
    [BB_STAGE_TRACK] = &bb_cuda_track_stage,
    [BB_STAGE_DEMAP] = &bb_cuda_demap_stage,
    [BB_STAGE_ENCODE] = &bb_cuda_encode_stage,
    [BB_STAGE_MODULATE] = &bb_cuda_modulate_stage,
    [BB_STAGE_PRECODE] = &bb_cuda_precode_stage,
    [BB_STAGE_IFFT] = &bb_cuda_ifft_stage,
    [BB_STAGE_PACK] = &bb_cuda_pack_stage,
    [BB_STAGE_UNPACK_BEAMFORM_DMRS] = &bb_cuda_unpack_beamform_dmrs_stage,
    [BB_STAGE_UNPACK_BEAMFORM_DEMAP] = &bb_cuda_unpack_beamform_demap_stage,
    [BB_STAGE_UNPACK_SRS_ESTIMATE] = &bb_cuda_unpack_srs_estimate_stage,
    [BB_STAGE_MODULATE_PRECODE_PACK] = &bb_cuda_modulate_precode_pack_stage,
    [BB_STAGE_MODULATE_COMPRESS] = &bb_cuda_modulate_compress_stage,
    [BB_STAGE_CLEAR_GRID] = &bb_cuda_clear_grid_stage,
    [BB_STAGE_SSB] = &bb_cuda_ssb_stage,
    [BB_STAGE_PDCCH] = &bb_cuda_pdcch_stage,
    [BB_STAGE_CSI_RS] = &bb_cuda_csi_rs_stage,
    [BB_STAGE_PUCCH] = &bb_cuda_pucch_stage,
    [BB_STAGE_UNPACK_PUCCH] = &bb_cuda_unpack_pucch_stage,
    [BB_STAGE_PRACH_DEMODULATE] = &bb_cuda_prach_demodulate_stage,
    [BB_STAGE_PRACH_DETECT] = &bb_cuda_prach_detect_stage,
};

/* Fills in what the stages ask for, given the cell's setup. */
static bool prepare_stages(struct bb_cuda_cell *cell, struct bb_error *error)
{
    const struct bb_cell *shape = &cell->setup.cell;
    size_t views = (size_t)(bb_setup_views(&cell->setup) / cell->setup.slots);
    cell->buffers_offset = bb_round_up(views * sizeof(struct bb_work), ALIGNMENT);
    BB_EACH_BIT (stage, bb_cell_kernels(shape)) {
        struct bb_cuda_needs needs = {0};
        if (stages[stage] && !stages[stage]->prepare(shape, &needs, error)) {
            bb_error_prefix(error, "%s: ", bb_stage(stage)->name);
            return false;
        }
        cell->tiles_per_sm[stage] = needs.tiles_per_sm;
        cell->choices[stage].has_own = needs.has_own_kernel;
        cell->scratch_offsets[stage] = cell->buffers_offset;
        cell->buffers_offset += bb_round_up(needs.scratch_bytes, ALIGNMENT);
    }
    return true;
}

static size_t set_bytes(const struct bb_cuda_cell *cell)
{
    return cell->buffers_offset + bb_buffers_place(&cell->setup.cell, cell->setup.dump, BB_ALL_BUFFERS, NULL, NULL);
}

static size_t lasting_bytes(const struct bb_cell_setup *setup)
{
    return setup->has_uplink ? 0 : bb_lasting_place(&setup->cell, BB_ALL_BUFFERS, NULL, NULL);
}

bool bb_cuda_cells_fit(const struct bb_cuda_gpu *gpu, const struct bb_cell_setup *cells, int count,
                       struct bb_error *error)
{
    size_t wanted = gpu ? 0
                        : sizeof(struct bb_tables) +
                              (size_t)(BB_CUDA_LANES + 1) * (BB_CUDA_WORKSPACE_BYTES + BB_CUDA_OPERANDS_BYTES);
    wanted += bb_cuda_fft_bytes(gpu, cells, count);
    for (int i = 0; i < count; i++) {
        struct bb_cuda_cell cell = {.setup = cells[i]};
        if (!prepare_stages(&cell, error))
            return false;
        wanted += (size_t)cells[i].slots * set_bytes(&cell) + lasting_bytes(&cells[i]);
    }
    size_t free_bytes, total_bytes;
    if (!BB_CUDA(error, cudaMemGetInfo, &free_bytes, &total_bytes))
        return false;
    free_bytes += gpu ? gpu->memory.bytes : 0;
    return wanted <= free_bytes ||
           bb_invalid(error,
                      "out of memory: the cells want %zu MB of GPU memory, and %zu MB are free; use fewer or smaller "
                      "cells",
                      (wanted + MEGABYTE - 1) / MEGABYTE, free_bytes / MEGABYTE);
}

static bool make_sets(struct bb_cuda_gpu *gpu, struct bb_cuda_cell *cell, struct bb_error *error)
{
    const struct bb_cell_setup *setup = &cell->setup;
    if (!(cell->sets = bb_memory_zeros((size_t)bb_setup_views(setup) * sizeof *cell->sets, error)) ||
        (lasting_bytes(setup) && !(cell->lasting = bb_spares_take(&gpu->memory, lasting_bytes(setup), error))))
        return false;
    const struct bb_cuda_cell *owner = setup->has_uplink ? gpu->cells[setup->uplink] : cell;
    for (struct bb_cuda_set *set = cell->sets; set < cell->sets + setup->slots; set++) {
        if (!(set->block = bb_spares_take(&gpu->memory, set_bytes(cell), error)))
            return false;
        set->memory = set->block->memory;
        bb_buffers_place(&setup->cell, setup->dump, BB_ALL_BUFFERS, set->memory + cell->buffers_offset, set->buffers);
        if (owner->lasting)
            bb_lasting_place(&owner->setup.cell, BB_ALL_BUFFERS, owner->lasting->memory, set->buffers);
    }
    return true;
}

static bool make_views(const struct bb_cuda_gpu *gpu, struct bb_cuda_cell *cell, struct bb_error *error)
{
    const struct bb_cell_setup *setup = &cell->setup;
    for (int view = 0; view < bb_setup_views(setup); view++) {
        struct bb_cuda_set *set = &cell->sets[view];
        *set = cell->sets[view % setup->slots];
        BB_EACH_BIT (buffer, bb_cached_buffers(&setup->cell))
            set->buffers[buffer] = cell->sets[bb_setup_lender(setup, view)].buffers[buffer];
        set->work = bb_work_make(&setup->cell, gpu->tables, set->buffers);
        set->device_work = (struct bb_work *)set->memory + view / setup->slots;
        if (!BB_CUDA(error, cudaMemcpy, set->device_work, &set->work, sizeof set->work, cudaMemcpyHostToDevice))
            return false;
    }
    return true;
}

static bool fill_cell(struct bb_cuda_gpu *gpu, int place, struct bb_error *error)
{
    struct bb_cuda_cell *cell = gpu->cells[place];
    const struct bb_cell_setup *setup = &cell->setup;
    if (!prepare_stages(cell, error) || !make_sets(gpu, cell, error) || !make_views(gpu, cell, error))
        return false;
    if (setup->cell.split == BB_SPLIT_8 && !(cell->fft = bb_cuda_fft_take(gpu, &setup->cell, error)))
        return false;
    /* The lanes do not wait for the default stream, which has those copies, and where cuFFT may fill a plan's tables.
     */
    return BB_CUDA(error, cudaStreamSynchronize, NULL) &&
           BB_CUDA(error, cudaStreamSynchronize, gpu->lanes[BB_CUDA_SET_UP_LANE].stream);
}

bool bb_cuda_cell_add(struct bb_cuda_gpu *gpu, int place, const struct bb_cell_setup *setup, struct bb_error *error)
{
    struct bb_cuda_cell *cell = gpu->cells[place] = bb_memory_zeros(sizeof *cell, error);
    if (!cell)
        return false;
    cell->setup = *setup;
    if (fill_cell(gpu, place, error))
        return true;
    bb_cuda_cell_remove(gpu, place);
    return false;
}

void bb_cuda_cell_remove(struct bb_cuda_gpu *gpu, int place)
{
    struct bb_cuda_cell *cell = gpu->cells[place];
    for (int i = 0; cell->sets && i < cell->setup.slots; i++)
        bb_spares_give(&gpu->memory, cell->sets[i].block);
    bb_spares_give(&gpu->memory, cell->lasting);
    free(cell->sets);
    free(cell);
    gpu->cells[place] = NULL;
    for (int other = 0; other < BB_CELL_PLACES; other++)
        if (gpu->cells[other])
            return;
    bb_spares_release(&gpu->memory);
    bb_cuda_fft_release(gpu);
}

bool bb_cuda_cell_enqueue(const struct bb_cuda_gpu *gpu, int lane, const struct bb_launch *launch,
                          struct bb_error *error)
{
    if (!stages[launch->stage])
        return bb_cuda_move(gpu, lane, launch, error);
    struct bb_cuda_item items[BB_CUDA_BATCH_ITEMS];
    struct bb_cuda_batch batch = {
        gpu->lanes[lane].stream, gpu->lanes[lane].chain, gpu->lanes[lane].blas, gpu->lanes[lane].operands, 0, items};
    for (int first = 0; first < launch->count; first += batch.count) {
        batch.count = bb_min(launch->count - first, BB_CUDA_BATCH_ITEMS);
        for (int i = 0; i < batch.count; i++) {
            const struct bb_work_item *item = &launch->items[first + i];
            const struct bb_cuda_cell *cell = gpu->cells[item->cell];
            const struct bb_cuda_set *set = &cell->sets[item->set];
            items[i] = (struct bb_cuda_item){
                .work = &set->work,
                .device_work = set->device_work,
                .plan = item->host[BB_BUFFER_PLAN],
                .range = item->range,
                .scratch = set->memory + cell->scratch_offsets[launch->stage],
                .fft = cell->fft ? &cell->fft->lanes[lane] : NULL,
                .own_kernel = cell->choices[launch->stage].takes_own,
            };
        }
        if (!stages[launch->stage]->launch(&batch, error))
            return false;
    }
    return true;
}
