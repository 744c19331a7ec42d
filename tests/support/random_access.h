/* UEs that send preambles to a cell, and what its receiver finds. */
#ifndef BB_TESTS_RANDOM_ACCESS_H
#define BB_TESTS_RANDOM_ACCESS_H

#include "base/random.h"
#include "emulator/ue_prach.h"
#include "kernels/common/cpu/cpu.h"
#include "phy/results.h"

struct access_ue {
    int occasion, index;
    double snr_db; /* on each antenna and subcarrier */
    double delay_ns, offset_hz;
    /* With paths, each has Rayleigh gains, a Doppler shift up to that, and an exponential delay with that mean.
     * Without, there is one, with a random phase on each antenna. */
    int paths;
    double doppler_hz, spread_ns;
};

/* It lasts as many slots as its occasions, which all begin in the first. */
struct access_scene {
    struct bb_cell cell;
    int64_t number;
    int occasion_count, ue_count;
    struct bb_prach occasions[BB_MAX_PRACHS];
    struct access_ue ues[BB_PREAMBLES];
    double level;    /* the RMS of the noise, in the samples' units */
    bool noiseless;  /* the level then only scales the rest */
    int interferers; /* of white noise, each from its own direction */
    double inr_db;
    struct bb_random random;
};

/* Of the smallest FFT size, and with int16 samples. */
struct bb_cell access_cell(int scs_khz, int prbs, int antennas);

/* A valid one, at random. The cell is wide enough for the format. */
struct bb_prach access_occasion(const struct bb_cell *cell, enum bb_prach_format format, struct bb_random *random);

/* The delay up to which a UE's preamble must be told from the others. */
double access_most_delay_ns(const struct bb_cell *cell, const struct bb_prach *prach);

/* What the antennas receive of a scene. */
struct access_air;

struct access_air *access_air_create(const struct bb_cell *cell);
void access_air_destroy(struct access_air *air);

/* Draws the channels and the noise. Returns how many slots there are. */
int access_air_draw(struct access_air *air, struct access_scene *scene);

/* One of those, as nr/cell.h lays it out. */
void access_air_slot(const struct access_air *air, const struct access_scene *scene, int nth, void *samples);

/* Runs what was drawn through the CPU's kernels, without an engine. The results last until the next call. */
const struct bb_results *access_receive(struct access_air *air, const struct access_scene *scene,
                                        const struct bb_cpu_loops *loops);

/* A UE's, or NULL. */
const struct bb_preamble *access_find(const struct bb_results *results, const struct access_scene *scene, int ue);

#endif
