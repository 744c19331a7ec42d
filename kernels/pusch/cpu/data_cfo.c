/* `data_cfo`: the frequency offset of users with one DM-RS occasion, and the common phase error of users with
 * PT-RS. See kernels/pusch/data_cfo.h and common_phase.h. */
#include "kernels/pusch/common_phase.h"
#include "kernels/pusch/cpu/data_cfo_lanes.h"
#include "kernels/pusch/cpu/stages.h"

float bb_find_cfo_plain(const struct bb_work *work, int user, void *scratch)
{
    return find_cfo(work, user, scratch);
}

static void find_common_phase(const struct bb_work *work, int u)
{
    const struct bb_re_map *map = &work->plan->users[u].map;
    struct bb_ptrs_sum sums[BB_SYMBOLS] = {0};
    for (int prb = map->prbs.first_ptrs; prb < map->prbs.end; prb += map->ptrs_spacing)
        bb_add_ptrs_prb(work, u, prb, 0, BB_SYMBOLS, sums);
    for (int symbol = 0; symbol < BB_SYMBOLS; symbol++)
        bb_set_common_phase(work, u, sums, symbol);
}

void bb_cpu_data_cfo(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range)
{
    for (int u = range.first; u < range.first + range.count; u++) {
        const struct bb_user *user = &work->plan->users[u];
        if (bb_user_needs_data_cfo(user)) {
            float cfo = cpu->loops->find_cfo(work, u, cpu->scratch);
            for (int layer = 0; layer < user->transport.layers; layer++)
                bb_user_tracks(work, u)[layer].cfo = cfo;
        }
        if (user->map.ptrs_symbols)
            find_common_phase(work, u);
    }
}
