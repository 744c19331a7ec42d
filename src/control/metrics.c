/* The daemon's counts in Prometheus's text format. docs/monitoring.md lists them. */
#include <stdlib.h>
#include <string.h>

#include "attach/attaches.h"
#include "base/clock.h"
#include "control/lockstep_report.h"
#include "control/radios_report.h"
#include "control/report.h"

enum scope { DAEMON, CELLS, MACS, RFSIMS, BEAMS, LOCKS, DOWNLINKS, DEVICES };

struct page {
    FILE *file;
    const struct bb_report *report;
    const struct bb_engine *engine;
    enum scope scope;
    const char *family;
    int next; /* of the scope's cells or devices */

    /* Of the one that is selected. */
    const char *owner; /* its name, or NULL for the daemon */
    const struct bb_live_cell *cell;
    const struct bb_cell_stats *stats;
    int device;
    const struct bb_device_stats *device_stats;
    const struct bb_sched_counts *counts;
};

static void write_label(FILE *file, char before, const char *label, const char *value)
{
    fprintf(file, "%c%s=\"", before, label);
    for (; *value; value++)
        if (*value == '\n')
            fputs("\\n", file);
        else
            fprintf(file, "%s%c", strchr("\\\"", *value) ? "\\" : "", *value);
    putc('"', file);
}

/* `label` may be NULL. */
static void write_sample(const struct page *page, const char *suffix, const char *label, const char *text, double value)
{
    fprintf(page->file, "bbpool_%s%s", page->family, suffix);
    if (page->owner)
        write_label(page->file, '{', page->scope == DEVICES ? "device" : "cell", page->owner);
    if (label)
        write_label(page->file, page->owner ? ',' : '{', label, text);
    fprintf(page->file, "%s %.15g\n", page->owner || label ? "}" : "", value);
}

static void write_count(const struct page *page, const char *label, const char *text, uint64_t count)
{
    write_sample(page, "", label, text, (double)count);
}

static void write_counter(const struct page *page, const char *label, const char *text,
                          const struct bb_counter *counter)
{
    write_count(page, label, text, bb_counter_get(counter));
}

static void write_buckets(const struct page *page, const struct bb_buckets *buckets, const struct bb_bounds *bounds)
{
    uint64_t count = 0;
    for (int i = 0; i <= bounds->count; i++) {
        char bound[32] = "+Inf";
        if (i < bounds->count)
            snprintf(bound, sizeof bound, "%g", (double)bounds->values[i] * bounds->unit);
        count += bb_counter_get(&buckets->counts[i]);
        write_sample(page, "_bucket", "le", bound, (double)count);
    }
    write_sample(page, "_sum", NULL, NULL, (double)(int64_t)bb_counter_get(&buckets->sum) * bounds->unit);
    write_sample(page, "_count", NULL, NULL, (double)count);
}

static bool select_cell(struct page *page, int index)
{
    const struct bb_live_cell *cell = page->cell = bb_live_cell(page->report->watch.live, index);
    page->owner = cell->config->name;
    page->stats = page->scope == DOWNLINKS ? bb_downlink_stats(cell) : bb_engine_cell_stats(page->engine, cell->place);
    return page->stats && (page->scope != BEAMS || cell->weights != BB_NONE) &&
           (page->scope != MACS || cell->requests) && (page->scope != RFSIMS || cell->port->lockstep) &&
           (page->scope != LOCKS || bb_watch_of(cell)->post);
}

static bool select_device(struct page *page, int place)
{
    if (!(bb_engine_devices(page->engine) >> place & 1))
        return false;
    page->device = place;
    page->owner = bb_engine_pool(page->engine)->devices[place]->name;
    page->device_stats = bb_engine_device_stats(page->engine, place);
    page->counts = bb_engine_counts(page->engine, place);
    return true;
}

/* A family's samples must follow each other. So this is called in a loop: it writes the family's heading, and then
 * selects each cell or device of the scope in turn. False after the last. */
static bool family(struct page *page, const char *type, const char *name, const char *help)
{
    if (page->next == 0)
        fprintf(page->file, "# HELP bbpool_%s %s\n# TYPE bbpool_%s %s\n", name, help, name, type);
    page->family = name;
    page->owner = NULL;
    int end = page->scope == DAEMON    ? 1
              : page->scope == DEVICES ? BB_MAX_DEVICES
                                       : bb_live_config(page->report->watch.live)->cell_count;
    while (page->next < end) {
        int index = page->next++;
        if (page->scope == DAEMON || (page->scope == DEVICES ? select_device : select_cell)(page, index))
            return true;
    }
    page->next = 0;
    return false;
}

