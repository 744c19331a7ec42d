/* PUSCH's descriptor. What it has in common with PDSCH, the other shared channel, is in phy/sch: pdu.c checks a grant,
 * and has slot/plan.c work it out. chain.c puts the receiver's stages in order. */
#include "phy/pusch/pusch.h"

#include "phy/pusch/crc_check.h"
#include "phy/sch/sch.h"

/* A field holds only if the UE has been heard, since noise passes for a few bits, or for a short CRC. */
static void collect_uci(struct bb_results *results, int user)
{
    const struct bb_plan *plan = results->host[BB_BUFFER_PLAN];
    const struct bb_pusch_uci *asked = &plan->users[user].grant.uci;
    const int counts[BB_UCI_KINDS] = {
        [BB_UCI_HARQ] = asked->harq_bits, [BB_UCI_CSI1] = asked->csi1_bits, [BB_UCI_CSI2] = asked->csi2_bits};
    struct bb_block *block = &results->blocks[user];
    block->uci = &results->pusch_uci[user];
    for (int kind = 0; kind < BB_UCI_KINDS; kind++) {
        const struct bb_uci_field *decoded = &((const struct bb_uci *)results->host[BB_BUFFER_UCI])[user].fields[kind];
        struct bb_uci_field *field = &results->pusch_uci[user].fields[kind];
        *field = (struct bb_uci_field){counts[kind], .ok = counts[kind] && block->measured.detected && decoded->ok};
        for (int word = 0; field->ok && 32 * word < field->count; word++)
            field->words[word] = decoded->words[word] & ~0u >> bb_max(32 * (word + 1) - field->count, 0);
    }
}

static void report(struct bb_results *results)
{
    const struct bb_plan *plan = results->host[BB_BUFFER_PLAN];
    bb_sch_open_blocks(results);
    for (int user = 0; user < results->block_count; user++) {
        if (results->common.outcome != BB_GIVEN_UP)
            bb_block_collect(&results->blocks[user], results->cell, results->host, user);
        if (bb_grant_has_uci(&plan->users[user].grant))
            collect_uci(results, user);
    }
}

static const struct bb_descriptors descriptors = {bb_pusch_stages, bb_pusch_buffers};

const struct bb_channel bb_pusch = {
    .name = "pusch",
    .direction = BB_UPLINK,
    .descriptors = &descriptors,
    .check = bb_sch_check,
    .fits_round = bb_sch_fits_round,
    .extent = bb_sch_extent,
    .plan = bb_sch_plan,
    .work = bb_pusch_work,
    .chain_early = bb_pusch_chain_early,
    .chain = bb_pusch_chain,
    .report = report,
};
