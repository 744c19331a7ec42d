#include "mac/stream.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "slot/buffers.h"

/* The first is for all that goes with a slot's blocks. */
enum { FIELD_BYTES = 1 << 18, BEAM_TABLE_BYTES = 5 << 16, OUTPUT_MESSAGES = 4 };
enum { P5_HEADER_BYTES = 10, P5_LENGTH_AT = 4 };

bool bb_stream_init(struct bb_stream *stream, const struct bb_cell_config *config, struct bb_error *error)
{
    struct bb_cell downlink = bb_downlink_cell(config);
    int blocks = bb_max((int)bb_most_block_bytes(&config->cell), (int)bb_most_block_bytes(&downlink));
    int matrix = 4 * BB_MAX_USER_LAYERS * bb_cell_array(&config->cell) * config->cell.prbs;
    size_t longest = (size_t)bb_max(blocks, matrix) + FIELD_BYTES + (config->cell.array ? BEAM_TABLE_BYTES : 0);
    *stream = (struct bb_stream){-1, .out = {.end = OUTPUT_MESSAGES * longest, .writing = true}, .longest = longest};
    return (stream->in.bytes = bb_memory_allocate(longest, true, error)) &&
           (stream->out.bytes = bb_memory_allocate(stream->out.end, true, error));
}

void bb_stream_free(struct bb_stream *stream)
{
    if (stream->longest)
        bb_stream_attach(stream, -1);
    free(stream->in.bytes);
    free(stream->out.bytes);
}

void bb_stream_attach(struct bb_stream *stream, int fd)
{
    if (stream->fd >= 0)
        close(stream->fd);
    stream->fd = fd;
    stream->in.at = stream->in.end = stream->out.at = stream->sent = stream->skipping = stream->unsent = 0;
    stream->bodies_left = stream->handle = 0;
}

static bool would_wait(void)
{
    return errno == EAGAIN || errno == EINTR;
}

bool bb_stream_receive(struct bb_stream *stream)
{
    struct bb_codec *in = &stream->in;
    if (in->at)
        memmove(in->bytes, in->bytes + in->at, in->end - in->at);
    in->end -= in->at;
    in->at = 0;
    if (in->end == stream->longest)
        return true;
    ssize_t count = recv(stream->fd, in->bytes + in->end, stream->longest - in->end, MSG_DONTWAIT);
    in->end += count > 0 ? (size_t)count : 0;
    return count > 0 || (count < 0 && would_wait());
}

/* Over SCTP, each send is one message. */
static size_t bytes_to_send(struct bb_stream *stream)
{
    struct bb_codec header = {stream->out.bytes, stream->sent + P5_LENGTH_AT, stream->out.at, .big_endian = true};
    if (!stream->unsent)
        stream->unsent = stream->is_p5 ? P5_HEADER_BYTES + (size_t)bb_codec_value(&header, 0, 4) : 0;
    return stream->is_p5 ? stream->unsent : stream->out.at - stream->sent;
}

bool bb_stream_send(struct bb_stream *stream)
{
    struct bb_codec *out = &stream->out;
    if (!bb_stream_has_output(stream))
        return true;
    ssize_t count = send(stream->fd, out->bytes + stream->sent, bytes_to_send(stream), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count < 0)
        return would_wait();
    stream->sent += (size_t)count;
    stream->unsent -= stream->is_p5 ? (size_t)count : 0;
    stream->stalls = 0;
    if (2 * stream->sent >= out->at) {
        memmove(out->bytes, out->bytes + stream->sent, out->at - stream->sent);
        out->at -= stream->sent;
        stream->sent = 0;
    }
    return true;
}

bool bb_stream_next(struct bb_stream *stream, struct bb_message *message)
{
    size_t skipped = (size_t)bb_min64((int64_t)stream->skipping, (int64_t)(stream->in.end - stream->in.at));
    stream->in.at += skipped;
    stream->skipping -= skipped;
    struct bb_codec in = stream->in;
    int bodies = stream->is_p5 ? 1 : stream->bodies_left ? stream->bodies_left : bb_max(bb_codec_value(&in, 0, 1), 1);
    int handle = stream->bodies_left ? stream->handle : bb_codec_value(&in, 0, stream->is_p5 ? 2 : 1);
    message->type = bb_codec_value(&in, 0, 2);
    message->length = (uint32_t)bb_codec_value(&in, 0, 4);
    bb_codec_blank(&in, stream->is_p5 ? 2 : 0);
    bool fits = message->length <=
                stream->longest - (stream->is_p5 ? P5_HEADER_BYTES : BB_FAPI_HEADER_BYTES + BB_FAPI_BODY_HEADER_BYTES);
    message->body = fits ? bb_codec_part(&in, message->length) : (struct bb_codec){.overrun = true};
    if (in.overrun)
        return false;
    stream->in = in;
    stream->skipping = fits ? 0 : message->length;
    stream->bodies_left = bodies - 1;
    stream->handle = handle;
    return true;
}
