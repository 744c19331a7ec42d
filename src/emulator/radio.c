#include "emulator/radio.h"

#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/memory.h"
#include "fronthaul/assembly/air_clock.h"
#include "fronthaul/assembly/timescale.h"
#include "offline/recording.h"

enum { DEFAULT_RECORDED_SLOTS = 20 };

static struct bb_emulator_options air_of(const struct bb_radio *radio, int index)
{
    const struct bb_sounding *sounding = &radio->config->cells[index].sounding;
    struct bb_emulator_options air = radio->air;
    air.seed = (uint64_t)radio->seed * BB_MAX_CELLS + (uint64_t)index;
    air.tuned = !radio->record_path;
    air.sounding = sounding->user_count ? sounding : NULL;
    air.beams = &radio->config->cells[index].beamforming.table;
    return air;
}

static bool hears_daemon(const struct bb_radio *radio, const struct bb_cell_config *config)
{
    return !radio->record_path && !radio->replay_path &&
           (config->downlink.max_layers ||
            (config->cell.split == BB_SPLIT_7_2 && bb_fronthaul_has_radio(&config->fronthaul)));
}

static bool open_replay(struct bb_radio *radio, struct bb_ru_uplink *uplink, struct bb_error *error)
{
    struct bb_cell_config recorded = *uplink->config;
    if (!(uplink->replay =
              bb_recording_open(radio->replay_path, &recorded, BB_RECORDING_REPLAY, radio->first_slot, NULL, error)))
        return false;
    uplink->replay_cell = recorded.cell;
    bb_recording_set_message_hook(uplink->replay, (struct bb_message_hook){bb_ru_hold_recorded, uplink->sender});
    uplink->first_slot = uplink->replay_first = bb_recording_next(uplink->replay);
    return true;
}

static bool open_source(struct bb_radio *radio, struct bb_ru_uplink *uplink, int index, struct bb_error *error)
{
    struct bb_cell *cell = &radio->config->cells[index].cell;
    if (radio->replay_path)
        return open_replay(radio, uplink, error);
    if (radio->grants_path) {
        cell->max_layers = bb_cell_layer_room(cell);
        cell->has_prach |= cell->split == BB_SPLIT_8;
        if (!(uplink->grants = bb_grants_file_open(radio->grants_path, radio->config, index, cell, error)))
            return false;
    }
    struct bb_emulator_options air = air_of(radio, index);
    if (cell->has_mac && !uplink->config->mac.socket[0])
        return bb_invalid(error, "cell '%s' has mac.nfapi, but emulated UEs follow only the test MAC, on mac.socket",
                          uplink->config->name);
    if (cell->has_mac && !(uplink->link = bb_side_channel_open(uplink->config, air.seed, error)))
        return false;
    return (uplink->emulator = bb_emulator_create(cell, &air, error)) &&
           (!hears_daemon(radio, uplink->config) || (uplink->port = bb_ru_port_open(uplink->config, error)));
}

static bool open_sender(struct bb_radio *radio, struct bb_ru_uplink *uplink, int index, int nth, struct bb_error *error)
{
    const struct bb_cell_config *config = uplink->config;
    const struct bb_address *to = bb_radio_listen(&config->fronthaul, nth),
                            *own = bb_radio_address(&config->fronthaul, nth);
    struct bb_sender_options link = uplink->record ? bb_recording_writer_link(uplink->record) : radio->link;
    struct sockaddr_storage from = own->socket;
    if (config->downlink.max_layers || uplink->port) /* the port is then for receiving */
        *(from.ss_family == AF_INET ? &((struct sockaddr_in *)&from)->sin_port
                                    : &((struct sockaddr_in6 *)&from)->sin6_port) = 0;
    link.to = (const struct sockaddr *)&to->socket;
    link.to_length = to->length;
    link.from = (const struct sockaddr *)&from;
    link.from_length = own->length;
    link.mtu = (int)radio->mtu;
    link.wire = &config->fronthaul.wire;
    link.radio = nth;
    link.from_radio = true;
    link.stream = (uint16_t)(bb_now_ns() / BB_US ^ getpid());
    link.seed = ((uint64_t)radio->seed * BB_MAX_CELLS + (uint64_t)index) ^ (uint64_t)nth << 56;
    return (uplink->sender->radios[nth] = bb_sender_create(&config->cell, &link, error)) != NULL;
}

