/* Which members of a cut take the fused stages, for cut_uplink.c and cut_downlink.c. */
#ifndef BB_SCHED_FUSING_H
#define BB_SCHED_FUSING_H

#include "sched/builder.h"

/* Such a member has no grid. That takes the samples of its spatial tiles to be its own, as with split 7.2 they are in
 * every cut but one that gives the two tasks to different devices. */
static inline bool bb_member_fuses(const struct bb_builder *builder, int member)
{
    return builder->cut->members[member].is_gpu && builder->job->fused_types != builder->job->types &&
           builder->measurer == 0;
}

#endif
