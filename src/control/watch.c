#include "control/watch.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "control/radios_report.h"

static const int64_t WARNING_PERIOD_NS = 5 * BB_SECOND;

const char *bb_radio_state_name(enum bb_radio_state state)
{
    static const char *const names[] = {"waiting", "receiving", "silent"};
    return names[state];
}

const char *bb_health_name(enum bb_health health)
{
    static const char *const names[BB_HEALTHS] = {"ok", "degraded", "stopped", "standby"};
    return names[health];
}

const char *bb_cause_name(enum bb_cause cause)
{
    static const char *const names[BB_CAUSES] = {NULL,       "link", "radio", "lost_slots", "downlink",
                                                 "sounding", "mac",  "crc",   "lock"};
    return names[cause];
}

const char *bb_output_fault_name(enum bb_output_fault fault)
{
    static const char *const names[BB_OUTPUT_FAULTS] = {NULL, "write_failed", "stalled", "queue_full"};
    return names[fault];
}

const char *bb_lost_name(int reason)
{
    static const char *const names[] = {"missing", "no_buffer", "stopped"};
    return reason < BB_LOSSES ? bb_loss_name((enum bb_loss)reason) : names[reason - BB_LOSSES];
}

static const struct bb_cell_stats *stats_of(const struct bb_live_cell *cell)
{
    return bb_engine_cell_stats(bb_live_engine(cell->live), cell->place);
}

uint64_t bb_lost_slots(const struct bb_live_cell *cell, int reason)
{
    static const enum bb_rx_counter counters[] = {BB_SLOTS_MISSING, BB_SLOTS_NO_BUFFER, BB_SLOTS_STOPPED};
    return reason < BB_LOSSES ? bb_counter_get(&stats_of(cell)->losses[reason])
                              : bb_rx_count(cell->port->rx, counters[reason - BB_LOSSES]);
}

const struct bb_cell_stats *bb_srs_stats(const struct bb_live_cell *cell)
{
    return cell->srs == BB_NONE ? stats_of(cell) : bb_engine_cell_stats(bb_live_engine(cell->live), cell->srs);
}

static uint64_t late_weights(const struct bb_live_cell *cell)
{
    const struct bb_tx_stats *tx = &cell->tx[BB_UPLINK];
    return bb_counter_get(&tx->without_weights) + bb_counter_get(&tx->unsent[BB_UNSENT_LATE]);
}

const struct bb_cell_stats *bb_downlink_stats(const struct bb_live_cell *cell)
{
    return cell->downlink == BB_NONE ? NULL : bb_engine_cell_stats(bb_live_engine(cell->live), cell->downlink);
}

const struct bb_cell_stats *bb_direction_stats(const struct bb_live_cell *cell, enum bb_direction direction)
{
    return direction == BB_UPLINK ? stats_of(cell) : bb_downlink_stats(cell);
}

const char *bb_downlink_lost_name(int reason)
{
    static const char *const names[BB_UNSENT_REASONS] = {"late",    "no_buffer", "unsounded",
                                                         "held_up", "network",   "no_lock"};
    return reason < BB_LOSSES ? bb_loss_name((enum bb_loss)reason) : names[reason - BB_LOSSES];
}

uint64_t bb_downlink_lost_slots(const struct bb_live_cell *cell, int reason)
{
    if (cell->downlink == BB_NONE)
        return 0;
    return bb_counter_get(reason < BB_LOSSES ? &bb_downlink_stats(cell)->losses[reason]
                                             : &cell->tx[BB_DOWNLINK].unsent[reason - BB_LOSSES]);
}

int bb_users_with(const struct bb_live_cell *cell, enum bb_freshness freshness, int rntis[BB_DIRECTIONS * BB_MAX_USERS])
{
    const int users[BB_DIRECTIONS] = {cell->config->user_count, cell->config->downlink.user_count};
    int count = 0;
    for (enum bb_direction direction = 0; direction < BB_DIRECTIONS; direction++) {
        const struct bb_cell_stats *stats = bb_direction_stats(cell, direction);
        for (int i = 0; stats && i < users[direction]; i++) {
            struct bb_user_freshness user = atomic_load(&stats->freshness[i]);
            int seen = 0;
            while (seen < count && rntis[seen] != user.rnti)
                seen++;
            if (seen == count && user.freshness == freshness)
                rntis[count++] = user.rnti;
        }
    }
    return count;
}

