/* The configuration: YAML to checked structs, which do not change once the engine has them. Any one thread. */
#ifndef BB_CONFIG_CONFIG_H
#define BB_CONFIG_CONFIG_H

#include <sched.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/error.h"
#include "base/log.h"
#include "base/tuning.h"
#include "config/control.h"
#include "nr/srs.h"
#include "nr/wire.h"

enum { BB_MAX_CELLS = 256, BB_MAX_WORKERS = 256, BB_NAME_SIZE = 64 };

enum { BB_MAX_LIVE_DEPTH = 32 }; /* slots in flight, of one cell and direction */
enum { BB_MAX_LEAD_SLOTS = 24 };

#define BB_DEFAULT_SOCKET "/run/bbpool/control.sock"

enum bb_device_kind { BB_DEVICE_AUTO, BB_DEVICE_CPU, BB_DEVICE_CUDA, BB_DEVICE_SIM, BB_DEVICE_MPI };

enum { BB_DEVICE_ALL = -1 };

struct bb_device_config {
    enum bb_device_kind kind;
    int number;        /* workers of a cpu device, the index of a GPU or a lent device, or BB_DEVICE_ALL */
    char profile[256]; /* of a sim device: the name of a built-in one, or a file */
};

/* As a list has it, such as "cuda". */
const char *bb_device_kind_name(enum bb_device_kind kind);

/* Whether its `number` says which one it is, so that a pool has it only once. */
static inline bool bb_device_kind_is_indexed(enum bb_device_kind kind)
{
    return kind == BB_DEVICE_CUDA || kind == BB_DEVICE_MPI;
}

struct bb_pool_config {
    struct bb_device_config devices[BB_MAX_DEVICES];
    int device_count;
    struct bb_tuning tuning;
    int hang_ms; /* 0 if no device is ever taken to hang */
    int cores;   /* that `cpu` stands for; 0 for all that the process may use */
};

struct bb_address {
    struct sockaddr_storage socket;
    socklen_t length; /* 0 if none was given */
    char text[64];
};

enum { BB_MAX_RFSIM_UES = 16, BB_MAX_RFSIM_UE_ANTENNAS = 4, BB_MAX_RFSIM_DELAY_NS = 500000, BB_CHANNEL_NAME_SIZE = 16 };

/* What lies between a UE of the simulated radio and the cell's antennas, in both directions. */
struct bb_rfsim_ue_config {
    char channel[BB_CHANNEL_NAME_SIZE]; /* a model of propagation/channel.h; empty for a wire */
    int antennas;
    double doppler_hz, delay_ns, gain_db;
    double noise_dbfs; /* at the UE; NAN for none */
};

struct bb_rfsim_config {
    double noise_dbfs; /* at each of the cell's antennas; NAN for none */
    int seed, stall_ms;
    enum bb_switch real_time;
    struct bb_rfsim_ue_config ues[BB_MAX_RFSIM_UES]; /* the last one given is repeated to the end */
    int ue_count;                                    /* given */
};

/* In the order of the key's words. */
enum bb_n_ta_offset { BB_N_TA_AUTO, BB_N_TA_0, BB_N_TA_13792, BB_N_TA_25600, BB_N_TA_39936 };

/* How frames pass between the network card and the daemon, in the order of the key's words. */
enum bb_frame_io { BB_IO_SOCKET, BB_IO_XDP };

enum bb_category { BB_CATEGORY_A, BB_CATEGORY_B };

struct bb_fronthaul_config {
    struct bb_address listen; /* with several radios these two are the first one's */
    struct bb_address radio;
    struct bb_radio_addresses {
        struct bb_address listen, radio;
    } radios[BB_MAX_RADIOS]; /* as many as wire.radio_count */
    enum bb_frame_io io;
    struct bb_ints receive_threads, send_threads; /* empty if packets.steering chooses */
    double time_scale;
    int wait_us; /* before time_scale, like deadline_us */
    enum bb_switch await_address, ignore_ecpri_size, prach_cplane, prach_guard;
    struct bb_iq_format format; /* that each direction has unless it says otherwise */
    struct bb_wire wire;
    enum bb_n_ta_offset n_ta_offset;
    struct bb_rfsim_config rfsim;
    enum bb_category category;
    int streams[BB_DIRECTIONS]; /* with category B; they are also each direction's `antennas` */
};

/* The rest of fronthaul.beamforming is in the cell and the wire. */
struct bb_beamforming_config {
    struct bb_ints dynamic_ids, default_ids;
    struct bb_beam_table table;
};

/* Over UDP: where the daemon listens for one of the bb_wire_radios, and where it sends to it. */
static inline const struct bb_address *bb_radio_listen(const struct bb_fronthaul_config *fronthaul, int index)
{
    return index ? &fronthaul->radios[index].listen : &fronthaul->listen;
}

static inline const struct bb_address *bb_radio_address(const struct bb_fronthaul_config *fronthaul, int index)
{
    return index ? &fronthaul->radios[index].radio : &fronthaul->radio;
}

/* One number an antenna, or none. */
struct bb_reals {
    int count;
    double values[BB_MAX_ANTENNAS];
};

