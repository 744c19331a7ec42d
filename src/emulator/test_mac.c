#include "emulator/test_mac.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>

#include "attach/pdu_capture.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/unix_socket.h"
#include "emulator/side_channel.h"
#include "mac/param_config.h"
#include "recording/capture_writer.h"

enum {
    FIRST_PATIENCE_SECONDS = 10,
    RESTART_PATIENCE_SECONDS = 60,
    ATTACH_PATIENCE_SECONDS = 60,
    DRAINING_SLOTS = 1000
};

static const int64_t POLL_NS = 50 * BB_MS, SILENCE_NS = 2 * BB_SECOND;

static void put_request(const struct bb_test_mac *mac, enum bb_fapi_type type, struct bb_codec *out)
{
    size_t begun = bb_fapi_begin(out, 0, type);
    if (type == BB_FAPI_CONFIG_REQUEST)
        bb_put_config_request(out, mac->cell, &mac->scheduler.control.setup);
    bb_fapi_end(out, begun);
}

static void request(struct bb_test_mac *mac, enum bb_fapi_type type)
{
    put_request(mac, type, &mac->daemon.out);
}

static void drop_all(struct bb_test_mac *mac, bool stopped)
{
    bb_mac_drop_all(&mac->scheduler.users, stopped);
    bb_mac_access_detach_all(&mac->scheduler.access);
    bb_mac_stop_awaiting(&mac->scheduler.checks, stopped);
}

static void stop(struct bb_test_mac *mac)
{
    if (mac->phase == BB_TEST_MAC_RUNNING)
        request(mac, BB_FAPI_STOP_REQUEST);
    mac->phase = mac->phase == BB_TEST_MAC_SETTING_UP ? BB_TEST_MAC_STOPPED : BB_TEST_MAC_STOPPING;
}

static bool connect_daemon(struct bb_test_mac *mac, struct bb_error *error)
{
    const char *path = mac->cell->mac.socket;
    int64_t began_ns = bb_now_ns(), patience = mac->scheduled ? RESTART_PATIENCE_SECONDS : FIRST_PATIENCE_SECONDS;
    drop_all(mac, false);
    mac->phase = BB_TEST_MAC_SETTING_UP;
    for (int tries = 0; !*mac->interrupted && bb_now_ns() < mac->until_ns;
         tries++, bb_sleep_until(bb_now_ns() + POLL_NS)) {
        bb_stream_attach(&mac->daemon, bb_unix_connect(path));
        if (mac->daemon.fd >= 0) {
            request(mac, BB_FAPI_PARAM_REQUEST);
            return true;
        }
        if ((errno != ENOENT && errno != ECONNREFUSED) || bb_now_ns() - began_ns > patience * BB_SECOND)
            return bb_fail(error, "cannot connect to %s: %s; is bbpoold running?", path, strerror(errno));
        if (tries == BB_SECOND / POLL_NS)
            bb_log(BB_LOG_INFO, "waiting for a daemon on %s", path);
    }
    mac->phase = BB_TEST_MAC_STOPPED;
    return true;
}

static void connect_radio(struct bb_test_mac *mac)
{
    char path[BB_SOCKET_PATH_SIZE + sizeof BB_AIR_SUFFIX];
    snprintf(path, sizeof path, "%s" BB_AIR_SUFFIX, mac->cell->mac.socket);
    bb_stream_attach(&mac->air, bb_unix_connect(path));
    if (mac->air.fd >= 0)
        put_request(mac, BB_FAPI_CONFIG_REQUEST, &mac->air.out);
    mac->scheduler.access.changed = true;
}

static void take_slot(struct bb_test_mac *mac, int64_t number)
{
    struct bb_mac_scheduler *scheduler = &mac->scheduler;
    int busy = bb_mac_expire(&scheduler->users, number);
    mac->number = number;
    mac->last_slot_ns = bb_now_ns();
    if (mac->phase != BB_TEST_MAC_RUNNING || !bb_stream_has_room(&mac->daemon))
        return;
    if (scheduler->draining && (!busy || ++mac->drained > DRAINING_SLOTS)) {
        stop(mac);
        return;
    }
    if (mac->air.fd < 0)
        connect_radio(mac);
    bb_mac_schedule(scheduler, number, &mac->daemon.out,
                    mac->air.fd >= 0 && bb_stream_has_room(&mac->air) ? &mac->air.out : NULL);
    mac->scheduled += !scheduler->draining;
    scheduler->draining |= mac->scheduled == mac->slots;
}