static void write_refusals(const struct page *page, const struct bb_radio_port *port)
{
    for (enum bb_rx_counter i = BB_REFUSED_FIRST; i <= BB_REFUSED_LAST; i++)
        write_count(page, "reason", bb_rx_counter_name(i) + strlen("refused_"), bb_rx_count(port->rx, i));
}

static void write_drops(const struct page *page, const struct bb_live_cell *cell)
{
    struct bb_link_status link = cell->port->ops->link(cell->port);
    write_refusals(page, cell->port);
    write_count(page, "reason", "kernel", link.kernel_drops);
    write_count(page, "reason", "truncated", link.truncated);
}

static void write_powers(const struct page *page, const struct bb_cell_stats *stats, int antennas)
{
    for (int i = 0; i < antennas; i++) {
        char antenna[12];
        snprintf(antenna, sizeof antenna, "%d", i);
        if (stats->power[i] > 0)
            write_sample(page, "", "antenna", antenna, round(1000 * log10f(stats->power[i])) / 100);
    }
}

static void write_blocks(const struct page *page, const struct bb_cell_stats *stats)
{
    write_counter(page, "result", "ok", &stats->blocks_ok);
    write_counter(page, "result", "failed", &stats->blocks_failed);
    write_counter(page, "result", "given_up", &stats->blocks_given_up);
}

static void write_unsounded(const struct page *page)
{
    const struct bb_cell_stats *downlink = bb_downlink_stats(page->cell);
    write_count(page, "sounding", "none",
                bb_counter_get(&page->stats->blocks_unsounded) +
                    (downlink ? bb_counter_get(&downlink->blocks_unsounded) : 0));
    write_count(page, "sounding", "stale",
                bb_counter_get(&page->stats->blocks_stale) + (downlink ? bb_counter_get(&downlink->blocks_stale) : 0));
}

static void write_daemon(struct page *page)
{
    const struct bb_report *report = page->report;
    struct bb_output_counts output = bb_output_counts(report->watch.output);
    char reason[BB_REASON_SIZE];
    page->scope = DAEMON;
    while (family(page, "gauge", "build_info", "Always 1, with the version."))
        write_count(page, "version", BBPOOL_VERSION, 1);
    while (family(page, "gauge", "uptime_seconds", "Since the daemon was ready."))
        write_count(page, NULL, NULL, (uint64_t)((bb_now_ns() - report->started_ns) / BB_SECOND));
    while (family(page, "gauge", "health", "1 for the daemon's health."))
        for (enum bb_health i = 0, health = bb_watch_health(&report->watch, reason); i < BB_HEALTH_STOPPED; i++)
            write_count(page, "health", bb_health_name(i), i == health);
    while (family(page, "gauge", "output_fault", "1 for what keeps blocks from output.blocks."))
        for (enum bb_output_fault i = BB_OUTPUT_FINE + 1; i < BB_OUTPUT_FAULTS; i++)
            write_count(page, "fault", bb_output_fault_name(i), i == report->watch.output_fault);
    while (family(page, "gauge", "policy", "1 for the policy in effect."))
        for (enum bb_policy i = 0; i < BB_POLICIES; i++)
            write_count(page, "policy", bb_policy_names[i], i == bb_engine_tuning(page->engine)->policy);
    while (family(page, "counter", "reloads_total", "Reloads, applied or refused.")) {
        write_count(page, "result", "applied", report->reloads);
        write_count(page, "result", "refused", report->refused_reloads);
    }
    while (family(page, "gauge", "last_reload_successful", "0 while the last reload was refused."))
        write_count(page, NULL, NULL, !report->reload_error[0]);
    while (family(page, "counter", "device_faults_total", "Devices that were taken out."))
        write_count(page, NULL, NULL, report->watch.device_faults);
    while (family(page, "counter", "output_blocks_written_total", "Lines in output.blocks."))
        write_count(page, NULL, NULL, output.written);
    while (family(page, "counter", "output_blocks_dropped_total", "Lines that did not get there.")) {
        write_count(page, "reason", "queue_full", output.queue_full);
        write_count(page, "reason", "write_failed", output.write_failed);
    }
    while (family(page, "counter", "control_clients_displaced_total", "Clients that had to make room for others."))
        write_count(page, NULL, NULL, report->displaced_clients);
    while (family(page, "counter", "log_lines_left_out_total", "By the rate limit."))
        write_count(page, NULL, NULL, bb_log_left_out());
}