struct bb_downlink_config {
    int max_layers; /* what `users` need. With 0 the cell has no downlink */
    int antennas;   /* 0 for the cell's, as is carrier_hz */
    int64_t carrier_hz;
    enum bb_weighting weighting;
    int prb_group;
    double regularization, level_dbfs, limit_dbfs;
    bool default_level, default_limit; /* they then follow the split, which a recording may change */
    struct bb_reals gain_db, phase_deg;
    /* Before a slot's time on the air, and before time_scale: when work on it begins, and when that must be done. */
    int lead_us, deadline_us;
    bool whole_slots_only; /* for the model, which otherwise gives `users` an S slot's downlink too */
    struct bb_grant users[BB_MAX_USERS];
    int user_count;
};

enum { BB_MAX_SLOTS_AHEAD = 32, BB_SOCKET_PATH_SIZE = sizeof(((struct sockaddr_un *)NULL)->sun_path) };

/* After mac.socket, this names the socket on which `bbpool radio` learns the grants. */
#define BB_AIR_SUFFIX ".air"

/* What carries nFAPI's P5. */
enum bb_nfapi_transport { BB_NFAPI_SCTP, BB_NFAPI_TCP };

/* A cell with a MAC has either `socket` or `nfapi`. */
struct bb_mac_config {
    char socket[BB_SOCKET_PATH_SIZE];
    struct bb_address nfapi, nfapi_p7; /* the VNF's P5, and our own P7 if that is given */
    enum bb_nfapi_transport nfapi_transport;
    int slots_ahead, max_layers, srs_ports, lbrm_layers;
    enum bb_switch uplink_lbrm;
};

/* Its socket's path or its VNF's address; empty if the cell has no MAC. */
static inline const char *bb_mac_place(const struct bb_mac_config *mac)
{
    return mac->nfapi.length ? mac->nfapi.text : mac->socket;
}

/* `cell`, `deadline_us` and `users` are of the uplink. */
struct bb_cell_config {
    char name[BB_NAME_SIZE];
    struct bb_cell cell; /* max_layers is what `users` need, or the most possible if there are none */
    int band;            /* 0 unless given */
    bool fft_size_given; /* if not, a recording's sample rate decides */
    int deadline_us, priority;
    int harq_memory_mb, harq_expiry_ms; /* the first is 0 unless it is given */
    struct bb_fronthaul_config fronthaul;
    struct bb_grant users[BB_MAX_USERS];
    int user_count;
    struct bb_downlink_config downlink;
    struct bb_sounding sounding; /* with cell.has_mac, one made-up user's to calibrate by */
    struct bb_mac_config mac;
    int weights_lead_us; /* with category B: how long before an uplink slot is on the air its weights are begun */
    struct bb_beamforming_config beamforming;
    struct bb_control_config control; /* last */
};

enum { BB_MAX_PACKET_THREADS = 32 };

/* In the order of the key's words. */
enum bb_steering { BB_STEER_BY_EAXC, BB_STEER_BY_CELL };

struct bb_packets_config {
    int receive_threads; /* with 0 the engine's thread receives */
    int send_threads;
    enum bb_steering steering;
};

struct bb_realtime_config {
    cpu_set_t engine_cpus, device_cpus; /* empty if the threads are not pinned */
    cpu_set_t receive_cpus, send_cpus;  /* likewise */
    int priority;                       /* 0 for ordinary scheduling */
    enum bb_switch lock_memory;
    int own_cpus; /* that the process has to itself, in place of the two lists; or 0 */
};

/* Where the cells' locks are: in a folder, or in Kubernetes Leases. With neither, the cells need none. */
struct bb_standby_config {
    char locks[256], lease[BB_NAME_SIZE], service_account[256];
    int silence_ms;
};

static inline bool bb_standby_is_on(const struct bb_standby_config *standby)
{
    return standby->locks[0] || standby->lease[0];
}

/* A key that will not do what it seems to, though the cell can run. */
struct bb_config_warning {
    bool fails_check;
    struct bb_error error; /* names the file, the line and the key */
};

struct bb_config {
    struct bb_pool_config pool;
    char *control_socket;
    char *blocks_path; /* or NULL */
    struct bb_address metrics;
    enum bb_log_level log_level;
    struct bb_realtime_config realtime;
    struct bb_packets_config packets;
    struct bb_standby_config standby;
    struct bb_cell_config *cells;
    int cell_count;
    struct bb_config_warning *warnings; /* about running the cells live */
    int warning_count;
};

enum bb_config_use {
    BB_CONFIG_OFFLINE,
    BB_CONFIG_LIVE,  /* every cell needs an address of its own to listen on */
    BB_CONFIG_MODEL, /* for `plan`, which alone takes sim devices, and samples of fewer than 8 bits */
};

/* NULL on error. Opens nothing but the file. */
struct bb_config *bb_config_load(const char *path, enum bb_config_use use, struct bb_error *error);

/* The same from text; `name` stands for the file in messages. */
struct bb_config *bb_config_parse(const char *name, const char *text, size_t length, enum bb_config_use use,
                                  struct bb_error *error);

