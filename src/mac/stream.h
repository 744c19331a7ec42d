/* FAPI messages over a stream socket that never blocks, with a buffer of fixed size each way. One thread a stream. */
#ifndef BB_MAC_STREAM_H
#define BB_MAC_STREAM_H

#include <poll.h>

#include "config/config.h"
#include "mac/fapi.h"

struct bb_stream {
    int fd;              /* or -1 */
    struct bb_codec in;  /* from the next message to the end of what has come */
    struct bb_codec out; /* write whole messages here, when bb_stream_has_room */
    size_t longest;      /* message, either way */
    bool is_p5; /* its headers are nFAPI's, with the PHY's id as the handle, and each message is sent by itself */
    size_t sent, skipping, unsent; /* the last is the rest of a P5 message */
    int stalls;                    /* for its user to count; cleared whenever the socket takes some bytes */
    int bodies_left, handle;       /* by the last header */
};

struct bb_message {
    int type;
    size_t length;
    struct bb_codec body; /* lasts until the next bb_stream_receive. Of one that is too long, it is overrun */
};

/* For a live cell's messages. It is to be freed either way. */
bool bb_stream_init(struct bb_stream *stream, const struct bb_cell_config *config, struct bb_error *error);
void bb_stream_free(struct bb_stream *stream);

/* Closes its socket, forgets what was under way, and takes `fd` over, which may be -1. */
void bb_stream_attach(struct bb_stream *stream, int fd);

/* These are false if the other side has gone. */
bool bb_stream_receive(struct bb_stream *stream);
bool bb_stream_send(struct bb_stream *stream);

/* False if no further one has come whole. */
bool bb_stream_next(struct bb_stream *stream, struct bb_message *message);

/* For a slot's messages, or the answers to any one message. */
static inline bool bb_stream_has_room(const struct bb_stream *stream)
{
    return stream->out.end - stream->out.at >= stream->longest;
}

static inline bool bb_stream_has_output(const struct bb_stream *stream)
{
    return stream->sent < stream->out.at;
}

/* What to wait for. A peer that does not read is not listened to either. */
static inline struct pollfd bb_stream_events(const struct bb_stream *stream)
{
    bool listens = bb_stream_has_room(stream) && stream->in.end - stream->in.at < stream->longest;
    return (struct pollfd){stream->fd,
                           .events = (short)((listens ? POLLIN : 0) | (bb_stream_has_output(stream) ? POLLOUT : 0))};
}

#endif
