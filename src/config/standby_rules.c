/* The rules for `standby`, and for realtime.own_cpus, which a daemon in a pod has with it. */
#include <string.h>

#include "config/rules.h"

/* A file answers at once. Without its API server a cell goes off the air, so that gets time to come back. */
enum { USUAL_FILE_SILENCE_MS = 200, USUAL_LEASE_SILENCE_MS = 5000, LEAST_LEASE_SILENCE_MS = 1000 };

/* RFC 1123, as Kubernetes applies it. */
static bool is_label(const char *text)
{
    size_t length = strlen(text);
    return strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789-") == length && text[0] != '-' && text[length - 1] != '-';
}

bool bb_standby_finish(struct bb_config *config, struct bb_grant_fault *fault)
{
    struct bb_standby_config *standby = &config->standby;
    if (!bb_standby_is_on(standby))
        return !(standby->silence_ms || standby->service_account[0]) ||
               bb_refuse(fault, "standby", "needs either locks, a folder, or lease, a prefix for Kubernetes Leases");
    if (standby->locks[0] && (standby->lease[0] || standby->service_account[0]))
        return bb_refuse(fault, standby->lease[0] ? "standby.lease" : "standby.service_account",
                         "is for Kubernetes, and locks for one host; give only one of them");
    if (standby->lease[0] && !is_label(standby->lease))
        return bb_refuse(fault, "standby.lease", "takes lower-case letters and digits, with dashes between them");
    if (!standby->silence_ms)
        standby->silence_ms = standby->lease[0] ? USUAL_LEASE_SILENCE_MS : USUAL_FILE_SILENCE_MS;
    if (standby->lease[0] && standby->silence_ms < LEAST_LEASE_SILENCE_MS)
        return bb_refuse(fault, "standby.silence_ms", "is at least %d with a Lease", LEAST_LEASE_SILENCE_MS);
    for (int i = 0; i < config->cell_count; i++) {
        if (standby->locks[0] && config->cells[i].fronthaul.io == BB_IO_XDP)
            return bb_refuse(fault, "standby.locks",
                             "cell %s has io: xdp, and two daemons cannot share a card's queues",
                             config->cells[i].name);
        if (bb_cell_is_lockstep(&config->cells[i]))
            return bb_refuse(fault, "standby", "cell %s has transport: rfsim, whose UEs cannot follow it to a standby",
                             config->cells[i].name);
    }
    return true;
}

bool bb_own_cpus_finish(struct bb_config *config, struct bb_grant_fault *fault)
{
    const struct bb_realtime_config *realtime = &config->realtime;
    if (!realtime->own_cpus)
        return true;
    if (CPU_COUNT(&realtime->engine_cpus) || CPU_COUNT(&realtime->device_cpus) || CPU_COUNT(&realtime->receive_cpus) ||
        CPU_COUNT(&realtime->send_cpus))
        return bb_refuse(fault, "realtime.own_cpus",
                         "chooses engine_cpus and the other lists of CPUs; leave those out");
    /* A single thread that sends shares the engine's. */
    int senders = config->packets.send_threads,
        others = 1 + config->packets.receive_threads + (senders > 1 ? senders : 0);
    config->pool.cores = realtime->own_cpus - others;
    return config->pool.cores > 0 ||
           bb_refuse(fault, "realtime.own_cpus", "is at least %d, for the engine, the packets' threads and a device",
                     others + 1);
}
