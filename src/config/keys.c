#include "config/keys.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "config/value.h"
#include "nr/band.h"

#define KEY(in, key_name, key_type) .section = BB_SECTION_##in, .name = (key_name), .type = BB_KEY_##key_type
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define RANGE(least, most) .low = (least), .high = (most)
#define TO_CONFIG(member) .offset = offsetof(struct bb_config, member)
#define TO_TUNING(member) TO_CONFIG(pool.tuning.member)
#define TO_DRAFT(member) .offset = offsetof(struct bb_cell_draft, member)
#define TO_CELL(member) TO_DRAFT(config.member)
#define TO_WIRE(member) TO_CELL(fronthaul.wire.member)
#define TO_LINE(member) .offset = offsetof(struct bb_grant_draft, member)
#define TO_BURST(member) TO_CELL(control.ssb.member), RANGE(-INT_MAX, INT_MAX)
#define TO_PRACH(member) TO_CELL(control.prach.member), RANGE(-INT_MAX, INT_MAX)
#define TO_RFSIM_UE(member) .offset = offsetof(struct bb_rfsim_ue_config, member)
#define TO_RADIO(member) .offset = offsetof(struct bb_radio_draft, member)
#define TO_MATRIX(member) .offset = offsetof(struct bb_matrix_draft, member)
/* A user's ranges are those of bb_grants_check, and its defaults those of bb_grant_default. */
#define TO_USER(member) .offset = offsetof(struct bb_grant_draft, grant.member), RANGE(-INT_MAX, INT_MAX)
#define TO_SRS(member) TO_LINE(srs.member), RANGE(-INT_MAX, INT_MAX)
/* Its channel checks the ranges. */
#define TO_CONTROL(member) TO_LINE(control.member), RANGE(-INT_MAX, INT_MAX)

/* NOLINTBEGIN(bugprone-macro-parentheses): `pdu` is a member's name */
#define BEAM_KEY(in, place)                                                                                            \
    {                                                                                                                  \
        KEY(in, "beam_ids", BEAMS), place, RANGE(1, BB_MAX_BEAM_ID)                                                    \
    }
