#include "control/watch.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

static const int64_t WARNING_PERIOD_NS = 5 * BB_SECOND;

const char *bb_radio_state_name(enum bb_radio_state state)
{
    static const char *const names[] = {"waiting", "receiving", "silent"};
    return names[state];
}

const char *bb_health_name(enum bb_health health)
{
    static const char *const names[BB_HEALTHS] = {"ok", "degraded", "stopped"};
    return names[health];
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
    static const enum bb_assembler_counter counters[] = {BB_SLOTS_MISSING, BB_SLOTS_NO_BUFFER, BB_SLOTS_STOPPED};
    return reason < BB_LOSSES ? bb_counter_get(&stats_of(cell)->losses[reason])
                              : bb_assembler_count(cell->assembler, counters[reason - BB_LOSSES]);
}

const struct bb_cell_stats *bb_downlink_stats(const struct bb_live_cell *cell)
{
    return cell->downlink == BB_NONE ? NULL : bb_engine_cell_stats(bb_live_engine(cell->live), cell->downlink);
}

const char *bb_downlink_lost_name(int reason)
{
    static const char *const names[BB_UNSENT_REASONS] = {"late", "no_buffer", "unsounded", "held_up", "network"};
    return reason < BB_LOSSES ? bb_loss_name((enum bb_loss)reason) : names[reason - BB_LOSSES];
}

uint64_t bb_downlink_lost_slots(const struct bb_cell_stats *stats, int reason)
{
    return bb_counter_get(reason < BB_LOSSES ? &stats->losses[reason] : &stats->unsent[reason - BB_LOSSES]);
}

int bb_users_with(const struct bb_live_cell *cell, enum bb_freshness freshness, int rntis[BB_DIRECTIONS * BB_MAX_USERS])
{
    const struct bb_cell_config *config = cell->config;
    int count = 0;
    for (int i = 0; i < config->user_count; i++)
        if (stats_of(cell)->freshness[i] == freshness)
            rntis[count++] = config->users[i].rnti;
    for (int i = 0; cell->downlink != BB_NONE && i < config->downlink.user_count; i++) {
        int seen = 0;
        while (seen < count && rntis[seen] != config->downlink.users[i].rnti)
            seen++;
        if (seen == count && bb_downlink_stats(cell)->freshness[i] == freshness)
            rntis[count++] = config->downlink.users[i].rnti;
    }
    return count;
}

const struct bb_cell_watch *bb_watch_of(const struct bb_live_cell *cell)
{
    static const struct bb_cell_watch unseen = {.health = BB_HEALTH_DEGRADED, .sinr_db = NAN};
    return cell->notes ? cell->notes : &unseen;
}

/* Such packets are no trouble as long as the cell's own come. */
static bool is_foreign(enum bb_assembler_counter counter)
{
    return counter == BB_REFUSED_OTHER_RADIO || counter == BB_REFUSED_OTHER_VLAN || counter == BB_REFUSED_OTHER_CHANNEL;
}

/* A MAC need not use every slot that the radio sends. */
static bool is_ungranted(const struct bb_live_cell *cell, enum bb_assembler_counter counter)
{
    return cell->config->cell.has_mac && counter == BB_REFUSED_UNWANTED;
}

static void take_counts(const struct bb_live_cell *cell, struct bb_cell_watch *watch, int64_t now_ns)
{
    uint64_t most_refused = 0;
    for (enum bb_assembler_counter i = 0; i < BB_ASSEMBLER_COUNTERS; i++) {
        uint64_t more = bb_assembler_count(cell->assembler, i) - watch->counts[i];
        watch->counts[i] += more;
        if (more && i >= BB_SLOTS_FIRST && i <= BB_SLOTS_LAST)
            watch->heard_ns = now_ns;
        if (more && i != BB_SLOTS_INCOMPLETE && i != BB_SLOTS_MISSING && i >= BB_SLOTS_FIRST && i <= BB_SLOTS_LAST)
            watch->whole_ns = now_ns;
        if (more && i == BB_ASSEMBLER_RESTARTS)
            watch->restarted_ns = now_ns;
        /* On a shared link, what is nearly the cell's own says more than the mass of what is not. */
        uint64_t weight = is_foreign(i) ? (uint64_t)(more > 0) * (i == BB_REFUSED_OTHER_VLAN ? 2 : 1) : 3 * more;
        if (weight > most_refused && i >= BB_REFUSED_FIRST && i <= BB_REFUSED_LAST) {
            most_refused = weight;
            watch->refusal = i;
            watch->refused_ns = now_ns;
        }
    }
}

