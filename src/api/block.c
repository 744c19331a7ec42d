/* The functions of include/bbpool/bbpool.h that read a block. */
#include "api/block.h"

#include <string.h>

#include "api/handle.h"

int bbpool_block_rnti(const struct bbpool_block *block)
{
    return block->block.rnti;
}

int bbpool_block_bits(const struct bbpool_block *block)
{
    return block->block.tb_bits;
}

bool bbpool_block_crc_ok(const struct bbpool_block *block)
{
    return block->block.crc_ok;
}

double bbpool_block_sinr_db(const struct bbpool_block *block)
{
    return block->block.sinr_db;
}

bool bbpool_block_detected(const struct bbpool_block *block)
{
    return block->block.measured.detected;
}

double bbpool_block_power_dbfs(const struct bbpool_block *block)
{
    return block->block.measured.power_dbfs;
}

double bbpool_block_timing_advance_ns(const struct bbpool_block *block)
{
    return block->block.measured.timing_advance_ns;
}

double bbpool_block_frequency_offset_hz(const struct bbpool_block *block)
{
    return block->block.measured.frequency_offset_hz;
}

int bbpool_block_ldpc_iterations(const struct bbpool_block *block)
{
    return block->block.measured.ldpc_iterations;
}

const uint8_t *bbpool_block_payload(const struct bbpool_block *block)
{
    return block->block.payload;
}

const float *bbpool_block_detail(const struct bbpool_block *block, enum bbpool_detail detail, size_t shape[3])
{
    _Static_assert(BBPOOL_CHANNEL == (int)BB_DETAIL_CHANNEL && BBPOOL_LLRS == (int)BB_DETAIL_LLRS, "the same order");
    if ((unsigned)detail >= BB_DETAILS || !block->details[detail].values) {
        bb_error_set(&bb_api_error, BB_INVALID,
                     (unsigned)detail >= BB_DETAILS ? "there is no such detail"
                                                    : "details need the flag BBPOOL_DETAILS");
        return NULL;
    }
    memcpy(shape, block->details[detail].shape, sizeof block->details->shape);
    return block->details[detail].values;
}
