#include "fronthaul/rfsim/inflow.h"

#include <errno.h>
#include <inttypes.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "config/config.h"

enum {
    /* A block of several antennas is of no use until it is whole. One of a single antenna is taken in such pieces. */
    MOST_BLOCK_MS = 2,
    MOST_AHEAD_SECONDS = 60, /* that a UE may leave out, or send in one block */
    MOST_READS = 64,         /* in one call */
};

bool bb_inflow_init(struct bb_inflow *inflow, int span, int64_t rate)
{
    int most_block = (int)(rate * MOST_BLOCK_MS / 1000);
    *inflow = (struct bb_inflow){-1, .room = span + most_block, .most_block = most_block, .rate = rate};
    inflow->samples = calloc((size_t)inflow->room * BB_MAX_RFSIM_UE_ANTENNAS, BB_RFSIM_SAMPLE_BYTES);
    return inflow->samples != NULL;
}

void bb_inflow_free(struct bb_inflow *inflow)
{
    free(inflow->samples);
}

void bb_inflow_begin(struct bb_inflow *inflow, int fd, int64_t timestamp)
{
    *inflow = (struct bb_inflow){fd,
                                 .samples = inflow->samples,
                                 .room = inflow->room,
                                 .most_block = inflow->most_block,
                                 .rate = inflow->rate,
                                 .covered = timestamp};
}

static int16_t *place_of(const struct bb_inflow *inflow, int antenna, int64_t timestamp)
{
    return inflow->samples + 2 * ((ptrdiff_t)antenna * inflow->room + timestamp - inflow->first);
}

struct bb_sample_rows bb_inflow_at(const struct bb_inflow *inflow, int64_t timestamp)
{
    return (struct bb_sample_rows){place_of(inflow, 0, timestamp), (size_t)inflow->room, inflow->antennas};
}

static void clear(const struct bb_inflow *inflow, int64_t from, int64_t end)
{
    for (int antenna = 0; from < end && antenna < inflow->antennas; antenna++)
        memset(place_of(inflow, antenna, from), 0, (size_t)(end - from) * BB_RFSIM_SAMPLE_BYTES);
}

/* The window moves back only when a reload has changed what is wanted. */
static void move_window(struct bb_inflow *inflow, int64_t from)
{
    int64_t kept = bb_max64(from, inflow->first), old = inflow->first;
    inflow->filled = inflow->filled > kept ? bb_min64(inflow->filled, from + inflow->room) : from;
    inflow->first = from;
    for (int antenna = 0; from != old && kept < inflow->filled && antenna < inflow->antennas; antenna++)
        memmove(place_of(inflow, antenna, kept), place_of(inflow, antenna, from + kept - old),
                (size_t)(inflow->filled - kept) * BB_RFSIM_SAMPLE_BYTES);
    clear(inflow, from, bb_min64(kept, inflow->filled));
}

#define REFUSE(...) (snprintf(inflow->fault, sizeof inflow->fault, __VA_ARGS__), false)

static bool check_header(struct bb_inflow *inflow, int64_t end)
{
    const struct bb_rfsim_header *header = &inflow->header;
    int64_t ahead = MOST_AHEAD_SECONDS * inflow->rate;
    if (header->antennas < 1 || header->antennas > BB_MAX_RFSIM_UE_ANTENNAS)
        return REFUSE("a block has %" PRIu32 " antennas (1 to %d)", header->antennas, BB_MAX_RFSIM_UE_ANTENNAS);
    if (inflow->antennas && (int)header->antennas != inflow->antennas)
        return REFUSE("a block has %" PRIu32 " antennas, and the first had %d", header->antennas, inflow->antennas);
    if (header->beams != 1)
        return REFUSE("a block's beam map is 0x%" PRIx64 ", not 1; beams are not simulated", header->beams);
    int64_t most = header->antennas > 1 ? inflow->most_block : ahead;
    if (header->samples > most)
        return REFUSE("a block has %" PRIu32 " samples (at most %" PRId64 ")", header->samples, most);
    return header->timestamp <= (uint64_t)(bb_max64(end, 0) + ahead) ||
           REFUSE("a block's timestamp is %" PRIu64 ", and the cell is at %" PRId64, header->timestamp, end);
}

