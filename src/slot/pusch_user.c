#include "nr/ptrs.h"
#include "slot/plan.h"

static void plan_transform(struct bb_plan *plan, struct bb_user *user, int slot_in_frame)
{
    const struct bb_grant *grant = &user->grant;
    struct bb_pusch_user *pusch = &user->pusch;
    plan->low_papr_symbols |= bb_dmrs_symbols(grant);
    pusch->slot_in_frame = (int16_t)slot_in_frame;
    pusch->ptrs_symbols = (uint16_t)bb_ptrs_symbols(grant);
    if (pusch->ptrs_symbols)
        pusch->ptrs_c_init = bb_dmrs_c_init(&grant->dmrs, slot_in_frame, __builtin_ctz(pusch->ptrs_symbols));
}

void bb_plan_pusch_user(struct bb_plan *plan, struct bb_user *user, int slot_in_frame)
{
    struct bb_grant *grant = &user->grant;
    if (!grant->transform_precoding && !bb_grant_has_uci(grant))
        return;
    struct bb_grant_fault unused;
    bb_uci_layout_make(grant, &user->pusch.layout, &unused);
    if (grant->transform_precoding)
        plan_transform(plan, user, slot_in_frame);
    plan->has_uci |= bb_grant_has_uci(grant);
    struct bb_transport *transport = &user->transport;
    int for_uci = grant->uci.without_data ? 0 : bb_uci_res(&user->pusch.layout);
    transport->elements = bb_pusch_first_re(&user->pusch, BB_SYMBOLS) - for_uci;
    transport->first_bit = for_uci * transport->layers * transport->bits_per_symbol;
    if (grant->uci.without_data)
        grant->harq_id = BB_NO_HARQ_ID;
}
