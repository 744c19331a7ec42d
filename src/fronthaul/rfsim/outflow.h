/* What one UE is sent: a block at a time, straight from where its samples lie. Only what the socket does not take is
 * copied. It neither blocks nor allocates. One thread. */
#ifndef BB_FRONTHAUL_RFSIM_OUTFLOW_H
#define BB_FRONTHAUL_RFSIM_OUTFLOW_H

#include <sys/uio.h>

#include "base/symbols.h"
#include "config/config.h"
#include "fronthaul/rfsim/block.h"

struct bb_rfsim_block {
    struct bb_rfsim_header header;
    int count;
    struct iovec parts[BB_MAX_RFSIM_UE_ANTENNAS * BB_SYMBOLS];
};

struct bb_outflow {
    int fd;
    bool writable; /* as far as is known. The caller sets it when poll says so */
    char *backlog;
    size_t sent, length; /* of that */
};

/* For blocks of up to so many samples, those of all antennas together. False if out of memory. */
bool bb_outflow_init(struct bb_outflow *outflow, size_t samples);
void bb_outflow_free(struct bb_outflow *outflow);

/* For a new connection. */
void bb_outflow_begin(struct bb_outflow *outflow, int fd);

static inline bool bb_outflow_has_backlog(const struct bb_outflow *outflow)
{
    return outflow->sent < outflow->length;
}

/* These two are false if the UE has gone. A block is sent only when there is no backlog. */
bool bb_outflow_send(struct bb_outflow *outflow, const struct bb_rfsim_block *block);
bool bb_outflow_flush(struct bb_outflow *outflow);

#endif
