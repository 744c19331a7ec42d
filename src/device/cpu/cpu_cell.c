#include "device/cpu/cpu_cell.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "kernels/csi_rs/cpu/stages.h"
#include "kernels/ofdm/cpu/clear_grid.h"
#include "kernels/ofdm/cpu/ifft.h"
#include "kernels/ofdm/cpu/pack.h"
#include "kernels/pdcch/cpu/stages.h"
#include "kernels/pdsch/cpu/stages.h"
#include "kernels/prach/cpu/stages.h"
#include "kernels/pucch/cpu/stages.h"
#include "kernels/pusch/cpu/stages.h"
#include "kernels/sic/cpu/stages.h"
#include "kernels/srs/cpu/stages.h"
#include "kernels/ssb/cpu/ssb.h"
#include "phy/pipeline.h"

size_t bb_cpu_cell_bytes(const struct bb_cell_setup *setup)
{
    return (size_t)setup->slots * bb_buffers_place(&setup->cell, setup->dump, BB_CPU_BUFFERS, NULL, NULL) +
           bb_lasting_place(&setup->cell, BB_CPU_BUFFERS, NULL, NULL);
}

static bool fill(struct bb_cpu_cell *cell, const struct bb_cell_setup *setup, struct bb_error *error)
{
    cell->setup = *setup;
    bool transforms = setup->cell.split == BB_SPLIT_8;
    if (transforms)
        cell->fft = bb_fft_plan_create(setup->cell.fft_size, setup->cell.direction == BB_DOWNLINK, setup->tuned);
    cell->sets = calloc((size_t)bb_setup_views(setup), sizeof *cell->sets);
    if ((transforms && !cell->fft) || !cell->sets)
        return bb_fail(error, "out of memory");
    size_t lasting_bytes = bb_lasting_place(&setup->cell, BB_CPU_BUFFERS, NULL, NULL);
    if (lasting_bytes && !(cell->lasting = bb_memory_allocate(lasting_bytes, setup->tuned, error)))
        return false;
    size_t bytes = bb_buffers_place(&setup->cell, setup->dump, BB_CPU_BUFFERS, NULL, NULL);
    for (struct bb_cpu_set *set = cell->sets; set < cell->sets + setup->slots; set++) {
        set->memory = bb_memory_allocate(bytes, setup->tuned, error);
        if (!set->memory)
            return false;
        bb_buffers_place(&setup->cell, setup->dump, BB_CPU_BUFFERS, set->memory, set->buffers);
        bb_lasting_place(&setup->cell, BB_CPU_BUFFERS, cell->lasting, set->buffers);
    }
    for (int view = 0; view < bb_setup_views(setup); view++) {
        struct bb_cpu_set *set = &cell->sets[view];
        *set = cell->sets[view % setup->slots];
        BB_EACH_BIT (buffer, bb_cached_buffers(&setup->cell))
            set->buffers[buffer] = cell->sets[bb_setup_lender(setup, view)].buffers[buffer];
        set->work = bb_work_make(&setup->cell, bb_tables(), set->buffers);
    }
    return true;
}

struct bb_cpu_cell *bb_cpu_cell_create(const struct bb_cell_setup *setup, struct bb_error *error)
{
    struct bb_cpu_cell *cell = bb_memory_zeros(sizeof *cell, error);
    if (cell && fill(cell, setup, error))
        return cell;
    bb_cpu_cell_destroy(cell);
    return NULL;
}

void bb_cpu_cell_destroy(struct bb_cpu_cell *cell)
{
    if (!cell)
        return;
    for (int i = 0; cell->sets && i < cell->setup.slots; i++)
        free(cell->sets[i].memory);
    free(cell->sets);
    free(cell->lasting);
    bb_fft_plan_destroy(cell->fft);
    free(cell);
}

struct move {
    void *const *own, *const *far;
    bool in;
    size_t part, parts;
};

/* Workers share the rows, or the bytes of each row if there are too few. */
static bool move_operand(void *context, const struct bb_strided *operand)
{
    const struct move *move = context;
    size_t first_row = 0, end_row = (size_t)operand->rows * (size_t)operand->planes;
    size_t first_byte = 0, end_byte = operand->row_bytes;
    bool by_row = end_row >= move->parts;
    size_t *first = by_row ? &first_row : &first_byte, *end = by_row ? &end_row : &end_byte;
    *first = *end * move->part / move->parts;
    *end = *end * (move->part + 1) / move->parts;
    for (size_t row = first_row; row < end_row; row++) {
        size_t offset = bb_row_offset(operand, (int)row) + first_byte;
        char *own = (char *)move->own[operand->buffer] + offset;
        char *far = (char *)move->far[operand->buffer] + offset;
        memcpy(move->in ? own : far, move->in ? far : own, end_byte - first_byte);
    }
    return true;
}

static void move_part(const struct bb_cpu_cell *cell, enum bb_route route, const struct bb_work_item *item, int part,
                      int parts)
{
    struct move move = {cell->sets[item->set].buffers, item->far, route == BB_ROUTE_IN, (size_t)part, (size_t)parts};
    struct bb_piece piece = {item->piece.buffers & BB_CPU_BUFFERS, item->piece.tiles};
    bb_piece_visit(&cell->setup.cell, item->host[BB_BUFFER_PLAN], piece, BB_LAYOUT_CPU, move_operand, &move);
}

