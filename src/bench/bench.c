#include "bench/bench.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "device/cpu/cpu_device.h"
#include "phy/pusch/pusch.h"

#define MASSIVE(prbs) {prbs, 64, 0, 16, BB_MCS_QAM64, 20}, .snr_db = 25, .sounded = true
#define BEAMFORMED(users, compression)                                                                                 \
    {273, 64, 0, users, BB_MCS_QAM256, 27}, .snr_db = 25, .sounded = true, .iq_bits = 9,                               \
                                            .beamformed = BB_COMPRESSION_##compression
#define PEAK(prbs, users)                                                                                              \
    {                                                                                                                  \
        prbs, 4, 0, users, BB_MCS_QAM256, 27                                                                           \
    }

// clang-format off
/* The settings of OCUDU's prach_detector_benchmark and pucch_processor_benchmark. */
#define PRACH(prbs, which, zone) BB_BENCH_PDU, {prbs, .antennas = 4}, \
    .pdu = &(const struct bb_pdu){BB_PRACH, .prach = {which, .zero_correlation_zone = (zone)}}
#define LONG_PRACH(which, zone) .control = {.pucchs = 24, .prachs = 1}, \
    .pdu = &(const struct bb_pdu){BB_PRACH, .prach = {which, .zero_correlation_zone = (zone)}}
#define PUCCH(...) BB_BENCH_PDU, {273, .antennas = 4}, .iq_bits = 16, \
    .pdu = &(const struct bb_pdu){BB_PUCCH, .pucch = {__VA_ARGS__}}

