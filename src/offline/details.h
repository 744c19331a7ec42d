/* What the receiver found on its way to a block, as plain arrays. For an engine with `dump`, while it delivers. */
#ifndef BB_OFFLINE_DETAILS_H
#define BB_OFFLINE_DETAILS_H

#include "base/error.h"
#include "phy/results.h"

enum bb_detail_kind {
    BB_DETAIL_CHANNEL, /* complex [layer][stream][subcarrier of the grant] */
    BB_DETAIL_SYMBOLS, /* complex [element][layer] */
    BB_DETAIL_LLRS,    /* [coded bit], descrambled, in nats */
    BB_DETAILS,
};

/* All zeros at first. Its memory serves read after read; free `values` after the last. */
struct bb_detail {
    int axes;
    size_t shape[3];
    bool is_complex;
    float *values;
    size_t floats, room;
};

/* `gain_db` is what the samples were amplified by, and is undone. */
bool bb_detail_read(struct bb_detail *detail, enum bb_detail_kind kind, const struct bb_results *results, int block,
                    float gain_db, struct bb_error *error);

#endif
