/* PUSCH's descriptor. What it has in common with PDSCH, the other shared channel, is in phy/sch: pdu.c checks a grant,
 * and has slot/plan.c work it out. chain.c puts the receiver's stages in order. */
#include "phy/pusch/pusch.h"

#include "phy/pusch/crc_check.h"
#include "phy/pusch/harq_ack.h"
#include "phy/sch/sch.h"

/* A field holds only if the UE has been heard, since noise passes for a few bits, or for a short CRC. */
static void collect_uci(struct bb_results *results, int user)
{
    const struct bb_plan *plan = results->host[BB_BUFFER_PLAN];
    const struct bb_pusch_uci *asked = &plan->users[user].grant.uci;
    const struct bb_decoded_uci *decoded = (const struct bb_decoded_uci *)results->host[BB_BUFFER_UCI] + user;
    const struct bb_decoded_part *parts = decoded->parts;
    const int counts[BB_ULSCH_PARTS] = {asked->harq_bits, asked->csi1_bits, asked->csi2_bits};
    struct bb_block *block = &results->blocks[user];
    struct bb_uci *uci = &results->pusch_uci[user];
    for (int part = 0; part < BB_ULSCH_PARTS; part++)
        if (block->measured.taken && !block->measured.detected && counts[part] && parts[part].stands_out)
            block->measured = bb_measurements_of(results->cell, results->host, user, true);
    *uci = (struct bb_uci){0};
    for (int part = 0; part < BB_ULSCH_PARTS; part++) {
        struct bb_uci_field *field = &uci->fields[bb_ulsch_kind(part)];
        field->count = counts[part];
        field->ok = counts[part] && block->measured.detected && parts[part].holds &&
                    (part != BB_ULSCH_HARQ || bb_harq_ack_is_confirmed(&plan->users[user], decoded, block->payload));
        for (int word = 0; field->ok && 32 * word < field->count; word++)
            field->words[word] = parts[part].words[word] & ~0u >> bb_max(32 * (word + 1) - field->count, 0);
    }
    block->uci = uci;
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