static const struct bb_bench_case cases[] = {
    {"ldpc-decode-short", "base graph 1, Z 384, 9216 LLRs, 6 iterations", BB_BENCH_LDPC, .llrs = 9216},
    {"ldpc-decode-long", "base graph 1, Z 384, 25344 LLRs, 6 iterations", BB_BENCH_LDPC, .llrs = 25344},
    {"pusch-4x1", "273 PRBs of 16-bit noise, 4 antennas, MCS 27 of qam256, 2 iterations",
     BB_BENCH_SLOT, PEAK(273, 1), .snr_db = -60, .iq_bits = 16, .iterations = 2},
    {"pdsch-4x4", "270 PRBs, 4 precoded layers, MCS 27 of qam256, to a 16-bit grid",
     BB_BENCH_SLOT, PEAK(270, 4), .snr_db = 25, .flow = BB_FLOW_DOWNLINK, .sounded = true, .joined = true, .iq_bits = 16},
    {"prach-0-zcz1", "an occasion of format 0, with 64 preambles from 1 root; 4 antennas",
     PRACH(52, BB_PRACH_0, 1)},
    {"prach-0-zcz0", "the same from 64 roots",
     PRACH(52, BB_PRACH_0, 0)},
    {"prach-b4-zcz14", "an occasion of format B4, with 64 preambles from 22 roots; 4 antennas",
     PRACH(106, BB_PRACH_B4, 14)},
    {"prach-b4-zcz0", "the same from 64 roots",
     PRACH(106, BB_PRACH_B4, 0)},
    {"pucch-0", "format 0 on 2 symbols, with 2 HARQ-ACK bits and SR; hopping, 4 antennas",
     PUCCH(.format = 0, .prbs = 1, .symbols = 2, .bits = {[BB_UCI_HARQ] = 2, [BB_UCI_SR] = 1})},
    {"pucch-1", "format 1 on 14 symbols, with 2 HARQ-ACK bits; hopping, 4 antennas",
     PUCCH(.format = 1, .prbs = 1, .symbols = 14, .occ_index = 1, .bits = {[BB_UCI_HARQ] = 2})},
    {"pucch-2-4bit", "format 2 on 16 PRBs and 2 symbols, with 4 bits; hopping, 4 antennas",
     PUCCH(.format = 2, .prbs = 16, .symbols = 2, .bits = {[BB_UCI_CSI1] = 4})},
    {"pucch-2-30bit", "the same with 30 bits",
     PUCCH(.format = 2, .prbs = 16, .symbols = 2, .bits = {[BB_UCI_CSI1] = 30})},
    {"bfp9-unpack", "273 PRBs of 9-bit BFP, within a slot of 4 antennas",
     BB_BENCH_ROW, PEAK(273, 1), .snr_db = 30, .iq_bits = 9},
    {"uplink-8x4", "10 MHz, 8 antennas, 4 users, MCS 20",
     BB_BENCH_SLOT, {24, 8, 0, 4, BB_MCS_QAM64, 20}, .snr_db = 15},
    {"uplink-4x1", "100 MHz, 4 antennas, 1 user, MCS 27 of qam256",
     BB_BENCH_SLOT, PEAK(273, 1), .snr_db = 30},
    {"uplink-small-grants", "100 MHz, 4 antennas, 108 users of 1 to 4 PRBs, MCS 0 to 26",
     BB_BENCH_SLOT, {273, 4, 0, 1, BB_MCS_QAM64, 26}, .snr_db = 25, .crowded = true},
    {"uplink-64x12", "20 MHz, 64 antennas, 12 users, MCS 20",
     BB_BENCH_SLOT, {51, 64, 0, 12, BB_MCS_QAM64, 20}, .snr_db = 5},
    {"uplink-64x32x4", "100 MHz, 64 antennas to 32 beams, 4 users, MCS 20, 5 iterations",
     BB_BENCH_FLOORS, {273, 64, 32, 4, BB_MCS_QAM64, 20}, .snr_db = 5, .iterations = 5},
    {"uplink-64x16", "100 MHz, 64 antennas, 16 sounded users, MCS 20, 5 iterations",
     BB_BENCH_FLOORS, MASSIVE(273), .iterations = 5},
    {"uplink-64x16-20mhz", "the same on 20 MHz",
     BB_BENCH_FLOORS, MASSIVE(51), .iterations = 5},
    {"downlink-64x16", "100 MHz, 64 antennas, 16 users, MCS 20, zero forcing",
     BB_BENCH_FLOORS, MASSIVE(273), .flow = BB_FLOW_DOWNLINK},
    {"downlink-64x16-20mhz", "the same on 20 MHz",
     BB_BENCH_FLOORS, MASSIVE(51), .flow = BB_FLOW_DOWNLINK},
    {"uplink-srs-64x16", "uplink-64x16 with LDPC stopping early",
     BB_BENCH_SLOT, MASSIVE(273)},
    {"sounding-64x16", "a slot in which its users only sound",
     BB_BENCH_SLOT, MASSIVE(273), .flow = BB_FLOW_SOUNDING},
    {"uplink-bfp-64x16", "uplink-srs-64x16 with split 7.2 and 9-bit BFP",
     BB_BENCH_SLOT, MASSIVE(273), .iq_bits = 9},
    {"downlink-bfp-64x16", "downlink-64x16 with split 7.2 and 9-bit BFP",
     BB_BENCH_SLOT, MASSIVE(273), .flow = BB_FLOW_DOWNLINK, .iq_bits = 9},
    {"uplink-kept-64x16", "uplink-bfp-64x16 with the weights of an earlier slot",
     BB_BENCH_SLOT, MASSIVE(273), .iq_bits = 9, .keeps = true},
    {"downlink-kept-64x16", "downlink-bfp-64x16 with the weights of an earlier slot",
     BB_BENCH_SLOT, MASSIVE(273), .flow = BB_FLOW_DOWNLINK, .iq_bits = 9, .keeps = true},
    {"uplink-b-64x8", "category B: 100 MHz, 64 antennas, 8 streams of 9-bit BFP, MCS 27 of qam256",
     BB_BENCH_SLOT, BEAMFORMED(8, BFP)},
    {"weights-b-64x8", "the radio's weights for that slot",
     BB_BENCH_SLOT, BEAMFORMED(8, BFP), .flow = BB_FLOW_WEIGHTS},
    {"downlink-b-64x16", "the same cell's downlink: 16 streams, and their weights",
     BB_BENCH_SLOT, BEAMFORMED(16, BFP), .flow = BB_FLOW_DOWNLINK},
    {"downlink-b-kept", "downlink-b-64x16 with the weights of an earlier slot",
     BB_BENCH_SLOT, BEAMFORMED(16, BFP), .flow = BB_FLOW_DOWNLINK, .keeps = true},
    {"downlink-b-modulation", "downlink-b-kept with modulation compression",
     BB_BENCH_SLOT, BEAMFORMED(16, MODULATION), .flow = BB_FLOW_DOWNLINK, .keeps = true},
    {"uplink-bfp-4x1", "uplink-4x1 with split 7.2 and 9-bit BFP",
     BB_BENCH_SLOT, PEAK(273, 1), .snr_db = 30, .iq_bits = 9},
    {"uplink-bfp-4prb", "the same slot with one user of 4 PRBs",
     BB_BENCH_SLOT, PEAK(273, 1), .snr_db = 30, .iq_bits = 9, .thinned = true},
    {"uplink-control", "what 24 PUCCHs and a PRACH occasion add to uplink-srs-64x16",
     BB_BENCH_CONTROL, MASSIVE(273), .control = {.pucchs = 24, .prachs = 1}},
    {"uplink-prach-0", "the same with an occasion of format 0 and 10 roots, in the slot where it ends",
     BB_BENCH_CONTROL, MASSIVE(273), LONG_PRACH(BB_PRACH_0, 12)},
    {"uplink-prach-3", "the same with format 3",
     BB_BENCH_CONTROL, MASSIVE(273), LONG_PRACH(BB_PRACH_3, 11)},
    {"uplink-control-bfp", "what 24 PUCCHs add to uplink-kept-64x16",
     BB_BENCH_CONTROL, MASSIVE(273), .iq_bits = 9, .keeps = true, .control = {.pucchs = 24}},
    {"downlink-control", "what an SSB, 12 DCIs and 3 CSI-RS add to downlink-64x16",
     BB_BENCH_CONTROL, MASSIVE(273), .flow = BB_FLOW_DOWNLINK, .control = {.ssbs = 1, .dcis = 12, .csi_rs = 3}},
    {"downlink-control-bfp", "what those add to downlink-kept-64x16",
     BB_BENCH_CONTROL, MASSIVE(273), .flow = BB_FLOW_DOWNLINK, .iq_bits = 9, .keeps = true,
     .control = {.ssbs = 1, .dcis = 12, .csi_rs = 3}},
    {"downlink-dci-bfp", "the same without the CSI-RS, as in most slots",
     BB_BENCH_CONTROL, MASSIVE(273), .flow = BB_FLOW_DOWNLINK, .iq_bits = 9, .keeps = true,
     .control = {.ssbs = 1, .dcis = 12}},
    {"dispatch", "scheduling an instruction, with 8 GPUs and 32 cells of 64x12",
     BB_BENCH_DISPATCH, .cell = {51, 64, 0, 12, BB_MCS_QAM64, 20}},
    {"packets-1500", "receiving O-RAN: 100 MHz, 64 antennas, 9-bit BFP, MTU 1500",
     BB_BENCH_PACKETS, {273, 64, 0, 1, BB_MCS_QAM64, 20}, .mtu = 1500},
    {"packets-9000", "the same with MTU 9000",
     BB_BENCH_PACKETS, {273, 64, 0, 1, BB_MCS_QAM64, 20}, .mtu = 9000},
    {"queues-1500", "those frames from memory, through one receive queue and through two; MTU 1500",
     BB_BENCH_THREADS, {273, 64, 0, 1, BB_MCS_QAM64, 20}, .mtu = 1500},
    {"queues-9000", "the same with MTU 9000",
     BB_BENCH_THREADS, {273, 64, 0, 1, BB_MCS_QAM64, 20}, .mtu = 9000},
    {"veth-1500", "those frames over veth, by socket and by AF_XDP; MTU 1500; takes root, and runs only if named",
     BB_BENCH_WIRE, {273, 64, 0, 1, BB_MCS_QAM64, 20}, .mtu = 1500},
    {"veth-9000", "the same with MTU 9000",
     BB_BENCH_WIRE, {273, 64, 0, 1, BB_MCS_QAM64, 20}, .mtu = 9000},
    {"scaling", "both directions from 16 to 256 antennas; runs only if named", .kind = BB_BENCH_SCALING},
};
// clang-format on

