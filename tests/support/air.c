#include "tests/support/air.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/support/test.h"

/* cmocka can fail a test only from the main thread. */
static void insist(bool fine, const struct bb_error *error)
{
    if (fine)
        return;
    fprintf(stderr, "the test's radio: %s\n", error->message);
    abort();
}

void air_restart(struct air *air, struct bb_sender_options link, int64_t number)
{
    struct bb_error error;
    link.to = (const struct sockaddr *)&air->config.fronthaul.listen.socket;
    link.to_length = air->config.fronthaul.listen.length;
    bb_sender_destroy(air->sender);
    insist((air->sender = bb_sender_create(&air->config.cell, &link, &error)), &error);
    air->number = number;
    air->symbol = 0;
}

struct air *air_create(const struct bb_cell_config *config, struct bb_sender_options link)
{
    struct bb_error error;
    struct air *air = calloc(1, sizeof *air);
    if (!air || !(air->samples = malloc(bb_cell_row_offset(&config->cell, BB_SYMBOLS, 0))))
        abort();
    air->config = *config;
    struct bb_emulator_options options = {.snr_db = 35,
                                          .seed = (uint64_t)config->cell.pci,
                                          .sounding = config->sounding.user_count ? &config->sounding : NULL};
    insist((air->emulator = bb_emulator_create(&config->cell, &options, &error)), &error);
    air_restart(air, link, 0);
    return air;
}

void air_destroy(struct air *air)
{
    if (!air)
        return;
    bb_sender_destroy(air->sender);
    bb_emulator_destroy(air->emulator);
    free(air->samples);
    free(air);
}

static void make_slot(struct air *air)
{
    bb_emulator_slot(air->emulator, air->number, air->config.users, air->config.user_count, air->samples);
    for (int user = 0, bits; user < air->config.user_count; user++) {
        const uint8_t *bytes = bb_emulator_block(air->emulator, user, &bits);
        uint32_t hash = HASH_START;
        for (int i = 0; i < bits / 4; i++)
            hash = hash_byte(hash, "0123456789abcdef"[i % 2 ? bytes[i / 2] & 15 : bytes[i / 2] >> 4]);
        air->hashes[air->number % AIR_SLOTS][user] = hash;
        air->seen[air->number % AIR_SLOTS][user] = false;
    }
    air->sent++;
}

void air_send_symbols(struct air *air, int count)
{
    const struct bb_cell *cell = &air->config.cell;
    struct bb_error error;
    for (; count > 0; count--) {
        if (air->symbol == 0)
            make_slot(air);
        insist(bb_sender_send(air->sender, air->number, air->symbol, 0, cell->antennas,
                              air->samples + bb_cell_row_offset(cell, air->symbol, 0), &error),
               &error);
        air->symbol = (air->symbol + 1) % BB_SYMBOLS;
        air->number += air->symbol == 0;
    }
    insist(bb_sender_flush(air->sender, &error), &error);
}

void air_check(struct air *air, json_t *block)
{
    int sfn, slot, rnti;
    const char *payload = NULL;
    assert_int_equal(
        json_unpack(block, "{si si si s?s}", "sfn", &sfn, "slot", &slot, "rnti", &rnti, "payload", &payload), 0);
    assert_in_range(rnti, 1, air->config.user_count);
    int number = sfn * bb_cell_slots_per_frame(&air->config.cell) + slot;
    air->lines++;
    air->repeated += atomic_exchange(&air->seen[number][rnti - 1], true);
    if (!payload)
        return;
    uint32_t hash = HASH_START;
    for (; *payload; payload++)
        hash = hash_byte(hash, *payload);
    if (hash != air->hashes[number][rnti - 1])
        fail_msg("cell %s: a wrong block in slot %d", air->config.name, number);
    air->right++;
}

const char *air_address(void)
{
    static char address[32];
    int pid = (int)getpid();
    snprintf(address, sizeof address, "127.%d.%d.%d", pid / 62500 + 1, pid / 250 % 250, pid % 250 + 1);
    return address;
}