const struct bb_cell_watch *bb_watch_of(const struct bb_live_cell *cell)
{
    static const struct bb_cell_watch unseen = {.health = BB_HEALTH_DEGRADED, .sinr_db = NAN};
    return cell->watch ? cell->watch : &unseen;
}

/* Such packets are no trouble as long as the cell's own come. */
static bool is_foreign(enum bb_rx_counter counter)
{
    return counter == BB_REFUSED_OTHER_RADIO || counter == BB_REFUSED_OTHER_VLAN || counter == BB_REFUSED_OTHER_CHANNEL;
}

/* Neither a MAC nor periodic control channels need use every slot that the radio sends, and the C-plane asks for some
 * only to hear from it. */
static bool is_ungranted(const struct bb_live_cell *cell, enum bb_rx_counter counter)
{
    return (cell->config->cell.has_mac || bb_control_has(&cell->config->control, BB_UPLINK) ||
            cell->port->uplink_notice_ns) &&
           counter == BB_REFUSED_UNWANTED;
}

static void take_counts(const struct bb_live_cell *cell, struct bb_cell_watch *watch, int64_t now_ns)
{
    uint64_t most_refused = 0, air_ns = cell->port->lockstep ? bb_counter_get(&cell->port->lockstep->air_ns) : 0;
    watch->heard_ns = air_ns > watch->air_ns ? now_ns : watch->heard_ns;
    watch->air_ns = air_ns;
    for (enum bb_rx_counter i = 0; i < BB_RX_COUNTERS; i++) {
        uint64_t more = bb_rx_count(cell->port->rx, i) - watch->counts[i];
        watch->counts[i] += more;
        if (more && i >= BB_SLOTS_FIRST && i <= BB_SLOTS_LAST)
            watch->heard_ns = now_ns;
        if (more && i != BB_SLOTS_INCOMPLETE && i != BB_SLOTS_MISSING && i >= BB_SLOTS_FIRST && i <= BB_SLOTS_LAST)
            watch->whole_ns = now_ns;
        if (more && i == BB_RX_RESTARTS)
            watch->restarted_ns = now_ns;
        /* On a shared link, packets that nearly fit the cell say more than any number of other radios' packets. */
        uint64_t weight = is_foreign(i) ? (uint64_t)(more > 0) * (i == BB_REFUSED_OTHER_VLAN ? 2 : 1) : 3 * more;
        if (weight > most_refused && i >= BB_REFUSED_FIRST && i <= BB_REFUSED_LAST) {
            most_refused = weight;
            watch->refusal = i;
            watch->refused_ns = now_ns;
        }
    }
}

/* Two of the longest TDD periods, and no less than a second. */
static int64_t span_of(const struct bb_live_cell *cell)
{
    return (int64_t)fmax(40.0 * BB_MS * cell->config->fronthaul.time_scale, BB_SECOND);
}

static void look_at_traffic(const struct bb_live_cell *cell, struct bb_cell_watch *watch, int64_t now_ns)
{
    const struct bb_cell_stats *stats = stats_of(cell);
    bool has_mac = cell->config->cell.has_mac;
    struct bb_crc_counts counts = {bb_counter_get(&stats->blocks_ok), bb_counter_get(&stats->blocks_failed),
                                   bb_counter_get(&stats->blocks_undetected)};
    bb_crc_watch_look(&watch->crcs, counts, has_mac, now_ns, span_of(cell));
    if (has_mac)
        bb_mac_watch_look(&watch->mac, cell->requests ? &cell->requests->stats : NULL, now_ns, span_of(cell));
    else
        watch->mac = (struct bb_mac_watch){0};
}