/* A file's control.socket, to be freed, even if other keys are wrong. NULL on error. */
char *bb_config_socket(const char *path, struct bb_error *error);

/* Without its warnings. NULL on error. */
struct bb_config *bb_config_copy(const struct bb_config *config, struct bb_error *error);

void bb_config_free(struct bb_config *config);

/* Whether any cell has an address or an interface. If none has, the file serves only the offline commands. */
bool bb_config_has_addresses(const struct bb_config *config);

/* Logs the warnings. */
void bb_config_warn(const struct bb_config *config);

struct bb_cell bb_downlink_cell(const struct bb_cell_config *config);

int bb_cell_config_antennas(const struct bb_cell_config *config, enum bb_direction direction);

/* Makes `cell`, `users` and `deadline_us` those of the downlink. The deadline then counts from when work begins. */
void bb_cell_config_to_downlink(struct bb_cell_config *config);

/* With category B, of an uplink: make it that of the cell with BB_ROLE_SRS, which has the SRS's eAxC ids and window in
 * place of the uplink's; or with BB_ROLE_WEIGHTS, whose deadline counts from when work begins. */
void bb_cell_config_to_srs(struct bb_cell_config *config);
void bb_cell_config_to_weights(struct bb_cell_config *config);

/* How much later than the data's the SRS's window closes. */
int bb_srs_delay_us(const struct bb_cell_config *config);

/* The users' grants in a slot: `users` get only the slots that are wholly of their direction. */
int bb_cell_config_users_in(const struct bb_cell_config *config, int64_t number);

/* Whether a slot has those, an SRS or a control channel, or may have PDUs from a MAC. Only what is of the cell's role
 * counts. */
bool bb_cell_config_has_work_in(const struct bb_cell_config *config, int64_t number);

/* Whether TS 38.104 has a channel of so many PRBs at that spacing, or with 0 at any. */
bool bb_is_channel_width(int prbs, int scs_khz);

bool bb_address_equal(const struct bb_address *a, const struct bb_address *b);

/* Where a live cell receives, for people: its address or its interface. */
const char *bb_fronthaul_port(const struct bb_fronthaul_config *fronthaul);

/* Whether the daemon knows where to send. */
bool bb_fronthaul_has_radio(const struct bb_fronthaul_config *fronthaul);

/* Whether time is set by the samples of a simulated radio, so that the cell waits for every party and none is late. */
static inline bool bb_cell_is_lockstep(const struct bb_cell_config *config)
{
    return config->fronthaul.wire.transport == BB_TRANSPORT_RFSIM;
}

/* How long before the downlink's the uplink's slots begin at the antennas: N_TA,offset, in units of T_c. */
int bb_n_ta_offset_tc(const struct bb_cell_config *config);

/* The same, to the nearest sample; and in time, in slow motion if the cell runs so. */
int bb_n_ta_offset_samples(const struct bb_cell_config *config);
int64_t bb_n_ta_offset_scaled_ns(const struct bb_cell_config *config);

/* Whether only one of the two can be bound. */
bool bb_addresses_collide(const struct bb_address *a, const struct bb_address *b);

enum { BB_MAX_HARQ_MB = 16000 };

/* For grants that may have HARQ processes: sets cell.harq_blocks, by harq_memory_mb or else by cell.max_layers. */
void bb_cell_config_allow_harq(struct bb_cell_config *config);

/* The cell's index, or -1 with an error that lists the cells there are. */
int bb_config_find_cell(const struct bb_config *config, const char *name, struct bb_error *error);

/* The --devices and --policy options, which override `pool`. NULL leaves a setting as it is. */
bool bb_config_override_pool(struct bb_pool_config *pool, const char *devices, const char *policy,
                             enum bb_config_use use, struct bb_error *error);

/* The daemon's --socket and --metrics options, which may be NULL. The second may also be "off". */
bool bb_config_override_places(struct bb_config *config, const char *socket, const char *metrics,
                               struct bb_error *error);

/* The --pool option: KEY=VALUE with commas between, for keys under `pool` such as lroc.spread. NULL changes nothing,
 * and neither does an error. */
bool bb_config_tune_pool(struct bb_pool_config *pool, const char *settings, struct bb_error *error);

/* Those three options, as they were given. */
struct bb_pool_options {
    const char *devices, *policy, *settings;
};

/* bb_config_load, and then those. */
struct bb_config *bb_config_load_with(const char *path, enum bb_config_use use, const struct bb_pool_options *options,
                                      struct bb_error *error);

/* The entries in a table of struct bb_option: of --pool, and of all three. */
// clang-format off
#define BB_POOL_OPTION(options) \
    {"pool", "KEY=VALUE,...", "in place of keys under pool, such as lroc.spread=always", \
     .text = &(options)->settings, .is_list = true}
#define BB_POOL_OPTIONS(options) \
    {"devices", "LIST", "such as cpu:4 or cuda:0,cuda:1, in place of pool.devices", .text = &(options)->devices}, \
    {"policy", "NAME", "lroc, frame, symbol, task, pinned, round_robin or fifo, in place of pool.policy", .text = &(options)->policy}, \
    BB_POOL_OPTION(options)
// clang-format on

#endif