static void take_error(struct bb_test_mac *mac, struct bb_codec *body)
{
    struct bb_fapi_error error = {0};
    bb_fapi_error(body, &error);
    bool late = error.code == BB_FAPI_SFN_OUT_OF_SYNC || error.code == BB_FAPI_INVALID_SFN;
    if (!late)
        bb_log(BB_LOG_WARNING, "the daemon refused %s for slot %d.%d with code %d; its log says why",
               bb_fapi_name(error.type), error.slot.sfn, error.slot.slot, error.code);
    ++*(late ? &mac->late : &mac->refusals);
    int64_t number = bb_fapi_number(&mac->cell->cell, &error.slot, mac->number);
    bool uplink = error.type == BB_FAPI_UL_TTI_REQUEST;
    if (error.type != BB_FAPI_UL_DCI_REQUEST)
        bb_mac_take_refusal(&mac->scheduler.users, uplink ? BB_UPLINK : BB_DOWNLINK, number, late);
    if (uplink) {
        bb_mac_excuse_uci(&mac->scheduler.checks, number);
        bb_mac_access_take_refusal(&mac->scheduler.access, number);
    }
}

static void take_control_pdu(struct bb_test_mac *mac, struct bb_message *message, int64_t number)
{
    struct bb_mac_checks *checks = &mac->scheduler.checks;
    struct bb_fapi_rach rach = {0};
    struct bb_fapi_uci uci = {0};
    struct bb_codec pdu;
    int type = 0;
    if (message->type == BB_FAPI_RACH_INDICATION) {
        bb_fapi_rach(&message->body, &rach);
        if (!message->body.overrun && mac->attach)
            bb_mac_access_take_rach(&mac->scheduler.access, &mac->cell->cell, number, &rach);
        else if (!message->body.overrun)
            bb_mac_take_rach(checks, &mac->cell->cell, number, &rach);
    } else if (bb_fapi_next_pdu(&message->body, &type, &pdu)) {
        bb_fapi_uci(&pdu, (enum bb_fapi_uci_type)type, &uci);
        if (uci.handle == BB_ACCESS_HANDLE && mac->attach)
            bb_mac_access_take_ack(&mac->scheduler.access, number, &uci);
        else
            bb_mac_take_uci(checks, number, (enum bb_fapi_uci_type)type, &uci);
    }
}

static void take_heard(struct bb_test_mac *mac, struct bb_codec *body)
{
    for (enum bb_channel_id channel = 0; channel < BB_CHANNELS; channel++)
        mac->scheduler.checks.tallies[channel].right += bb_codec_value(body, 0, 1);
}

static void capture(const struct bb_test_mac *mac, enum bb_direction direction, int64_t number,
                    const struct bb_fapi_result *block)
{
    const struct bb_pdu_context context = {&mac->scheduler.cells[direction], number, BB_RNTI_C, block->rnti,
                                           block->harq_id};
    uint8_t head[BB_MOST_PDU_HEAD_BYTES];
    bb_capture_writer_add(mac->capture, bb_read_clock_ns(CLOCK_REALTIME), head, bb_pdu_head(&context, head),
                          block->bytes, (size_t)block->length);
}

static bool is_msg3(const struct bb_test_mac *mac, enum bb_direction direction, const struct bb_fapi_result *result)
{
    return mac->attach && direction == BB_UPLINK && result->handle == BB_ACCESS_HANDLE;
}

static void take_pdu(struct bb_test_mac *mac, enum bb_direction direction, struct bb_message *message, int64_t number)
{
    struct bb_mac_users *users = &mac->scheduler.users;
    struct bb_fapi_sounding sounding = {0};
    struct bb_fapi_result result = {0};
    if (message->type == BB_FAPI_SRS_INDICATION) {
        bb_fapi_sounding(&message->body, &sounding);
        if (bb_mac_user_of(users, sounding.rnti))
            bb_mac_user_of(users, sounding.rnti)->sounded = true;
        mac->soundings++;
        if (sounding.timing_advance != BB_FAPI_NO_VALUE) {
            mac->timed++;
            mac->delay_sum_ns += sounding.timing_advance_ns;
        }
    } else if (message->type == BB_FAPI_CRC_INDICATION) {
        bb_fapi_crc(&message->body, &result);
        if (!is_msg3(mac, direction, &result))
            bb_mac_take_crc(users, direction, number, &result);
    } else {
        bb_fapi_rx_data(&message->body, &result);
        if (message->body.overrun)
            return;
        if (is_msg3(mac, direction, &result))
            bb_mac_access_take_msg3(&mac->scheduler.access, number, &result);
        else if (bb_mac_take_data(users, direction, number, &result) && mac->capture)
            capture(mac, direction, number, &result);
    }
}