static void write_cells(struct page *page)
{
    page->scope = CELLS;
    while (family(page, "gauge", "cell_health", "1 for the cell's health."))
        for (enum bb_health i = 0; i < BB_HEALTHS; i++)
            write_count(page, "health", bb_health_name(i), i == bb_watch_of(page->cell)->health);
    while (family(page, "gauge", "cell_degraded", "1 for the cause while the cell is degraded."))
        for (enum bb_cause i = BB_CAUSE_NONE + 1; i < BB_CAUSES; i++)
            write_count(page, "cause", bb_cause_name(i), i == bb_watch_of(page->cell)->cause);
    while (family(page, "counter", "cell_degradations_total", "Times that the cell went from ok to degraded."))
        write_count(page, NULL, NULL, bb_watch_of(page->cell)->degradations);
    while (family(page, "gauge", "cell_deadline_seconds", "From a slot's end on the air, times time_scale."))
        write_sample(page, "", NULL, NULL,
                     page->cell->config->deadline_us * page->cell->config->fronthaul.time_scale * 1e-6);
    while (family(page, "counter", "slots_total", "Slots that were decoded, on time or late."))
        for (enum bb_outcome i = 0; i < BB_GIVEN_UP; i++)
            write_counter(page, "timing", bb_outcome_name(i), &page->stats->slots[i]);
    while (family(page, "counter", "slots_lost_total", "Slots with grants that were not decoded."))
        for (int i = 0; i < BB_LOST_REASONS; i++)
            write_count(page, "reason", bb_lost_name(i), bb_lost_slots(page->cell, i));
    while (family(page, "counter", "slots_incomplete_total", "Slots that went ahead with zeros for missing samples."))
        write_count(page, NULL, NULL, bb_rx_count(page->cell->port->rx, BB_SLOTS_INCOMPLETE));
    while (family(page, "counter", "slots_rerun_total", "Slots that were placed again after a device's fault."))
        write_counter(page, NULL, NULL, &page->stats->reruns);
    while (family(page, "counter", "blocks_total", "Transport blocks."))
        write_blocks(page, page->stats);
    while (family(page, "counter", "sic_saved_blocks_total", "Of the blocks that are ok, those that SIC has saved."))
        write_counter(page, NULL, NULL, &page->stats->blocks_saved);
    while (family(page, "counter", "sic_passes_total", "Passes of SIC that were worth making, by what became of them."))
        for (int i = 0; i < BB_SIC_OUTCOMES; i++)
            write_counter(page, "outcome", bb_sic_outcome_names[i], &page->stats->sic_passes[i]);
    while (family(page, "counter", "decoded_bytes_total", "Of the blocks whose CRC is right."))
        write_count(page, NULL, NULL, bb_counter_get(&page->stats->bits_ok) / 8);
    while (family(page, "histogram", "slot_latency_seconds", "From a slot's end on the air to its blocks."))
        write_buckets(page, &page->stats->latency, &bb_latency_bounds);
    while (family(page, "histogram", "slot_slack_seconds",
                  "From a slot's blocks to its deadline; negative if it was late."))
        write_buckets(page, &page->stats->slack, &bb_slack_bounds);
    while (family(page, "histogram", "block_sinr_db", "After the equaliser."))
        write_buckets(page, &page->stats->sinr, &bb_sinr_bounds);
    while (family(page, "gauge", "antenna_power_dbfs", "Of recent samples; 0 is a complex sample of full scale."))
        write_powers(page, page->stats, page->cell->config->cell.antennas);
    while (family(page, "counter", "srs_ports_total", "Soundings of one port, taken or lost.")) {
        write_counter(page, "result", "sounded", &bb_srs_stats(page->cell)->ports_sounded);
        write_counter(page, "result", "lost", &bb_srs_stats(page->cell)->ports_lost);
    }
    while (family(page, "counter", "blocks_unsounded_total",
                  "Blocks of either direction whose user had no fresh sounding."))
        write_unsounded(page);
}

