/* bbpoold's command line. */
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/auxv.h>

#include "base/options.h"
#include "base/text.h"
#include "config/schema.h"
#include "config/summary.h"
#include "daemon/daemon.h"

/* A file in which no cell has an address is still good for the offline commands. */
static bool check_config(const char *path, const struct bb_config *config, struct bb_error *error)
{
    bool any_address = bb_config_has_addresses(config);
    struct bb_config *live = any_address ? bb_config_load(path, BB_CONFIG_LIVE, error) : NULL;
    if (any_address && !live)
        return false;
    bb_config_free(live);
    for (const struct bb_config_warning *warning = config->warnings;
         warning && warning < config->warnings + config->warning_count; warning++)
        if (warning->fails_check) {
            *error = warning->error;
            return false;
        }
    bb_config_warn(config);
    if (!any_address)
        bb_log(BB_LOG_WARNING,
               "%s has no fronthaul.listen or interface, so it serves 'bbpool decode' but not the daemon", path);
    bb_text_print(stdout, path);
    printf(" is good: %d cell%s\n", config->cell_count, bb_plural(config->cell_count));
    for (int i = 0; i < config->cell_count; i++)
        bb_cell_summary_print(stdout, &config->cells[i]);
    return true;
}

static bool print_schema(struct bb_error *error)
{
    json_t *schema = bb_config_schema();
    bool printed = json_dumpf(schema, stdout, JSON_INDENT(1) | JSON_REAL_PRECISION(15)) == 0 && putchar('\n') != EOF;
    json_decref(schema);
    return printed || bb_fail(error, "cannot write to standard output");
}

static struct bb_source source;
static bool check, schema;

static bool run(char *const *operands, struct bb_error *error)
{
    if (schema)
        return print_schema(error);
    if (!source.path || operands[0])
        return bb_invalid(error, "name the configuration with -c FILE");
    bb_cuda_set_environment(); /* which is not safe once there are threads */
    /* Left to itself, glibc would raise this after the first reload, and keep the buffers of cells that have gone. */
    mallopt(M_MMAP_THRESHOLD, 128 << 10);
    /* With its links unresolved, since an installation may turn one to the new version. */
    const char *program = (const char *)getauxval(AT_EXECFN); /* NOLINT(performance-no-int-to-ptr) */
    snprintf(source.program, sizeof source.program, "%s", program ? program : program_invocation_name);
    bb_realtime_use_capabilities();
    if (!check)
        return (error->status = (enum bb_status)bb_daemon_run(&source)) == BB_OK;
    struct bb_config *config = bb_source_load(&source, BB_CONFIG_OFFLINE, error);
    bool good = config && check_config(source.path, config, error);
    bb_config_free(config);
    return good;
}

static const struct bb_option options[] = {
    {"config", "FILE", "the configuration", 'c', .text = &source.path},
    {"check", NULL, "check it, show what follows from it, open nothing, and exit", .flag = &check},
    {"schema", NULL, "print a JSON Schema of the configuration, for editors, and exit", .flag = &schema},
    {"watch", NULL, "reload it whenever it changes, as a ConfigMap does", .flag = &source.watches},
    BB_POOL_OPTIONS(&source.pool),
    {"socket", "PATH", "in place of control.socket, as for a standby", .text = &source.socket},
    {"metrics", "ADDRESS", "in place of metrics.listen; or off", .text = &source.metrics},
    {"upgrade", NULL, "take the cells over from the daemon at the socket, and replace it", .flag = &source.upgrades},
    {0},
};

static const struct bb_command command = {
    .name = "bbpoold",
    .usage = "-c CONFIG [OPTIONS]",
    .about = "Runs the cells, in the foreground, until SIGTERM or SIGINT. SIGHUP reloads CONFIG.",
    .options = options,
    .operands = {0, 1},
    .run = run,
};

int main(int argc, char **argv)
{
    return bb_command_main(&command, argc, argv);
}
