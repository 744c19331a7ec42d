#include "bench/bench_cases.h"

#define MASSIVE(prbs) {prbs, 64, 0, 16, BB_MCS_QAM64, 20}, .snr_db = 25, .sounded = true
#define PEAK(prbs, users)                                                                                              \
    {                                                                                                                  \
        prbs, 4, 0, users, BB_MCS_QAM256, 27                                                                           \
    }

// clang-format off
static const struct bb_bench_case cases[] = {
    {"ldpc-decode-short", "base graph 1, Z 384, 9216 LLRs, 6 iterations", BB_BENCH_LDPC, .llrs = 9216},
    {"ldpc-decode-long", "base graph 1, Z 384, 25344 LLRs, 6 iterations", BB_BENCH_LDPC, .llrs = 25344},
    {"pusch-4x1", "273 PRBs of 16-bit noise, 4 antennas, MCS 27 of qam256, 2 iterations",
     BB_BENCH_SLOT, PEAK(273, 1), .snr_db = -60, .iq_bits = 16, .iterations = 2},
    {"pdsch-4x4", "270 PRBs, 4 precoded layers, MCS 27 of qam256, to a 16-bit grid",
     BB_BENCH_SLOT, PEAK(270, 4), .snr_db = 25, .flow = BB_FLOW_DOWNLINK, .sounded = true, .joined = true, .iq_bits = 16},
    {"bfp9-unpack", "273 PRBs of 9-bit BFP, within a slot of 4 antennas",
     BB_BENCH_ROW, PEAK(273, 1), .snr_db = 30, .iq_bits = 9},
    {"uplink-8x4", "10 MHz, 8 antennas, 4 users, MCS 20",
     BB_BENCH_SLOT, {24, 8, 0, 4, BB_MCS_QAM64, 20}, .snr_db = 15},
    {"uplink-4x1", "100 MHz, 4 antennas, 1 user, MCS 27 of qam256",
     BB_BENCH_SLOT, PEAK(273, 1), .snr_db = 30},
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
    {"dispatch", "scheduling an instruction, with 8 GPUs and 32 cells of 64x12",
     BB_BENCH_DISPATCH, .cell = {51, 64, 0, 12, BB_MCS_QAM64, 20}},
    {"packets-1500", "receiving O-RAN: 100 MHz, 64 antennas, 9-bit BFP, MTU 1500",
     BB_BENCH_PACKETS, {273, 64, 0, 1, BB_MCS_QAM64, 20}, .mtu = 1500},
    {"packets-9000", "the same with MTU 9000",
     BB_BENCH_PACKETS, {273, 64, 0, 1, BB_MCS_QAM64, 20}, .mtu = 9000},
    {"scaling", "both directions from 16 to 256 antennas; runs only if named", .kind = BB_BENCH_SCALING},
};
// clang-format on

const struct bb_bench_case *bb_bench_case_at(int index)
{
    return index < BB_COUNT(cases) ? &cases[index] : NULL;
}

void bb_bench_cell_make(const struct bb_bench_case *c, struct bb_cell_config *config)
{
    bb_timed_cell_make(&c->cell, config);
    if (c->sounded)
        bb_timed_cell_sound(config, c->flow);
    if (c->joined)
        bb_timed_cell_join(config);
    if (c->iq_bits)
        bb_timed_cell_pack(config, c->iq_bits);
    if (c->iterations)
        config->cell.max_iterations = c->iterations;
    config->cell.never_stops_early = c->iterations > 0;
}