const struct bb_bench_case *bb_bench_case_at(int index)
{
    return index < BB_COUNT(cases) ? &cases[index] : NULL;
}

static void make_cell(const struct bb_bench_case *c, struct bb_cell_config *config)
{
    bb_timed_cell_make(&c->cell, config);
    if (c->crowded)
        bb_timed_cell_crowd(config);
    if (c->sounded)
        bb_timed_cell_sound(config, c->flow);
    if (c->joined)
        bb_timed_cell_join(config);
    if (c->iq_bits)
        bb_timed_cell_pack(config, c->iq_bits);
    if (c->beamformed)
        bb_timed_cell_beamform(config, c->beamformed);
    if (c->thinned)
        bb_timed_cell_thin_out(config);
    if (c->iterations)
        config->cell.max_iterations = c->iterations;
    config->cell.never_stops_early = c->iterations > 0;
}

static void keep_one_row(struct bb_timing *timing, const struct bb_cell *cell)
{
    struct bb_stage_timing stage = timing->stages[BB_STAGE_UNPACK];
    timing->us = stage.us * cell->prbs / (stage.tiles * cell->antennas);
    timing->bits = timing->blocks = 0;
    memset(timing->stages, 0, sizeof timing->stages);
}

/* Each of a slot's PDUs has an equal part in it. */
static void keep_one_pdu(struct bb_timing *timing)
{
    timing->us /= BB_TIMED_COPIES;
    timing->operations /= BB_TIMED_COPIES;
    for (bb_stage_id type = 0; type < BB_STAGES; type++)
        timing->stages[type].us /= BB_TIMED_COPIES;
}

