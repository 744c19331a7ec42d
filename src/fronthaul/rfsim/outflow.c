#include "fronthaul/rfsim/outflow.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>

bool bb_outflow_init(struct bb_outflow *outflow, size_t samples)
{
    *outflow =
        (struct bb_outflow){-1, .backlog = malloc(sizeof(struct bb_rfsim_header) + samples * BB_RFSIM_SAMPLE_BYTES)};
    return outflow->backlog != NULL;
}

void bb_outflow_free(struct bb_outflow *outflow)
{
    free(outflow->backlog);
}

void bb_outflow_begin(struct bb_outflow *outflow, int fd)
{
    *outflow = (struct bb_outflow){fd, .backlog = outflow->backlog};
}

/* Returns how many bytes the socket took, or -1 if the UE has gone. */
static ssize_t write_socket(struct bb_outflow *outflow, struct iovec *parts, int count)
{
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = (size_t)count};
    ssize_t taken = sendmsg(outflow->fd, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
    outflow->writable = false;
    return taken < 0 && (errno == EAGAIN || errno == EINTR) ? 0 : taken;
}

bool bb_outflow_send(struct bb_outflow *outflow, const struct bb_rfsim_block *block)
{
    struct iovec parts[1 + BB_COUNT(block->parts)] = {{(void *)&block->header, sizeof block->header}};
    memcpy(parts + 1, block->parts, (size_t)block->count * sizeof *parts);
    ssize_t taken = write_socket(outflow, parts, 1 + block->count);
    outflow->sent = outflow->length = 0;
    for (int i = 0; taken >= 0 && i <= block->count; i++) {
        size_t done = (size_t)bb_min64(taken, (int64_t)parts[i].iov_len);
        memcpy(outflow->backlog + outflow->length, (char *)parts[i].iov_base + done, parts[i].iov_len - done);
        outflow->length += parts[i].iov_len - done;
        taken -= (ssize_t)done;
    }
    return taken >= 0;
}

bool bb_outflow_flush(struct bb_outflow *outflow)
{
    if (!outflow->writable || !bb_outflow_has_backlog(outflow))
        return true;
    ssize_t taken =
        write_socket(outflow, &(struct iovec){outflow->backlog + outflow->sent, outflow->length - outflow->sent}, 1);
    outflow->sent += taken > 0 ? (size_t)taken : 0;
    return taken >= 0;
}
