#include "live/open_files.h"

#include <limits.h>
#include <sys/resource.h>

#include "fronthaul/transport/xdp.h"

enum {
    OWN_FILES = 40,    /* the standard ones, rings, eventfds, the output, and some clients */
    SPARE_FILES = 200, /* the other clients, and CUDA's */
    MAC_FILES = 3,     /* a listener, a connection and an eventfd */
    NFAPI_FILES = 4,   /* P5, P7, sock_diag and an eventfd */
    XDP_FILES = 4,     /* a program, its link and its maps */
    MOST_CELL_FILES = 3 + NFAPI_FILES,
};

static int files_of_cells(const struct bb_config *config)
{
    const struct bb_packets_config *packets = &config->packets;
    int queues = bb_max(packets->receive_threads, 1), writers = bb_max(packets->send_threads, 1);
    int files = 2 * packets->receive_threads + writers - 1; /* their rings and eventfds */
    const char *last_interface = "";
    for (const struct bb_cell_config *cell = config->cells; cell < config->cells + config->cell_count; cell++) {
        bool asks = cell->cell.split == BB_SPLIT_7_2 && bb_fronthaul_has_radio(&cell->fronthaul);
        const struct bb_fronthaul_config *fronthaul = &cell->fronthaul;
        int radios = bb_wire_radios(&fronthaul->wire);
        files += radios * queues + (asks + (cell->downlink.max_layers > 0)) * (radios + writers - 1);
        if (fronthaul->io == BB_IO_XDP && strcmp(fronthaul->wire.interface, last_interface) != 0) {
            files += XDP_FILES + (BB_XDP_MAX_CARD_QUEUES + 1) * queues + writers;
            last_interface = fronthaul->wire.interface;
        }
        files += bb_standby_is_on(&config->standby);
        files += cell->mac.nfapi.length ? NFAPI_FILES : cell->cell.has_mac ? MAC_FILES : 0;
        files += bb_cell_is_lockstep(cell) ? BB_MAX_RFSIM_UES : 0;
    }
    return files;
}

int bb_open_files_needed(const struct bb_config *config)
{
    return OWN_FILES + files_of_cells(config);
}

int bb_open_files_wanted(const struct bb_config *config)
{
    return OWN_FILES + SPARE_FILES + 2 * (config ? files_of_cells(config) : BB_MAX_CELLS * MOST_CELL_FILES);
}

int bb_open_files_limit(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_max < INT_MAX ? (int)limit.rlim_max : INT_MAX;
}

bool bb_open_files_claim(const struct bb_config *config, struct bb_error *error)
{
    int limit = bb_open_files_limit();
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){(rlim_t)limit, (rlim_t)limit});
    return limit >= bb_open_files_needed(config) ||
           bb_invalid(error,
                      "the cells need %d open files, and the hard limit is %d; raise it to %d, with LimitNOFILE in the "
                      "unit or 'ulimit -Hn' as root, or use fewer cells",
                      bb_open_files_needed(config), limit, bb_open_files_wanted(config));
}
