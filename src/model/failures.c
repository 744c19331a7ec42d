#include "model/failures.h"

#include <string.h>

static void draw_failures(struct bb_failures *failures, const struct bb_plan *plan, double chance)
{
    memcpy(&failures->plan, plan, bb_plan_bytes(plan));
    for (const struct bb_user *user = plan->users; user < plan->users + plan->grant_count; user++) {
        bool fails = user->transport.blocks && bb_random_uniform(&failures->random) < chance;
        int surely = fails ? bb_random_below(&failures->random, user->transport.blocks) : 0;
        for (int block = 0; block < user->transport.blocks; block++)
            failures->statuses[user->first_block + block] = (struct bb_code_block_status){
                .ok = !fails || (block != surely && bb_random_below(&failures->random, 2))};
    }
}

bool bb_failures_extend(struct bb_failures *failures, struct bb_sched *sched, struct bb_group *group, double chance,
                        uint64_t luck, struct bb_pass_counts *counts)
{
    struct bb_plan *plan = &failures->plan;
    if (group->given_up || group->dropped)
        return false;
    if (!group->extended) {
        failures->random.state = luck;
        draw_failures(failures, group->job.plan, chance);
    }
    counts->done += group->extended;
    for (int block = 0; group->extended && block < plan->blocks; block++)
        if (bb_sic_of(plan)->states[block] == BB_SIC_WANTED)
            failures->statuses[block].ok = (uint8_t)bb_random_below(&failures->random, 2);
    if (!bb_sic_plan(&group->job, plan, failures->statuses, NULL))
        return false;
    counts->wanted++;
    return bb_sched_may_extend(sched, group) && bb_sched_extend(sched, group);
}
