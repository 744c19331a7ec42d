/* What one UE sends: from its socket into a window of samples. It reads only as far as is asked, so a UE that runs
 * ahead is held by TCP, and samples that are not wanted are never copied. It neither blocks nor allocates. One thread.
 */
#ifndef BB_FRONTHAUL_RFSIM_INFLOW_H
#define BB_FRONTHAUL_RFSIM_INFLOW_H

#include "fronthaul/rfsim/block.h"
#include "propagation/multipath.h"

enum bb_inflow_state {
    BB_INFLOW_COMPLETE,
    BB_INFLOW_EMPTY, /* the socket has no more for now */
    BB_INFLOW_BUSY,  /* it has; ask again */
    BB_INFLOW_CLOSED,
    BB_INFLOW_MALFORMED,
};

struct bb_inflow_counts {
    uint64_t blocks, bytes;
    uint64_t late_blocks; /* that began before the end of the one before */
};

struct bb_inflow {
    int fd;
    bool readable;                  /* as far as is known. The caller sets it when poll says so */
    struct bb_inflow_counts counts; /* for the caller to take and clear */
    char fault[120];                /* with BB_INFLOW_MALFORMED */

    int16_t *samples; /* [antenna][room] */
    int room, most_block, antennas;
    int64_t rate;
    int64_t first, filled; /* the window's timestamps */
    int64_t covered;       /* the UE has sent all before this, or left it out */

    struct bb_rfsim_header header, block; /* the one that is coming; and what is left of the last */
    size_t header_bytes, piece_bytes;     /* read of that, and of this one's first piece */
};

/* For windows of up to `span` samples, at `rate` samples a second. False if out of memory. */
bool bb_inflow_init(struct bb_inflow *inflow, int span, int64_t rate);
void bb_inflow_free(struct bb_inflow *inflow);

/* For a new connection, whose UE is taken to be silent before `timestamp`. */
void bb_inflow_begin(struct bb_inflow *inflow, int fd, int64_t timestamp);

/* Reads until all before `end` has come. What lies before `from` is dropped, and is silence if it is asked for later.
 * `from` may lie beyond `end`. Over all calls, the latest of either is no more than the span after a later `from`. */
enum bb_inflow_state bb_inflow_receive(struct bb_inflow *inflow, int64_t from, int64_t end);

/* After BB_INFLOW_COMPLETE: the samples round a timestamp. */
struct bb_sample_rows bb_inflow_at(const struct bb_inflow *inflow, int64_t timestamp);

#endif