static void take_indication(struct bb_test_mac *mac, enum bb_direction direction, struct bb_message *message)
{
    struct bb_fapi_slot slot = {0};
    bb_fapi_slot(&message->body, (enum bb_fapi_type)message->type, &slot);
    int64_t number = bb_fapi_number(&mac->cell->cell, &slot, mac->number);
    if (message->type == BB_FAPI_SLOT_INDICATION && number >= 0)
        take_slot(mac, number);
    if (message->type == BB_AIR_HEARD_INDICATION)
        take_heard(mac, &message->body);
    bool control = message->type == BB_FAPI_UCI_INDICATION || message->type == BB_FAPI_RACH_INDICATION;
    for (int i = 0; i < slot.pdus && !message->body.overrun; i++)
        if (control)
            take_control_pdu(mac, message, number);
        else
            take_pdu(mac, direction, message, number);
}

static bool take_config_response(struct bb_test_mac *mac, struct bb_codec *body, struct bb_error *error)
{
    struct bb_fapi_tlv tlv = {0};
    int code = bb_codec_value(body, 0, 1);
    bb_codec_blank(body, 4);
    bb_fapi_tlv(body, &tlv);
    if (code != BB_FAPI_OK)
        return bb_invalid(error, "the daemon refused TLV 0x%04X; does it have the same configuration?", tlv.tag);
    request(mac, BB_FAPI_START_REQUEST);
    mac->phase = BB_TEST_MAC_RUNNING;
    mac->last_slot_ns = bb_now_ns();
    if (mac->connections++)
        bb_log(BB_LOG_INFO, "connected again");
    return true;
}

static bool take_message(struct bb_test_mac *mac, struct bb_message *message, struct bb_error *error)
{
    switch (message->type) {
    case BB_FAPI_PARAM_RESPONSE:
        request(mac, BB_FAPI_CONFIG_REQUEST);
        break;
    case BB_FAPI_CONFIG_RESPONSE:
        return take_config_response(mac, &message->body, error);
    case BB_FAPI_STOP_INDICATION: /* unasked, it comes before the daemon hangs up */
        drop_all(mac, mac->phase == BB_TEST_MAC_STOPPING);
        mac->phase = mac->phase == BB_TEST_MAC_STOPPING ? BB_TEST_MAC_STOPPED : mac->phase;
        break;
    case BB_FAPI_ERROR_INDICATION:
        take_error(mac, &message->body);
        break;
    default:
        take_indication(mac, BB_UPLINK, message);
    }
    return true;
}

/* The radio must know of a slot before the daemon acts on it. */
static bool exchange_messages(struct bb_test_mac *mac, struct bb_error *error)
{
    struct pollfd fds[] = {
        {mac->daemon.fd, .events = (short)(POLLIN | (bb_stream_has_output(&mac->daemon) ? POLLOUT : 0))},
        {mac->air.fd, .events = (short)(POLLIN | (bb_stream_has_output(&mac->air) ? POLLOUT : 0))}};
    poll(fds, BB_COUNT(fds), (int)(POLL_NS / BB_MS));
    bool with_radio = mac->air.fd < 0 || bb_stream_receive(&mac->air), with_daemon = bb_stream_receive(&mac->daemon);
    struct bb_message message;
    while (bb_stream_next(&mac->air, &message))
        take_indication(mac, BB_DOWNLINK, &message);
    while (bb_stream_next(&mac->daemon, &message))
        if (!take_message(mac, &message, error))
            return false;
    if (!with_radio || !bb_stream_send(&mac->air))
        bb_stream_attach(&mac->air, -1);
    if (mac->phase == BB_TEST_MAC_STOPPED || (with_daemon && bb_stream_send(&mac->daemon)))
        return true;
    if (mac->phase == BB_TEST_MAC_SETTING_UP && !mac->connections)
        return bb_fail(error, "the daemon hung up on %s; does the cell have another MAC?", mac->cell->mac.socket);
    bb_log(BB_LOG_WARNING, "the daemon has hung up");
    *mac->interrupted |= mac->scheduler.draining || mac->phase == BB_TEST_MAC_STOPPING;
    bb_sleep_until(bb_now_ns() + POLL_NS);
    return connect_daemon(mac, error);
}