/* Writes a reason, and is its cause. */
#define BECAUSE(cause, ...) (snprintf(reason, size, __VA_ARGS__), cause)

/* Of a cell whose radio is heard. */
static enum bb_cause find_traffic_fault(const struct bb_live_cell *cell, const struct bb_cell_watch *watch,
                                        char *reason, size_t size)
{
    int stale[BB_DIRECTIONS * BB_MAX_USERS], stale_count = bb_users_with(cell, BB_SOUNDING_STALE, stale);
    if (watch->downlink_losing_to)
        return BECAUSE(BB_CAUSE_DOWNLINK, "most of its downlink slots are lost (%s)", watch->downlink_losing_to);
    if (watch->mac.fault)
        return BECAUSE(BB_CAUSE_MAC, "%s", watch->mac.fault);
    if (stale_count)
        return BECAUSE(BB_CAUSE_SOUNDING, "the sounding of RNTI %d%s is stale", stale[0],
                       stale_count > 1 ? " and others" : "");
    return watch->crcs.fault ? BECAUSE(BB_CAUSE_CRC, "%s", watch->crcs.fault) : BB_CAUSE_NONE;
}

static const char *standstill_reason(const struct bb_lockstep *steps)
{
    enum bb_party party = atomic_load(&steps->waits_for);
    return party == BB_PARTY_UE    ? "its simulated time stands still, waiting for a UE"
           : party == BB_PARTY_MAC ? "its simulated time stands still, waiting for the MAC"
                                   : "its simulated time stands still, waiting for the pool";
}

static enum bb_cause find_fault(const struct bb_live_cell *cell, struct bb_cell_watch *watch, int64_t now_ns,
                                char *reason, size_t size)
{
    int64_t since_ns = now_ns - span_of(cell);
    watch->state = !watch->heard_ns             ? BB_RADIO_WAITING
                   : watch->heard_ns > since_ns ? BB_RADIO_RECEIVING
                                                : BB_RADIO_SILENT;
    const struct bb_wire *wire = &cell->config->fronthaul.wire;
    bool receiving = watch->state == BB_RADIO_RECEIVING, refusing = watch->refused_ns && watch->refused_ns > since_ns;
    const char *refusal = bb_rx_counter_name(watch->refusal);
    char seen[160] = "";
    if (refusing)
        cell->port->ops->explain(cell->port, watch->refusal, seen, sizeof seen);
    struct bb_link_status link =
        wire->transport == BB_TRANSPORT_ETHERNET ? cell->port->ops->link(cell->port) : (struct bb_link_status){0};
    if ((watch->link_fault = link.fault))
        return BECAUSE(BB_CAUSE_LINK, "interface %s %s", link.interface ? link.interface : wire->interface, link.fault);
    if (receiving && bb_describe_lost_radios(cell, reason, size))
        return BB_CAUSE_RADIO;
    if (watch->weights_are_late)
        return BECAUSE(BB_CAUSE_LOST_SLOTS, "most of its uplink's weights are late; raise uplink.weights_lead_us");
    if (receiving && watch->whole_ns <= since_ns && seen[0] && !is_foreign(watch->refusal))
        return BECAUSE(BB_CAUSE_RADIO, "no slot comes whole (%s): %s", refusal, seen);
    if (receiving && watch->losing_to)
        return BECAUSE(BB_CAUSE_LOST_SLOTS, "most of its slots are lost (%s)", watch->losing_to);
    if (watch->downlink_losing_to == bb_downlink_lost_name(BB_LOSSES + BB_UNSENT_NETWORK) && bb_downlink_stats(cell))
        return BECAUSE(BB_CAUSE_DOWNLINK, "its downlink cannot be sent: %s",
                       strerror(cell->tx[BB_DOWNLINK].network_error));
    if (watch->state == BB_RADIO_SILENT && cell->port->lockstep)
        return BECAUSE(cell->port->lockstep->waits_for == BB_PARTY_MAC ? BB_CAUSE_MAC : BB_CAUSE_RADIO, "%s",
                       standstill_reason(cell->port->lockstep));
    if (!receiving && refusing)
        return BECAUSE(BB_CAUSE_RADIO, "packets come, but none is taken (%s)%s%s", refusal, seen[0] ? ": " : "", seen);
    if (!receiving)
        return BECAUSE(BB_CAUSE_RADIO, watch->state == BB_RADIO_WAITING ? "no radio has been heard yet"
                                                                        : "its radio has fallen silent");
    enum bb_cause cause = find_traffic_fault(cell, watch, reason, size);
    return !cause && watch->restarted_ns && watch->restarted_ns > since_ns
               ? BECAUSE(BB_CAUSE_RADIO, "its radio has restarted")
               : cause;
}

