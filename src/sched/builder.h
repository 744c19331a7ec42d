/* The insides of bb_cut_build: cut.c shares a slot out, and cut_uplink.c and cut_downlink.c add its instructions. */
#ifndef BB_SCHED_BUILDER_H
#define BB_SCHED_BUILDER_H

#include "sched/cut.h"

/* The tiles that a member takes in each part of the work. Any may be empty. */
struct bb_duty {
    struct bb_tiles transform; /* between samples and grid */
    struct bb_tiles weights;
    struct bb_tiles spatial; /* between antennas and layers */
    struct bb_tiles coding;
};

struct bb_builder {
    struct bb_ledger *ledger;
    const struct bb_fabric *fabric;
    const struct bb_cut *cut;
    const struct bb_job *job;
    int measurer; /* the member that does what needs all PRBs at once */
    struct bb_duty duties[BB_MAX_SPREAD];
};

enum { BB_MAX_PRB_PIECES = 8 };

/* Cuts a member's tiles along the PRBs, by its grain for a stage. Returns how many pieces there are; none is empty. */
int bb_build_prb_pieces(const struct bb_builder *builder, int member, enum bb_instr_type type, struct bb_tiles tiles,
                        struct bb_tiles pieces[BB_MAX_PRB_PIECES]);

/* `encode` or `decode`, on a member's code blocks. */
void bb_build_coding(struct bb_builder *builder, int member, enum bb_instr_type type);

/* Brings a member the soundings for its weights, unless it has kept them. */
void bb_build_soundings(struct bb_builder *builder, int member);

/* By symbol: every member gets all the others' share of some buffers that go with the weights. */
void bb_build_gathering(struct bb_builder *builder, unsigned buffers);

void bb_build_uplink(struct bb_builder *builder);
void bb_build_downlink(struct bb_builder *builder);

static inline int bb_device_of(const struct bb_builder *builder, int member)
{
    return builder->cut->members[member].device;
}

static inline unsigned bb_symbols_in(int first, int end)
{
    return (1u << end) - (1u << first);
}

static inline struct bb_span bb_span_of_symbols(unsigned symbols)
{
    return bb_span_of(__builtin_ctz(symbols), 32 - __builtin_clz(symbols));
}

#endif
