/* What a pipeline puts a slot's instructions together with. A cut has given each of its members some tiles of each part
 * of the work. The pipeline says which stages run on those, and where data changes hands; the ledger finds the edges.
 * Pure; one thread. */
#ifndef BB_INSTR_BUILDER_H
#define BB_INSTR_BUILDER_H

#include "instr/cut.h"

struct bb_builder {
    struct bb_ledger *ledger;
    const struct bb_fabric *fabric;
    const struct bb_cut *cut;
    const struct bb_job *job;
    int leader;                                     /* the member that does what needs all PRBs at once */
    struct bb_tiles tiles[BB_MAX_SPREAD][BB_PARTS]; /* of each member. Any may be empty */
    struct bb_piece unstored; /* of the leader, which one channel leaves to the next so that they share a store */
};

enum { BB_MAX_PRB_PIECES = 8 };

static inline int bb_device_of(const struct bb_builder *builder, int member)
{
    return builder->cut->members[member].device;
}

/* Whether it takes the job's fused stages, and so has no grid. That takes the samples of its spatial tiles to be its
 * own, as they are in every cut of such a job but one that gives the two tasks to different devices. */
static inline bool bb_member_fuses(const struct bb_builder *builder, int member)
{
    return bb_job_fuses_on(builder->job, builder->cut->members[member].is_gpu) && builder->leader == 0;
}

/* One instruction, unless the tiles are empty. Their symbols follow each other. Returns its node, or BB_NONE. */
int bb_build_kernel(struct bb_builder *builder, int member, bb_stage_id stage, struct bb_tiles tiles);

/* Cuts a member's tiles of a part along the PRBs, by its grain for a stage. Returns how many pieces there are; none is
 * empty. */
int bb_build_prb_pieces(const struct bb_builder *builder, int member, bb_stage_id stage, enum bb_part part,
                        struct bb_tiles pieces[BB_MAX_PRB_PIECES]);

/* A stage on each of those pieces. */
void bb_build_by_prb(struct bb_builder *builder, int member, bb_stage_id stage, enum bb_part part);

/* A stage on a member's code blocks, by its grain. */
void bb_build_by_block(struct bb_builder *builder, int member, bb_stage_id stage);

/* Gives each member, for its spatial tiles, what the pipeline's `cached` stage writes. One that does not have that yet
 * runs the stage on the tiles of its weights, and first fetches what it lacks of the job's `copy`. */
void bb_build_cached(struct bb_builder *builder);

/* Brings a member the `held` buffers for its code blocks, from wherever else they lie, through the host. */
void bb_build_fetch_held(struct bb_builder *builder, int member);

/* Buffers go from the members' tiles of one part to their tiles of another. */
void bb_build_exchange(struct bb_builder *builder, bb_buffer_set buffers, enum bb_part from, enum bb_part to);

/* Some symbols of buffers go from the members' tiles of a part to the leader. */
void bb_build_collect(struct bb_builder *builder, bb_buffer_set buffers, enum bb_part from, unsigned symbols);

/* The leader's buffers go to all the members that have weights or spatial tiles. */
void bb_build_broadcast(struct bb_builder *builder, bb_buffer_set buffers);

/* In a cut by symbol: every member gets all the others' share of buffers that go with the weights. */
void bb_build_all_gather(struct bb_builder *builder, bb_buffer_set buffers);

#endif
