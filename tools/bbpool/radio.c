/* `bbpool radio`. */
#include <inttypes.h>

#include "emulator/radio.h"
#include "tools/bbpool/commands.h"

static struct bb_radio given = {.channel_name = "TDLA30",
                                .first_slot = -1,
                                .seed = 1,
                                .lost_radio = -1,
                                .air = {.snr_db = 30, .inr_db = 10, .channel.timing_ns = 100}};

static bool check_options(struct bb_radio *radio, struct bb_error *error)
{
    if (radio->replay_path && (radio->record_path || radio->grants_path || radio->blocks_path))
        return bb_invalid(error, "--replay sends a recording as it is; it excludes --record, --grants and --blocks");
    if (radio->grants_path && !radio->record_path)
        return bb_invalid(error, "--grants needs --record, since the daemon takes its grants from uplink.users");
    if (radio->record_path && radio->link.loss + radio->link.reorder + radio->link.duplicate > 0)
        return bb_invalid(error,
                          "--loss, --reorder and --duplicate act on packets that are sent, and --record sends none");
    if (radio->heard_path && (radio->record_path || radio->replay_path))
        return bb_invalid(error, "--heard needs emulated users and a daemon; it excludes --record and --replay");
    if (radio->lost_radio < 0 && (radio->lost_after || radio->lost_for))
        return bb_invalid(error, "--lose-after and --lose-for need --lose-radio");
    if (radio->slots && radio->seconds > 0)
        return bb_invalid(error, "give --slots or --seconds, not both");
    return bb_channel_model_named(radio->channel_name, &radio->air.channel.model, error);
}

static void print_uplink_control(const struct bb_ru_uplink *uplink)
{
    if (uplink->pucchs_sent || uplink->preambles_sent)
        printf("  and %" PRId64 " PUCCH%s, %" PRId64 " preamble%s\n", uplink->pucchs_sent,
               bb_plural(uplink->pucchs_sent), uplink->preambles_sent, bb_plural(uplink->preambles_sent));
}

/* Nothing, if all was well. */
static void print_refusals(const struct bb_ru_port *port, enum bb_direction direction)
{
    if (!port || !port->cplanes[direction])
        return;
    const struct bb_ru_counts *counts = bb_ru_cplane_counts(port->cplanes[direction]);
    int printed = 0;
    for (enum bb_ru_refusal refusal = 0; refusal < BB_RU_REFUSALS; refusal++)
        if (counts->refused[refusal])
            printf("%s%" PRId64 " %s", printed++ ? ", " : "  messages refused: ", counts->refused[refusal],
                   bb_ru_refusal_name(refusal));
    fputs(printed ? "\n" : "", stdout);
    if (counts->unknown_beams)
        printf("  bundles with a beam whose weights never came: %" PRId64 "\n", counts->unknown_beams);
}

static void print_uplink(const struct bb_ru_uplink *uplink)
{
    const struct bb_cell_config *config = uplink->config;
    if (uplink->reached_end)
        bb_recording_report(uplink->replay);
    if (uplink->record) {
        printf("cell %s: recorded %" PRId64 " slot%s with %" PRId64 " block%s\n", config->name, uplink->slots_done,
               bb_plural(uplink->slots_done), uplink->blocks_sent, bb_plural(uplink->blocks_sent));
        print_uplink_control(uplink);
        return;
    }
    struct bb_sender_counts packets = bb_ru_sender_counts(uplink->sender);
    printf("cell %s: sent %" PRId64 " uplink slot%s", config->name, uplink->slots_sent, bb_plural(uplink->slots_sent));
    if (uplink->emulator)
        printf(" with %" PRId64 " block%s", uplink->blocks_sent, bb_plural(uplink->blocks_sent));
    printf(" in %.3f s, at most %.1f ms behind the pace; %" PRIu64 " packets, %" PRIu64 " dropped on purpose\n",
           (double)uplink->elapsed_ns * 1e-9, (double)uplink->most_behind_ns * 1e-6, packets.sent, packets.dropped);
    print_uplink_control(uplink);
    print_refusals(uplink->port, BB_UPLINK);
    if (packets.refused)
        bb_log(BB_LOG_WARNING, "cell %s: %s refused packets; is bbpoold running?", config->name,
               config->fronthaul.listen.text);
}

static void print_downlink_control(const struct bb_control_totals *totals)
{
    static const char *const names[BB_CHANNELS] = {[BB_SSB] = "SSB", [BB_PDCCH] = "PDCCH", [BB_CSI_RS] = "CSI-RS"};
    for (int id = 0; id < BB_CHANNELS; id++)
        if (totals[id].heard)
            printf("  %s: %" PRId64 " heard, %" PRId64 " wrong\n", names[id], totals[id].heard, totals[id].wrong);
}

