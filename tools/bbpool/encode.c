/* `bbpool encode`. */
#include <inttypes.h>

#include "base/text.h"
#include "offline/offline.h"
#include "tools/bbpool/commands.h"

static struct bb_chosen_cell chosen;
static struct bb_encode_options given;

static void print_totals(const struct bb_offline_totals *totals)
{
    const struct {
        int64_t count;
        const char *name, *plural;
    } controls[] = {{totals->ssbs, "SSB", bb_plural(totals->ssbs)},
                    {totals->dcis, "DCI", bb_plural(totals->dcis)},
                    {totals->csi_rs, "CSI-RS", ""}};
    printf("cell %s: recorded %" PRId64 " slot%s with %" PRId64 " block%s", chosen.alone.cells->name, totals->slots,
           bb_plural(totals->slots), totals->blocks, bb_plural(totals->blocks));
    for (int i = 0, left = !!totals->ssbs + !!totals->dcis + !!totals->csi_rs; i < BB_COUNT(controls); i++)
        if (controls[i].count)
            printf("%s %" PRId64 " %s%s", --left ? "," : " and", controls[i].count, controls[i].name,
                   controls[i].plural);
    putchar('\n');
}

static bool run(char *const *operands, struct bb_error *error)
{
    if (!given.output_path)
        return bb_invalid(error, "say where the recording is to go, as in -o tx.sigmf-meta");
    struct bb_offline_totals totals = {0};
    given.blocks_path = operands[1];
    given.interrupted = bb_catch_interrupts(SA_RESETHAND);
    bool done = bb_choose_cell(&chosen, operands[0], error) && bb_encode_recording(&chosen, &given, &totals, error);
    if (done)
        print_totals(&totals);
    bb_print_json_line(stderr, totals.stats, 0);
    bb_config_free(chosen.config);
    return done;
}

static const struct bb_option options[] = {
    {"output", "FILE", "the .sigmf-meta or .pcap to write", 'o', .text = &given.output_path},
    {"cell", "NAME", "the cell whose blocks to take (the first)", .text = &chosen.name},
    {"grants", "FILE", "each slot's grants as JSON Lines, in place of downlink.users", .text = &given.grants_path},
    {"sounding", "FILE", "for precoding: zf, an uplink recording or capture with the users' SRS",
     .text = &given.sounding_path},
    BB_POOL_OPTIONS(&chosen.pool),
    {"stats", NULL, "end with each device's counters, as a line of JSON on standard error", .flag = &given.stats},
    {0},
};

const struct bb_command bb_encode_command = {
    .name = "bbpool encode",
    .usage = "CONFIG BLOCKS -o FILE [OPTIONS]",
    .about =
        "Turns downlink blocks and control channels, a line of JSON each, into a SigMF recording of the slots\n"
        "from the first line's to the last's, or a pcap capture of what is sent for them. After an error nothing is\n"
        "written.",
    .options = options,
    .operands = {2, 2},
    .run = run,
};