static bool open_destination(struct bb_radio *radio, struct bb_ru_uplink *uplink, int index, struct bb_error *error)
{
    const struct bb_cell_config *config = uplink->config;
    const struct bb_recording_writer_options output = {config, (int)radio->mtu, .first_slot = uplink->first_slot};
    if (radio->record_path &&
        (!(uplink->record = bb_recording_writer_create(radio->record_path, &config->cell, &output, error)) ||
         (config->cell.array && !(uplink->du = bb_recorded_du_create(radio->config, index, uplink->first_slot,
                                                                     uplink->emulator, uplink->record, error)))))
        return false;
    for (int nth = 0; uplink->sender && nth < bb_wire_radios(&config->fronthaul.wire); nth++)
        if (!open_sender(radio, uplink, index, nth, error))
            return false;
    return true;
}

/* It has one end of each link. */
static bool take_interface(const struct bb_radio *radio, struct bb_cell_config *config, struct bb_error *error)
{
    struct bb_wire *wire = &config->fronthaul.wire;
    if (!radio->interface || strlen(radio->interface) >= sizeof wire->interface)
        return bb_invalid(error, "cell '%s' has transport: ethernet; name the radio's end of the link with --interface",
                          config->name);
    snprintf(wire->interface, sizeof wire->interface, "%s", radio->interface);
    for (int i = 0; i < wire->radio_count; i++)
        memcpy(wire->radios[i].interface, wire->interface, sizeof wire->interface);
    return true;
}

static bool suit_cell(const struct bb_radio *radio, struct bb_cell_config *config, struct bb_error *error)
{
    const struct bb_wire *wire = &config->fronthaul.wire;
    if (radio->record_path && !bb_recording_writer_suit(radio->record_path, config, error))
        return false;
    if (radio->lost_radio >= 0 && config->cell.split != BB_SPLIT_7_2)
        return bb_invalid(error, "--lose-radio needs the packets of split 7.2, which cell '%s' does not send here",
                          config->name);
    if (radio->lost_radio >= bb_wire_radios(wire))
        return bb_invalid(error, "--lose-radio: cell '%s' has %d radio%s, counted from 0", config->name,
                          bb_wire_radios(wire), bb_plural(bb_wire_radios(wire)));
    if (radio->record_path)
        return true;
    if (config->cell.tdd_pattern[0] && !strchr(config->cell.tdd_pattern, 'U'))
        return bb_invalid(error, "cell '%s' has no U in its tdd_pattern, so there is nothing to send", config->name);
    if (wire->transport == BB_TRANSPORT_RFSIM)
        return bb_invalid(error, "cell '%s' has transport: rfsim, which is a radio itself; connect a software UE to it",
                          config->name);
    return wire->transport != BB_TRANSPORT_ETHERNET || take_interface(radio, config, error);
}

static bool add_ru(struct bb_radio *radio, int index, struct bb_error *error)
{
    const struct bb_cell_config *config = &radio->config->cells[index];
    struct bb_ru_uplink *uplink = &radio->rus[radio->count++].uplink;
    double slot_ns = (double)bb_cell_slot_ns(&config->cell) * (radio->record_path ? 1 : config->fronthaul.time_scale);
    *uplink = (struct bb_ru_uplink){
        .config = config,
        .first_slot = bb_max64(radio->first_slot, 0),
        .slots = radio->slots         ? radio->slots
                 : radio->seconds > 0 ? (int64_t)ceil(radio->seconds * BB_SECOND / slot_ns)
                 : radio->record_path ? DEFAULT_RECORDED_SLOTS
                                      : INT64_MAX,
        /* A host that cannot keep the pace sends fewer slots, rather than for longer. */
        .most_ns = radio->seconds > 0 ? (int64_t)((radio->seconds + 1) * BB_SECOND) : BB_NEVER,
    };
    if (!suit_cell(radio, &radio->config->cells[index], error))
        return false;
    if (!radio->record_path || config->cell.split == BB_SPLIT_7_2) {
        if (!(uplink->sender = bb_memory_zeros(sizeof *uplink->sender, error)))
            return false;
        uplink->sender->config = config;
    }
    return open_source(radio, uplink, index, error) && open_destination(radio, uplink, index, error);
}

