#include "slot/buffers.h"

enum { ALIGNMENT = 256 };

static unsigned buffers_of(const struct bb_cell *cell)
{
    unsigned all = BB_ON(PLAN) | BB_ON(SAMPLES) | BB_ON(GRID) | BB_ON(BEAMS) | BB_ON(BEAM_GRID) | BB_ON(BYTES) |
                   (bb_cell_is_sounded(cell) ? BB_ON(SOUNDING) : 0);
    if (cell->direction == BB_DOWNLINK)
        return all | BB_ON(LABELS) | BB_ON(CLIPS);
    all |= BB_ON(LLRS) | BB_ON(BLOCK_STATUS) | BB_ON(SOUNDED) | BB_ON(TRACKS) | BB_ON(SINR);
    if (bb_cell_is_sounded(cell))
        return all;
    all |= BB_ON(ANTENNA_WEIGHTS) | (bb_cell_rejects_interference(cell) ? BB_ON(INTERFERENCE) : 0);
    return all | BB_ON(MEASURES) | BB_ON(CHANNEL) | BB_ON(WEIGHTS) | BB_ON(POINTS) | BB_ON(DUMP_CHANNEL) |
           BB_ON(DUMP_POINTS);
}

int bb_most_code_blocks(const struct bb_cell *cell)
{
    /* All but one of a user's code blocks take up over 1000 modulation symbols each. */
    return cell->prbs * BB_PRB_ELEMENTS * cell->max_layers / 1000 + bb_min(BB_MAX_USERS, cell->prbs * cell->max_layers);
}

size_t bb_buffer_bytes(const struct bb_cell *cell, enum bb_buffer buffer, bool dump)
{
    if (!(buffers_of(cell) >> buffer & 1))
        return 0;
    size_t prbs = (size_t)cell->prbs, value = sizeof(struct bb_complex);
    size_t points = prbs * BB_PRB_ELEMENTS * cell->max_layers;
    size_t users = (size_t)bb_min(BB_MAX_USERS, cell->prbs * cell->max_layers);
    switch (buffer) {
    case BB_BUFFER_PLAN:
        return sizeof(struct bb_plan);
    case BB_BUFFER_SAMPLES:
        return bb_cell_row_offset(cell, BB_SYMBOLS, 0);
    case BB_BUFFER_GRID:
        return prbs * cell->antennas * BB_PRB_ELEMENTS * value;
    case BB_BUFFER_ANTENNA_WEIGHTS:
        return sizeof(struct bb_antenna_weights);
    case BB_BUFFER_INTERFERENCE:
        return prbs * bb_interference_bytes_per_prb(cell);
    case BB_BUFFER_MEASURES:
        return users * sizeof(struct bb_measure);
    case BB_BUFFER_BEAMS:
        return prbs * bb_cell_beams(cell) * cell->antennas * value;
    case BB_BUFFER_BEAM_GRID:
        return prbs * bb_cell_beams(cell) * BB_PRB_ELEMENTS * value;
    case BB_BUFFER_CHANNEL:
        return prbs * bb_channel_per_prb(cell) * value;
    case BB_BUFFER_WEIGHTS:
        return prbs * bb_weights_per_prb(cell->max_layers) * value;
    case BB_BUFFER_POINTS:
        return bb_grid_index(bb_point_streams(cell), cell->prbs, 0, 0) * value;
    case BB_BUFFER_LLRS:
        return 8 * points + users * BB_LLR_PADDING;
    case BB_BUFFER_SINR:
        return prbs * cell->max_layers * sizeof(struct bb_prb_sinr);
    case BB_BUFFER_BLOCK_STATUS:
        return (size_t)bb_most_code_blocks(cell) * sizeof(struct bb_code_block_status);
    case BB_BUFFER_BYTES:
        return points + users * 8;
    case BB_BUFFER_DUMP_CHANNEL:
        return dump ? prbs * BB_SUBCARRIERS * cell->max_layers * bb_cell_streams(cell) * value : 0;
    case BB_BUFFER_DUMP_POINTS:
        return dump ? points * value : 0;
    case BB_BUFFER_SOUNDING:
    case BB_BUFFER_SOUNDED:
        return bb_bank_bytes(cell);
    case BB_BUFFER_TRACKS:
        return users * BB_MAX_USER_LAYERS * sizeof(struct bb_track);
    case BB_BUFFER_LABELS:
        return points;
    case BB_BUFFER_CLIPS:
        return (size_t)BB_SYMBOLS * bb_clip_columns(cell) * sizeof(uint32_t);
    default:
        return 0;
    }
}

size_t bb_buffers_place(const struct bb_cell *cell, bool dump, unsigned wanted, void *memory, void *buffers[BB_BUFFERS])
{
    size_t total = 0;
    for (enum bb_buffer buffer = 0; buffer < BB_BUFFERS; buffer++) {
        size_t bytes = wanted >> buffer & 1 ? bb_buffer_bytes(cell, buffer, dump) : 0;
        if (memory)
            buffers[buffer] = bytes ? (char *)memory + total : NULL;
        total += bb_round_up(bytes, ALIGNMENT);
    }
    return total;
}
