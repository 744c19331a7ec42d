/* The physical uplink shared channel. Its receiver is in kernels/pusch; chain.c has the order of its stages. */
#ifndef BB_PHY_PUSCH_PUSCH_H
#define BB_PHY_PUSCH_PUSCH_H

#include "kernels/pusch/buffers.h"
#include "phy/channel.h"

extern const struct bb_channel bb_pusch;

/* For pusch.c. */
extern const struct bb_stage bb_pusch_stages[];
extern const struct bb_buffer_type bb_pusch_buffers[];
struct bb_channel_work bb_pusch_work(const struct bb_cell *cell, const struct bb_plan *plan);
void bb_pusch_chain_early(struct bb_builder *builder);
void bb_pusch_chain(struct bb_builder *builder);

/* For phy/sic too. The first brings the LLRs from the members' spatial tiles to their code blocks, by way of the leader
 * if they need any `stages` of `deprecode` and `uci`. */
void bb_pusch_finish_llrs(struct bb_builder *builder, bb_stage_set stages);
int bb_pusch_count_users(const struct bb_plan *plan);
size_t bb_pusch_llrs_bytes(const struct bb_cell *cell);
size_t bb_pusch_statuses_bytes(const struct bb_cell *cell);
bool bb_pusch_visit_statuses(struct bb_visit *visit);

/* `decode` is costed at this many iterations. */
enum { BB_USUAL_ITERATIONS = 3 };

#endif