enum variant { BEST, PORTABLE, WITH_SIGNAL, WITHOUT_CONTROL };

static bool add_control(const struct bb_bench_case *c, enum variant variant, struct bb_cell_config *cell,
                        struct bb_timing_options *options, struct bb_error *error)
{
    if (c->kind == BB_BENCH_PDU) {
        options->repeat = options->on_one_thread = true;
        options->air.silent = variant == WITH_SIGNAL ? 0 : 1u << c->pdu->channel;
        options->left_out = BB_RUNS(PRACH_DEMODULATE);
        return bb_timed_copies(c->pdu, cell, error);
    }
    if (c->kind == BB_BENCH_CONTROL && !bb_timed_control_add(&c->control, cell, error))
        return false;
    if (c->kind == BB_BENCH_CONTROL && c->pdu) {
        bb_timed_control_lengthen(&c->pdu->prach, cell);
        options->lead_in = BB_TIMED_SPAN - 1;
    }
    if (variant == WITHOUT_CONTROL)
        memset(&cell->control, 0, sizeof cell->control);
    return true;
}

static bool time_case(const struct bb_bench *bench, const struct bb_bench_case *c, enum variant variant,
                      struct bb_timing *timing, struct bb_error *error)
{
    static struct bb_cell_config cell;
    struct bb_timing_options options = bench->options;
    options.portable = variant == PORTABLE;
    options.pins = true;
    options.polls = c->kind != BB_BENCH_CONTROL;
    options.flow = c->flow;
    options.keeps = c->keeps;
    options.air.snr_db = c->snr_db;
    /* Small slots stay in place, as they do in the benchmarks that these are held against. */
    options.repeat = c->iq_bits && c->cell.antennas <= 4;
    if (c->kind == BB_BENCH_LDPC)
        return bb_time_ldpc(c->llrs, &options, timing, error);
    make_cell(c, &cell);
    if (!add_control(c, variant, &cell, &options, error) ||
        !bb_time_slots(&(struct bb_config){.pool = bench->pool, .cells = &cell, .cell_count = 1}, &options, timing,
                       error))
        return false;
    if (c->kind == BB_BENCH_ROW)
        keep_one_row(timing, &cell.cell);
    if (c->kind == BB_BENCH_PDU)
        keep_one_pdu(timing);
    return true;
}

/* Takes about a fifth of a second, and 256 MB. */
static bool measure_core(struct bb_bench_result *result, struct bb_error *error)
{
    enum { TRIES = 7, ROUNDS = 200000, HALF = 128 << 20 };
    char *memory = bb_memory_allocate(2 * (size_t)HALF, true, error);
    if (!memory)
        return false;
    for (int attempt = 0; attempt < TRIES; attempt++) {
        for (enum bb_operation kind = 0; kind < BB_OPERATIONS; kind++) {
            int64_t start_ns = bb_now_ns();
            double operations = bb_cpu_best_loops()->peak_arithmetic(kind, ROUNDS);
            result->operations_per_us[kind] =
                fmax(result->operations_per_us[kind], operations * BB_US / (double)(bb_now_ns() - start_ns));
        }
        int64_t start_ns = bb_now_ns();
        memcpy(memory + HALF, memory, HALF);
        __asm__ volatile("" : : "r"(memory) : "memory");
        result->bytes_per_us = fmax(result->bytes_per_us, 2.0 * HALF * BB_US / (double)(bb_now_ns() - start_ns));
    }
    free(memory);
    return true;
}

