/* Three receive threads, a radio's thread and this one as the engine's, on one cell's slots. `make soak-threads` runs
 * it under ThreadSanitizer. */
#include "fronthaul/fronthaul.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include "fronthaul/transport/sender.h"
#include "tests/config/parse.h"
#include "tests/support/air.h"

enum { THREADS = 3, BUFFERS = 4, SLOTS = 60, FIRST = BB_FRAMES * 20, RELOAD_EVERY = 7 };

static struct {
    struct bb_config *config;
    const struct bb_cell *cell;
    size_t unit_bytes; /* of a sample or a PRB */
    struct bb_tx_stats tx[BB_DIRECTIONS];
    int wake_fd;
    struct bb_fronthaul *fronthaul;
    struct bb_radio_port *port;
    struct bb_sender_options sending;
    struct buffer {
        bool lent;
        int64_t number;
        unsigned symbols;
        int zeros; /* units, in those symbols */
        uint8_t *rows;
    } buffers[BUFFERS];
    _Atomic int64_t closed; /* the last slot that has */
    _Atomic bool sent;
} rig;

/* Never zero. */
static uint8_t byte_at(int64_t number, size_t offset)
{
    return (uint8_t)(1 + ((uint64_t)number % 1000 * 7 + offset) % 251);
}

static size_t row_units(int64_t number, int symbol)
{
    return (size_t)(rig.cell->split == BB_SPLIT_8 ? rig.cell->fft_size + bb_cell_prefix(rig.cell, number, symbol)
                                                  : rig.cell->prbs);
}

static enum bb_slot_answer lend(void *context __attribute__((unused)), int64_t number, struct bb_slot_buffer *lent)
{
    struct buffer *buffer = rig.buffers;
    while (buffer->lent)
        buffer++;
    *buffer = (struct buffer){true, number, .rows = buffer->rows};
    lent->token = buffer;
    lent->rows = buffer->rows;
    return BB_SLOT_OPENED;
}

/* Each byte of a symbol is its own or zero. It is then overwritten, as the engine might, and must stay so. */
static void take_symbol(struct buffer *buffer, int symbol)
{
    size_t zeros = 0;
    for (int antenna = 0; antenna < rig.cell->antennas; antenna++) {
        size_t first = bb_cell_row_offset(rig.cell, symbol, antenna);
        for (size_t i = first; i < first + row_units(buffer->number, symbol) * rig.unit_bytes; i++) {
            zeros += !buffer->rows[i];
            if (buffer->rows[i] && buffer->rows[i] != byte_at(buffer->number, i))
                fail_msg("byte %zu of slot %lld is another's", i, (long long)buffer->number);
        }
    }
    buffer->zeros += (int)(zeros / rig.unit_bytes);
    memset(buffer->rows + bb_cell_row_offset(rig.cell, symbol, 0), UINT8_MAX, bb_cell_row_offset(rig.cell, 1, 0));
}

static void ready(void *context __attribute__((unused)), void *token, unsigned symbols,
                  int64_t air_end_ns __attribute__((unused)), int missing_samples)
{
    struct buffer *buffer = token;
    BB_EACH_BIT (symbol, symbols & ~buffer->symbols)
        take_symbol(buffer, symbol);
    if ((buffer->symbols = symbols) != BB_ALL_SYMBOLS)
        return;
    assert_int_equal(buffer->zeros * (rig.cell->split == BB_SPLIT_8 ? 1 : BB_SUBCARRIERS), missing_samples);
    size_t bytes = bb_cell_row_offset(rig.cell, BB_SYMBOLS, 0);
    assert_true(buffer->rows[0] == UINT8_MAX && memcmp(buffer->rows, buffer->rows + 1, bytes - 1) == 0);
    buffer->lent = false;
    atomic_store(&rig.closed, bb_max64(atomic_load(&rig.closed), buffer->number));
}

/* It keeps one slot ahead. Each antenna is sent by itself, since the kernel steers a train of datagrams as one. */
static void *play(void *argument)
{
    struct bb_error error;
    struct bb_sender *sender = argument;
    size_t bytes = bb_cell_row_offset(rig.cell, BB_SYMBOLS, 0);
    uint8_t *rows = malloc(bytes);
    for (int64_t number = FIRST; number < FIRST + SLOTS; number++) {
        for (size_t i = 0; i < bytes; i++)
            rows[i] = byte_at(number, i);
        while (number > FIRST + 1 && atomic_load(&rig.closed) < number - 2)
            bb_sleep_until(bb_now_ns() + 100 * BB_US);
        for (int row = 0, antennas = rig.cell->antennas; row < BB_SYMBOLS * antennas; row++)
            bb_sender_send(sender, number, row / antennas, row % antennas, 1,
                           rows + bb_cell_row_offset(rig.cell, 0, row), &error);
        bb_sender_flush(sender, &error);
    }
    free(rows);
    atomic_store(&rig.sent, true);
    return NULL;
}