static void write_fronthaul(struct page *page)
{
    page->scope = CELLS;
    while (family(page, "counter", "fronthaul_packets_total", "Datagrams, refused ones too."))
        write_count(page, NULL, NULL, bb_rx_count(page->cell->port->rx, BB_RX_PACKETS));
    while (family(page, "counter", "fronthaul_bytes_total", "Of those datagrams."))
        write_count(page, NULL, NULL, bb_rx_count(page->cell->port->rx, BB_RX_BYTES));
    while (family(page, "counter", "fronthaul_packets_dropped_total", "By the daemon or the kernel."))
        write_drops(page, page->cell);
    while (family(page, "counter", "radio_restarts_total", "New streams, and jumps in the slot numbers."))
        write_count(page, NULL, NULL, bb_rx_count(page->cell->port->rx, BB_RX_RESTARTS));
    while (family(page, "counter", "fronthaul_arrivals_total",
                  "Sections against the window Ta4, by the system's clock.")) {
        write_counter(page, "timing", "early", &page->cell->port->rx->arrivals.early);
        write_counter(page, "timing", "on_time", &page->cell->port->rx->arrivals.on_time);
        write_counter(page, "timing", "late", &page->cell->port->rx->arrivals.late);
    }
    while (family(page, "counter", "uplink_requests_total", "Uplink slots that the C-plane was to ask for.")) {
        write_counter(page, "result", "sent", &page->cell->tx[BB_UPLINK].sent);
        write_counter(page, "result", "held_up", &page->cell->tx[BB_UPLINK].unsent[BB_UNSENT_HELD_UP]);
        write_counter(page, "result", "no_buffer", &page->cell->tx[BB_UPLINK].unsent[BB_UNSENT_NO_BUFFER]);
        write_counter(page, "result", "network", &page->cell->tx[BB_UPLINK].unsent[BB_UNSENT_NETWORK]);
        write_counter(page, "result", "no_lock", &page->cell->tx[BB_UPLINK].unsent[BB_UNSENT_NO_LOCK]);
    }
}

static void write_beams(struct page *page)
{
    page->scope = BEAMS;
    while (
        family(page, "counter", "uplink_weights_late_total", "Slots whose weights were not there for the C-plane.")) {
        write_counter(page, "result", "replaced", &page->cell->tx[BB_UPLINK].without_weights);
        write_counter(page, "result", "too_late", &page->cell->tx[BB_UPLINK].unsent[BB_UNSENT_LATE]);
    }
    while (family(page, "histogram", "uplink_weights_slack_seconds", "From a slot's weights to the C-plane's window."))
        write_buckets(page, &bb_engine_cell_stats(page->engine, page->cell->weights)->slack, &bb_slack_bounds);
    while (family(page, "counter", "srs_packets_total", "Datagrams on the SRS's own eAxCs, refused ones too."))
        if (page->cell->srs_port)
            write_count(page, NULL, NULL, bb_rx_count(page->cell->srs_port->rx, BB_RX_PACKETS));
    while (family(page, "counter", "srs_packets_dropped_total", "Of those."))
        if (page->cell->srs_port)
            write_refusals(page, page->cell->srs_port);
}

static void write_numbered(const struct page *page, const char *label, int number, uint64_t count)
{
    char text[12];
    snprintf(text, sizeof text, "%d", number);
    write_count(page, label, text, count);
}

static void write_radios_and_queues(struct page *page)
{
    const struct bb_live *live = page->report->watch.live;
    page->scope = CELLS;
    while (family(page, "gauge", "radio_lost", "1 while the antennas of one of a cell's radios are left out."))
        for (int i = 0; i < page->cell->config->fronthaul.wire.radio_count; i++)
            write_numbered(page, "radio", i, bb_radio_is_lost(page->cell, i));
    while (
        family(page, "counter", "radio_slots_without_total", "Slots that were processed with nothing of that radio."))
        for (int i = 0; i < page->cell->config->fronthaul.wire.radio_count; i++)
            write_numbered(page, "radio", i, bb_counter_get(&page->cell->port->rx->radios[i].slots_without));
    page->scope = DAEMON;
    while (family(page, "counter", "receive_thread_packets_total", "That each receive thread has taken."))
        for (int i = 0; i < bb_live_config(live)->packets.receive_threads; i++)
            write_numbered(page, "thread", i, bb_fronthaul_thread_packets(bb_live_fronthaul(live), i));
}