/* `iterations` are those that every code block was decoded for. */
static double floor_us(const struct bb_bench_result *result, bb_stage_id type, const struct bb_stage_timing *stage,
                       int iterations)
{
    if (bb_stage_moves(type))
        return 2 * stage->bytes / result->bytes_per_us;
    double us = stage->ops / result->operations_per_us[BB_OPERATION_FLOAT];
    if (type == BB_STAGE_DECODE)
        us = stage->ops * iterations / BB_USUAL_ITERATIONS / result->operations_per_us[BB_OPERATION_BYTE];
    else if (type == BB_STAGE_ENCODE) /* its operations are on bits */
        us = stage->ops / 8 / result->operations_per_us[BB_OPERATION_BYTE];
    return fmax(us, stage->bytes / result->bytes_per_us);
}

static bool find_floors(const struct bb_bench *bench, const struct bb_bench_case *c, struct bb_bench_result *result,
                        struct bb_error *error)
{
    if (!measure_core(result, error))
        return false;
    for (bb_stage_id type = 0; type < BB_STAGES; type++) {
        result->floors_us[type] = floor_us(result, type, &result->best.stages[type], c->iterations);
        result->floor_us += result->floors_us[type];
    }
    struct bb_bench doubled = *bench;
    doubled.pool.devices[0].number = 2;
    return bb_cpu_cores() < 2 || time_case(&doubled, c, BEST, &result->two_workers, error);
}

/* A shared host changes its speed from second to second. So the two take turns, and each one's best round counts.
 * On CPUs that is of their time, which leaves out what other programs took meanwhile. */
static bool time_in_turns(const struct bb_bench *bench, const struct bb_bench_case *c, struct bb_bench_result *result,
                          struct bb_error *error)
{
    enum { ROUNDS = 3 };
    struct bb_bench brief = *bench;
    brief.options.seconds /= ROUNDS;
    for (int turn = 0; turn < 2 * (bench->options.seconds > 0 ? ROUNDS : 1); turn++) {
        struct bb_timing timing, *kept = turn % 2 ? &result->without_control : &result->best;
        if (!time_case(&brief, c, turn % 2 ? WITHOUT_CONTROL : BEST, &timing, error))
            return false;
        timing.us = timing.on_cpus ? timing.cpu_us : timing.us;
        if (!kept->runs || timing.us < kept->us)
            *kept = timing;
    }
    return true;
}

bool bb_bench_slot(const struct bb_bench *bench, const struct bb_bench_case *c, struct bb_bench_result *result,
                   struct bb_error *error)
{
    *result = (struct bb_bench_result){0};
    if (c->kind == BB_BENCH_CONTROL)
        return time_in_turns(bench, c, result, error);
    if (!time_case(bench, c, BEST, &result->best, error) ||
        (c->kind == BB_BENCH_PDU && !time_case(bench, c, WITH_SIGNAL, &result->with_signal, error)))
        return false;
    bool on_cpu = result->best.on_cpus || c->kind == BB_BENCH_LDPC;
    bool on_one_core = on_cpu && bench->pool.device_count == 1 && bench->pool.devices[0].number == 1;
    if (c->kind == BB_BENCH_FLOORS && on_one_core && !find_floors(bench, c, result, error))
        return false;
    return !on_cpu || bench->no_portable || time_case(bench, c, PORTABLE, &result->portable, error);
}

/* A shared host changes its speed from second to second. So the sizes take turns, and each one's best round counts. */
bool bb_bench_scaling(const struct bb_bench *bench, enum bb_flow flow, struct bb_scaled_cell cells[BB_SCALING_SIZES],
                      struct bb_error *error)
{
    enum { ROUNDS = 3, PRBS = 273, MCS = 20, SNR_DB = 25 };
    static const int sizes[BB_SCALING_SIZES][2] = {{16, 4}, {32, 8}, {64, 16}, {128, 32}, {256, 32}};
    static struct bb_cell_config cell;
    struct bb_timing_options options = bench->options;
    options.air.snr_db = SNR_DB;
    options.flow = flow;
    for (int turn = 0; turn < ROUNDS * BB_SCALING_SIZES; turn++) {
        int i = turn % BB_SCALING_SIZES;
        struct bb_scaled_cell own = {.antennas = sizes[i][0], .users = sizes[i][1]};
        bb_timed_cell_make(&(struct bb_timed_cell){PRBS, own.antennas, 0, own.users, BB_MCS_QAM64, MCS}, &cell);
        bb_timed_cell_sound(&cell, flow);
        if (!bb_time_slots(&(struct bb_config){.pool = bench->pool, .cells = &cell, .cell_count = 1}, &options,
                           &own.timing, error))
            return false;
        own.us = own.timing.on_cpus ? own.timing.cpu_us : own.timing.us;
        if (turn == i || own.us < cells[i].us)
            cells[i] = own;
    }
    return true;
}
