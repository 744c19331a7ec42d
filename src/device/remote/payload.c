#include "device/remote/payload.h"

#include <string.h>

/* For shorter rows, a message each would cost more than the copy through the worker's host memory. */
enum { LEAST_DIRECT_BYTES = 16 << 10 };

/* Each visitor's context begins with the buffers of the item that it is at. */
static void visit(const struct bb_payload *payload, bb_operand_visitor *visitor, void *const **context)
{
    for (int i = 0; i < payload->count; i++) {
        const struct bb_work_item *item = &payload->items[i];
        struct bb_piece piece = {item->piece.buffers & ~BB_ON(PLAN), item->piece.tiles};
        *context = item->far;
        if (!bb_piece_visit(payload->cells[item->cell], item->host[BB_BUFFER_PLAN], piece, payload->layout, visitor,
                            (void *)context))
            return;
    }
}

static size_t chunks_in(size_t bytes)
{
    return (bytes + BB_CHUNK_BYTES - 1) / BB_CHUNK_BYTES;
}

struct measure {
    void *const *buffers;
    size_t bytes, direct_messages;
};

static bool measure_operand(void *context, const struct bb_strided *operand)
{
    struct measure *measure = context;
    size_t rows = (size_t)operand->rows * (size_t)operand->planes;
    measure->bytes += rows * operand->row_bytes;
    measure->direct_messages += rows * chunks_in(operand->row_bytes);
    return true;
}

struct bb_manifest bb_manifest_of_chunks(size_t bytes)
{
    return (struct bb_manifest){bytes, (int)chunks_in(bytes), BB_REMOTE_PIPELINED};
}

struct bb_manifest bb_payload_plan(const struct bb_payload *payload, size_t pipeline_from_bytes, bool may_go_direct)
{
    struct measure measure = {0};
    visit(payload, measure_operand, &measure.buffers);
    size_t bytes = measure.bytes;
    if (bytes <= BB_INLINE_BYTES)
        return (struct bb_manifest){bytes, 0, BB_REMOTE_INLINE};
    if (bytes <= BB_CHUNK_BYTES || (bytes < pipeline_from_bytes && bytes <= BB_MOST_ONE_SHOT_BYTES))
        return (struct bb_manifest){bytes, 1, BB_REMOTE_ONE_SHOT};
    if (may_go_direct && bytes / measure.direct_messages >= LEAST_DIRECT_BYTES)
        return (struct bb_manifest){bytes, (int)measure.direct_messages, BB_REMOTE_DIRECT};
    return bb_manifest_of_chunks(bytes);
}

struct walk {
    void *const *buffers;
    size_t skip, left;
    char *to;         /* where it packs; or */
    const char *from; /* what it unpacks. With neither, it ends at the first row */
    char *found;
};

static bool walk_operand(void *context, const struct bb_strided *operand)
{
    struct walk *walk = context;
    size_t rows = (size_t)operand->rows * (size_t)operand->planes;
    if (walk->skip >= rows * operand->row_bytes) {
        walk->skip -= rows * operand->row_bytes;
        return true;
    }
    size_t row = walk->skip / operand->row_bytes, within = walk->skip % operand->row_bytes;
    for (walk->skip = 0; row < rows && walk->left > 0; row++, within = 0) {
        char *own = (char *)walk->buffers[operand->buffer] + bb_row_offset(operand, (int)row) + within;
        size_t bytes = operand->row_bytes - within < walk->left ? operand->row_bytes - within : walk->left;
        if (walk->to) {
            walk->to = mempcpy(walk->to, own, bytes);
        } else if (walk->from) {
            memcpy(own, walk->from, bytes);
            walk->from += bytes;
        } else {
            walk->found = own;
            walk->left = bytes;
            return false;
        }
        walk->left -= bytes;
    }
    return walk->left > 0;
}

void bb_payload_pack(const struct bb_payload *payload, size_t first, size_t bytes, void *to)
{
    struct walk walk = {.skip = first, .left = bytes, .to = to};
    visit(payload, walk_operand, &walk.buffers);
}

void bb_payload_unpack(const struct bb_payload *payload, size_t first, size_t bytes, const void *from)
{
    struct walk walk = {.skip = first, .left = bytes, .from = from};
    visit(payload, walk_operand, &walk.buffers);
}

void *bb_payload_locate(const struct bb_payload *payload, size_t first, size_t *bytes)
{
    struct walk walk = {.skip = first, .left = *bytes};
    visit(payload, walk_operand, &walk.buffers);
    *bytes = walk.left;
    return walk.found;
}
