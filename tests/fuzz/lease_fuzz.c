/* Whatever the API server answers, it is refused; or its record can be shown, and reads back from what replaces it. */
#include "tests/fuzz/fuzz.h"

#include "base/text.h"
#include "standby/lease_object.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bb_lock_record record, again;
    json_t *lease = json_loadb((const char *)data, size, 0, NULL);
    if (bb_lease_read(lease, &record)) {
        REQUIRE(bb_text_is_printable(record.holder) && record.handover < BB_HANDOVERS && record.silence_ms >= 0);
        json_t *next = bb_lease_make(lease, "name", &record);
        REQUIRE(bb_lease_read(next, &again) && memcmp(&record, &again, sizeof record) == 0);
        json_decref(next);
    }
    json_decref(lease);
    return 0;
}
