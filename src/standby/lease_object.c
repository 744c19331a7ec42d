#include "standby/lease_object.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/fence.h"

static const char SUCCESSOR[] = "bbpool/successor", HANDOVER[] = "bbpool/handover", LAST_SLOT[] = "bbpool/last-slot";
static const char *const handovers[BB_HANDOVERS] = {"", "asked", "heard", "ready", "released"};

static const char *text_at(json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static int count_at(json_t *object, const char *key, int most)
{
    return (int)bb_min64(bb_max64(json_integer_value(json_object_get(object, key)), 0), most);
}

bool bb_lease_read(json_t *lease, struct bb_lock_record *record)
{
    json_t *metadata = json_object_get(lease, "metadata"), *spec = json_object_get(lease, "spec");
    json_t *notes = json_object_get(metadata, "annotations");
    const char *last_slot = text_at(notes, LAST_SLOT);
    *record = (struct bb_lock_record){
        .silence_ms = count_at(spec, "leaseDurationSeconds", BB_MOST_SILENCE_MS / 1000) * 1000,
        .last_slot = *last_slot ? strtoll(last_slot, NULL, 10) : BB_NO_SLOT,
    };
    snprintf(record->holder, sizeof record->holder, "%s", text_at(spec, "holderIdentity"));
    snprintf(record->renewed, sizeof record->renewed, "%s", text_at(spec, "renewTime"));
    snprintf(record->successor, sizeof record->successor, "%s", text_at(notes, SUCCESSOR));
    for (int i = 0; i < BB_HANDOVERS; i++)
        if (strcmp(text_at(notes, HANDOVER), handovers[i]) == 0)
            record->handover = i;
    bb_lock_record_tidy(record);
    return strcmp(text_at(lease, "kind"), "Lease") == 0 && *text_at(metadata, "resourceVersion");
}

static json_t *object_at(json_t *outer, const char *key)
{
    if (!json_is_object(json_object_get(outer, key)))
        json_object_set_new(outer, key, json_object());
    return json_object_get(outer, key);
}

static void set_text(json_t *object, const char *key, const char *text)
{
    if (*text)
        json_object_set_new(object, key, json_string(text));
    else
        json_object_del(object, key);
}

json_t *bb_lease_make(json_t *old, const char *name, const struct bb_lock_record *record)
{
    json_t *lease = old ? json_deep_copy(old)
                        : json_pack("{ss ss s{ss s{ss}}}", "apiVersion", "coordination.k8s.io/v1", "kind", "Lease",
                                    "metadata", "name", name, "labels", "app.kubernetes.io/managed-by", "bbpoold");
    json_t *spec = object_at(lease, "spec"), *notes = object_at(object_at(lease, "metadata"), "annotations");
    if (record->holder[0] && strcmp(record->holder, text_at(spec, "holderIdentity")) != 0) {
        set_text(spec, "acquireTime", record->renewed);
        json_object_set_new(spec, "leaseTransitions",
                            json_integer(count_at(spec, "leaseTransitions", INT32_MAX - 1) + (old != NULL)));
    }
    set_text(spec, "holderIdentity", record->holder);
    set_text(spec, "renewTime", record->renewed);
    if (record->silence_ms)
        json_object_set_new(spec, "leaseDurationSeconds", json_integer(bb_ceil_div(record->silence_ms, 1000)));
    char last_slot[24] = "";
    if (record->last_slot != BB_NO_SLOT)
        snprintf(last_slot, sizeof last_slot, "%lld", (long long)record->last_slot);
    set_text(notes, SUCCESSOR, record->successor);
    set_text(notes, HANDOVER, handovers[record->handover]);
    set_text(notes, LAST_SLOT, last_slot);
    return lease;
}
