#include "config/packet_threads.h"

static uint32_t one_in_turn(uint32_t threads, int turn)
{
    int count = __builtin_popcount(threads);
    return 1u << bb_thread_of_antenna(threads, turn % count, count);
}

static uint32_t choose(const struct bb_ints *named, int count, enum bb_steering steering, int turn)
{
    uint32_t threads = 0, all = (uint32_t)(BB_BIT(bb_max(count, 1)) - 1);
    for (int i = 0; i < named->count; i++)
        threads |= 1u << named->values[i];
    return threads & all ? threads & all : steering == BB_STEER_BY_CELL ? one_in_turn(all, turn) : all;
}

uint32_t bb_receive_threads_of(const struct bb_packets_config *packets, const struct bb_cell_config *config, int turn)
{
    return choose(&config->fronthaul.receive_threads, packets->receive_threads, packets->steering, turn);
}

/* A category B radio's beams are shared by its streams, so one thread keeps track of which it has. */
uint32_t bb_send_threads_of(const struct bb_packets_config *packets, const struct bb_cell_config *config, int turn)
{
    uint32_t threads = choose(&config->fronthaul.send_threads, packets->send_threads, packets->steering, turn);
    return config->fronthaul.category == BB_CATEGORY_B ? one_in_turn(threads, turn) : threads;
}

int bb_thread_of_antenna(uint32_t threads, int antenna, int antennas)
{
    for (int passed = antenna * __builtin_popcount(threads) / antennas; passed > 0; passed--)
        threads &= threads - 1;
    return __builtin_ctz(threads);
}

bool bb_wire_is_first_on_interface(const struct bb_wire *wire, int radio)
{
    int first = 0;
    while (strcmp(bb_wire_interface(wire, first), bb_wire_interface(wire, radio)) != 0)
        first++;
    return first == radio;
}
