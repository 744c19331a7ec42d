/* One rank's connection to another: records in order, payloads in order beside them, and heartbeats. Only the thread
 * that has joined MPI uses it. After bb_connection_open, nothing allocates or waits. */
#ifndef BB_DEVICE_REMOTE_CONNECTION_H
#define BB_DEVICE_REMOTE_CONNECTION_H

#include "device/mpi_module.h"
#include "device/remote/protocol.h"

enum { BB_RECORD_MESSAGES = 16, BB_CHUNKS = 32 }; /* messages in flight each way: of records, and of payloads */

/* A payload on its way. MPI sees only copies of it, unless it may go `in_place`. */
struct bb_remote_transfer {
    struct bb_payload payload;
    struct bb_manifest manifest;
    bool in_place; /* each message that lies in one piece does */
    /* Once this is set, the payload is not touched again. A sender's remaining messages are then empty, which sets it
     * for the receiver too. */
    bool abandoned;
    bool active;
    int64_t link_ns; /* once it is over: how long it led its queue */
    /* The connection's. */
    int posted, done;
    size_t posted_bytes;
    int64_t queued_ns;
    struct bb_remote_transfer *next;
};

/* A message holds as many records as were ready. Those from `done` up to `posted` are in flight. */
struct bb_record_ring {
    struct bb_mpi_message messages[BB_RECORD_MESSAGES];
    uint64_t posted, done;
    size_t at; /* in the message that is being written or read */
    char *memory;
};

struct bb_transfer_queue {
    struct bb_chunk {
        struct bb_mpi_message message;
        size_t first, bytes; /* of its payload */
        bool in_place;
    } chunks[BB_CHUNKS];
    uint64_t posted, done;
    struct bb_remote_transfer *first, *last, *posting;
    char *memory;      /* a chunk's room for each, and then that for one larger message */
    int64_t ended_ns;  /* of the last transfer */
    bool large_is_out; /* that room is in use */
};

struct bb_connection {
    const struct bb_mpi_module *mpi;
    int rank;
    struct bb_record_ring written, read;
    bool reading; /* the oldest message has arrived */
    struct bb_transfer_queue sending, receiving;
    struct bb_error error; /* its status is BB_OK until MPI reports one; after that nothing moves */
    int64_t sent_ns, seen_ns;
    int64_t silent_ns;  /* since anything came, but for time in which this thread did not run */
    int64_t traffic_ns; /* when anything but a heartbeat last moved */
    float stay_ns;      /* how long launches have lately been at the worker */
};

/* How long a rank may be silent: BBPOOL_MPI_TIMEOUT, or its default. */
bool bb_remote_timeout(int64_t *timeout_ns, struct bb_error *error);

/* It starts as all zeros, and is to be closed and freed even if this fails. Its first record is a hello. */
bool bb_connection_open(struct bb_connection *connection, const struct bb_mpi_module *mpi, int rank,
                        struct bb_error *error);

/* The first goes before MPI is left, and the second after. */
void bb_connection_close(struct bb_connection *connection);
void bb_connection_free(struct bb_connection *connection);

/* False if the other rank's hello shows another build. */
bool bb_connection_check_hello(const struct bb_connection *connection, const struct bb_hello_record *hello,
                               struct bb_error *error);

/* A record to fill in, with its head set and no more than a chunk long. NULL if there is no room for now. */
void *bb_connection_write(struct bb_connection *connection, enum bb_record_type type, size_t bytes);

/* The oldest record that has come, or NULL. It stays until bb_connection_consume. */
const struct bb_record *bb_connection_peek(struct bb_connection *connection);
void bb_connection_consume(struct bb_connection *connection);

/* Each side begins a transfer in the order of the records that announce it. It must stay in place while `active`. One
 * without messages is over at once. */
void bb_connection_send(struct bb_connection *connection, struct bb_remote_transfer *transfer);
void bb_connection_receive(struct bb_connection *connection, struct bb_remote_transfer *transfer);

/* Sends what has been written, and moves the transfers along. */
void bb_connection_progress(struct bb_connection *connection);

/* Whether MPI has taken all records. */
bool bb_connection_is_flushed(const struct bb_connection *connection);

/* MPI cannot wait for a message without spinning. So its thread naps between polls, for longer as less happens. Each
 * nap costs a core that it shares some 15 us, so while launches are `at_work` it lasts a fixed share of their stay. */
int64_t bb_connection_nap_ns(const struct bb_connection *connection, bool at_work, int64_t longest_ns);
void bb_connection_count_stay(struct bb_connection *connection, int64_t stay_ns);

/* Asks Linux to let the calling thread's naps end on time, also on a core that is computing. */
void bb_remote_wake_promptly(void);

#endif