/* What is wrong with the lock comes first, and a cell that stands by expects nothing of its radio. */
static enum bb_cause weigh_lock(const struct bb_cell_watch *watch, enum bb_cause cause, char *reason, size_t size)
{
    const struct bb_standing *standing = &watch->standing;
    if (standing->trouble[0]) {
        bb_text_escape(reason, size, standing->trouble);
        return BB_CAUSE_LOCK;
    }
    if (!bb_holds_lock(standing->role))
        return BECAUSE(BB_CAUSE_NONE, "%s", "");
    return bb_fence_now_ns() < atomic_load(&watch->post->claim.fence.until_ns) || standing->role != BB_LOCK_ACTIVE
               ? cause
               : BECAUSE(BB_CAUSE_LOCK, "its lock was not renewed in time, so it sends nothing");
}

static void update_health(const struct bb_live_cell *cell, struct bb_cell_watch *watch, int64_t now_ns)
{
    char reason[sizeof watch->reason] = "";
    take_counts(cell, watch, now_ns);
    look_at_traffic(cell, watch, now_ns);
    enum bb_cause cause = find_fault(cell, watch, now_ns, reason, sizeof reason);
    if (watch->post)
        cause = weigh_lock(watch, cause, reason, sizeof reason);
    bool stands_by = watch->post && !bb_holds_lock(watch->standing.role);
    enum bb_health health = atomic_load(&cell->stopped) ? BB_HEALTH_STOPPED
                            : reason[0]                 ? BB_HEALTH_DEGRADED
                            : stands_by                 ? BB_HEALTH_STANDBY
                                                        : BB_HEALTH_OK;
    if (health != BB_HEALTH_DEGRADED)
        reason[0] = '\0';
    /* No radio can have been heard at the very first look, which is no cause for a warning. */
    if (health == BB_HEALTH_DEGRADED && strncmp(reason, watch->reason, strcspn(reason, ":") + 1) != 0)
        bb_log(watch->heard_ns || watch->refused_ns || watch->link_fault ? BB_LOG_WARNING : BB_LOG_INFO,
               "cell %s is degraded: %s", cell->config->name, reason);
    else if (health != watch->health)
        bb_log(BB_LOG_INFO, "cell %s is %s%s", cell->config->name, health == BB_HEALTH_STANDBY ? "on " : "",
               bb_health_name(health));
    watch->degradations += health == BB_HEALTH_DEGRADED && watch->health == BB_HEALTH_OK;
    watch->health = health;
    watch->cause = health == BB_HEALTH_DEGRADED ? cause : BB_CAUSE_NONE;
    memcpy(watch->reason, reason, strlen(reason) + 1);
}

/* How far a count has grown, which is then remembered. */
static double growth(uint64_t *last, uint64_t count)
{
    int64_t more = (int64_t)(count - *last);
    *last = count;
    return (double)more;
}

/* The slots before the first sounding are none, nor those that another daemon sends during a handover. A stale sounding
 * and a lapsed lock are causes of their own. */
static bool is_fault(int reason)
{
    return reason != BB_LOSSES + BB_UNSENT_UNSOUNDED && reason != BB_LOSSES + BB_UNSENT_NO_LOCK;
}

