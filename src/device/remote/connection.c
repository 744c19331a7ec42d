#include "device/remote/connection.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "base/memory.h"

enum { RECORD_TAG, PAYLOAD_TAG };

enum { RECORD_ALIGNMENT = 8, HEARTBEAT_NS = 100 * BB_MS };
enum { SHORTEST_NAP_NS = 40 * BB_US, NAPS_IN_A_STAY = 4, SLICE_NS = 100 * BB_US };

_Static_assert(sizeof(struct bb_launch_record) + BB_BATCH_ITEMS * sizeof(struct bb_work_item) + BB_INLINE_BYTES <=
                   BB_CHUNK_BYTES,
               "a message holds any record");

bool bb_remote_timeout(int64_t *timeout_ns, struct bb_error *error)
{
    const char *text = getenv("BBPOOL_MPI_TIMEOUT");
    char *end = NULL;
    double seconds = text && *text ? strtod(text, &end) : 10;
    if ((end && *end) || !(seconds >= 0.5 && seconds <= 3600))
        return bb_invalid(error, "BBPOOL_MPI_TIMEOUT: \"%.32s\" is not a number of seconds (0.5 to 3600)", text);
    *timeout_ns = (int64_t)(seconds * BB_SECOND);
    return true;
}

int64_t bb_connection_nap_ns(const struct bb_connection *connection, bool at_work, int64_t longest_ns)
{
    int64_t nap_ns = bb_min64(bb_max64((bb_now_ns() - connection->traffic_ns) / 2, SHORTEST_NAP_NS), longest_ns);
    return at_work ? bb_max64(nap_ns, bb_min64((int64_t)connection->stay_ns / NAPS_IN_A_STAY, BB_MS)) : nap_ns;
}

void bb_connection_count_stay(struct bb_connection *connection, int64_t stay_ns)
{
    connection->stay_ns += (fminf((float)stay_ns, NAPS_IN_A_STAY * BB_MS) - connection->stay_ns) / 32;
}

/* Both are only hints. The usual timer slack would double each nap. And from Linux 6.12 on, a thread that wakes takes
 * the core at once only from one with a longer time slice. */
void bb_remote_wake_promptly(void)
{
    prctl(PR_SET_TIMERSLACK, (unsigned long)BB_US);
    /* struct sched_attr, which glibc declares only from 2.41 on. */
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime_ns, deadline_ns, period_ns;
    } attributes;
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0)
        return;
    attributes.runtime_ns = SLICE_NS;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}

static bool is_sound(const struct bb_connection *connection)
{
    return connection->error.status == BB_OK;
}

static char *memory_of(const struct bb_record_ring *ring, uint64_t n)
{
    return ring->memory + n % BB_RECORD_MESSAGES * BB_CHUNK_BYTES;
}

static void expect_records(struct bb_connection *connection)
{
    struct bb_record_ring *ring = &connection->read;
    while (is_sound(connection) && ring->posted < ring->done + BB_RECORD_MESSAGES) {
        struct bb_mpi_message *message = &ring->messages[ring->posted % BB_RECORD_MESSAGES];
        *message = (struct bb_mpi_message){connection->rank, RECORD_TAG, memory_of(ring, ring->posted),
                                           .bytes = BB_CHUNK_BYTES};
        ring->posted += connection->mpi->receive(message, &connection->error);
    }
}

static bool allocate_chunks(struct bb_transfer_queue *queue, struct bb_error *error)
{
    /* The room for a larger message costs nothing unless one is asked for. */
    size_t usual = (size_t)BB_CHUNKS * BB_CHUNK_BYTES;
    if (!(queue->memory = bb_memory_allocate(usual + BB_MOST_ONE_SHOT_BYTES, false, error)))
        return false;
    explicit_bzero(queue->memory, usual);
    return true;
}

bool bb_connection_open(struct bb_connection *connection, const struct bb_mpi_module *mpi, int rank,
                        struct bb_error *error)
{
    connection->mpi = mpi;
    connection->rank = rank;
    connection->sent_ns = connection->seen_ns = bb_now_ns();
    if (!(connection->written.memory = bb_memory_allocate((size_t)BB_RECORD_MESSAGES * BB_CHUNK_BYTES, true, error)) ||
        !(connection->read.memory = bb_memory_allocate((size_t)BB_RECORD_MESSAGES * BB_CHUNK_BYTES, true, error)) ||
        !allocate_chunks(&connection->sending, error) || !allocate_chunks(&connection->receiving, error))
        return false;
    struct bb_hello_record *hello = bb_connection_write(connection, BB_RECORD_HELLO, sizeof *hello);
    if (!hello)
        return bb_error_check(&connection->error, error);
    snprintf(hello->build, sizeof hello->build, "%s", bb_remote_build());
    gethostname(hello->host, sizeof hello->host - 1);
    expect_records(connection);
    return bb_error_check(&connection->error, error);
}

