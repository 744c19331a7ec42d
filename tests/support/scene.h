/* Test scenes: a cell and its users, played by the radio emulator and decoded by the engine. The downlink goes
 * the other way, from the engine to the emulated users. */
#ifndef BB_TESTS_SCENE_H
#define BB_TESTS_SCENE_H

#include "emulator/ue_receivers.h"
#include "engine/engine.h"
#include "phy/request.h"

/* What must have been delivered before the next slot begins. */
enum scene_pace { SCENE_AFTER_SOUNDING, SCENE_ONE_BY_ONE, SCENE_OVERLAP };

struct scene {
    struct bb_cell cell;
    struct bb_grant grants[BB_MAX_USERS];
    int count;
    /* For scene_plan; scene_run takes no notice of these. */
    struct bb_reserved reserved;
    struct bb_prach prachs[2];
    int prach_count;
    bool has_pucchs; /* one of each format, on the first five PRBs */
    struct bb_ssb ssbs[BB_MAX_SSBS];
    int ssb_count;
    uint64_t control_seed; /* if set, of controls_add_random */

    struct bb_emulator_options air;
    int64_t first_slot;
    int slots;
    const char *devices; /* NULL for cpu:2 */
    struct bb_tuning tuning;
    bool dump, portable;

    /* Grants are played in the slots that are wholly of their direction. */
    struct bb_downlink_config downlink;
    struct bb_sounding sounding;
    const struct bb_complex *true_gains; /* of the antennas in sending; NULL if they are as the calibration has them */
    int silent_slots;                    /* at the start: they have no grants, and the rest wait for their soundings */
    enum scene_pace pace;

    /* Optional: change a slot's grants before it is played, spoil its samples after, and look at its result. */
    void (*regrant)(struct scene *scene, int64_t number);
    void (*spoil)(const struct scene *scene, void *samples);
    void (*inspect)(const struct scene *scene, const struct bb_slot_result *result);
    void (*prepare)(struct bb_engine *engine);                /* before the first slot */
    bool (*skips)(const struct scene *scene, int64_t number); /* the uplink of such a slot never comes */
    /* For the downlink, in place of `inspect`. */
    void (*heard)(const struct scene *scene, const struct bb_slot_result *result, const struct bb_ue_receivers *ues);
    void *context;
};

struct tally {
    int sent, good; /* blocks */
    double mean_sinr_db;
    struct {
        int sent, good, wrong; /* fields; the last were given out, but not sent */
    } uci;
    struct {
        int sent, good; /* as the users found them */
        double mean_sinr_db;
        uint64_t clipped;
    } downlink;
    uint64_t unsounded[BB_DIRECTIONS], stale[BB_DIRECTIONS]; /* blocks */
    uint64_t ports_sounded, ports_lost, sounding_copies, weighted_prbs;
    /* Over all devices. */
    uint64_t issued[BB_STEPS], transfers[BB_TRANSFERS], fragmented, missing_pieces;
    uint64_t harq[BB_HARQ_EVENTS];
    uint64_t given_up; /* slots */
};

/* 30 kHz, with room for any grants. */
struct bb_cell scene_cell(int prbs, int antennas);

/* Two slots of TDLA30 at 35 dB, and no users yet. Free it with free(). */
struct scene *scene_create(int prbs, int antennas);

/* Adds a user on the whole carrier, with the next RNTI and consecutive DM-RS ports. */
struct bb_grant *scene_add(struct scene *scene, int mcs, int first_port, int layers);

/* Adds a user's SRS, and fails the test if it is refused. */
void scene_sound(struct scene *scene, struct bb_srs srs);

/* As wide as fits, on comb 4 in the last symbol of every fifth slot from slot 0. */
struct bb_srs scene_srs(const struct scene *scene, int rnti, int ports);

/* Takes the weights of both directions from sounding, and adds users of so many layers each. They share four DM-RS
 * ports, and have their SRS in the last one or two symbols, which their grants leave free. */
void scene_crowd(struct scene *scene, int mcs, int users, int layers);

/* Gives the downlink the same grants as the uplink. */
void scene_mirror(struct scene *scene);

/* Replaces the grants by random ones of every kind, which the cell's antennas can decode at a high SNR. */
void scene_randomize(struct scene *scene, struct bb_random *random);

/* Fails the test if a block marked good is wrong, or slots come out of order. */
struct tally scene_run(struct scene *scene);

/* How many GPUs, real or emulated, the tests can use. If fewer than `wanted`, it says why and skips the test. */
int need_gpus(int wanted);

/* Slot 0 with its grants, round some reserved REs, and with the SRS that are due. */
void scene_request(const struct scene *scene, const struct bb_reserved *reserved, struct bb_slot_request *request);
void scene_plan(const struct scene *scene, const struct bb_reserved *reserved, struct bb_plan *plan);

#endif