static void rate_downlink(const struct bb_live_cell *cell, struct bb_cell_watch *watch, double seconds)
{
    const struct bb_cell_stats *stats = bb_downlink_stats(cell);
    double most = fmax(growth(&watch->sent, stats ? bb_counter_get(&cell->tx[BB_DOWNLINK].sent) : 0), 0);
    watch->sent_per_s = most / seconds;
    watch->downlink_mbit_per_s =
        fmax(growth(&watch->downlink_bits, stats ? bb_counter_get(&stats->bits_ok) : 0), 0) * 1e-6 / seconds;
    watch->unsent_per_s = 0;
    watch->downlink_losing_to = NULL;
    for (int reason = 0; reason < BB_DOWNLINK_LOST_REASONS; reason++) {
        double more = fmax(growth(&watch->unsent[reason], bb_downlink_lost_slots(cell, reason)), 0);
        watch->unsent_per_s += more / seconds;
        if (more > most && is_fault(reason)) {
            most = more;
            watch->downlink_losing_to = bb_downlink_lost_name(reason);
        }
    }
}

static void rate_weights(const struct bb_live_cell *cell, struct bb_cell_watch *watch)
{
    const struct bb_tx_stats *tx = &cell->tx[BB_UPLINK];
    double all = growth(&watch->weights, bb_counter_get(&tx->sent) + bb_counter_get(&tx->unsent[BB_UNSENT_LATE]));
    double late = growth(&watch->late_weights, late_weights(cell));
    watch->weights_are_late = all > 0 ? 2 * late > all : watch->weights_are_late && cell->weights != BB_NONE;
}

static void rate_controls(const struct bb_live_cell *cell, struct bb_cell_watch *watch, double seconds)
{
    for (enum bb_control_family family = 0; family < BB_CONTROL_FAMILIES; family++) {
        const struct bb_cell_stats *stats = bb_direction_stats(cell, bb_control_names[family].direction);
        uint64_t sum = 0;
        for (int result = 0; stats && result < BB_CONTROL_RESULTS; result++)
            sum += bb_counter_get(&stats->control.counts[family][result]);
        watch->control_per_s[family] = fmax(growth(&watch->controls[family], sum), 0) / seconds;
    }
}

static void rate_cell(const struct bb_live_cell *cell, struct bb_cell_watch *watch, double seconds)
{
    const struct bb_cell_stats *stats = stats_of(cell);
    uint64_t late = bb_counter_get(&stats->slots[BB_LATE]), misses = late;
    double decoded = growth(&watch->slots, bb_counter_get(&stats->slots[BB_ON_TIME]) + late), most = decoded;
    watch->losing_to = NULL;
    for (int reason = 0; reason < BB_LOST_STOPPED; reason++) {
        double more = growth(&watch->lost[reason], bb_lost_slots(cell, reason));
        misses += watch->lost[reason];
        /* When a radio comes back, all the slots of its silence count as missing at once, so those are left out. */
        if (more > most && reason != BB_LOST_MISSING) {
            most = more;
            watch->losing_to = bb_lost_name(reason);
        }
    }
    rate_downlink(cell, watch, seconds);
    rate_weights(cell, watch);
    rate_controls(cell, watch, seconds);
    watch->speed = fmax(growth(&watch->rated_air_ns, watch->air_ns), 0) / BB_SECOND / seconds;
    watch->slots_per_s = decoded / seconds;
    watch->misses_per_s = growth(&watch->misses, misses) / seconds;
    watch->mbit_per_s = growth(&watch->bits, bb_counter_get(&stats->bits_ok)) * 1e-6 / seconds;
    double sum = growth(&watch->sinr_sum, bb_counter_get(&stats->sinr.sum)) * bb_sinr_bounds.unit;
    double blocks = growth(&watch->blocks, bb_counter_get(&stats->blocks_ok) + bb_counter_get(&stats->blocks_failed));
    watch->sinr_db = blocks > 0 ? sum / blocks : NAN;
    bb_log(BB_LOG_DEBUG, "cell %s: %.0f slots/s, %.0f missed, %.1f Mbit/s, SINR %.1f dB", cell->config->name,
           watch->slots_per_s, watch->misses_per_s, watch->mbit_per_s, watch->sinr_db);
}