/* With random access, its seconds begin when the last user has attached. */
static void set_limit(struct bb_test_mac *mac)
{
    mac->attached = mac->attach ? mac->scheduler.access.most_attached : (int)mac->user_count;
    double seconds = mac->attached < mac->user_count ? ATTACH_PATIENCE_SECONDS : mac->seconds;
    mac->until_ns = mac->seconds > 0 ? bb_now_ns() + (int64_t)(seconds * BB_SECOND) : BB_NEVER;
}

static void watch_time(struct bb_test_mac *mac)
{
    int64_t now_ns = bb_now_ns();
    bool silent = mac->phase == BB_TEST_MAC_RUNNING &&
                  (double)(now_ns - mac->last_slot_ns - SILENCE_NS) >
                      (double)bb_cell_slot_ns(&mac->cell->cell) * mac->cell->fronthaul.time_scale;
    if (mac->scheduler.access.most_attached > mac->attached)
        set_limit(mac);
    mac->scheduler.draining |= now_ns >= mac->until_ns;
    if (mac->phase < BB_TEST_MAC_STOPPING && (*mac->interrupted || (silent && mac->scheduler.draining)))
        stop(mac);
    else if (silent && !mac->warned)
        bb_log(BB_LOG_INFO, "waiting for slots; is the radio running?");
    mac->warned = silent;
}

static bool find_cell(struct bb_test_mac *mac, struct bb_error *error)
{
    int index = 0;
    while (!mac->cell_name && index < mac->config->cell_count - 1 && !mac->config->cells[index].mac.socket[0])
        index++;
    if (mac->cell_name && (index = bb_config_find_cell(mac->config, mac->cell_name, error)) < 0)
        return false;
    mac->cell = &mac->config->cells[index];
    return mac->cell->mac.socket[0] || bb_invalid(error, "cell %s has no mac.socket", mac->cell->name);
}

static bool set_up(struct bb_test_mac *mac, const char *path, struct bb_error *error)
{
    struct bb_mac_scheduler *scheduler = &mac->scheduler;
    scheduler->random.state = (uint64_t)mac->seed;
    scheduler->handles = (uint32_t)bb_random_next(&scheduler->random);
    scheduler->users.count = (int)mac->user_count;
    scheduler->users.most_transmissions = (int)mac->transmissions;
    return (mac->config = bb_config_load(path, BB_CONFIG_LIVE, error)) && find_cell(mac, error) &&
           bb_mac_scheduler_init(scheduler, mac->cell, error) &&
           (!mac->attach ||
            bb_mac_access_init(&scheduler->access, mac->cell, &scheduler->users, &scheduler->control, error)) &&
           bb_stream_init(&mac->daemon, mac->cell, error) && bb_stream_init(&mac->air, mac->cell, error) &&
           (scheduler->users.block = bb_memory_zeros(mac->daemon.longest, error)) &&
           (!mac->capture_path || ((mac->capture_file = bb_file_create_private(mac->capture_path, "capture", error)) &&
                                   (mac->capture = bb_capture_writer_create(mac->capture_file, true, error))));
}

static bool run(struct bb_test_mac *mac, struct bb_error *error)
{
    set_limit(mac);
    mac->number = BB_FRAMES * bb_cell_slots_per_frame(&mac->cell->cell);
    bool fine = connect_daemon(mac, error);
    while (fine && mac->phase != BB_TEST_MAC_STOPPED) {
        /* An earlier capture stays if the daemon is absent, or refuses this MAC. */
        if (mac->capture && mac->scheduled && !bb_file_is_published(mac->capture_file) &&
            !bb_file_publish(mac->capture_file, error))
            return false;
        watch_time(mac);
        fine = mac->phase == BB_TEST_MAC_STOPPED ||
               (exchange_messages(mac, error) && (!mac->capture || bb_capture_writer_check(mac->capture, error)));
    }
    return fine;
}

bool bb_test_mac_run(struct bb_test_mac *mac, const char *config_path, struct bb_error *error)
{
    struct bb_error later;
    bool fine = set_up(mac, config_path, error) && run(mac, error);
    if (mac->capture)
        fine &= bb_capture_writer_finish(mac->capture, fine ? error : &later);
    if (mac->capture && (fine || mac->scheduled))
        fine &= bb_file_publish(mac->capture_file, fine ? error : &later);
    bb_file_close(mac->capture_file);
    bb_stream_free(&mac->daemon);
    bb_stream_free(&mac->air);
    free(mac->scheduler.users.block);
    return fine;
}
