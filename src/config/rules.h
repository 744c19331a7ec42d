/* The rules between a cell's keys, and between cells. Private to src/config. Pure functions.
 *
 * A fault's key is a path from the cell. */
#ifndef BB_CONFIG_RULES_H
#define BB_CONFIG_RULES_H

#include "config/reader.h"

enum { BB_USUAL_LIMIT_DB = 3 }; /* limit_dbfs above level_dbfs */

/* Checks all but the users, and fills in the defaults that follow from other keys. */
bool bb_cell_draft_finish(struct bb_cell_draft *draft, struct bb_grant_fault *fault);

/* A cell's fronthaul before any key is read, and its checks once the carrier is known. */
struct bb_fronthaul_config bb_fronthaul_draft(void);
bool bb_fronthaul_finish(struct bb_cell_config *config, struct bb_grant_fault *fault);

/* After that, for a cell that takes PRACH and has named no ids for it. */
void bb_fronthaul_default_prach_eaxc(struct bb_cell_config *config);

/* The keys of category B, in this order: before bb_cell_draft_finish, which leaves a direction the most streams unless
 * it has been given some; within that; after the users, which then decide the streams; and last. */
bool bb_beams_begin(const struct bb_place *place, struct bb_cell_config *config, struct bb_grant_fault *fault);
bool bb_beams_finish_formats(struct bb_cell_config *config, struct bb_grant_fault *fault);
bool bb_read_beams(const struct bb_place *place, struct bb_cell_config *config, struct bb_error *error);
bool bb_beams_finish_srs_eaxc(struct bb_cell_config *config, struct bb_grant_fault *fault);

/* After the users have been read: reads the control channels and the matrices of the cell at `place`. It ends by
 * calling the next, which checks each kind of slot and finds the symbols of each periodic PDU. */
bool bb_read_controls(const struct bb_place *place, struct bb_cell_draft *draft, struct bb_error *error);
bool bb_check_slots(const struct bb_place *place, struct bb_cell_config *config, struct bb_error *error);

/* Reads and checks fronthaul.rfsim of the cell at `place`, once its other fronthaul keys are finished. */
bool bb_read_rfsim(const struct bb_place *place, struct bb_cell_config *config, struct bb_error *error);

/* The same for fronthaul.radios. */
bool bb_read_radios(const struct bb_place *place, struct bb_cell_config *config, struct bb_error *error);

/* What would be read as that entry. */
struct bb_radio_draft bb_radio_draft_of(const struct bb_fronthaul_config *fronthaul, int index);

/* Gives `count` antennas of a radio their ids: those of the list, or else 0, 1, 2 and so on. */
bool bb_finish_eaxc(struct bb_ints *ids, int count, const char *key, const char *advice, struct bb_grant_fault *fault);

/* For a live cell `index`, against itself and the cells before it, wherever either has several radios. */
bool bb_radios_fit_in(const struct bb_config *config, int index, struct bb_grant_fault *fault);

/* For a live cell: fronthaul.io, and the threads that it names. */
bool bb_packets_fit_in(const struct bb_config *config, int index, struct bb_grant_fault *fault);

/* Where a cell lists a channel's periodic PDUs, or NULL; and the keys of each besides its period. */
struct bb_periodic_form {
    const char *list;
    enum bb_section keys;
};

extern const struct bb_periodic_form bb_periodic_forms[BB_CHANNELS];

/* After that. A live cell with a MAC then has none, and is sized for what that may ask. */
bool bb_mac_finish(struct bb_cell_config *config, enum bb_config_use use, struct bb_grant_fault *fault);

/* These check cell `index` against the use, and against the cells before it. The first calls the other two. */
bool bb_cell_fits_in(const struct bb_config *config, int index, enum bb_config_use use, struct bb_grant_fault *fault);
bool bb_fronthaul_fits_in(const struct bb_config *config, int index, enum bb_config_use use,
                          struct bb_grant_fault *fault);
bool bb_mac_fits_in(const struct bb_config *config, int index, struct bb_grant_fault *fault);

/* Whether a live cell's TDD pattern lets it learn the radio's time. */
bool bb_fronthaul_has_time(const struct bb_cell_config *cell, struct bb_grant_fault *fault);

/* False if it names a downlink eAxC id that a cell before it names on the same radio. That is no error unless both of
 * them send. */
bool bb_fronthaul_has_own_eaxc(const struct bb_config *config, int index, struct bb_grant_fault *fault);

/* After the cells have been read. A fault's key is a path from the top. */
bool bb_standby_finish(struct bb_config *config, struct bb_grant_fault *fault);
bool bb_own_cpus_finish(struct bb_config *config, struct bb_grant_fault *fault);

enum { BB_MAX_CELL_WARNINGS = 36 };

/* A key that will not do what it seems to when the cell runs live. That is no error, since offline commands read the
 * same file and have a use for some. */
struct bb_cell_warning {
    const char *key, *text;
    bool fails_check; /* the packets would not be what the file says */
};

/* Returns how many it wrote. A key at its default gets none, so that a dump of a configuration has none. */
int bb_cell_warnings(const struct bb_cell_config *config, struct bb_cell_warning warnings[BB_MAX_CELL_WARNINGS]);

/* band_rules.c, in this order. The first gives both directions their carriers, and the second needs the PRBs. */
bool bb_band_tune(struct bb_cell_draft *draft, struct bb_grant_fault *fault);
bool bb_band_check(const struct bb_cell_draft *draft, struct bb_grant_fault *fault);

/* Before and after the keys at the SSB's `place` are read. `cell` is the downlink. */
bool bb_band_default_ssb(struct bb_cell_config *config, const struct bb_cell *cell, struct bb_grant_fault *fault);
bool bb_band_place_ssb(const struct bb_place *place, struct bb_cell_draft *draft, const struct bb_cell *cell,
                       struct bb_grant_fault *fault);

#endif