static bool warn_of_trouble(const struct bb_live_cell *cell, struct bb_cell_watch *watch)
{
    static const char *const names[] = {"kernel_drops",        "slots_late",         "slots_given_up", "srs_ports_lost",
                                        "downlink_slots_lost", "downlink_clipped",   "requests_lost",  "late_bursts",
                                        "late_weights",        "srs_packets_refused"};
    const struct bb_cell_stats *downlink = bb_downlink_stats(cell);
    uint64_t counts[BB_TROUBLES] = {
        [BB_TROUBLE_KERNEL_DROPS] = cell->port->ops->link(cell->port).kernel_drops,
        [BB_TROUBLE_LATE] = bb_counter_get(&stats_of(cell)->slots[BB_LATE]),
        [BB_TROUBLE_GIVEN_UP] = bb_counter_get(&stats_of(cell)->slots[BB_GIVEN_UP]),
        [BB_TROUBLE_PORTS_LOST] = bb_counter_get(&bb_srs_stats(cell)->ports_lost),
        [BB_TROUBLE_LATE_WEIGHTS] = late_weights(cell),
        [BB_TROUBLE_CLIPPED] = downlink ? bb_counter_get(&downlink->clipped) : 0,
    };
    for (int reason = 0; downlink && reason < BB_DOWNLINK_LOST_REASONS; reason++)
        if (is_fault(reason))
            counts[BB_TROUBLE_DOWNLINK_LOST] += bb_downlink_lost_slots(cell, reason);
    counts[BB_TROUBLE_LATE_BURSTS] = downlink ? bb_counter_get(&cell->tx[BB_DOWNLINK].late_bursts) : 0;
    for (int reason = 0; reason < BB_UNSENT_REASONS; reason++)
        if (is_fault(BB_LOSSES + reason))
            counts[BB_TROUBLE_REQUESTS_LOST] += bb_counter_get(&cell->tx[BB_UPLINK].unsent[reason]) +
                                                bb_counter_get(&cell->srs_tx[BB_UPLINK].unsent[reason]);
    for (enum bb_rx_counter i = BB_REFUSED_FIRST; i <= BB_SLOTS_NO_BUFFER; i++)
        if (i != BB_SLOTS_COMPLETE && i != BB_REFUSED_STOPPED && !is_foreign(i) && !is_ungranted(cell, i))
            counts[i] = watch->counts[i];
    for (enum bb_rx_counter i = BB_REFUSED_FIRST; cell->srs_port && i <= BB_REFUSED_NO_BUFFER; i++)
        if (i != BB_REFUSED_BAD_ANTENNA && !is_foreign(i))
            counts[BB_TROUBLE_SRS_REFUSED] += bb_rx_count(cell->srs_port->rx, i);
    char text[900] = "";
    for (int i = 0; i < BB_TROUBLES; i++) {
        uint64_t *warned = &watch->warned[i];
        if (counts[i] > *warned)
            snprintf(text + strlen(text), sizeof text - strlen(text), "%s%s +%" PRIu64, text[0] ? ", " : "",
                     i < BB_RX_COUNTERS ? bb_rx_counter_name(i) : names[i - BB_RX_COUNTERS], counts[i] - *warned);
        *warned = counts[i];
    }
    if (text[0])
        bb_log(BB_LOG_WARNING, "cell %s: %s", cell->config->name, text);
    return text[0];
}