static void write_rfsims(struct page *page)
{
    page->scope = RFSIMS;
    while (family(page, "gauge", "rfsim_ues", "UEs that are connected to the simulated radio."))
        write_counter(page, NULL, NULL, &page->cell->port->lockstep->ues);
    while (family(page, "counter", "rfsim_ues_ended_total", "UEs that have left, or were dropped or turned away."))
        for (enum bb_ue_end i = 0; i < BB_UE_ENDS; i++)
            write_counter(page, "reason", bb_ue_end_names[i], &page->cell->port->lockstep->ends[i]);
    while (family(page, "counter", "rfsim_air_seconds_total", "Simulated time."))
        write_sample(page, "", NULL, NULL, (double)bb_counter_get(&page->cell->port->lockstep->air_ns) / BB_SECOND);
    while (family(page, "counter", "rfsim_waited_seconds_total", "The wall clock's time, by what held the cell up."))
        for (enum bb_party i = 0; i < BB_PARTIES; i++)
            write_sample(page, "", "party", bb_party_names[i],
                         (double)bb_counter_get(&page->cell->port->lockstep->waited_ns[i]) / BB_SECOND);
}

static void write_locks(struct page *page)
{
    page->scope = LOCKS;
    while (family(page, "gauge", "cell_role", "1 for this daemon's role in a cell that has a lock."))
        for (enum bb_lock_role i = 0; i < BB_LOCK_ROLES; i++)
            write_count(page, "role", bb_lock_role_names[i], i == bb_watch_of(page->cell)->standing.role);
    while (family(page, "counter", "cell_takeovers_total", "Times that this daemon has taken the cell's lock."))
        for (int i = 0; i < BB_TAKEOVERS; i++)
            write_count(page, "reason", bb_takeover_names[i], bb_watch_of(page->cell)->standing.takeovers[i]);
}

static void write_macs(struct page *page)
{
    page->scope = MACS;
    while (family(page, "gauge", "mac_state", "1 for the cell's FAPI state."))
        for (enum bb_mac_state i = 0; i < BB_MAC_STATES; i++)
            write_count(page, "state", bb_mac_state_names[i], i == page->cell->requests->stats.state);
    while (family(page, "counter", "mac_events_total", "Connections, and the indications and PDUs that have passed."))
        for (int i = 0; i < BB_MAC_EVENTS; i++)
            write_counter(page, "event", bb_mac_event_names[i], &page->cell->requests->stats.events[i]);
    while (family(page, "counter", "mac_refusals_total", "Messages and PDUs that were refused."))
        for (int i = 0; i < BB_MAC_REFUSALS; i++)
            write_counter(page, "reason", bb_mac_refusal_names[i], &page->cell->requests->stats.refusals[i]);
    while (family(page, "counter", "attach_steps_total", "Steps of random access that have succeeded."))
        for (int i = 0; i < BB_ATTACH_STEPS; i++)
            write_counter(page, "step", bb_attach_step_names[i],
                          &bb_attaches_counts(page->cell->requests->attaches)->steps[i]);
    while (family(page, "counter", "attach_results_total", "Attempts at random access, by how they have ended."))
        for (int i = 0; i < BB_ATTACH_RESULTS; i++)
            write_counter(page, "result", bb_attach_result_names[i],
                          &bb_attaches_counts(page->cell->requests->attaches)->results[i]);
    while (family(page, "counter", "harq_events_total", "What became of transport blocks' soft bits."))
        for (int i = 0; i < BB_HARQ_EVENTS; i++)
            write_counter(page, "event", bb_harq_event_names[i], &page->stats->harq[i]);
}

static void write_downlinks(struct page *page)
{
    page->scope = DOWNLINKS;
    while (family(page, "counter", "downlink_slots_sent_total", "Slots that went out whole."))
        write_counter(page, NULL, NULL, &page->cell->tx[BB_DOWNLINK].sent);
    while (family(page, "counter", "downlink_slots_lost_total", "Slots with grants that did not."))
        for (int i = 0; i < BB_DOWNLINK_LOST_REASONS; i++)
            write_count(page, "reason", bb_downlink_lost_name(i), bb_downlink_lost_slots(page->cell, i));
    while (family(page, "counter", "downlink_blocks_total", "Transport blocks; ok if they were ready to send in time."))
        write_blocks(page, page->stats);
    while (family(page, "counter", "downlink_bytes_total", "Of the blocks that are ok."))
        write_count(page, NULL, NULL, bb_counter_get(&page->stats->bits_ok) / 8);
    while (family(page, "histogram", "downlink_slack_seconds", "From a slot's samples to its deadline."))
        write_buckets(page, &page->stats->slack, &bb_slack_bounds);
    while (family(page, "counter", "downlink_clipped_total", "Values of I or Q at full scale."))
        write_counter(page, NULL, NULL, &page->stats->clipped);
    while (family(page, "counter", "downlink_late_bursts_total", "Runs of packets that left after their window."))
        write_counter(page, NULL, NULL, &page->cell->tx[BB_DOWNLINK].late_bursts);
}

