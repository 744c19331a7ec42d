/* `bbpool demo`: hands over to the script that was built or installed with the programs. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/host.h"
#include "config/config.h"
#include "emulator/mac_access.h"
#include "tools/bbpool/commands.h"

static int64_t seconds = 10;

/* Before a daemon is started that would wait for those. */
static bool check_cells(const struct bb_config *config, struct bb_error *error)
{
    for (const struct bb_cell_config *cell = config->cells; cell < config->cells + config->cell_count; cell++)
        if (cell->fronthaul.wire.transport == BB_TRANSPORT_RFSIM || (cell->cell.has_mac && !cell->mac.socket[0]))
            return bb_invalid(error,
                              "cell %s has transport: rfsim or mac.nfapi, and so needs another's UE or MAC; run "
                              "bbpoold with those, as docs/phone.md shows",
                              cell->name);
    return true;
}

static bool run(char *const *operands, struct bb_error *error)
{
    char bin[PATH_MAX] = ".", script[PATH_MAX + 64], example[PATH_MAX + 64], count[24];
    bb_host_own_folder(bin);
    snprintf(example, sizeof example, "%s/../share/bbpool/examples/demo-attach.yaml", bin);
    snprintf(count, sizeof count, "%d", (int)seconds);
    const char *path = operands[0] ? operands[0] : example;
    struct bb_config *config = bb_config_load(path, BB_CONFIG_LIVE, error);
    if (!config || !check_cells(config, error)) {
        bb_config_free(config);
        return false;
    }
    bool has_mac = true;
    for (int i = 0; i < config->cell_count; i++)
        has_mac &= config->cells[i].cell.has_mac;
    bool attach =
        has_mac && config->cells->control.has_prach && bb_mac_access_check(config->cells, &(struct bb_error){0});
    bb_config_free(config);
    snprintf(script, sizeof script, "%s/../share/bbpool/%s.sh", bin, has_mac ? "demo-mac" : "demo");
    execl(script, script, bin, path, count, attach ? "--attach" : NULL, NULL);
    return bb_fail(error, "cannot run %.600s: %s", script, strerror(errno));
}

static const struct bb_option options[] = {
    {"seconds", "S", "to send for (10)", .whole = &seconds, .low = 1, .high = 3600}, {0}};

const struct bb_command bb_demo_command = {
    .name = "bbpool demo",
    .usage = "[CONFIG] [--seconds S]",
    .about = "Runs a daemon of its own and an emulated radio, and compares what comes out with what was sent.\n"
             "A cell with mac.socket gets the test MAC. Without CONFIG it is a small cell on loopback, to which\n"
             "four UEs attach.",
    .options = options,
    .operands = {0, 1},
    .run = run,
};