bool bb_connection_check_hello(const struct bb_connection *connection, const struct bb_hello_record *hello,
                               struct bb_error *error)
{
    return strncmp(hello->build, bb_remote_build(), sizeof hello->build) == 0 ||
           bb_invalid(error, "rank %d on %.64s is bbpool %.64s, and this is %s; install the same build on every host",
                      connection->rank, hello->host, hello->build, bb_remote_build());
}

void bb_connection_close(struct bb_connection *connection)
{
    if (!is_sound(connection))
        return;
    for (uint64_t n = connection->read.done + connection->reading; n < connection->read.posted; n++)
        connection->mpi->cancel(&connection->read.messages[n % BB_RECORD_MESSAGES]);
    for (uint64_t n = connection->receiving.done; n < connection->receiving.posted; n++)
        connection->mpi->cancel(&connection->receiving.chunks[n % BB_CHUNKS].message);
}

void bb_connection_free(struct bb_connection *connection)
{
    free(connection->written.memory);
    free(connection->read.memory);
    free(connection->sending.memory);
    free(connection->receiving.memory);
}

static void flush(struct bb_connection *connection)
{
    struct bb_record_ring *ring = &connection->written;
    if (ring->at > 0 && is_sound(connection)) {
        struct bb_mpi_message *message = &ring->messages[ring->posted % BB_RECORD_MESSAGES];
        *message =
            (struct bb_mpi_message){connection->rank, RECORD_TAG, memory_of(ring, ring->posted), .bytes = ring->at};
        ring->posted += connection->mpi->send(message, &connection->error);
        ring->at = 0;
        connection->sent_ns = bb_now_ns();
    }
    while (is_sound(connection) && ring->done < ring->posted &&
           connection->mpi->is_sent(&ring->messages[ring->done % BB_RECORD_MESSAGES], &connection->error))
        ring->done++;
}

bool bb_connection_is_flushed(const struct bb_connection *connection)
{
    return connection->written.at == 0 && connection->written.done == connection->written.posted;
}

void *bb_connection_write(struct bb_connection *connection, enum bb_record_type type, size_t bytes)
{
    struct bb_record_ring *ring = &connection->written;
    bytes = bb_round_up(bytes, RECORD_ALIGNMENT);
    if (ring->at + bytes > BB_CHUNK_BYTES)
        flush(connection);
    if (!is_sound(connection) || ring->posted == ring->done + BB_RECORD_MESSAGES)
        return NULL;
    struct bb_record *record = (struct bb_record *)(memory_of(ring, ring->posted) + ring->at);
    *record = (struct bb_record){type, (uint32_t)bytes};
    ring->at += bytes;
    if (type != BB_RECORD_HEARTBEAT)
        connection->traffic_ns = bb_now_ns();
    return record;
}

static const struct bb_record *oldest_record(const struct bb_connection *connection)
{
    return (const struct bb_record *)(memory_of(&connection->read, connection->read.done) + connection->read.at);
}

const struct bb_record *bb_connection_peek(struct bb_connection *connection)
{
    struct bb_record_ring *ring = &connection->read;
    struct bb_mpi_message *message = &ring->messages[ring->done % BB_RECORD_MESSAGES];
    if (!is_sound(connection) || (!connection->reading && !connection->mpi->is_received(message, &connection->error)))
        return NULL;
    connection->reading = true;
    connection->silent_ns = 0;
    const struct bb_record *record = oldest_record(connection);
    if (record->bytes >= sizeof *record && record->bytes % RECORD_ALIGNMENT == 0 &&
        ring->at + record->bytes <= message->bytes)
        return record;
    bb_error_set(&connection->error, BB_FAILED, "it sends messages that are not bbpool's");
    return NULL;
}

void bb_connection_consume(struct bb_connection *connection)
{
    struct bb_record_ring *ring = &connection->read;
    if (oldest_record(connection)->type != BB_RECORD_HEARTBEAT)
        connection->traffic_ns = bb_now_ns();
    ring->at += oldest_record(connection)->bytes;
    if (ring->at < ring->messages[ring->done % BB_RECORD_MESSAGES].bytes)
        return;
    ring->at = 0;
    ring->done++;
    connection->reading = false;
    expect_records(connection);
}

static bool is_large(const struct bb_remote_transfer *transfer)
{
    return transfer->manifest.method == BB_REMOTE_ONE_SHOT && transfer->manifest.bytes > BB_CHUNK_BYTES;
}

/* Finds the size and the place of the transfer's next message. */
static struct bb_chunk *next_chunk(const struct bb_connection *connection, struct bb_transfer_queue *queue)
{
    struct bb_remote_transfer *transfer = queue->posting;
    size_t index = queue->posted % BB_CHUNKS, bytes = is_large(transfer) ? transfer->manifest.bytes : BB_CHUNK_BYTES;
    void *memory = queue->memory + (is_large(transfer) ? BB_CHUNKS : index) * BB_CHUNK_BYTES;
    bool in_place = false;
    if (!transfer->abandoned) {
        size_t whole = bytes =
            (size_t)bb_min64((int64_t)bytes, (int64_t)(transfer->manifest.bytes - transfer->posted_bytes));
        bool direct = transfer->manifest.method == BB_REMOTE_DIRECT;
        void *own =
            direct || transfer->in_place ? bb_payload_locate(&transfer->payload, transfer->posted_bytes, &whole) : NULL;
        bytes = direct ? whole : bytes;
        in_place = transfer->in_place && whole == bytes;
        memory = in_place ? own : memory;
    }
    queue->chunks[index] = (struct bb_chunk){
        {connection->rank, PAYLOAD_TAG, memory, .bytes = bytes}, transfer->posted_bytes, bytes, in_place};
    return &queue->chunks[index];
}

