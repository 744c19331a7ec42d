/* What the commands that work on recordings share. A recording is SigMF or a capture, as its name says. One thread a
 * recording. */
#ifndef BB_OFFLINE_RECORDING_H
#define BB_OFFLINE_RECORDING_H

#include "config/grants_file.h"

#include "engine/engine.h"
#include "recording/capture_slots.h"
#include "recording/sigmf.h"
#include <jansson.h>

/* The limit of --first-slot. The fronthaul's 32-bit frame number holds it at every subcarrier spacing. */
#define BB_MAX_FIRST_SLOT 1e10

/* The named cell's index. Without a name it is the first, which is said if there are several. -1 on error. */
int bb_recording_cell(const struct bb_config *config, const char *name, struct bb_error *error);

enum bb_recording_use {
    BB_RECORDING_DECODE,
    BB_RECORDING_REPLAY, /* it cannot choose the FFT size or the split, but may have other addresses than the cell */
};

struct bb_recording;

enum { BB_MOST_CARRIERS = BB_SIGMF_FREQUENCIES + 2 };

/* Opens one of a cell's uplink, and checks it against the cell, whose fft_size, sample_format and split it may set.
 * `first_slot` is negative unless the user gave one. `grants` is borrowed, and looked ahead in; with NULL they are the
 * cell's users. NULL on error. */
struct bb_recording *bb_recording_open(const char *path, struct bb_cell_config *cell, enum bb_recording_use use,
                                       int64_t first_slot, struct bb_grants_file *grants, struct bb_error *error);

/* Accepts NULL. */
void bb_recording_close(struct bb_recording *recording);

void bb_recording_set_poll_hook(struct bb_recording *recording, struct bb_poll_hook poll_hook);

/* SigMF has no messages. */
void bb_recording_set_message_hook(struct bb_recording *recording, struct bb_message_hook message_hook);

/* The number of the slot that comes next, if one does. Numbers only grow, and may have gaps. The grants of
 * the slots before it must have been read. */
int64_t bb_recording_next(struct bb_recording *recording);

/* Reads that slot. 1 if there was one, 0 at the end, -1 on error. */
int bb_recording_read(struct bb_recording *recording, void *rows, struct bb_error *error);

/* After that, for a capture of a cell that takes PRACH rows: adds those of the slot's request. Returns how many values
 * it lacks, or -1 on error. If the capture has nothing else of the slot, the request loses its other PDUs. */
int bb_recording_read_prach(struct bb_recording *recording, struct bb_slot_request *request, void *rows,
                            struct bb_error *error);

struct bb_recording_status {
    int64_t bytes_read, bytes_total; /* the total is 0 if it is not known */
    float gain_db;                   /* of the last slot, against the recording's full scale */
};

struct bb_recording_status bb_recording_status(const struct bb_recording *recording);

/* The carriers whose phase term the samples may have, 0 for none, the likeliest first. Returns how many there are. */
int bb_recording_carriers(const struct bb_recording *recording, int64_t carriers_hz[BB_MOST_CARRIERS]);

/* Once one of those has decoded blocks: warns if it is not the one that the cell or the metadata give. */
void bb_recording_report_carrier(const struct bb_recording *recording, int64_t carrier_hz);

/* Once the end has been reached: warns of what was cut short, lost or not a number. */
void bb_recording_report(const struct bb_recording *recording);

/* For --stats: each device's counters. */
json_t *bb_offline_stats_json(const struct bb_engine *engine);

#endif
