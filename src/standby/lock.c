#include "standby/lock.h"

#include <stdio.h>
#include <string.h>
#include <zlib.h>

#include "base/fence.h"

void bb_lock_name(const char *cell, char name[BB_LOCK_NAME_SIZE])
{
    size_t length = 0;
    for (const char *c = cell; *c; c++) {
        char letter = (char)(*c >= 'A' && *c <= 'Z' ? *c - 'A' + 'a' : *c);
        if ((letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9'))
            name[length++] = letter;
        else if (length > 0 && name[length - 1] != '-')
            name[length++] = '-';
    }
    length -= length > 0 && name[length - 1] == '-';
    name[length] = '\0';
    /* No name that is kept as it is has two dashes in a row. */
    if (strcmp(name, cell) != 0)
        snprintf(name + length, BB_LOCK_NAME_SIZE - length, "%s--%08lx", length ? "" : "cell",
                 crc32(0, (const Bytef *)cell, (uInt)strlen(cell)));
}

static void tidy_text(char *text, size_t size)
{
    size_t length = strnlen(text, size - 1);
    memset(text + length, 0, size - length);
    for (; *text; text++)
        if (*text < ' ' || *text > '~')
            *text = '?';
}

void bb_lock_record_tidy(struct bb_lock_record *record)
{
    tidy_text(record->holder, sizeof record->holder);
    tidy_text(record->successor, sizeof record->successor);
    tidy_text(record->renewed, sizeof record->renewed);
    record->silence_ms = bb_clamp(record->silence_ms, 0, BB_MOST_SILENCE_MS);
    if (record->handover < 0 || record->handover >= BB_HANDOVERS)
        record->handover = BB_HANDOVER_NONE;
    record->last_slot = bb_max64(record->last_slot, BB_NO_SLOT);
}