static void load_port(void)
{
    struct bb_error error;
    const struct bb_port_setup setup = {rig.config->cells,      BUFFERS, {NULL, lend, ready}, rig.tx, rig.wake_fd,
                                        .predecessor = rig.port};
    struct bb_radio_port *old = rig.port;
    rig.port = bb_fronthaul_open_port(rig.fronthaul, &setup, &error);
    if (!rig.port) {
        fail_msg("%s", error.message);
        return;
    }
    rig.port->ops->start(rig.port, old);
    bb_fronthaul_commit(rig.fronthaul, &rig.port, 1);
    bb_fronthaul_tidy(rig.fronthaul);
    if (old)
        old->ops->destroy(old);
}

static void set_up(const char *keys)
{
    char text[400];
    snprintf(text, sizeof text,
             "packets: {receive_threads: %d}\ncells: [{name: a, pci: 1, scs_khz: 30, prbs: 11, antennas: 6, "
             "fronthaul: {listen: '%s:5000', mtu: 576, %s}}]",
             THREADS, air_address(), keys);
    memset(&rig, 0, sizeof rig);
    struct bb_error error;
    rig.config = parse_for(BB_CONFIG_LIVE, text);
    rig.cell = &rig.config->cells->cell;
    rig.unit_bytes = rig.cell->split == BB_SPLIT_8 ? bb_cell_sample_bytes(rig.cell) : bb_cell_prb_bytes(rig.cell);
    for (int i = 0; i < BUFFERS; i++)
        rig.buffers[i].rows = calloc(1, bb_cell_slot_bytes(rig.cell));
    rig.wake_fd = eventfd(0, 0);
    rig.fronthaul = bb_fronthaul_create(rig.wake_fd, &rig.config->packets, &error);
    assert_non_null(rig.fronthaul);
    load_port();
    const struct bb_fronthaul_config *fronthaul = &rig.config->cells->fronthaul;
    rig.sending = (struct bb_sender_options){(const struct sockaddr *)&fronthaul->listen.socket,
                                             fronthaul->listen.length,
                                             .duplicate = 0.1,
                                             .reorder = 0.1,
                                             .seed = 1,
                                             .wire = &fronthaul->wire};
}

static uint64_t count(enum bb_rx_counter counter)
{
    return bb_rx_count(rig.port->rx, counter);
}

/* Until every packet has been counted, and no slot is open. */
static void run(void)
{
    struct bb_error error;
    struct bb_sender *sender = bb_sender_create(rig.cell, &rig.sending, &error);
    pthread_t radio;
    assert_int_equal(pthread_create(&radio, NULL, play, sender), 0);
    int64_t limit_ns = bb_now_ns() + 100 * BB_SECOND, poll_ns = 0, reloaded = FIRST;
    while (!atomic_load(&rig.sent) || poll_ns != BB_NEVER ||
           count(BB_RX_PACKETS) + rig.port->ops->link(rig.port).kernel_drops < bb_sender_counts(sender).sent) {
        bool woken;
        assert_true(bb_now_ns() < limit_ns);
        assert_true(bb_fronthaul_wait(rig.fronthaul, bb_min64(poll_ns, bb_now_ns() + 20 * BB_MS), &woken, &error));
        if (atomic_load(&rig.closed) >= reloaded + RELOAD_EVERY) {
            reloaded = atomic_load(&rig.closed);
            load_port();
        }
        poll_ns = rig.port->ops->poll(rig.port);
    }
    pthread_join(radio, NULL);
    assert_int_equal(count(BB_RX_PACKETS) + rig.port->ops->link(rig.port).kernel_drops, bb_sender_counts(sender).sent);
    for (int i = 0; i < THREADS; i++)
        assert_true(bb_fronthaul_thread_packets(rig.fronthaul, i) > count(BB_RX_PACKETS) / (THREADS + 1));
    bb_sender_destroy(sender);
}

static void tear_down(void)
{
    bb_fronthaul_destroy(rig.fronthaul);
    rig.port->ops->destroy(rig.port);
    close(rig.wake_fd);
    for (int i = 0; i < BUFFERS; i++)
        free(rig.buffers[i].rows);
    bb_config_free(rig.config);
}

TEST(every_slot_is_whole_through_duplicates_reordering_and_reloads)
{
    static const char *const splits[] = {"wait_us: 10000000, time_scale: 10, split: 8",
                                         "wait_us: 10000000, time_scale: 10, split: 7.2"};
    for (int i = 0; i < BB_COUNT(splits); i++) {
        set_up(splits[i]);
        run();
        assert_int_equal(count(BB_SLOTS_COMPLETE), SLOTS);
        assert_true(count(BB_REFUSED_DUPLICATE) > 0);
        tear_down();
    }
}

/* In such fast motion a symbol is overdue as soon as the sockets are empty, while its packets still come. */
TEST(symbols_are_given_up_under_the_threads_hands)
{
    set_up("wait_us: 0, time_scale: 0.2, split: 7.2");
    rig.sending.loss = 0.01;
    run();
    assert_true(count(BB_SLOTS_INCOMPLETE) > 0);
    tear_down();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_slot_is_whole_through_duplicates_reordering_and_reloads),
        cmocka_unit_test(symbols_are_given_up_under_the_threads_hands),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