/* After which the TDD pattern and the PRACH repeat. */
static int64_t period_slots(const struct bb_cell_config *config)
{
    const struct bb_prach_config *prach = &config->control.prach;
    int frames = config->control.has_prach
                     ? bb_prach_row(bb_prach_table_of(&config->cell, prach->table), prach->config_index)->period
                     : 0;
    return (int64_t)bb_max(frames, 2) * bb_cell_slots_per_frame(&config->cell);
}

/* The first slot is then one that is about to come, and for a recording has its place in that period. */
static void start_by_gps(struct bb_ru_uplink *uplink)
{
    const struct bb_cell_config *config = uplink->config;
    int64_t slot_ns = (int64_t)((double)bb_cell_slot_ns(&config->cell) * config->fronthaul.time_scale);
    const struct bb_wire *wire = &config->fronthaul.wire;
    struct bb_timescale_clues clues = {wire->system_timescale, .by_card = bb_timescale_by_card(wire->interface)};
    bb_set_system_timescale(bb_timescale_find(clues, bb_kernel_leap_seconds()).timescale);
    struct bb_air_clock clock = bb_air_clock_of_gps(wire, slot_ns, bb_gps_offset_ns(), bb_now_ns() + BB_SECOND / 2);
    int64_t period = uplink->replay ? period_slots(config) : 1;
    uplink->first_slot = clock.number + 1 + ((uplink->first_slot - clock.number - 1) % period + period) % period;
    uplink->start_ns = bb_air_clock_start(&clock, uplink->first_slot) - bb_n_ta_offset_scaled_ns(config);
}

/* Once the first slot is known. With category B, users that only weights can tell apart wait for those. */
static void plan_slots(const struct bb_radio *radio, struct bb_ru_uplink *uplink)
{
    const struct bb_cell_config *config = uplink->config;
    int work_slots = bb_ceil_div(config->deadline_us, (int)(bb_cell_slot_ns(&config->cell) / BB_US));
    bool waits = config->cell.array && bb_cell_uses_soundings(&config->cell) && !uplink->record;
    for (int i = 0; waits && i < config->user_count; i++)
        uplink->first_granted =
            bb_max64(uplink->first_granted, bb_first_srs_slot(config, config->users[i].rnti, uplink->first_slot) +
                                                bb_sounding_lag_slots(config) + work_slots);
    if (uplink->sender && uplink->replay)
        uplink->sender->shift = uplink->first_slot - uplink->replay_first;
    if (uplink->sender && radio->lost_radio >= 0)
        uplink->sender->outage = (struct bb_ru_outage){(int)radio->lost_radio, uplink->first_slot + radio->lost_after,
                                                       radio->lost_for ? radio->lost_for : INT64_MAX};
}

static FILE *stream_of(const struct bb_file *list)
{
    return list ? bb_file_stream(list) : NULL;
}

static bool add_downlink(const struct bb_radio *radio, struct bb_ru *ru, struct bb_error *error)
{
    const struct bb_ru_uplink *uplink = &ru->uplink;
    if (!uplink->port || !uplink->config->downlink.max_layers)
        return true;
    struct bb_emulator_options air = air_of(radio, (int)(uplink->config - radio->config->cells));
    const struct bb_ru_downlink_options options = {
        uplink->port, &air, uplink->first_slot, uplink->link, uplink->sender->outage, stream_of(radio->heard)};
    return (ru->downlink = bb_ru_downlink_start(&options, error)) != NULL;
}

