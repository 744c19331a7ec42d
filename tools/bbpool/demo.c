/* `bbpool demo`: hands over to the script that was built or installed with the programs. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/host.h"
#include "base/options.h"
#include "config/config.h"
#include "tools/bbpool/commands.h"

int bb_demo_main(int argc, char **argv)
{
    int64_t seconds = 10;
    const struct bb_option options[] = {{"seconds", "S", "to send for (10)", .whole = &seconds, .low = 1, .high = 3600},
                                        {0}};
    const struct bb_command command = {
        "bbpool demo",
        "[CONFIG] [--seconds S]",
        "Runs a daemon of its own and an emulated radio, and compares what comes out with what was sent.\n"
        "Without CONFIG it is a small cell on loopback.",
        options,
        0,
        1};
    int status, operands = bb_options_parse(&command, argc, argv, &status);
    if (operands < 0)
        return status;
    char bin[PATH_MAX] = ".", script[PATH_MAX + 64], example[PATH_MAX + 64], count[24];
    bb_host_own_folder(bin);
    snprintf(script, sizeof script, "%s/../share/bbpool/demo.sh", bin);
    snprintf(example, sizeof example, "%s/../share/bbpool/examples/demo.yaml", bin);
    snprintf(count, sizeof count, "%d", (int)seconds);
    const char *path = operands ? argv[1] : example;
    struct bb_error error;
    struct bb_config *config = bb_config_load(path, BB_CONFIG_LIVE, &error);
    if (!config)
        return bb_report_error(&error);
    bb_config_free(config);
    execl(script, script, bin, path, count, NULL);
    bb_error_set(&error, BB_FAILED, "cannot run %.600s: %s", script, strerror(errno));
    return bb_report_error(&error);
}