static void write_controls(struct page *page)
{
    for (enum bb_control_family id = 0; id < BB_CONTROL_FAMILIES; id++) {
        const struct bb_control_names *names = &bb_control_names[id];
        char name[32];
        snprintf(name, sizeof name, "%s_total", names->name);
        page->scope = names->direction == BB_UPLINK ? CELLS : DOWNLINKS;
        while (family(page, "counter", name, names->help))
            for (int i = 0; i < BB_CONTROL_RESULTS; i++)
                if (names->results[i])
                    write_counter(page, "result", names->results[i], &page->stats->control.counts[id][i]);
    }
    page->family = NULL;
    page->scope = CELLS;
    while (family(page, "counter", "prach_preambles_total", "That were found."))
        write_counter(page, NULL, NULL, &page->stats->control.preambles);
}

static void write_devices(struct page *page)
{
    page->scope = DEVICES;
    while (family(page, "gauge", "device_state", "1 for the device's state."))
        for (enum bb_device_state i = 0; i < BB_DEVICE_STATES; i++)
            write_count(page, "state", bb_device_state_name(i),
                        i == bb_engine_device_state(page->engine, page->device));
    while (family(page, "gauge", "device_units", "SMs, or worker threads."))
        write_count(page, NULL, NULL, (uint64_t)bb_engine_pool(page->engine)->devices[page->device]->profile.units);
    while (family(page, "counter", "device_slots_total", "Decoded slots that the device had a part in."))
        write_counter(page, NULL, NULL, &page->device_stats->slots);
    while (family(page, "counter", "device_busy_seconds_total",
                  "Its rate is the use of the device's units, links and launching thread."))
        for (enum bb_resource i = 0; i < BB_RESOURCES; i++)
            write_sample(page, "", "resource", bb_resource_name(i),
                         (double)bb_counter_get(&page->device_stats->busy_ns[i]) * 1e-9);
    while (family(page, "counter", "device_link_bytes_total", "Moved from the host, to the host, and to peers."))
        for (int i = 0; i < BB_ROUTES; i++)
            write_counter(page, "resource", bb_resource_name((enum bb_resource)i), &page->device_stats->bytes[i]);
    while (family(page, "counter", "device_run_seconds_total",
                  "By type of instruction. A GPU's is estimated from a sample of its launches."))
        for (bb_stage_id i = 0; i < BB_STAGES; i++)
            write_sample(page, "", "type", bb_stage(i)->name,
                         (double)bb_counter_get(&page->device_stats->run_ns[i]) * 1e-9);
    while (family(page, "counter", "scheduler_decisions_total", "Launches, by the step of LROC that made them."))
        for (enum bb_step i = 0; i < BB_STEPS; i++)
            write_counter(page, "step", bb_step_name(i), &page->counts->issued[i]);
    while (family(page, "counter", "scheduler_cases_total",
                  "How the units that work could fill compared with those free."))
        for (enum bb_case i = 0; i < BB_CASES; i++)
            write_counter(page, "case", bb_case_name(i), &page->counts->cases[i]);
    while (family(page, "counter", "device_transfers_total", "Between devices, in the slots that this one led."))
        for (enum bb_transfer i = 0; i < BB_TRANSFERS; i++)
            write_counter(page, "kind", bb_transfer_name(i), &page->counts->transfers[i]);
    while (family(page, "counter", "device_missing_pieces_total", "That the device waited for in vain."))
        write_counter(page, NULL, NULL, &page->counts->missing_pieces);
}

char *bb_report_metrics(const struct bb_report *report)
{
    char *text = NULL;
    size_t length;
    struct page page = {open_memstream(&text, &length), report, .engine = bb_live_engine(report->watch.live)};
    if (!page.file)
        return NULL;
    write_daemon(&page);
    write_cells(&page);
    write_fronthaul(&page);
    write_radios_and_queues(&page);
    write_beams(&page);
    write_rfsims(&page);
    write_locks(&page);
    write_macs(&page);
    write_downlinks(&page);
    write_controls(&page);
    write_devices(&page);
    if (fclose(page.file) == 0)
        return text;
    free(text);
    return NULL;
}
