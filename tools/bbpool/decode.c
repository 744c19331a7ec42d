/* `bbpool decode`. */
#include <inttypes.h>
#include <unistd.h>

#include "base/text.h"
#include "offline/offline.h"
#include "offline/recording.h"
#include "tools/bbpool/commands.h"

static struct bb_chosen_cell chosen;
static struct bb_decode_options given = {.first_slot = -1};

/* It names the channels that were asked for. */
static void sum_up(const struct bb_offline_totals *totals)
{
    char blocks[64] = "", pucchs[64] = "", preambles[80] = "";
    if (totals->blocks || (!totals->pucchs && !totals->occasions))
        snprintf(blocks, sizeof blocks, ", %" PRId64 " of %" PRId64 " blocks good", totals->good_blocks,
                 totals->blocks);
    if (totals->pucchs)
        snprintf(pucchs, sizeof pucchs, ", %" PRId64 " of %" PRId64 " PUCCHs detected", totals->detected_pucchs,
                 totals->pucchs);
    if (totals->occasions)
        snprintf(preambles, sizeof preambles, ", %" PRId64 " preamble%s in %" PRId64 " PRACH occasion%s",
                 totals->preambles, totals->preambles == 1 ? "" : "s", totals->occasions,
                 totals->occasions == 1 ? "" : "s");
    bb_log(BB_LOG_INFO, "%" PRId64 " slots%s%s%s", totals->slots, blocks, pucchs, preambles);
}

static bool run(char *const *operands, struct bb_error *error)
{
    struct bb_offline_totals totals = {0};
    given.recording_path = operands[1];
    bool done = bb_choose_cell(&chosen, operands[0], error) && bb_decode_recording(&chosen, &given, &totals, error);
    if (done && isatty(STDERR_FILENO))
        sum_up(&totals);
    bb_print_json_line(stderr, totals.stats, 0);
    bb_config_free(chosen.config);
    return done;
}

static const struct bb_option options[] = {
    {"cell", "NAME", "the cell that was recorded (the first)", .text = &chosen.name},
    {"grants", "FILE", "each slot's grants as JSON Lines, in place of uplink.users", .text = &given.grants_path},
    {"first-slot", "N", "the first slot, from slot 0 of frame 0; in O-RAN, one near it (as recorded or found)",
     .whole = &given.first_slot, .high = BB_MAX_FIRST_SLOT},
    {"dump", "FOLDER", "write channel estimates, equalised symbols and LLRs there, as .npy",
     .text = &given.dump_folder},
    BB_POOL_OPTIONS(&chosen.pool),
    {"stats", NULL, "end with each device's counters, as a line of JSON on standard error", .flag = &given.stats},
    {0},
};

const struct bb_command bb_decode_command = {
    .name = "bbpool decode",
    .usage = "CONFIG RECORDING [OPTIONS]",
    .about = "Prints the uplink blocks in a SigMF recording or a pcap or pcapng capture, a line of JSON each.\n"
             "A failed CRC is a result, not an error.",
    .options = options,
    .operands = {2, 2},
    .run = run,
};