/* Returns whether there was a message to begin, and room for it. */
static bool post_chunk(struct bb_connection *connection, struct bb_transfer_queue *queue)
{
    struct bb_remote_transfer *transfer = queue->posting;
    if (!is_sound(connection) || !transfer || queue->posted == queue->done + BB_CHUNKS || queue->large_is_out)
        return false;
    struct bb_chunk *chunk = next_chunk(connection, queue);
    bool sends = queue == &connection->sending;
    if (sends && transfer->abandoned)
        chunk->message.bytes = 0;
    else if (sends && !chunk->in_place)
        bb_payload_pack(&transfer->payload, chunk->first, chunk->bytes, chunk->message.memory);
    if (!(sends ? connection->mpi->send : connection->mpi->receive)(&chunk->message, &connection->error))
        return false;
    queue->posted++;
    queue->large_is_out = is_large(transfer);
    transfer->posted_bytes += chunk->bytes;
    if (++transfer->posted == transfer->manifest.messages)
        queue->posting = transfer->next;
    return true;
}

/* Returns whether the oldest message was through. */
static bool finish_chunk(struct bb_connection *connection, struct bb_transfer_queue *queue)
{
    struct bb_remote_transfer *transfer = queue->first;
    struct bb_chunk *chunk = &queue->chunks[queue->done % BB_CHUNKS];
    bool sends = queue == &connection->sending;
    if (!is_sound(connection) || queue->done == queue->posted ||
        !(sends ? connection->mpi->is_sent : connection->mpi->is_received)(&chunk->message, &connection->error))
        return false;
    if (!sends) {
        connection->silent_ns = 0;
        transfer->abandoned |= chunk->message.bytes < chunk->bytes;
        if (!transfer->abandoned && !chunk->in_place)
            bb_payload_unpack(&transfer->payload, chunk->first, chunk->bytes, chunk->message.memory);
    }
    connection->traffic_ns = bb_now_ns();
    if (++queue->done == queue->posted)
        queue->done = queue->posted = 0; /* the first chunks may still be in the cache */
    queue->large_is_out &= !is_large(transfer);
    if (++transfer->done < transfer->manifest.messages)
        return true;
    transfer->link_ns = connection->traffic_ns - bb_max64(transfer->queued_ns, queue->ended_ns);
    transfer->active = false;
    queue->ended_ns = connection->traffic_ns;
    queue->first = transfer->next;
    return true;
}

static void enqueue(struct bb_transfer_queue *queue, struct bb_remote_transfer *transfer)
{
    transfer->link_ns = 0;
    if (!(transfer->active = transfer->manifest.messages > 0))
        return;
    transfer->posted = transfer->done = 0;
    transfer->posted_bytes = 0;
    transfer->queued_ns = bb_now_ns();
    transfer->next = NULL;
    *(queue->first ? &queue->last->next : &queue->first) = transfer;
    queue->last = transfer;
    queue->posting = queue->posting ? queue->posting : transfer;
}

void bb_connection_send(struct bb_connection *connection, struct bb_remote_transfer *transfer)
{
    enqueue(&connection->sending, transfer);
}

void bb_connection_receive(struct bb_connection *connection, struct bb_remote_transfer *transfer)
{
    enqueue(&connection->receiving, transfer);
    /* A message that comes before it is expected costs MPI a further copy. */
    while (post_chunk(connection, &connection->receiving))
        ;
}

void bb_connection_progress(struct bb_connection *connection)
{
    int64_t now_ns = bb_now_ns();
    connection->silent_ns += bb_min64(now_ns - connection->seen_ns, HEARTBEAT_NS);
    connection->seen_ns = now_ns;
    /* Each message to a rank that has died makes the library try to connect again, and complain. One that is only held
     * up finds the last heartbeats waiting for it, and answers them. */
    if (now_ns - connection->sent_ns >= HEARTBEAT_NS && connection->silent_ns < BB_SECOND &&
        bb_connection_is_flushed(connection))
        bb_connection_write(connection, BB_RECORD_HEARTBEAT, sizeof(struct bb_record));
    flush(connection);
    /* No more than a queue's worth, so that records get their turn. */
    for (int i = 0; i < BB_CHUNKS && finish_chunk(connection, &connection->receiving); i++)
        while (post_chunk(connection, &connection->receiving))
            ;
    while (finish_chunk(connection, &connection->sending))
        ;
    while (post_chunk(connection, &connection->sending))
        ;
}
