#include "fronthaul/rfsim_capture.h"

#include "base/clock.h"

static void record(void *context, const uint8_t *head, size_t head_length, const uint8_t *rest, size_t rest_length)
{
    const struct bb_rfsim_capture *capture = context;
    bb_recorder_add(capture->recorder, capture->cell_name, capture->kind, bb_now_ns(), head, head_length, rest,
                    rest_length);
}

bool bb_rfsim_capture_init(struct bb_rfsim_capture *capture, const struct bb_cell_config *config,
                           struct bb_recorder *recorder, struct bb_error *error)
{
    *capture = (struct bb_rfsim_capture){recorder, .cells = {config->cell, bb_downlink_cell(config)}};
    memcpy(capture->cell_name, config->name, sizeof capture->cell_name);
    for (enum bb_direction direction = 0; direction < BB_DIRECTIONS; direction++) {
        const struct bb_sender_options options = {.wire = &config->fronthaul.wire,
                                                  .from_radio = direction == BB_UPLINK,
                                                  .tap = record,
                                                  .tap_context = capture,
                                                  .tap_only = true};
        if (!(capture->senders[direction] = bb_sender_create(&capture->cells[direction], &options, error)))
            return false;
    }
    return true;
}

void bb_rfsim_capture_free(struct bb_rfsim_capture *capture)
{
    bb_sender_destroy(capture->senders[BB_UPLINK]);
    bb_sender_destroy(capture->senders[BB_DOWNLINK]);
}

void bb_rfsim_capture_add(struct bb_rfsim_capture *capture, enum bb_direction direction, int64_t number,
                          const char *rows)
{
    const struct bb_cell *cell = &capture->cells[direction];
    struct bb_error never; /* there is no socket to fail */
    capture->kind = direction == BB_UPLINK ? BB_PACKET_TAKEN : BB_PACKET_SENT;
    /* Simulated time may run far on before the capture is ended, and the recorder would keep those slots as strays. */
    bool wanted = bb_recorder_is_on(capture->recorder) && !atomic_load(&capture->recorder->complete);
    BB_EACH_BIT (symbol, wanted ? bb_cell_symbols(cell, number) : 0)
        bb_sender_send(capture->senders[direction], number, symbol, 0, cell->antennas,
                       rows + bb_cell_row_offset(cell, symbol, 0), &never);
}
