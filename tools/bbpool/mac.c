/* `bbpool mac`. */
#include <inttypes.h>

#include "emulator/test_mac.h"
#include "tools/bbpool/commands.h"

static struct bb_test_mac given; /* with no initialiser, since it is large */
static int64_t user_count = 8, transmissions = 4, seed = 1;

static void print_control(const struct bb_mac_checks *checks, bool attach)
{
    static const char *const names[BB_CHANNELS] = {
        [BB_PUSCH] = "UCI on PUSCH", [BB_PUCCH] = "PUCCH",  [BB_PRACH] = "PRACH", [BB_SSB] = "SSB",
        [BB_PDCCH] = "PDCCH",        [BB_CSI_RS] = "CSI-RS"};
    for (enum bb_channel_id channel = 0; channel < BB_CHANNELS; channel++) {
        const struct bb_control_tally *tally = &checks->tallies[channel];
        if (!names[channel] || !tally->sent || (attach && channel == BB_PRACH))
            continue;
        printf("  %s: %" PRId64 " sent, %" PRId64 " right", names[channel], tally->sent, tally->right);
        if (channel == BB_PUSCH || channel == BB_PUCCH || channel == BB_PRACH)
            printf(", %" PRId64 " wrong", tally->wrong);
        printf("\n");
    }
}

static bool sum_up(const struct bb_test_mac *mac, struct bb_error *error)
{
    printf("cell %s: %" PRId64 " slot%s, %" PRId64 " SRS report%s; %" PRId64 " request%s late, %" PRId64
           " refused otherwise\n",
           mac->cell->name, mac->scheduled, bb_plural(mac->scheduled), mac->soundings, bb_plural(mac->soundings),
           mac->late, bb_plural(mac->late), mac->refusals);
    const struct bb_mac_tally *up = &mac->scheduler.users.tallies[BB_UPLINK],
                              *down = &mac->scheduler.users.tallies[BB_DOWNLINK];
    for (const struct bb_mac_tally *tally = up; tally <= (mac->scheduler.has_downlink ? down : up); tally++)
        printf("  %s: %" PRId64 " block%s, %" PRId64 " at once, %" PRId64 " recovered by HARQ, %" PRId64
               " lost, %" PRId64 " unfinished, %" PRId64 " wrong; %.2f Mbit right, mean MCS %.1f\n",
               bb_direction_name(tally == up ? BB_UPLINK : BB_DOWNLINK), tally->blocks, bb_plural(tally->blocks),
               tally->at_once, tally->recovered, tally->lost, tally->dropped, tally->wrong, (double)tally->bytes * 8e-6,
               (double)tally->mcs / (double)bb_max64(tally->blocks, 1));
    if (mac->timed)
        printf("  SRS: %" PRId64 " with a timing advance, mean %" PRId64 " ns\n", mac->timed,
               mac->delay_sum_ns / mac->timed);
    const struct bb_mac_checks *checks = &mac->scheduler.checks;
    print_control(checks, mac->attach);
    const struct bb_mac_access *access = &mac->scheduler.access;
    if (mac->attach)
        printf("  random access: %d of %" PRId64 " users attached; %" PRId64 " preamble%s, %" PRId64 " given up\n",
               access->most_attached, mac->user_count, access->preambles, bb_plural(access->preambles),
               access->given_up);
    if (mac->attach && access->most_attached < mac->user_count && !*mac->interrupted)
        return bb_fail(error, "not all users have attached; 'bbpoolctl attaches' says where they stopped");
    if (checks->unanswered + checks->stray)
        return bb_fail(error, "%" PRId64 " PDUs with UCI got no report, and %" PRId64 " reports came for no PDU",
                       checks->unanswered, checks->stray);
    if (up->wrong + down->wrong)
        return bb_fail(error, "blocks passed their CRC with wrong bytes");
    return !(up->unanswered + up->stray) ||
           bb_fail(error, "%" PRId64 " PUSCH got no CRC, and %" PRId64 " CRCs came for no PUSCH", up->unanswered,
                   up->stray);
}

static bool run(char *const *operands, struct bb_error *error)
{
    struct bb_error later;
    given.user_count = user_count;
    given.transmissions = transmissions;
    given.seed = seed;
    given.interrupted = bb_catch_interrupts(SA_RESETHAND);
    bool fine = bb_test_mac_run(&given, operands[0], error);
    if (given.connections)
        fine &= sum_up(&given, fine ? error : &later);
    bb_config_free(given.config);
    return fine;
}

static const struct bb_option options[] = {
    {"cell", "NAME", "drive this cell (the first with mac.socket)", .text = &given.cell_name},
    {"users", "N", "how many there are (8)", .whole = &user_count, .low = 1, .high = BB_MOST_MAC_USERS},
    {"attach", NULL, "they first go through random access; --seconds begin after that", .flag = &given.attach},
    {"transmissions", "N", "of a block, at most (4)", .whole = &transmissions, .low = 1, .high = 16},
    {"seconds", "S", "begin no block after this long (stop when interrupted)", .real = &given.seconds, .low = 1e-3,
     .high = 1e7},
    {"slots", "N", "or after this many slots", .whole = &given.slots, .low = 1, .high = 1e12},
    {"seed", "N", "of grants and blocks (1)", .whole = &seed, .high = 1e15},
    {"pcap", "FILE", "write the blocks that arrive there, as MAC-NR for Wireshark", .text = &given.capture_path},
    {0},
};

const struct bb_command bb_mac_command = {
    .name = "bbpool mac",
    .usage = "CONFIG [OPTIONS]",
    .about = "A test MAC: drives a cell over FAPI with random grants and control channels, link adaptation\n"
             "and HARQ, and checks every bit in both directions. `bbpool radio` plays its users.",
    .options = options,
    .operands = {1, 1},
    .run = run,
};
