#include "config/packet_threads.h"

static uint32_t choose(const struct bb_ints *named, int count, enum bb_steering steering, int turn)
{
    uint32_t threads = 0, all = (uint32_t)(BB_BIT(bb_max(count, 1)) - 1);
    for (int i = 0; i < named->count; i++)
        threads |= 1u << named->values[i];
    return threads & all ? threads & all : steering == BB_STEER_BY_CELL ? 1u << turn % bb_max(count, 1) : all;
}

uint32_t bb_receive_threads_of(const struct bb_packets_config *packets, const struct bb_cell_config *config, int turn)
{
    return choose(&config->fronthaul.receive_threads, packets->receive_threads, packets->steering, turn);
}

uint32_t bb_send_threads_of(const struct bb_packets_config *packets, const struct bb_cell_config *config, int turn)
{
    return choose(&config->fronthaul.send_threads, packets->send_threads, packets->steering, turn);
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