static void begin_block(struct bb_inflow *inflow)
{
    inflow->block = inflow->header;
    inflow->header_bytes = 0;
    inflow->counts.blocks++;
    inflow->counts.late_blocks += inflow->antennas && (int64_t)inflow->block.timestamp < inflow->covered;
    inflow->covered = bb_max64(inflow->covered, (int64_t)inflow->block.timestamp);
    if (inflow->antennas)
        return;
    inflow->antennas = (int)inflow->block.antennas;
    inflow->filled = inflow->first;
}

/* Returns how many bytes came. */
static size_t read_socket(struct bb_inflow *inflow, struct iovec *parts, int count, int flags,
                          enum bb_inflow_state *state)
{
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = (size_t)count};
    ssize_t got = recvmsg(inflow->fd, &message, flags | MSG_DONTWAIT);
    if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR))
        *state = BB_INFLOW_CLOSED;
    got = got < 0 ? 0 : got;
    inflow->counts.bytes += (uint64_t)got;
    inflow->readable = (size_t)got == parts[0].iov_len + (count > 1 ? parts[1].iov_len : 0);
    /* The UE leaves Nagle's algorithm on, so the rest of what it has begun may be waiting for an acknowledgement. */
    if (!inflow->readable)
        setsockopt(inflow->fd, IPPROTO_TCP, TCP_QUICKACK, &(int){1}, sizeof(int));
    return (size_t)got;
}

/* As much of one antenna's samples as is all wanted or all unwanted; and the next header, if that follows. */
static void read_samples(struct bb_inflow *inflow, enum bb_inflow_state *state)
{
    struct bb_rfsim_header *block = &inflow->block;
    int64_t start = (int64_t)block->timestamp, samples = bb_min64(block->samples, inflow->most_block);
    size_t row_bytes = (size_t)samples * BB_RFSIM_SAMPLE_BYTES, done = inflow->piece_bytes % row_bytes;
    size_t unwanted = (size_t)bb_min64(bb_max64(inflow->first - start, 0), samples) * BB_RFSIM_SAMPLE_BYTES;
    int antenna = (int)(inflow->piece_bytes / row_bytes);
    clear(inflow, inflow->filled, start);
    inflow->filled = bb_max64(inflow->filled, start + samples);

    /* With MSG_TRUNC, TCP drops the bytes without copying them. */
    bool drops = done < unwanted, ends = !drops && antenna == inflow->antennas - 1 && samples == block->samples;
    struct iovec parts[] = {{inflow->samples, unwanted - done}, {&inflow->header, sizeof inflow->header}};
    if (!drops)
        parts[0] = (struct iovec){(char *)place_of(inflow, antenna, start + (int64_t)done / BB_RFSIM_SAMPLE_BYTES) +
                                      done % BB_RFSIM_SAMPLE_BYTES,
                                  row_bytes - done};
    size_t got = read_socket(inflow, parts, 1 + ends, drops ? MSG_TRUNC : 0, state);
    inflow->header_bytes = got > parts[0].iov_len ? got - parts[0].iov_len : 0;
    inflow->piece_bytes += got - inflow->header_bytes;
    if (inflow->piece_bytes < row_bytes * (size_t)inflow->antennas)
        return;
    inflow->piece_bytes = 0;
    block->timestamp += (uint64_t)samples;
    block->samples -= (uint32_t)samples;
    inflow->covered = bb_max64(inflow->covered, (int64_t)block->timestamp);
}

enum bb_inflow_state bb_inflow_receive(struct bb_inflow *inflow, int64_t from, int64_t end)
{
    enum bb_inflow_state state = BB_INFLOW_BUSY;
    move_window(inflow, from);
    for (int reads = 0; inflow->covered < end; reads++) {
        struct iovec rest = {(char *)&inflow->header + inflow->header_bytes,
                             sizeof inflow->header - inflow->header_bytes};
        if (state == BB_INFLOW_CLOSED || reads == MOST_READS)
            return state;
        if (!rest.iov_len && !check_header(inflow, end))
            return BB_INFLOW_MALFORMED;
        if (!rest.iov_len)
            begin_block(inflow);
        else if (!inflow->readable)
            return BB_INFLOW_EMPTY;
        else if (inflow->block.samples)
            read_samples(inflow, &state);
        else
            inflow->header_bytes += read_socket(inflow, &rest, 1, 0, &state);
    }
    clear(inflow, inflow->filled, end);
    inflow->filled = bb_max64(inflow->filled, end);
    return BB_INFLOW_COMPLETE;
}
