#include "phy/pusch/crc_check.h"

#include <pthread.h>

#include "kernels/pusch/harq_match.h"
#include "nr/crc.h"
#include "phy/sic/sic.h"

/* Only a transport block with CRC24A has more than one code block, and none of those is over 8448 bits. */
enum { CRC_BITS = 24, POWERS = 8448 + CRC_BITS };

/* The remainders of x^k. */
static uint32_t powers[POWERS];

static void make_powers(void)
{
    powers[0] = UINT32_C(1) << (32 - CRC_BITS);
    for (int k = 1; k < POWERS; k++)
        powers[k] = bb_crc_shift(BB_CRC_24A, powers[k - 1]);
}

/* What bb_crc_multiply with bb_crc_factor gives, but with no step that waits for another: the engine's thread does this
 * for every code block of every cell. The first powers are the remainder's own bits. */
static uint32_t append_zeros(uint32_t crc, int bytes)
{
    const uint32_t *shifted = powers + (size_t)8 * (size_t)bytes;
    uint32_t product = 0;
    for (int i = 0; i < CRC_BITS; i++)
        product ^= shifted[i] & -(uint32_t)((crc & powers[i]) != 0);
    return product;
}

bool bb_block_holds(const struct bb_user *user, const struct bb_code_block_status *statuses)
{
    const struct bb_transport *transport = &user->transport;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_powers);
    uint32_t crc = 0;
    for (int i = user->first_block; i < user->first_block + transport->blocks; i++) {
        if (!statuses[i].ok)
            return false;
        crc = append_zeros(crc, bb_code_block_bytes(transport)) ^ statuses[i].tb_crc;
    }
    return transport->blocks && crc == 0 && bb_transport_block_match(user, statuses) == BB_HARQ_MATCH;
}

void bb_block_collect(struct bb_block *block, const struct bb_cell *cell, void *const host[BB_BUFFERS], int user)
{
    const struct bb_plan *plan = host[BB_BUFFER_PLAN];
    block->crc_ok = bb_block_holds(&plan->users[user], host[BB_BUFFER_BLOCK_STATUS]);
    block->saved_by_sic = block->crc_ok && bb_sic_has_tried(plan, user);
    block->sinr_db = bb_sinr_db_of(cell, host, user);
    block->measured = bb_measurements_of(cell, host, user, block->crc_ok);
    block->payload = block->crc_ok ? bb_block_payload(host, &plan->users[user]) : NULL;
}