static void print_downlink(const struct bb_ru_uplink *uplink, struct bb_downlink_totals totals)
{
    const struct bb_cell_config *config = uplink->config;
    printf("cell %s: heard %" PRId64, config->name, totals.whole);
    if (!uplink->link)
        printf(" of %" PRId64, totals.due);
    printf(" downlink slot%s; %" PRId64 " came in part, and %" PRId64 " faster than the users decode\n",
           bb_plural(uplink->link ? totals.whole : totals.due), totals.incomplete, totals.undecoded);
    const struct bb_arrivals *arrivals = totals.arrivals;
    if (bb_arrivals_total(arrivals))
        printf("  against t1a_up_us: %" PRIu64 " packets early, %" PRIu64 " on time, %" PRIu64 " late; %" PRId64
               " C-plane messages\n",
               bb_counter_get(&arrivals->early), bb_counter_get(&arrivals->on_time), bb_counter_get(&arrivals->late),
               totals.control_messages);
    print_refusals(uplink->port, BB_DOWNLINK);
    print_downlink_control(totals.control);
    for (int i = 0; i < config->downlink.user_count; i++) {
        const struct bb_ue_totals *user = &totals.users[i];
        printf("  RNTI %d: %" PRId64 " block%s, %" PRId64 " failed, %" PRId64 " wrong", config->downlink.users[i].rnti,
               user->blocks, bb_plural(user->blocks), user->failed, user->wrong);
        if (user->blocks)
            printf(", %.2f Mbit right, SINR %.1f dB", (double)user->bits * 1e-6, user->sinr_db / (double)user->blocks);
        putchar('\n');
    }
}

static bool run(char *const *operands, struct bb_error *error)
{
    bool ok = check_options(&given, error) && bb_radio_open(&given, operands[0], error);
    if (ok) {
        given.stop = bb_catch_interrupts(SA_RESTART | SA_RESETHAND);
        ok = bb_radio_run(&given, error);
    }
    for (const struct bb_ru *ru = given.rus; ru < given.rus + given.count; ru++) {
        if (ru->finished)
            print_uplink(&ru->uplink);
        if (ru->finished && ru->downlink)
            print_downlink(&ru->uplink, bb_ru_downlink_totals(ru->downlink));
    }
    return bb_radio_close(&given, ok, error);
}

static const struct bb_option options[] = {
    {"cell", "NAME", "play only this cell (all; with --replay or --record, the first)", .text = &given.cell_name},
    {"seconds", "S", "stop after this long (when interrupted)", .real = &given.seconds, .low = 1e-6, .high = 1e7},
    {"slots", "N", "or after this many slots, uplink or not", .whole = &given.slots, .low = 1, .high = 1e12},
    {"first-slot", "N", "begin here, from slot 0 of frame 0", .whole = &given.first_slot, .high = BB_MAX_FIRST_SLOT},
    {"snr", "DB", "of one layer, per antenna and resource element (30)", .real = &given.air.snr_db, .low = -200,
     .high = 200},
    {"channel", "NAME", "TDLA30 (the default), TDLB100, TDLC300, flat or awgn", .text = &given.channel_name},
    {"doppler-hz", "HZ", "of the fading (0)", .real = &given.air.channel.doppler_hz, .high = 1e4},
    {"offset-hz", "HZ", "the users' frequency offset (0)", .real = &given.air.channel.offset_hz, .low = -1e4,
     .high = 1e4},
    {"delay-ns", "NS", "how late the users arrive (0)", .real = &given.air.channel.delay_ns, .low = -1e5, .high = 1e5},
    {"timing-ns", "NS", "with sounding: each user's own delay, within plus or minus this (100)",
     .real = &given.air.channel.timing_ns, .high = 1e5},
    BB_INTERFERER_OPTIONS(&given.air),
    {"seed", "N", "of blocks, channels, noise and packet loss (1)", .whole = &given.seed, .high = 1e15},
    {"blocks", "FILE", "write the blocks that were sent there", .text = &given.blocks_path},
    {"heard", "FILE", "write the downlink blocks that the users decoded there", .text = &given.heard_path},
    {"replay", "FILE", "send a SigMF recording or a capture instead of random blocks", .text = &given.replay_path},
    {"record", "FILE", "write a .sigmf-meta or .pcap instead of sending (of 20 slots)", .text = &given.record_path},
    {"grants", "FILE", "with --record: each slot's grants, in place of uplink.users", .text = &given.grants_path},
    {"loss", "P", "the share of packets to drop, from 0 to 1", .real = &given.link.loss, .high = 1},
    {"reorder", "P", "the share to send late", .real = &given.link.reorder, .high = 1},
    {"duplicate", "P", "the share to send twice", .real = &given.link.duplicate, .high = 1},
    {"lose-radio", "N", "this one of fronthaul.radios, from 0, falls silent", .whole = &given.lost_radio,
     .high = BB_MAX_RADIOS - 1},
    {"lose-after", "N", "that many slots after the first (0)", .whole = &given.lost_after, .high = 1e12},
    {"lose-for", "N", "and for this many (for good)", .whole = &given.lost_for, .low = 1, .high = 1e12},
    {"interface", "NAME", "with transport: ethernet, the radio's end of the link", .text = &given.interface},
    {"mtu", "BYTES", "of the network (fronthaul.mtu)", .whole = &given.mtu, .low = BB_SENDER_MIN_MTU,
     .high = BB_SENDER_MAX_MTU},
    {0},
};

const struct bb_command bb_radio_command = {
    .name = "bbpool radio",
    .usage = "CONFIG [OPTIONS]",
    .about = "Stands in for the radios and their users: sends each cell's uplink slots to its\n"
             "fronthaul.listen, at the pace of its time_scale, and decodes the downlink that comes back.",
    .options = options,
    .operands = {1, 1},
    .run = run,
};
