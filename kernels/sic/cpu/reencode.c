/* `reencode`: the downlink's encoder, for the code blocks that have just passed. */
#include "kernels/pdsch/cpu/stages.h"
#include "kernels/sic/cpu/stages.h"
#include "kernels/sic/sic.h"

void bb_cpu_reencode(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range)
{
    const uint8_t *states = bb_sic_of(work->plan)->states;
    for (int block = range.first, last = range.first + range.count, end; block < last; block = end) {
        end = block + 1;
        if (states[block] != BB_SIC_FRESH)
            continue;
        struct bb_user user = *bb_plan_user_of_block(work->plan, block);
        while (end < bb_min(last, user.first_block + user.transport.blocks) && states[end] == BB_SIC_FRESH)
            end++;
        /* The transport block's CRC has been decoded too, and could not be made from only some code blocks. */
        user.transport.tb_bits += user.transport.tb_crc_bits;
        user.transport.tb_crc_bits = 0;
        bb_encode_user(cpu, &user, work->bytes + user.first_byte,
                       (struct bb_range){.first = block - user.first_block, .count = end - block},
                       work->qam_indices + user.first_point);
    }
}