#define PRECODING_KEYS(in, pdu)                                                                                        \
    BEAM_KEY(in, TO_LINE(pdu.precoding.beams)), {KEY(in, "pmi", PMIS), TO_LINE(pdu.precoding), RANGE(0, UINT16_MAX)},  \
    {                                                                                                                  \
        KEY(in, "prg_prbs", INT), TO_LINE(pdu.precoding.prg_prbs), RANGE(2, BB_MAX_PRBS)                               \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
#define POWER_KEY(in, pdu)                                                                                             \
    {                                                                                                                  \
        KEY(in, "power_db", REAL), TO_LINE(control.pdu.power_db), RANGE(-30, 30)                                       \
    }

#define IQ_KEYS(in, format)                                                                                            \
    {KEY(in, "compression", CHOICE), TO_CELL(fronthaul.format.compression),                                            \
     .choices = WORDS("none", "bfp", "", "", "modulation")},                                                           \
        {KEY(in, "iq_bits", INT), TO_CELL(fronthaul.format.iq_bits), RANGE(1, 16)},                                    \
    {                                                                                                                  \
        KEY(in, "compression_header", CHOICE), TO_CELL(fronthaul.format.header), .choices = WORDS("static", "dynamic") \
    }

enum { MAX_WINDOW_US = 1000000, MAX_SUBCARRIER = BB_MAX_PRBS * BB_SUBCARRIERS - 1 };
enum { MAX_SOCKET_PATH = BB_SOCKET_PATH_SIZE - 1, MAX_WAIT_US = 10000000 };

const struct bb_key bb_keys[] = {
    {KEY(TOP, "version", FIXED), .choices = WORDS("1")},
    {KEY(TOP, "pool", SECTION), .inner = BB_SECTION_POOL},
    {KEY(TOP, "control", SECTION), .inner = BB_SECTION_CONTROL},
    {KEY(TOP, "output", SECTION), .inner = BB_SECTION_OUTPUT},
    {KEY(TOP, "metrics", SECTION), .inner = BB_SECTION_METRICS},
    {KEY(TOP, "log", SECTION), .inner = BB_SECTION_LOG},
    {KEY(TOP, "realtime", SECTION), .inner = BB_SECTION_REALTIME},
    {KEY(TOP, "packets", SECTION), .inner = BB_SECTION_PACKETS},
    {KEY(TOP, "standby", SECTION), .inner = BB_SECTION_STANDBY},
    {KEY(TOP, "cells", LIST), .inner = BB_SECTION_CELL, .high = BB_MAX_CELLS, .required = true},

    {KEY(POOL, "devices", DEVICES), TO_CONFIG(pool), .fallback = "auto"},
    {KEY(POOL, "policy", CHOICE), TO_TUNING(policy), .choices = bb_policy_names, .fallback = "lroc"},
    {KEY(POOL, "hang_ms", INT), TO_CONFIG(pool.hang_ms), RANGE(0, 600000), .fallback = "1000"},
    {KEY(POOL, "lroc", SECTION), .inner = BB_SECTION_LROC},
    {KEY(POOL, "transfers", SECTION), .inner = BB_SECTION_TRANSFERS},

    {KEY(LROC, "least_slack", SWITCH), TO_TUNING(least_slack), .fallback = "true"},
    {KEY(LROC, "reorder", SWITCH), TO_TUNING(reorder), .fallback = "true"},
    {KEY(LROC, "over_commit", SWITCH), TO_TUNING(over_commit), .fallback = "true"},
    {KEY(LROC, "coalesce", SWITCH), TO_TUNING(coalesce), .fallback = "true"},
    {KEY(LROC, "partial", SWITCH), TO_TUNING(partial), .fallback = "true"},
    {KEY(LROC, "learn_mapping", SWITCH), TO_TUNING(learn_mapping), .fallback = "true"},
    {KEY(LROC, "merge", SWITCH), TO_TUNING(merge), .fallback = "true"},
    {KEY(LROC, "batch", SWITCH), TO_TUNING(batch), .fallback = "true"},
    {KEY(LROC, "spread", CHOICE), TO_TUNING(spread), .choices = WORDS("auto", "off", "always"), .fallback = "auto"},

    {KEY(TRANSFERS, "peer_access", SWITCH), TO_TUNING(peer_access), .fallback = "true"},
    {KEY(TRANSFERS, "peer_from_bytes", INT64), TO_TUNING(crossovers.peer_from_bytes), RANGE(1, 1e12)},
    {KEY(TRANSFERS, "pipeline_from_bytes", INT64), TO_TUNING(crossovers.pipeline_from_bytes), RANGE(1, 1e12)},
    {KEY(TRANSFERS, "broadcast_from_bytes", INT64), TO_TUNING(crossovers.broadcast_from_bytes), RANGE(1, 1e12)},

    {KEY(CONTROL, "socket", PATH), TO_CONFIG(control_socket), .high = MAX_SOCKET_PATH, .fallback = BB_DEFAULT_SOCKET},
    {KEY(OUTPUT, "blocks", PATH), TO_CONFIG(blocks_path), .high = PATH_MAX - 1},
    {KEY(METRICS, "listen", ADDRESS), TO_CONFIG(metrics)},
    {KEY(LOG, "level", CHOICE), TO_CONFIG(log_level), .choices = bb_log_level_names, .fallback = "info"},

    {KEY(REALTIME, "engine_cpus", CPUS), TO_CONFIG(realtime.engine_cpus)},
    {KEY(REALTIME, "device_cpus", CPUS), TO_CONFIG(realtime.device_cpus)},
    {KEY(REALTIME, "receive_cpus", CPUS), TO_CONFIG(realtime.receive_cpus)},
    {KEY(REALTIME, "send_cpus", CPUS), TO_CONFIG(realtime.send_cpus)},
    {KEY(REALTIME, "priority", INT), TO_CONFIG(realtime.priority), RANGE(0, 99), .fallback = "0"},
    {KEY(REALTIME, "lock_memory", SWITCH), TO_CONFIG(realtime.lock_memory), .fallback = "false"},
    {KEY(REALTIME, "own_cpus", INT), TO_CONFIG(realtime.own_cpus), RANGE(2, BB_MAX_WORKERS)},

    {KEY(STANDBY, "locks", NAME), TO_CONFIG(standby.locks), .high = 255},
    {KEY(STANDBY, "lease", NAME), TO_CONFIG(standby.lease), .high = BB_NAME_SIZE - 1},
    {KEY(STANDBY, "service_account", NAME), TO_CONFIG(standby.service_account), .high = 255},
    {KEY(STANDBY, "silence_ms", INT), TO_CONFIG(standby.silence_ms), RANGE(10, 600000)},

    {KEY(PACKETS, "receive_threads", INT), TO_CONFIG(packets.receive_threads), RANGE(0, BB_MAX_PACKET_THREADS),
     .fallback = "0"},
    {KEY(PACKETS, "send_threads", INT), TO_CONFIG(packets.send_threads), RANGE(1, BB_MAX_PACKET_THREADS),
     .fallback = "1"},
    {KEY(PACKETS, "steering", CHOICE), TO_CONFIG(packets.steering), .choices = WORDS("eaxc", "cell"),
     .fallback = "eaxc"},

    {KEY(CELL, "name", NAME), TO_CELL(name), .high = BB_NAME_SIZE - 1, .required = true},
    {KEY(CELL, "pci", INT), TO_CELL(cell.pci), RANGE(0, 1007), .required = true},
    {KEY(CELL, "scs_khz", NUMBER_CHOICE), TO_CELL(cell.scs_khz), .choices = WORDS("15", "30", "60", "120"),
     .required = true},
    {KEY(CELL, "prbs", INT), TO_CELL(cell.prbs), RANGE(1, BB_MAX_PRBS)},
    {KEY(CELL, "bandwidth_mhz", INT), TO_DRAFT(bandwidth_mhz), RANGE(3, 400)},
    {KEY(CELL, "antennas", INT), TO_CELL(cell.antennas), RANGE(1, BB_MAX_ANTENNAS), .required = true},
    {KEY(CELL, "fft_size", INT), TO_CELL(cell.fft_size), RANGE(BB_FFT_STEP, BB_MAX_FFT)},
    {KEY(CELL, "band", BAND), TO_CELL(band), RANGE(1, 1024)},
    {KEY(CELL, "arfcn", INT), TO_DRAFT(arfcn), RANGE(1, BB_LAST_ARFCN)},
    {KEY(CELL, "frequency", FREQUENCY), TO_DRAFT(frequency_hz), RANGE(1e6, 1e11)},
    {KEY(CELL, "carrier_hz", FREQUENCY), TO_CELL(cell.carrier_hz), RANGE(0, 1e11)},
    {KEY(CELL, "tdd_pattern", PATTERN), TO_CELL(cell.tdd_pattern), .high = BB_MAX_TDD_SLOTS},
    {KEY(CELL, "special_slot", SECTION), .inner = BB_SECTION_SPECIAL_SLOT},
    {KEY(CELL, "deadline_us", INT), TO_CELL(deadline_us), RANGE(1, MAX_WAIT_US)},
    {KEY(CELL, "priority", INT), TO_CELL(priority), RANGE(1, 100), .fallback = "1"},
    {KEY(CELL, "fronthaul", SECTION), .inner = BB_SECTION_FRONTHAUL},
    {KEY(CELL, "uplink", SECTION), .inner = BB_SECTION_UPLINK},
    {KEY(CELL, "downlink", SECTION), .inner = BB_SECTION_DOWNLINK},
    {KEY(CELL, "mac", SECTION), .inner = BB_SECTION_MAC},

    {KEY(MAC, "socket", NAME), TO_CELL(mac.socket), .high = MAX_SOCKET_PATH - (sizeof BB_AIR_SUFFIX - 1)},
    {KEY(MAC, "nfapi", ADDRESS), TO_CELL(mac.nfapi)},
    {KEY(MAC, "nfapi_transport", CHOICE), TO_CELL(mac.nfapi_transport), .choices = WORDS("sctp", "tcp"),
     .fallback = "sctp"},
    {KEY(MAC, "nfapi_p7", ADDRESS), TO_CELL(mac.nfapi_p7)},
    {KEY(MAC, "slots_ahead", INT), TO_CELL(mac.slots_ahead), RANGE(1, BB_MAX_SLOTS_AHEAD)},
    {KEY(MAC, "max_layers", INT), TO_CELL(mac.max_layers), RANGE(1, BB_MAX_LAYERS)},
    {KEY(MAC, "srs_ports", INT), TO_CELL(mac.srs_ports), RANGE(4, BB_MAX_SRS_PORTS)},
    {KEY(MAC, "lbrm_layers", INT), TO_CELL(mac.lbrm_layers), RANGE(1, BB_MAX_USER_LAYERS)},
    {KEY(MAC, "uplink_lbrm", SWITCH), TO_CELL(mac.uplink_lbrm), .fallback = "false"},

    {KEY(SPECIAL_SLOT, "downlink", INT), TO_CELL(cell.special_downlink), RANGE(0, BB_SYMBOLS), .fallback = "6"},
    {KEY(SPECIAL_SLOT, "uplink", INT), TO_CELL(cell.special_uplink), RANGE(0, BB_SYMBOLS), .fallback = "4"},

    {KEY(FRONTHAUL, "split", CHOICE), TO_CELL(cell.split), .choices = WORDS("8", "7.2")},
    {KEY(FRONTHAUL, "transport", CHOICE), TO_WIRE(transport), .choices = WORDS("udp", "ethernet", "rfsim"),
     .fallback = "udp"},
    {KEY(FRONTHAUL, "listen", ADDRESS), TO_CELL(fronthaul.listen)},
    {KEY(FRONTHAUL, "await_address", SWITCH), TO_CELL(fronthaul.await_address), .fallback = "false"},
    {KEY(FRONTHAUL, "radio", ADDRESS), TO_CELL(fronthaul.radio)},
    {KEY(FRONTHAUL, "interface", NAME), TO_WIRE(interface), .high = BB_INTERFACE_SIZE - 1},
    {KEY(FRONTHAUL, "radio_mac", MAC), TO_WIRE(radio_mac)},
    {KEY(FRONTHAUL, "du_mac", MAC), TO_WIRE(du_mac)},
    {KEY(FRONTHAUL, "vlan", INT), TO_WIRE(vlan), RANGE(0, 4094)},
    {KEY(FRONTHAUL, "vlan_priority", INT), TO_WIRE(vlan_priority), RANGE(0, 7), .fallback = "7"},
    {KEY(FRONTHAUL, "mtu", INT), TO_WIRE(mtu), RANGE(576, 9000), .fallback = "1500"},
    {KEY(FRONTHAUL, "clock", CHOICE), TO_WIRE(clock), .choices = WORDS("radio", "system"), .fallback = "radio"},
    {KEY(FRONTHAUL, "system_timescale", CHOICE), TO_WIRE(system_timescale), .choices = WORDS("auto", "utc", "tai"),
     .fallback = "auto"},
    {KEY(FRONTHAUL, "gps_alpha", INT), TO_WIRE(gps_alpha), RANGE(0, 12288000)},
    {KEY(FRONTHAUL, "gps_beta", INT), TO_WIRE(gps_beta), RANGE(-32768, 32767)},
    {KEY(FRONTHAUL, "time_scale", REAL), TO_CELL(fronthaul.time_scale), RANGE(0.01, 100000), .fallback = "1"},
    {KEY(FRONTHAUL, "wait_us", INT), TO_CELL(fronthaul.wait_us), RANGE(0, MAX_WAIT_US)},
    {KEY(FRONTHAUL, "t1a_cp_dl_us", WINDOW), TO_WIRE(t1a_cp_dl), RANGE(0, MAX_WINDOW_US)},
    {KEY(FRONTHAUL, "t1a_cp_ul_us", WINDOW), TO_WIRE(t1a_cp_ul), RANGE(0, MAX_WINDOW_US)},
    {KEY(FRONTHAUL, "t1a_up_us", WINDOW), TO_WIRE(t1a_up), RANGE(0, MAX_WINDOW_US)},
    {KEY(FRONTHAUL, "ta4_us", WINDOW), TO_WIRE(ta4), RANGE(-MAX_WINDOW_US, MAX_WINDOW_US)},
    {KEY(FRONTHAUL, "phase_compensation", CHOICE), TO_CELL(cell.phase_compensation), .choices = WORDS("radio", "du"),
     .fallback = "radio"},
    IQ_KEYS(FRONTHAUL, format),
    {KEY(FRONTHAUL, "uplink", SECTION), .inner = BB_SECTION_UPLINK_IQ},
    {KEY(FRONTHAUL, "downlink", SECTION), .inner = BB_SECTION_DOWNLINK_IQ},
    {KEY(FRONTHAUL, "uplink_eaxc", INTS), TO_WIRE(eaxc[BB_UPLINK]), RANGE(0, UINT16_MAX)},
    {KEY(FRONTHAUL, "downlink_eaxc", INTS), TO_WIRE(eaxc[BB_DOWNLINK]), RANGE(0, UINT16_MAX)},
    {KEY(FRONTHAUL, "prach_eaxc", INTS), TO_WIRE(prach_eaxc), RANGE(0, UINT16_MAX)},
    {KEY(FRONTHAUL, "prach_cplane", SWITCH), TO_CELL(fronthaul.prach_cplane), .fallback = "true"},
    {KEY(FRONTHAUL, "prach_guard", SWITCH), TO_CELL(fronthaul.prach_guard), .fallback = "true"},
    {KEY(FRONTHAUL, "ignore_ecpri_size", SWITCH), TO_CELL(fronthaul.ignore_ecpri_size), .fallback = "false"},
    {KEY(FRONTHAUL, "all_prbs", CHOICE), TO_WIRE(all_prbs), .choices = WORDS("zero", "sections"), .fallback = "zero"},
    {KEY(FRONTHAUL, "n_ta_offset", CHOICE), TO_CELL(fronthaul.n_ta_offset),
     .choices = WORDS("auto", "0", "13792", "25600", "39936"), .fallback = "auto"},
    {KEY(FRONTHAUL, "io", CHOICE), TO_CELL(fronthaul.io), .choices = WORDS("socket", "xdp"), .fallback = "socket"},
    {KEY(FRONTHAUL, "receive_threads", INTS), TO_CELL(fronthaul.receive_threads), RANGE(0, BB_MAX_PACKET_THREADS - 1)},
    {KEY(FRONTHAUL, "send_threads", INTS), TO_CELL(fronthaul.send_threads), RANGE(0, BB_MAX_PACKET_THREADS - 1)},
    {KEY(FRONTHAUL, "radios", LIST), .inner = BB_SECTION_RADIO, .high = BB_MAX_RADIOS},
    {KEY(FRONTHAUL, "rfsim", SECTION), .inner = BB_SECTION_RFSIM},
    {KEY(FRONTHAUL, "uplink_prbs", CHOICE), TO_WIRE(uplink_prbs), .choices = WORDS("granted", "all"),
     .fallback = "granted"},
    {KEY(FRONTHAUL, "category", CHOICE), TO_CELL(fronthaul.category), .choices = WORDS("A", "B"), .fallback = "A"},
    {KEY(FRONTHAUL, "uplink_streams", INT), TO_CELL(fronthaul.streams[BB_UPLINK]), RANGE(1, BB_MAX_STREAMS)},
    {KEY(FRONTHAUL, "downlink_streams", INT), TO_CELL(fronthaul.streams[BB_DOWNLINK]), RANGE(1, BB_MAX_STREAMS)},
    {KEY(FRONTHAUL, "srs_eaxc", INTS), TO_WIRE(srs_eaxc), RANGE(0, UINT16_MAX)},
    {KEY(FRONTHAUL, "ta4_srs_us", WINDOW), TO_WIRE(ta4_srs), RANGE(-MAX_WINDOW_US, MAX_WINDOW_US)},
    {KEY(FRONTHAUL, "beamforming", SECTION), .inner = BB_SECTION_BEAMFORMING},
    IQ_KEYS(UPLINK_IQ, wire.formats[BB_UPLINK]),
    IQ_KEYS(DOWNLINK_IQ, wire.formats[BB_DOWNLINK]),

    {KEY(RADIO, "antennas", INT), TO_RADIO(wire.antennas[BB_UPLINK]), RANGE(1, BB_MAX_ANTENNAS), .required = true},
    {KEY(RADIO, "downlink_antennas", INT), TO_RADIO(wire.antennas[BB_DOWNLINK]), RANGE(0, BB_MAX_ANTENNAS)},
    {KEY(RADIO, "listen", ADDRESS), TO_RADIO(addresses.listen)},
    {KEY(RADIO, "radio", ADDRESS), TO_RADIO(addresses.radio)},
    {KEY(RADIO, "interface", NAME), TO_RADIO(wire.interface), .high = BB_INTERFACE_SIZE - 1},
    {KEY(RADIO, "radio_mac", MAC), TO_RADIO(wire.mac)},
    {KEY(RADIO, "vlan", INT), TO_RADIO(wire.vlan), RANGE(0, 4094)},
    {KEY(RADIO, "uplink_eaxc", INTS), TO_RADIO(eaxc[BB_UPLINK]), RANGE(0, UINT16_MAX)},
    {KEY(RADIO, "downlink_eaxc", INTS), TO_RADIO(eaxc[BB_DOWNLINK]), RANGE(0, UINT16_MAX)},
    {KEY(RADIO, "prach_eaxc", INTS), TO_RADIO(prach_eaxc), RANGE(0, UINT16_MAX)},

    {KEY(BEAMFORMING, "extension", NUMBER_CHOICE), TO_WIRE(beam_extension), .choices = WORDS("1", "11"),
     .fallback = "11"},
    {KEY(BEAMFORMING, "compression", CHOICE), TO_CELL(cell.weight_compression), .choices = WORDS("none", "bfp"),
     .fallback = "bfp"},
    {KEY(BEAMFORMING, "iq_bits", INT), TO_CELL(cell.weight_bits), RANGE(8, 16), .fallback = "9"},
    {KEY(BEAMFORMING, "dynamic_ids", INTS), TO_CELL(beamforming.dynamic_ids), RANGE(1, BB_MAX_BEAM_ID)},
    {KEY(BEAMFORMING, "default_ids", INTS), TO_CELL(beamforming.default_ids), RANGE(1, BB_MAX_BEAM_ID)},
    {KEY(BEAMFORMING, "static_weights", CHOICE), TO_WIRE(static_weights), .choices = WORDS("sent", "radio"),
     .fallback = "sent"},
    {KEY(BEAMFORMING, "table", LIST), .inner = BB_SECTION_TABLE_BEAM, .high = BB_MAX_TABLE_BEAMS},
    {KEY(TABLE_BEAM, "id", INT), TO_MATRIX(pmi), RANGE(1, BB_MAX_BEAM_ID), .required = true},
    {KEY(TABLE_BEAM, "real", REALS), TO_MATRIX(real), RANGE(-1, 1), .required = true},
    {KEY(TABLE_BEAM, "imag", REALS), TO_MATRIX(imag), RANGE(-1, 1)},

    {KEY(RFSIM, "noise_dbfs", REAL), TO_CELL(fronthaul.rfsim.noise_dbfs), RANGE(-100, 0)},
    {KEY(RFSIM, "seed", INT), TO_CELL(fronthaul.rfsim.seed), RANGE(0, INT_MAX), .fallback = "1"},
    {KEY(RFSIM, "stall_ms", INT), TO_CELL(fronthaul.rfsim.stall_ms), RANGE(10, 3600000), .fallback = "5000"},
    {KEY(RFSIM, "real_time", SWITCH), TO_CELL(fronthaul.rfsim.real_time), .fallback = "false"},
    {KEY(RFSIM, "ues", LIST), .inner = BB_SECTION_RFSIM_UE, .high = BB_MAX_RFSIM_UES},
    {KEY(RFSIM_UE, "channel", NAME), TO_RFSIM_UE(channel), .high = BB_CHANNEL_NAME_SIZE - 1},
    {KEY(RFSIM_UE, "antennas", INT), TO_RFSIM_UE(antennas), RANGE(1, BB_MAX_RFSIM_UE_ANTENNAS), .fallback = "1"},
    {KEY(RFSIM_UE, "doppler_hz", REAL), TO_RFSIM_UE(doppler_hz), RANGE(0, 10000), .fallback = "0"},
    {KEY(RFSIM_UE, "delay_ns", REAL), TO_RFSIM_UE(delay_ns), RANGE(0, BB_MAX_RFSIM_DELAY_NS), .fallback = "0"},
    {KEY(RFSIM_UE, "gain_db", REAL), TO_RFSIM_UE(gain_db), RANGE(-100, 40), .fallback = "0"},
    {KEY(RFSIM_UE, "noise_dbfs", REAL), TO_RFSIM_UE(noise_dbfs), RANGE(-100, 0)},

    {KEY(UPLINK, "beams", INT), TO_CELL(cell.beams), RANGE(1, BB_MAX_ANTENNAS)},
    {KEY(UPLINK, "detector", CHOICE), TO_CELL(cell.detector), .choices = WORDS("mmse", "zf", "irc"),
     .fallback = "mmse"},
    {KEY(UPLINK, "channel_from", CHOICE), TO_CELL(cell.weighting), .choices = WORDS("dmrs", "srs"), .fallback = "dmrs"},
    {KEY(UPLINK, "prb_group", NUMBER_CHOICE), TO_CELL(cell.prb_group), .choices = WORDS("1", "2", "4"),
     .fallback = "2"},
    {KEY(UPLINK, "regularization", REAL), TO_CELL(cell.regularization), RANGE(0, 1000), .fallback = "0.01"},
    {KEY(UPLINK, "max_iterations", INT), TO_CELL(cell.max_iterations), RANGE(1, 50), .fallback = "10"},
    {KEY(UPLINK, "sic", FLAG), TO_CELL(cell.sic), .fallback = "true"},
    {KEY(UPLINK, "harq_memory_mb", INT), TO_CELL(harq_memory_mb), RANGE(1, BB_MAX_HARQ_MB)},
    {KEY(UPLINK, "harq_expiry_ms", INT), TO_CELL(harq_expiry_ms), RANGE(1, 10000), .fallback = "500"},
    {KEY(UPLINK, "fft_advance", REAL), TO_CELL(cell.fft_advance), RANGE(0, 1), .fallback = "0.125"},
    {KEY(UPLINK, "ta_offset_ns", INT), TO_CELL(cell.ta_offset_ns), RANGE(-100000, 100000), .fallback = "0"},
    {KEY(UPLINK, "dc_subcarrier", INT), TO_CELL(cell.dc_subcarrier), RANGE(0, MAX_SUBCARRIER)},
    {KEY(UPLINK, "weights_lead_us", INT), TO_CELL(weights_lead_us), RANGE(1, MAX_WAIT_US)},
    {KEY(UPLINK, "users", LIST), .inner = BB_SECTION_USER, .high = BB_MAX_USERS},
    {KEY(UPLINK, "pucch", LIST), .inner = BB_SECTION_PUCCH, .high = BB_MAX_PERIODIC},
    {KEY(UPLINK, "prach", SECTION), .inner = BB_SECTION_PRACH_CONFIG},

    {KEY(DOWNLINK, "antennas", INT), TO_CELL(downlink.antennas), RANGE(1, BB_MAX_ANTENNAS)},
    {KEY(DOWNLINK, "carrier_hz", FREQUENCY), TO_CELL(downlink.carrier_hz), RANGE(0, 1e11)},
    {KEY(DOWNLINK, "precoding", CHOICE), TO_CELL(downlink.weighting), .choices = WORDS("identity", "zf"),
     .fallback = "identity"},
    {KEY(DOWNLINK, "prb_group", NUMBER_CHOICE), TO_CELL(downlink.prb_group), .choices = WORDS("1", "2", "4"),
     .fallback = "2"},
    {KEY(DOWNLINK, "regularization", REAL), TO_CELL(downlink.regularization), RANGE(0, 1000), .fallback = "0.01"},
    {KEY(DOWNLINK, "level_dbfs", REAL), TO_CELL(downlink.level_dbfs), RANGE(-60, 0)},
    {KEY(DOWNLINK, "limit_dbfs", REAL), TO_CELL(downlink.limit_dbfs), RANGE(-60, 30)},
    {KEY(DOWNLINK, "calibration", SECTION), .inner = BB_SECTION_CALIBRATION},
    {KEY(DOWNLINK, "lead_us", INT), TO_CELL(downlink.lead_us), RANGE(1, MAX_WAIT_US)},
    {KEY(DOWNLINK, "deadline_us", INT), TO_CELL(downlink.deadline_us), RANGE(1, MAX_WAIT_US)},
    {KEY(DOWNLINK, "users", LIST), .inner = BB_SECTION_USER, .high = BB_MAX_USERS},
    {KEY(DOWNLINK, "ssb", SECTION), .inner = BB_SECTION_SSB_BURST},
    {KEY(DOWNLINK, "pdcch", LIST), .inner = BB_SECTION_PDCCH, .high = BB_MAX_PERIODIC},
    {KEY(DOWNLINK, "csi_rs", LIST), .inner = BB_SECTION_CSI_RS, .high = BB_MAX_PERIODIC},
    {KEY(DOWNLINK, "rate_match", LIST), .inner = BB_SECTION_RATE_MATCH, .high = BB_MAX_PERIODIC},
    {KEY(DOWNLINK, "matrices", LIST), .inner = BB_SECTION_MATRIX, .high = BB_MAX_SLOT_MATRICES},

    {KEY(PRACH_CONFIG, "config_index", INT), TO_PRACH(config_index)},
    {KEY(PRACH_CONFIG, "table", CHOICE), TO_PRACH(table), .choices = WORDS("auto", "fr1_paired", "fr1_unpaired", "fr2"),
     .fallback = "auto"},
    {KEY(PRACH_CONFIG, "prb_start", INT), TO_PRACH(prb_start)},
    {KEY(PRACH_CONFIG, "fdm", INT), TO_PRACH(fdm), .fallback = "1"},
    {KEY(PRACH_CONFIG, "root_index", INT), TO_PRACH(root_index), .required = true},
    {KEY(PRACH_CONFIG, "zero_correlation_zone", INT), TO_PRACH(zero_correlation_zone), .required = true},
    {KEY(PRACH_CONFIG, "restricted_set", CHOICE), TO_PRACH(restricted_set), .choices = WORDS("none", "a", "b")},
    BEAM_KEY(PRACH_CONFIG, TO_CELL(control.prach.beams)),

    {KEY(SSB_BURST, "case", CHOICE), TO_BURST(pattern), .choices = WORDS("a", "b", "c", "d", "e")},
    {KEY(SSB_BURST, "l_max", INT), TO_BURST(l_max)},
    {KEY(SSB_BURST, "positions", BITS), TO_BURST(positions)},
    {KEY(SSB_BURST, "period_ms", INT), TO_BURST(period_ms)},
    {KEY(SSB_BURST, "offset_ms", INT), TO_BURST(offset_ms)},
    {KEY(SSB_BURST, "subcarrier_start", INT), TO_CELL(control.ssb.subcarrier_start), RANGE(0, MAX_SUBCARRIER)},
    {KEY(SSB_BURST, "gscn", INT), TO_DRAFT(gscn), RANGE(BB_FIRST_GSCN, BB_LAST_GSCN)},
    {KEY(SSB_BURST, "k_ssb", INT), TO_BURST(k_ssb)},
    {KEY(SSB_BURST, "pss_db", INT), TO_BURST(pss_db)},
    {KEY(SSB_BURST, "power_db", REAL), TO_CELL(control.ssb.power_db), RANGE(-30, 30)},
    {KEY(SSB_BURST, "pmi", INTS), TO_CELL(control.ssb_pmis), RANGE(0, UINT16_MAX)},
    {KEY(SSB_BURST, "beam_ids", INTS), TO_CELL(control.ssb_beam_ids), RANGE(1, BB_MAX_BEAM_ID)},
    {KEY(SSB_BURST, "mib", SECTION), .inner = BB_SECTION_MIB},
    {KEY(MIB, "common_scs_khz", INT), TO_BURST(mib.common_scs_khz)},
    {KEY(MIB, "type_a_position", INT), TO_BURST(mib.type_a_position)},
    {KEY(MIB, "pdcch_config_sib1", INT), TO_BURST(mib.pdcch_config_sib1)},
    {KEY(MIB, "barred", FLAG), TO_BURST(mib.barred)},
    {KEY(MIB, "forbids_reselection", FLAG), TO_BURST(mib.forbids_reselection)},

    {KEY(PERIOD, "period_slots", INT), TO_LINE(period.slots), RANGE(1, BB_CYCLE_SLOTS), .fallback = "1"},
    {KEY(PERIOD, "offset_slots", INT), TO_LINE(period.offset), RANGE(0, BB_CYCLE_SLOTS - 1), .fallback = "0"},

    {KEY(MATRIX, "pmi", INT), TO_MATRIX(pmi), RANGE(1, UINT16_MAX), .required = true},
    {KEY(MATRIX, "layers", LIST), .inner = BB_SECTION_MATRIX_LAYER, .high = BB_MAX_LAYERS, .required = true},
    {KEY(MATRIX_LAYER, "real", REALS), TO_MATRIX(real), RANGE(-16, 16), .required = true},
    {KEY(MATRIX_LAYER, "imag", REALS), TO_MATRIX(imag), RANGE(-16, 16)},

    {KEY(CALIBRATION, "gain_db", REALS), TO_CELL(downlink.gain_db), RANGE(-40, 40)},
    {KEY(CALIBRATION, "phase_deg", REALS), TO_CELL(downlink.phase_deg), RANGE(-360, 360)},

    {KEY(USER, "rnti", INT), TO_USER(rnti), .required = true},
    {KEY(USER, "mcs", INT), TO_USER(mcs), .required = true},
    {KEY(USER, "mcs_table", CHOICE), TO_USER(mcs_table), .choices = bb_mcs_table_names},
    {KEY(USER, "rv", INT), TO_USER(rv)},
    {KEY(USER, "tbs_lbrm_bytes", INT), TO_USER(tbs_lbrm_bytes)},
    {KEY(USER, "prb_start", INT), TO_USER(prb_start)},
    {KEY(USER, "prbs", INT), TO_USER(prbs)},
    {KEY(USER, "symbol_start", INT), TO_USER(symbol_start)},
    {KEY(USER, "symbols", INT), TO_USER(symbols)},
    {KEY(USER, "scrambling_id", INT), TO_USER(scrambling_id)},
    {KEY(USER, "mapping_type", CHOICE), TO_USER(mapping_type), .choices = WORDS("a", "b")},
    {KEY(USER, "bwp_start", INT), TO_USER(bwp_start)},
    {KEY(USER, "bwp_prbs", INT), TO_USER(bwp_prbs)},
    {KEY(USER, "prb_bitmap", BITS), TO_USER(prb_bitmap)},
    {KEY(USER, "vrb_bundle", INT), TO_USER(vrb_bundle)},
    {KEY(USER, "second_hop_prb", OPTIONAL), TO_USER(second_hop_prb)},
    {KEY(USER, "transform_precoding", FLAG), TO_USER(transform_precoding)},
    {KEY(USER, "pi2_bpsk", FLAG), TO_USER(pi2_bpsk)},
    {KEY(USER, "power_db", INT), TO_USER(power_db)},
    PRECODING_KEYS(USER, grant),
    {KEY(USER, "ptrs", SECTION), .inner = BB_SECTION_PTRS},
    {KEY(USER, "uci", SECTION), .inner = BB_SECTION_UCI},
    {KEY(USER, "dmrs", SECTION), .inner = BB_SECTION_DMRS},
    {KEY(USER, "srs", SECTION), .inner = BB_SECTION_SRS},

    {KEY(SRS, "ports", NUMBER_CHOICE), TO_SRS(ports), .choices = WORDS("1", "2", "4")},
    {KEY(SRS, "comb", NUMBER_CHOICE), TO_SRS(comb), .choices = WORDS("2", "4"), .fallback = "2"},
    {KEY(SRS, "comb_offset", INT), TO_SRS(comb_offset)},
    {KEY(SRS, "cyclic_shift", INT), TO_SRS(cyclic_shift)},
    {KEY(SRS, "symbol_start", INT), TO_SRS(symbol_start)},
    {KEY(SRS, "symbols", NUMBER_CHOICE), TO_SRS(symbols), .choices = WORDS("1", "2", "4"), .fallback = "1"},
    {KEY(SRS, "prb_start", INT), TO_SRS(prb_start)},
    {KEY(SRS, "prbs", INT), TO_SRS(prbs)},
    {KEY(SRS, "id", INT), TO_SRS(id)},
    {KEY(SRS, "period_slots", INT), TO_SRS(period_slots)},
    {KEY(SRS, "offset_slots", INT), TO_SRS(offset_slots)},
    {KEY(SRS, "max_age_slots", INT), TO_SRS(max_age_slots)},

    {KEY(DMRS, "ports", PORTS), TO_USER(dmrs)},
    {KEY(DMRS, "type", INT), TO_USER(dmrs.type)},
    {KEY(DMRS, "length", INT), TO_USER(dmrs.length)},
    {KEY(DMRS, "additional_position", INT), TO_USER(dmrs.additional_position)},
    {KEY(DMRS, "type_a_position", INT), TO_USER(dmrs.type_a_position)},
    {KEY(DMRS, "cdm_groups_without_data", INT), TO_USER(dmrs.cdm_groups_without_data)},
    {KEY(DMRS, "id", INT), TO_USER(dmrs.id)},
    {KEY(DMRS, "n_scid", INT), TO_USER(dmrs.n_scid)},
    {KEY(DMRS, "hopping", CHOICE), TO_USER(dmrs.hopping), .choices = WORDS("neither", "group", "sequence")},
    {KEY(DMRS, "symbols", INT), TO_USER(dmrs.symbols)},
    {KEY(DMRS, "reference_prb", INT), TO_USER(dmrs.reference_prb)},

    {KEY(PTRS, "time_density", INT), TO_USER(ptrs.time_density)},
    {KEY(PTRS, "frequency_density", INT), TO_USER(ptrs.frequency_density)},
    {KEY(PTRS, "re_offset", INT), TO_USER(ptrs.re_offset)},
    {KEY(PTRS, "layer", INT), TO_USER(ptrs.layer)},
    {KEY(PTRS, "power_db", REAL), TO_USER(ptrs.power_db)},
    {KEY(PTRS, "groups", INT), TO_USER(ptrs.groups)},
    {KEY(PTRS, "group_samples", INT), TO_USER(ptrs.group_samples)},

    {KEY(UCI, "harq_bits", INT), TO_USER(uci.harq_bits)},
    {KEY(UCI, "csi1_bits", INT), TO_USER(uci.csi1_bits)},
    {KEY(UCI, "csi2_bits", INT), TO_USER(uci.csi2_bits)},
    {KEY(UCI, "beta_harq", INT), TO_USER(uci.beta_harq)},
    {KEY(UCI, "beta_csi1", INT), TO_USER(uci.beta_csi1)},
    {KEY(UCI, "beta_csi2", INT), TO_USER(uci.beta_csi2)},
    {KEY(UCI, "alpha", REAL), TO_USER(uci.alpha)},
    {KEY(UCI, "without_data", FLAG), TO_USER(uci.without_data)},

    {KEY(LINE, "cell", NAME), TO_LINE(cell), .high = BB_NAME_SIZE - 1},
    {KEY(LINE, "sfn", INT), TO_LINE(sfn), RANGE(0, BB_FRAMES - 1), .required = true},
    {KEY(LINE, "slot", INT), TO_LINE(slot), RANGE(-INT_MAX, INT_MAX), .required = true},
    {KEY(GRANT_LINE, "harq_id", INT), TO_LINE(grant.harq_id), RANGE(0, BB_HARQ_PROCESSES - 1)},
    {KEY(GRANT_LINE, "new_data", SWITCH), TO_LINE(new_data), .fallback = "true"},

    {KEY(SSB, "index", INT), TO_CONTROL(ssb.index), .required = true},
    {KEY(SSB, "l_max", INT), TO_CONTROL(ssb.l_max), .required = true},
    {KEY(SSB, "symbol_start", INT), TO_CONTROL(ssb.symbol_start), .required = true},
    {KEY(SSB, "subcarrier_start", INT), TO_CONTROL(ssb.subcarrier_start), .required = true},
    {KEY(SSB, "k_ssb", INT), TO_CONTROL(ssb.k_ssb)},
    {KEY(SSB, "double_spacing", FLAG), TO_CONTROL(ssb.double_spacing)},
    {KEY(SSB, "pss_db", INT), TO_CONTROL(ssb.pss_db)},
    POWER_KEY(SSB, ssb),
    PRECODING_KEYS(SSB, control.ssb),

    {KEY(PDCCH, "rnti", INT), TO_CONTROL(pdcch.rnti), .required = true},
    {KEY(PDCCH, "cce", INT), TO_CONTROL(pdcch.cce), .required = true},
    {KEY(PDCCH, "level", INT), TO_CONTROL(pdcch.level), .required = true},
    {KEY(PDCCH, "scrambling_id", INT), TO_CONTROL(pdcch.scrambling_id)},
    {KEY(PDCCH, "scrambling_rnti", INT), TO_CONTROL(pdcch.scrambling_rnti)},
    {KEY(PDCCH, "bits", BITS), TO_CONTROL(pdcch.bits), .required = true},
    {KEY(PDCCH, "coreset", SECTION), .inner = BB_SECTION_CORESET, .required = true},
    POWER_KEY(PDCCH, pdcch),
    PRECODING_KEYS(PDCCH, control.pdcch),
    {KEY(CORESET, "groups", BITS), TO_CONTROL(pdcch.coreset.groups), .required = true},
    {KEY(CORESET, "prb_start", INT), TO_CONTROL(pdcch.coreset.prb_start)},
    {KEY(CORESET, "from_mib", FLAG), TO_CONTROL(pdcch.coreset.from_mib)},
    {KEY(CORESET, "symbol_start", INT), TO_CONTROL(pdcch.coreset.symbol_start)},
    {KEY(CORESET, "symbols", INT), TO_CONTROL(pdcch.coreset.symbols)},
    {KEY(CORESET, "dmrs_id", INT), TO_CONTROL(pdcch.coreset.dmrs_id)},
    {KEY(CORESET, "granularity", CHOICE), TO_CONTROL(pdcch.coreset.granularity),
     .choices = WORDS("bundle", "contiguous")},
    {KEY(CORESET, "interleaving", SECTION), .inner = BB_SECTION_INTERLEAVING},
    {KEY(INTERLEAVING, "bundle", INT), TO_CONTROL(pdcch.coreset.bundle), .required = true},
    {KEY(INTERLEAVING, "rows", INT), TO_LINE(control.pdcch.coreset.rows), RANGE(2, 6), .required = true},
    {KEY(INTERLEAVING, "shift", INT), TO_CONTROL(pdcch.coreset.shift)},

    {KEY(CSI_RS, "row", INT), TO_CONTROL(csi_rs.row), .required = true},
    {KEY(CSI_RS, "bitmap", INT), TO_CONTROL(csi_rs.bitmap), .required = true},
    {KEY(CSI_RS, "symbol", INT), TO_CONTROL(csi_rs.symbol), .required = true},
    {KEY(CSI_RS, "second_symbol", INT), TO_CONTROL(csi_rs.second_symbol)},
    {KEY(CSI_RS, "density", CHOICE), TO_CONTROL(csi_rs.density), .choices = WORDS("3", "1", "even", "odd"),
     .required = true},
    {KEY(CSI_RS, "prb_start", INT), TO_CONTROL(csi_rs.prb_start)},
    {KEY(CSI_RS, "prbs", INT), TO_CONTROL(csi_rs.prbs)},
    {KEY(CSI_RS, "scrambling_id", INT), TO_CONTROL(csi_rs.scrambling_id)},
    {KEY(CSI_RS, "zero_power", FLAG), TO_CONTROL(csi_rs.zero_power)},
    POWER_KEY(CSI_RS, csi_rs),
    PRECODING_KEYS(CSI_RS, control.csi_rs),

    {KEY(RATE_MATCH, "coreset", SECTION), .inner = BB_SECTION_CORESET},
    {KEY(RATE_MATCH, "prb_start", INT), TO_CONTROL(rate_match.prb_start)},
    {KEY(RATE_MATCH, "prbs", INT), TO_CONTROL(rate_match.prbs)},
    {KEY(RATE_MATCH, "prb_bitmap", BITS), TO_CONTROL(rate_match.prb_bitmap)},
    {KEY(RATE_MATCH, "symbol_bitmap", BITS), TO_CONTROL(rate_match.symbol_bitmap)},
    {KEY(RATE_MATCH, "subcarrier_bitmap", BITS), TO_CONTROL(rate_match.subcarrier_bitmap)},

    {KEY(PRACH, "format", CHOICE), TO_CONTROL(prach.format),
     .choices = WORDS("0", "1", "2", "3", "A1", "A2", "A3", "B1", "B2", "B3", "B4", "C0", "C2"), .required = true},
    {KEY(PRACH, "symbol_start", INT), TO_CONTROL(prach.symbol_start)},
    {KEY(PRACH, "prb_start", INT), TO_CONTROL(prach.prb_start)},
    {KEY(PRACH, "root_index", INT), TO_CONTROL(prach.root_index), .required = true},
    {KEY(PRACH, "zero_correlation_zone", INT), TO_CONTROL(prach.zero_correlation_zone), .required = true},
    {KEY(PRACH, "restricted_set", CHOICE), TO_CONTROL(prach.restricted_set), .choices = WORDS("none", "a", "b")},
    BEAM_KEY(PRACH, TO_LINE(control.prach.beams)),

    BEAM_KEY(PUCCH, TO_LINE(control.pucch.beams)),
    {KEY(PUCCH, "rnti", INT), TO_CONTROL(pucch.rnti), .required = true},
    {KEY(PUCCH, "format", INT), TO_CONTROL(pucch.format), .required = true},
    {KEY(PUCCH, "prb_start", INT), TO_CONTROL(pucch.prb_start)},
    {KEY(PUCCH, "prbs", INT), TO_CONTROL(pucch.prbs)},
    {KEY(PUCCH, "second_hop_prb", OPTIONAL), TO_CONTROL(pucch.second_hop_prb)},
    {KEY(PUCCH, "symbol_start", INT), TO_CONTROL(pucch.symbol_start), .required = true},
    {KEY(PUCCH, "symbols", INT), TO_CONTROL(pucch.symbols), .required = true},
    {KEY(PUCCH, "group_hopping", CHOICE), TO_CONTROL(pucch.group_hopping),
     .choices = WORDS("neither", "enable", "disable")},
    {KEY(PUCCH, "hopping_id", INT), TO_CONTROL(pucch.hopping_id)},
    {KEY(PUCCH, "cyclic_shift", INT), TO_CONTROL(pucch.cyclic_shift)},
    {KEY(PUCCH, "occ_index", INT), TO_CONTROL(pucch.occ_index)},
    {KEY(PUCCH, "occ_length", INT), TO_CONTROL(pucch.occ_length)},
    {KEY(PUCCH, "additional_dmrs", FLAG), TO_CONTROL(pucch.additional_dmrs)},
    {KEY(PUCCH, "pi2_bpsk", FLAG), TO_CONTROL(pucch.pi2_bpsk)},
    {KEY(PUCCH, "scrambling_id", INT), TO_CONTROL(pucch.scrambling_id)},
    {KEY(PUCCH, "dmrs_id", INT), TO_CONTROL(pucch.dmrs_id)},
    {KEY(PUCCH, "harq_bits", INT), TO_CONTROL(pucch.bits[BB_UCI_HARQ])},
    {KEY(PUCCH, "sr_bits", INT), TO_CONTROL(pucch.bits[BB_UCI_SR])},
    {KEY(PUCCH, "csi1_bits", INT), TO_CONTROL(pucch.bits[BB_UCI_CSI1])},
    {KEY(PUCCH, "csi2_bits", INT), TO_CONTROL(pucch.bits[BB_UCI_CSI2])},
    {KEY(PUCCH, "max_code_rate", REAL), TO_CONTROL(pucch.max_code_rate)},
};

_Static_assert(offsetof(struct bb_pdu, pdcch.coreset) == offsetof(struct bb_pdu, rate_match.coreset),
               "both channels have the same keys for it");

const int bb_key_count = BB_COUNT(bb_keys);

static const char *const places[] = {
    "at the top level",
    "under pool",
    "under control",
    "under output",
    "in a cell",
    "under a cell's special_slot",
    "under a cell's fronthaul",
    "under a cell's uplink",
    "in one of uplink.users or downlink.users",
    "under a user's dmrs",
    "in a grants file",
    "under pool.lroc",
    "under pool.transfers",
    "under metrics",
    "under log",
    "under realtime",
    "under standby",
    "under a cell's downlink",
    "under downlink.calibration",
    "under a user's srs",
    "under fronthaul.uplink",
    "under fronthaul.downlink",
    "under a cell's mac",
    "in a grants or blocks file",
    "in a line with channel: ssb",
    "in a PDCCH",
    "under a coreset",
    "under a coreset's interleaving",
    "in a CSI-RS",
    "in a rate_match",
    "in a line with channel: prach",
    "in a PUCCH",
    "under a user's uci",
    "under a user's ptrs",
    "in a control channel of the configuration",
    "under downlink.ssb",
    "under downlink.ssb.mib",
    "under uplink.prach",
    "in one of downlink.matrices",
    "in one of a matrix's layers",
    "under fronthaul.rfsim",
    "in one of fronthaul.rfsim.ues",
    "in one of fronthaul.radios",
    "under packets",
    "under fronthaul.beamforming",
    "in one of fronthaul.beamforming.table",
};

enum { MAX_COMPARED = 32 }; /* longer than any key */

/* Insertions, deletions, changes and swaps of neighbours that turn one word into the other. */
static int edit_distance(const char *typed, const char *known)
{
    int rows = (int)strnlen(typed, MAX_COMPARED), columns = (int)strnlen(known, MAX_COMPARED);
    int cost[MAX_COMPARED + 1][MAX_COMPARED + 1] = {{0}};
    for (int i = 0; i <= rows; i++)
        for (int j = 0; j <= columns; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            int change = cost[i - 1][j - 1] + (bb_ascii_lower(typed[i - 1]) != known[j - 1]);
            cost[i][j] = bb_min(change, bb_min(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && typed[i - 1] == known[j - 2] && typed[i - 2] == known[j - 1])
                cost[i][j] = bb_min(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    return cost[rows][columns];
}

static const char *nearest_key(bb_section_set sections, const char *name)
{
    const char *nearest = "";
    int least = INT_MAX;
    for (const struct bb_key *key = bb_keys; key < bb_keys + bb_key_count; key++) {
        if (!(BB_BIT(key->section) & sections))
            continue;
        /* A key without its unit, such as `scs`, is nearer than any word that is merely as short. */
        bool shortened = strlen(name) >= 3 && strncmp(name, key->name, strlen(name)) == 0;
        int distance = shortened ? 1 : edit_distance(name, key->name);
        if (distance < least) {
            least = distance;
            nearest = key->name;
        }
    }
    return nearest;
}

const struct bb_key *bb_key_find(bb_section_set sections, const char *name, struct bb_error *error)
{
    char elsewhere[400] = "";
    for (const struct bb_key *key = bb_keys; key < bb_keys + bb_key_count; key++) {
        if (strcmp(key->name, name) != 0)
            continue;
        if (BB_BIT(key->section) & sections)
            return key;
        size_t used = strlen(elsewhere);
        snprintf(elsewhere + used, sizeof elsewhere - used, "%s%s", used ? " or " : " here, it belongs ",
                 places[key->section]);
    }
    bb_error_set(error, BB_INVALID, "unknown key%s; the nearest known one is %s", elsewhere,
                 nearest_key(sections, name));
    return NULL;
}

enum { NOT_GIVEN = INT_MIN }; /* no file can give this number */

struct bb_grant_draft bb_grant_draft_start(const struct bb_cell *cell)
{
    struct bb_grant_draft draft = {.grant = bb_grant_default(cell)};
    draft.grant.prb_start = draft.grant.prbs = NOT_GIVEN;
    struct bb_srs *srs = &draft.srs;
    srs->symbol_start = srs->prb_start = srs->prbs = srs->period_slots = srs->offset_slots = srs->max_age_slots =
        NOT_GIVEN;
    srs->id = cell->pci;
    return draft;
}

static int or_else(int given, int fallback)
{
    return given == NOT_GIVEN ? fallback : given;
}

struct bb_grant bb_grant_draft_finish(const struct bb_grant_draft *draft, const struct bb_cell *cell)
{
    struct bb_grant grant = draft->grant;
    grant.prb_start = or_else(grant.prb_start, grant.bwp_start);
    /* With the clamps, what lies outside the carrier is blamed on its own key and not on one that was left out. */
    int first = bb_clamp(grant.bwp_start, 0, cell->prbs - 1);
    int end = first + bb_clamp(grant.bwp_prbs ? grant.bwp_prbs : cell->prbs, 1, cell->prbs - first);
    int rest = end - bb_clamp(grant.prb_start, first, end - 1);
    grant.prbs = or_else(grant.prbs, grant.prb_bitmap.count ? grant.prb_bitmap.count : rest);
    return grant;
}

struct bb_srs bb_srs_draft_finish(const struct bb_grant_draft *draft, const struct bb_cell *cell)
{
    enum { USUAL_PERIOD = 5 };
    struct bb_srs srs = draft->srs;
    const char *pattern = cell->tdd_pattern, *special = cell->special_uplink ? strchr(pattern, 'S') : NULL;
    int layers = draft->grant.dmrs.layers, first = (int)(special ? special - pattern : (int)strcspn(pattern, "U"));
    srs.rnti = draft->grant.rnti;
    srs.ports = srs.ports ? srs.ports : layers + (layers == 3);
    srs.symbol_start = or_else(srs.symbol_start, BB_SYMBOLS - srs.symbols);
    srs.prbs = or_else(srs.prbs,
                       bb_srs_widest(cell->prbs - bb_clamp(or_else(srs.prb_start, 0), 0, bb_max(cell->prbs - 4, 0))));
    srs.prb_start = or_else(srs.prb_start, (cell->prbs - bb_clamp(srs.prbs, 0, cell->prbs)) / 2);
    srs.period_slots = or_else(srs.period_slots, pattern[0] ? (int)strlen(pattern) : USUAL_PERIOD);
    srs.offset_slots = or_else(srs.offset_slots, first % bb_max(srs.period_slots, 1));
    srs.max_age_slots = or_else(srs.max_age_slots, bb_srs_usual_age(srs.period_slots));
    return srs;
}