/* Empty if nothing is wrong. */
static void find_fault(const struct bb_live_cell *cell, struct bb_cell_watch *watch, int64_t now_ns, char *reason,
                       size_t size)
{
    /* Two of the longest TDD periods, and no less than a second. */
    int64_t since_ns = now_ns - (int64_t)fmax(40.0 * BB_MS * cell->config->fronthaul.time_scale, BB_SECOND);
    watch->state = !watch->heard_ns             ? BB_RADIO_WAITING
                   : watch->heard_ns > since_ns ? BB_RADIO_RECEIVING
                                                : BB_RADIO_SILENT;
    int stale[BB_DIRECTIONS * BB_MAX_USERS], stale_count = bb_users_with(cell, BB_SOUNDING_STALE, stale);
    const struct bb_wire *wire = &cell->config->fronthaul.wire;
    int socket = bb_receiver_socket(bb_live_receiver(cell->live), cell->socket);
    bool refusing = watch->refused_ns && watch->refused_ns > since_ns;
    char seen[160] = "";
    if (refusing)
        bb_assembler_explain(cell->assembler, watch->refusal, seen, sizeof seen);
    watch->link_fault =
        wire->transport == BB_TRANSPORT_ETHERNET ? bb_ethernet_link_fault(socket, wire->interface) : NULL;
    if (watch->link_fault)
        snprintf(reason, size, "interface %s %s", wire->interface, watch->link_fault);
    else if (watch->state == BB_RADIO_RECEIVING && watch->whole_ns <= since_ns && seen[0] &&
             !is_foreign(watch->refusal))
        snprintf(reason, size, "no slot comes whole (%s): %s", bb_assembler_counter_name(watch->refusal), seen);
    else if (watch->state == BB_RADIO_RECEIVING && watch->losing_to)
        snprintf(reason, size, "most of its slots are lost (%s)", watch->losing_to);
    else if (watch->downlink_losing_to == bb_downlink_lost_name(BB_LOSSES + BB_UNSENT_NETWORK) &&
             bb_downlink_stats(cell))
        snprintf(reason, size, "its downlink cannot be sent: %s", strerror(bb_downlink_stats(cell)->network_error));
    else if (watch->state == BB_RADIO_RECEIVING && watch->downlink_losing_to)
        snprintf(reason, size, "most of its downlink slots are lost (%s)", watch->downlink_losing_to);
    else if (watch->state == BB_RADIO_RECEIVING && stale_count)
        snprintf(reason, size, "the sounding of RNTI %d%s is stale", stale[0], stale_count > 1 ? " and others" : "");
    else if (watch->state == BB_RADIO_RECEIVING)
        snprintf(reason, size, "%s",
                 watch->restarted_ns && watch->restarted_ns > since_ns ? "its radio has restarted" : "");
    else if (refusing)
        snprintf(reason, size, "packets come, but none is taken (%s)%s%s", bb_assembler_counter_name(watch->refusal),
                 seen[0] ? ": " : "", seen);
    else
        snprintf(reason, size,
                 watch->state == BB_RADIO_WAITING ? "no radio has been heard yet" : "its radio has fallen silent");
}

static void judge(const struct bb_live_cell *cell, struct bb_cell_watch *watch, int64_t now_ns)
{
    char reason[sizeof watch->reason];
    take_counts(cell, watch, now_ns);
    find_fault(cell, watch, now_ns, reason, sizeof reason);
    enum bb_health health = atomic_load(&cell->stopped) ? BB_HEALTH_STOPPED
                            : reason[0]                 ? BB_HEALTH_DEGRADED
                                                        : BB_HEALTH_OK;
    if (health != BB_HEALTH_DEGRADED)
        reason[0] = '\0';
    /* No radio can have been heard at the very first look, which is no cause for a warning. */
    if (health == BB_HEALTH_DEGRADED && strncmp(reason, watch->reason, strcspn(reason, ":") + 1) != 0)
        bb_log(watch->heard_ns || watch->refused_ns || watch->link_fault ? BB_LOG_WARNING : BB_LOG_INFO,
               "cell %s is degraded: %s", cell->config->name, reason);
    else if (health != watch->health)
        bb_log(BB_LOG_INFO, "cell %s is %s", cell->config->name, bb_health_name(health));
    watch->degradations += health == BB_HEALTH_DEGRADED && watch->health == BB_HEALTH_OK;
    watch->health = health;
    memcpy(watch->reason, reason, strlen(reason) + 1);
}

/* How far a count has grown, which is then remembered. */
static double growth(uint64_t *last, uint64_t count)
{
    int64_t more = (int64_t)(count - *last);
    *last = count;
    return (double)more;
}

