/* What follows from a cell's configuration, once that has been read and checked. */
#include <math.h>
#include <netinet/in.h>
#include <string.h>

#include "config/cell_request.h"
#include "config/rules.h"
#include "kernels/pusch/buffers.h"

/* OpenAirInterface's UE has no gain control there, and its fixed-point receiver saturates well below full scale. */
enum { RFSIM_LEVEL_DBFS = -40 };

void bb_cell_config_allow_harq(struct bb_cell_config *config)
{
    size_t blocks = (size_t)bb_most_code_blocks(&config->cell);
    config->cell.harq_blocks =
        (int)(config->harq_memory_mb ? (size_t)config->harq_memory_mb * 1000000 / sizeof(struct bb_soft_page)
                                     : BB_HARQ_PROCESSES * blocks);
}

int bb_cell_config_antennas(const struct bb_cell_config *config, enum bb_direction direction)
{
    return direction == BB_DOWNLINK && config->downlink.antennas ? config->downlink.antennas : config->cell.antennas;
}

struct bb_cell bb_downlink_cell(const struct bb_cell_config *config)
{
    const struct bb_downlink_config *downlink = &config->downlink;
    struct bb_cell cell = config->cell;
    cell.direction = BB_DOWNLINK;
    cell.antennas = bb_cell_config_antennas(config, BB_DOWNLINK);
    cell.carrier_hz = downlink->carrier_hz ? downlink->carrier_hz : cell.carrier_hz;
    cell.lbrm_layers = config->mac.lbrm_layers;
    cell.sample_format = BB_SAMPLES_CI16;
    cell.beams = cell.harq_blocks = 0;
    cell.ta_offset_ns = 0;
    cell.discounts_dc = false;
    cell.compression = config->fronthaul.wire.formats[BB_DOWNLINK].compression;
    cell.iq_bits = config->fronthaul.wire.formats[BB_DOWNLINK].iq_bits;
    cell.weighting = downlink->weighting;
    cell.prb_group = downlink->prb_group;
    cell.regularization = downlink->regularization;
    cell.level_dbfs = !downlink->default_level      ? downlink->level_dbfs
                      : bb_cell_is_lockstep(config) ? RFSIM_LEVEL_DBFS
                                                    : bb_default_level_dbfs(&cell);
    cell.limit_dbfs =
        downlink->default_limit ? cell.level_dbfs + BB_USUAL_LIMIT_DB : fmax(downlink->limit_dbfs, cell.level_dbfs);
    cell.max_layers = downlink->max_layers ? downlink->max_layers : bb_cell_layer_room(&cell);
    return cell;
}

void bb_cell_config_to_downlink(struct bb_cell_config *config)
{
    config->cell = bb_downlink_cell(config);
    config->deadline_us = config->downlink.lead_us - config->downlink.deadline_us;
    config->user_count = config->downlink.user_count;
    memcpy(config->users, config->downlink.users, sizeof config->users);
}

static void take_role(struct bb_cell_config *config, enum bb_role role)
{
    config->cell.role = role;
    config->cell.harq_blocks = 0;
    config->downlink.max_layers = config->downlink.user_count = 0;
}

int bb_srs_delay_us(const struct bb_cell_config *config)
{
    return bb_max(config->fronthaul.wire.ta4_srs.max_us - config->fronthaul.wire.ta4.max_us, 0);
}

void bb_cell_config_to_srs(struct bb_cell_config *config)
{
    struct bb_wire *wire = &config->fronthaul.wire;
    take_role(config, BB_ROLE_SRS);
    config->cell.antennas = config->cell.array;
    config->cell.weighting = BB_WEIGHTS_PLAIN;
    config->cell.max_layers = 1;
    config->cell.has_control = config->cell.has_prach = config->control.has_prach = false;
    config->user_count = config->control.lists[BB_UPLINK].count = 0;
    /* No block waits for a sounding, so it can give way to a run of downlink slots. */
    config->deadline_us = 2 * config->deadline_us + bb_srs_delay_us(config);
    config->fronthaul.wait_us += bb_srs_delay_us(config);
    wire->eaxc[BB_UPLINK] = wire->srs_eaxc;
    wire->ta4 = wire->ta4_srs;
    wire->prach_eaxc = (struct bb_ints){0};
}

void bb_cell_config_to_weights(struct bb_cell_config *config)
{
    take_role(config, BB_ROLE_WEIGHTS);
    config->deadline_us = config->weights_lead_us - config->fronthaul.wire.t1a_cp_ul.max_us;
}

int bb_cell_config_users_in(const struct bb_cell_config *config, int64_t number)
{
    return bb_cell_symbols(&config->cell, number) == BB_ALL_SYMBOLS ? config->user_count : 0;
}

bool bb_cell_config_has_work_in(const struct bb_cell_config *config, int64_t number)
{
    if (config->cell.has_mac)
        return bb_cell_symbols(&config->cell, number) != 0;
    return bb_cell_config_users_in(config, number) > 0 ||
           (bb_cell_takes_srs(&config->cell) && bb_sounding_symbols(&config->sounding, number)) ||
           bb_control_due_in(&config->control, &config->cell, number).channels;
}

const char *bb_fronthaul_port(const struct bb_fronthaul_config *fronthaul)
{
    return fronthaul->wire.transport == BB_TRANSPORT_ETHERNET ? fronthaul->wire.interface : fronthaul->listen.text;
}

bool bb_fronthaul_has_radio(const struct bb_fronthaul_config *fronthaul)
{
    return fronthaul->wire.transport != BB_TRANSPORT_UDP || fronthaul->radio.length > 0;
}

bool bb_address_equal(const struct bb_address *a, const struct bb_address *b)
{
    return a->length == b->length && memcmp(&a->socket, &b->socket, a->length) == 0;
}

/* The IPv6 wildcard takes the port on IPv4 too. */
bool bb_addresses_collide(const struct bb_address *a, const struct bb_address *b)
{
    if (a->socket.ss_family == AF_INET && b->socket.ss_family == AF_INET6)
        return bb_addresses_collide(b, a);
    const struct sockaddr_in *a4 = (const void *)&a->socket, *b4 = (const void *)&b->socket;
    const struct sockaddr_in6 *a6 = (const void *)&a->socket, *b6 = (const void *)&b->socket;
    if (a->socket.ss_family == AF_INET)
        return a4->sin_port == b4->sin_port &&
               (a4->sin_addr.s_addr == b4->sin_addr.s_addr || !a4->sin_addr.s_addr || !b4->sin_addr.s_addr);
    if (b->socket.ss_family == AF_INET)
        return a6->sin6_port == b4->sin_port &&
               (IN6_IS_ADDR_UNSPECIFIED(&a6->sin6_addr) ||
                (IN6_IS_ADDR_V4MAPPED(&a6->sin6_addr) &&
                 (!b4->sin_addr.s_addr || a6->sin6_addr.s6_addr32[3] == b4->sin_addr.s_addr)));
    return a6->sin6_port == b6->sin6_port &&
           (IN6_ARE_ADDR_EQUAL(&a6->sin6_addr, &b6->sin6_addr) || IN6_IS_ADDR_UNSPECIFIED(&a6->sin6_addr) ||
            IN6_IS_ADDR_UNSPECIFIED(&b6->sin6_addr));
}