/* A range is cut along its axis, or by symbol if that has only one tile. */
static struct bb_range part_of(struct bb_range range, int part, int parts)
{
    int *first = range.count > 1 ? &range.first : &range.symbol_start;
    int *count = range.count > 1 ? &range.count : &range.symbols, start = *count * part / parts;
    *first += start;
    *count = *count * (part + 1) / parts - start;
    return range;
}

int bb_cpu_count_parts(const struct bb_launch *launch, const struct bb_work_item *item)
{
    enum { PARTS_PER_UNIT = 4 };
    int wanted = bb_max(launch->parts, 1);
    if (bb_stage_moves(launch->stage))
        return bb_max(launch->units, wanted);
    wanted = bb_max(launch->units > 1 ? launch->units * PARTS_PER_UNIT : 1, wanted);
    bool by_symbol = item->range.count == 1 && bb_stage(launch->stage)->by_symbol;
    return bb_clamp(by_symbol ? item->range.symbols : item->range.count, 1, wanted);
}

void bb_cpu_cell_run(const struct bb_cpu_cell *cell, const struct bb_cpu *cpu, const struct bb_launch *launch,
                     const struct bb_work_item *item, int part, int parts)
{
    static void (*const kernels[BB_STAGES])(const struct bb_cpu *, const struct bb_work *, struct bb_range) = {
        [BB_STAGE_MEASURE] = bb_cpu_measure,
        [BB_STAGE_DMRS_BEAM_WEIGHTS] = bb_cpu_dmrs_beam_weights,
        [BB_STAGE_BEAMFORM] = bb_cpu_beamform,
        [BB_STAGE_ESTIMATE] = bb_cpu_estimate,
        [BB_STAGE_WEIGHTS] = bb_cpu_weights,
        [BB_STAGE_EQUALIZE] = bb_cpu_equalize,
        [BB_STAGE_DECODE] = bb_cpu_decode,
        [BB_STAGE_SRS_ESTIMATE] = bb_cpu_srs_estimate,
        [BB_STAGE_RZF_WEIGHTS] = bb_cpu_rzf_weights,
        [BB_STAGE_TRACK] = bb_cpu_track,
        [BB_STAGE_DEMAP] = bb_cpu_demap,
        [BB_STAGE_ENCODE] = bb_cpu_encode,
        [BB_STAGE_MODULATE] = bb_cpu_modulate,
        [BB_STAGE_PRECODE] = bb_cpu_precode,
        [BB_STAGE_MODULATE_PRECODE_PACK] = bb_cpu_modulate_precode_pack,
        [BB_STAGE_MODULATE_COMPRESS] = bb_cpu_modulate_compress,
        [BB_STAGE_UNPACK] = bb_cpu_unpack,
        [BB_STAGE_PACK] = bb_cpu_pack,
        [BB_STAGE_ANTENNA_NOISE] = bb_cpu_antenna_noise,
        [BB_STAGE_IRC_COVARIANCE] = bb_cpu_irc_covariance,
        [BB_STAGE_DATA_CFO] = bb_cpu_data_cfo,
        [BB_STAGE_CONVERT_DMRS] = bb_cpu_convert_dmrs,
        [BB_STAGE_CONVERT_ANTENNA_DMRS] = bb_cpu_convert_antenna_dmrs,
        [BB_STAGE_DEPRECODE] = bb_cpu_deprecode,
        [BB_STAGE_UCI] = bb_cpu_uci,
        [BB_STAGE_REENCODE] = bb_cpu_reencode,
        [BB_STAGE_REPRECODE] = bb_cpu_reprecode,
        [BB_STAGE_CANCEL] = bb_cpu_cancel,
        [BB_STAGE_REDECODE] = bb_cpu_redecode,
        [BB_STAGE_CLEAR_GRID] = bb_cpu_clear_grid,
        [BB_STAGE_SSB] = bb_cpu_ssb,
        [BB_STAGE_PDCCH] = bb_cpu_pdcch,
        [BB_STAGE_CSI_RS] = bb_cpu_csi_rs,
        [BB_STAGE_PUCCH] = bb_cpu_pucch,
        [BB_STAGE_PRACH_DEMODULATE] = bb_cpu_prach_demodulate,
        [BB_STAGE_PRACH_DETECT] = bb_cpu_prach_detect,
    };
    struct bb_work work = cell->sets[item->set].work;
    work.samples = item->host[BB_BUFFER_SAMPLES];
    work.srs_channel = work.new_srs_channel = item->host[BB_BUFFER_SRS_CHANNEL];
    work.prach_earlier = item->host[BB_BUFFER_PRACH_EARLIER];
    if (bb_stage_moves(launch->stage))
        move_part(cell, launch->route, item, part, parts);
    else if (launch->stage == BB_STAGE_FFT)
        bb_cpu_fft(cpu, cell->fft, &work, part_of(item->range, part, parts));
    else if (launch->stage == BB_STAGE_IFFT)
        bb_cpu_ifft(cpu, cell->fft, &work, part_of(item->range, part, parts));
    else
        kernels[launch->stage](cpu, &work, part_of(item->range, part, parts));
}