static void rate_downlink(const struct bb_cell_stats *stats, struct bb_cell_watch *watch, double seconds)
{
    static const struct bb_cell_stats none;
    stats = stats ? stats : &none;
    double most = fmax(growth(&watch->sent, bb_counter_get(&stats->sent)), 0);
    watch->sent_per_s = most / seconds;
    watch->downlink_mbit_per_s =
        fmax(growth(&watch->downlink_bits, bb_counter_get(&stats->bits_ok)), 0) * 1e-6 / seconds;
    watch->unsent_per_s = 0;
    watch->downlink_losing_to = NULL;
    for (int reason = 0; reason < BB_DOWNLINK_LOST_REASONS; reason++) {
        double more = fmax(growth(&watch->unsent[reason], bb_downlink_lost_slots(stats, reason)), 0);
        watch->unsent_per_s += more / seconds;
        /* The slots before the first sounding are no fault, and a stale one is a reason of its own. */
        if (more > most && reason != BB_LOSSES + BB_UNSENT_UNSOUNDED) {
            most = more;
            watch->downlink_losing_to = bb_downlink_lost_name(reason);
        }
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
        /* A radio that comes back makes up its whole silence at once. */
        if (more > most && reason != BB_LOST_MISSING) {
            most = more;
            watch->losing_to = bb_lost_name(reason);
        }
    }
    rate_downlink(bb_downlink_stats(cell), watch, seconds);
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
    static const char *const names[] = {"kernel_drops",        "slots_late",       "slots_given_up", "srs_ports_lost",
                                        "downlink_slots_lost", "downlink_clipped", "requests_lost",  "late_bursts"};
    const struct bb_cell_stats *downlink = bb_downlink_stats(cell);
    uint64_t counts[BB_TROUBLES] = {
        [BB_TROUBLE_KERNEL_DROPS] = bb_receiver_socket_status(bb_live_receiver(cell->live), cell->socket).kernel_drops,
        [BB_TROUBLE_LATE] = bb_counter_get(&stats_of(cell)->slots[BB_LATE]),
        [BB_TROUBLE_GIVEN_UP] = bb_counter_get(&stats_of(cell)->slots[BB_GIVEN_UP]),
        [BB_TROUBLE_PORTS_LOST] = bb_counter_get(&stats_of(cell)->ports_lost),
        [BB_TROUBLE_CLIPPED] = downlink ? bb_counter_get(&downlink->clipped) : 0,
    };
    for (int reason = 0; downlink && reason < BB_DOWNLINK_LOST_REASONS; reason++)
        if (reason != BB_LOSSES + BB_UNSENT_UNSOUNDED)
            counts[BB_TROUBLE_DOWNLINK_LOST] += bb_downlink_lost_slots(downlink, reason);
    counts[BB_TROUBLE_LATE_BURSTS] = downlink ? bb_counter_get(&downlink->late_bursts) : 0;
    for (int reason = 0; reason < BB_UNSENT_REASONS; reason++)
        counts[BB_TROUBLE_REQUESTS_LOST] += bb_counter_get(&stats_of(cell)->unsent[reason]);
    for (enum bb_assembler_counter i = BB_REFUSED_FIRST; i <= BB_SLOTS_NO_BUFFER; i++)
        if (i != BB_SLOTS_COMPLETE && i != BB_REFUSED_STOPPED && !is_foreign(i) && !is_ungranted(cell, i))
            counts[i] = watch->counts[i];
    char text[900] = "";
    for (int i = 0; i < BB_TROUBLES; i++) {
        uint64_t *warned = &watch->warned[i];
        if (counts[i] > *warned)
            snprintf(text + strlen(text), sizeof text - strlen(text), "%s%s +%" PRIu64, text[0] ? ", " : "",
                     i < BB_ASSEMBLER_COUNTERS ? bb_assembler_counter_name(i) : names[i - BB_ASSEMBLER_COUNTERS],
                     counts[i] - *warned);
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

void bb_watch_look(struct bb_watch *watch)
{
    int64_t now_ns = bb_now_ns();
    bool may_warn = now_ns >= watch->next_warning_ns;
    double seconds = now_ns - watch->rated_ns >= BB_SECOND ? (double)(now_ns - watch->rated_ns) * 1e-9 : 0;
    watch->rated_ns = seconds > 0 ? now_ns : watch->rated_ns;
    look_at_devices(watch, seconds);
    for (int i = 0; i < bb_live_config(watch->live)->cell_count; i++) {
        struct bb_live_cell *cell = bb_live_cell(watch->live, i);
        struct bb_cell_watch *notes = cell->notes;
        if (!notes && (notes = malloc(sizeof *notes)))
            *notes = *bb_watch_of(cell);
        if (!(cell->notes = notes))
            continue;
        judge(cell, notes, now_ns);
        if (seconds > 0)
            rate_cell(cell, notes, seconds);
        if (may_warn && warn_of_trouble(cell, notes))
            watch->next_warning_ns = now_ns + WARNING_PERIOD_NS;
    }
}

bool bb_watch_is_degraded(const struct bb_watch *watch)
{
    bool degraded = false;
    for (int i = 0; i < BB_MAX_DEVICES; i++)
        degraded |= watch->devices[i].said_failed;
    for (int i = 0; i < bb_live_config(watch->live)->cell_count; i++)
        degraded |= bb_watch_of(bb_live_cell(watch->live, i))->health == BB_HEALTH_DEGRADED;
    return degraded;
}