/* With `seconds` 0, the rates stay. */
static void look_at_devices(struct bb_watch *watch, double seconds)
{
    const struct bb_engine *engine = bb_live_engine(watch->live);
    for (int i = 0; i < BB_MAX_DEVICES; i++) {
        struct bb_device_watch *device = &watch->devices[i];
        if (!(bb_engine_devices(engine) >> i & 1)) {
            *device = (struct bb_device_watch){0};
            continue;
        }
        for (int resource = 0; seconds > 0 && resource < BB_RESOURCES; resource++) {
            uint64_t busy_ns = bb_counter_get(&bb_engine_device_stats(engine, i)->busy_ns[resource]);
            device->use[resource] = fmin(fmax(growth(&device->busy_ns[resource], busy_ns), 0) * 1e-9 / seconds, 1);
        }
        bool failed = bb_engine_device_state(engine, i) == BB_DEVICE_FAILED;
        if (failed && !device->said_failed)
            bb_log(BB_LOG_ERROR, "device %s was taken out: %s", bb_engine_pool(engine)->devices[i]->name,
                   bb_engine_device_fault(engine, i));
        watch->device_faults += failed && !device->said_failed;
        device->said_failed = failed;
    }
}

static void look_at_output(struct bb_watch *watch)
{
    static const char *const reasons[BB_OUTPUT_FAULTS] = {
        "", "output.blocks cannot be written: ", "output.blocks takes nothing: its reader or its disk has stalled",
        "output.blocks is too slow, so blocks are dropped"};
    int cause;
    enum bb_output_fault fault = bb_output_fault(watch->output, &cause), before = watch->output_fault;
    snprintf(watch->output_reason, sizeof watch->output_reason, "%s%s", reasons[fault],
             fault == BB_OUTPUT_WRITE_FAILED ? strerror(cause) : "");
    /* The output logs its failed writes itself. */
    if (fault != before && fault > BB_OUTPUT_WRITE_FAILED)
        bb_log(BB_LOG_WARNING, "%s", watch->output_reason);
    else if (!fault && before > BB_OUTPUT_WRITE_FAILED)
        bb_log(BB_LOG_INFO, "output.blocks keeps up again");
    watch->output_fault = fault;
}

void bb_watch_look(struct bb_watch *watch)
{
    int64_t now_ns = bb_now_ns();
    bool may_warn = now_ns >= watch->next_warning_ns;
    double seconds = now_ns - watch->rated_ns >= BB_SECOND ? (double)(now_ns - watch->rated_ns) * 1e-9 : 0;
    watch->rated_ns = seconds > 0 ? now_ns : watch->rated_ns;
    look_at_devices(watch, seconds);
    look_at_output(watch);
    for (int i = 0; i < bb_live_config(watch->live)->cell_count; i++) {
        struct bb_live_cell *cell = bb_live_cell(watch->live, i);
        struct bb_cell_watch *own = cell->watch;
        if (!own && (own = malloc(sizeof *own)))
            *own = *bb_watch_of(cell);
        if (!(cell->watch = own))
            continue;
        own->post = own->post ? own->post : bb_keeper_find(watch->keeper, cell->config->name);
        if (own->post)
            own->standing = bb_keeper_standing(watch->keeper, own->post);
        update_health(cell, own, now_ns);
        if (seconds > 0)
            rate_cell(cell, own, seconds);
        if (may_warn && warn_of_trouble(cell, own))
            watch->next_warning_ns = now_ns + WARNING_PERIOD_NS;
    }
}

enum bb_health bb_watch_health(const struct bb_watch *watch, char reason[BB_REASON_SIZE])
{
    const size_t size = BB_REASON_SIZE;
    const struct bb_engine *engine = bb_live_engine(watch->live);
    snprintf(reason, size, "%s", watch->output_reason);
    BB_EACH_BIT (place, bb_engine_devices(engine))
        if (!reason[0] && watch->devices[place].said_failed)
            snprintf(reason, size, "device %s has failed", bb_engine_pool(engine)->devices[place]->name);
    for (int i = 0; !reason[0] && i < bb_live_config(watch->live)->cell_count; i++) {
        const struct bb_live_cell *cell = bb_live_cell(watch->live, i);
        if (bb_watch_of(cell)->health == BB_HEALTH_DEGRADED)
            snprintf(reason, size, "cell %s: %s", cell->config->name, bb_watch_of(cell)->reason);
    }
    return reason[0] ? BB_HEALTH_DEGRADED : BB_HEALTH_OK;
}