bool bb_radio_open(struct bb_radio *radio, const char *config_path, struct bb_error *error)
{
    radio->config = bb_config_load(config_path, radio->record_path ? BB_CONFIG_OFFLINE : BB_CONFIG_LIVE, error);
    if (!radio->config)
        return false;
    int first = 0, end = radio->config->cell_count;
    if (radio->cell_name || radio->replay_path || radio->record_path) {
        first = bb_recording_cell(radio->config, radio->cell_name, error);
        end = first + 1;
    }
    for (int i = first; i < end; i++)
        if (first < 0 || !add_ru(radio, i, error))
            return false;
    if ((radio->blocks_path &&
         !(radio->blocks = bb_file_create_private(radio->blocks_path, "list of blocks", error))) ||
        (radio->heard_path && !(radio->heard = bb_file_create_private(radio->heard_path, "list of blocks", error))))
        return false;
    for (struct bb_ru *ru = radio->rus; ru < radio->rus + radio->count; ru++) {
        if (!radio->record_path && ru->uplink.config->fronthaul.wire.clock == BB_CLOCK_SYSTEM)
            start_by_gps(&ru->uplink);
        plan_slots(radio, &ru->uplink);
        if (!add_downlink(radio, ru, error))
            return false;
    }
    return true;
}

static void *run_ru(void *argument)
{
    struct bb_ru *ru = argument;
    const struct bb_ru_uplink *uplink = &ru->uplink;
    if (!bb_ru_uplink_run(&ru->uplink, &ru->error) ||
        (ru->downlink &&
         !bb_ru_downlink_finish(ru->downlink, uplink->first_slot + uplink->slots_done,
                                *uplink->stop ? 0 : bb_max64(uplink->end_ns, bb_now_ns()) + BB_SECOND, &ru->error)))
        *uplink->stop = true;
    return NULL;
}

bool bb_radio_run(struct bb_radio *radio, struct bb_error *error)
{
    if (radio->rus[0].uplink.slots == INT64_MAX && !radio->replay_path)
        bb_log(BB_LOG_INFO, "sending until interrupted");
    bool ok = true;
    int started = 0;
    for (struct bb_ru *ru = radio->rus; ok && started < radio->count; ru++, started += ok) {
        ru->uplink.stop = radio->stop;
        ru->uplink.blocks = stream_of(radio->blocks);
        ru->uplink.lists[0] = radio->blocks;
        ru->uplink.lists[1] = radio->heard;
        int failure = pthread_create(&ru->thread, NULL, run_ru, ru);
        ok = !failure || bb_fail(error, "cannot start a thread: %s", strerror(failure));
    }
    if (!ok)
        *radio->stop = true;
    for (struct bb_ru *ru = radio->rus; ru < radio->rus + started; ru++) {
        pthread_join(ru->thread, NULL);
        ru->finished = bb_error_check(&ru->error, error);
        ok &= ru->finished;
    }
    return ok;
}

/* After an error it replaces an earlier list only if sending had begun. */
static bool close_list(struct bb_file *list, bool ok, struct bb_error *error)
{
    struct bb_error later;
    if (list && (ok || bb_file_is_published(list)))
        ok &= bb_file_publish(list, ok ? error : &later);
    bb_file_close(list);
    return ok;
}

bool bb_radio_close(struct bb_radio *radio, bool ok, struct bb_error *error)
{
    for (int i = 0; i < radio->count; i++) {
        struct bb_ru_uplink *uplink = &radio->rus[i].uplink;
        /* A recording and its list of blocks are replaced together, or not at all. */
        ok = ok && (!uplink->record || !radio->blocks || bb_file_flush(radio->blocks, error));
        if (ok && uplink->record)
            ok = bb_recording_writer_finish(uplink->record, error);
        else
            bb_recording_writer_discard(uplink->record);
        bb_ru_downlink_destroy(radio->rus[i].downlink);
        bb_ru_port_close(uplink->port);
        bb_recorded_du_destroy(uplink->du);
        bb_side_channel_close(uplink->link);
        bb_recording_close(uplink->replay);
        bb_grants_file_close(uplink->grants);
        bb_emulator_destroy(uplink->emulator);
        if (uplink->sender)
            bb_ru_sender_free(uplink->sender);
        free(uplink->sender);
    }
    ok = close_list(radio->blocks, ok, error);
    ok = close_list(radio->heard, ok, error);
    bb_config_free(radio->config);
    return ok;
}
