/* An assembler whose two antennas are two radios, with the same eAxC id. */
#include "tests/fronthaul/oran_rig.h"

#include "fronthaul/wire/ethernet.h"

static void start_two_radios(void)
{
    describe(BB_COMPRESSION_BFP, 9, BB_HEADER_STATIC);
    rig.wire.eaxc[BB_UPLINK].values[1] = rig.wire.eaxc[BB_UPLINK].values[0];
    rig.wire.radio_count = ANTENNAS;
    for (int i = 0; i < ANTENNAS; i++)
        rig.wire.radios[i] = (struct bb_wire_radio){
            {i, i}, {1, 1}, .mac = {true, {2, 0, 0x5e, 0x10, 0, (uint8_t)(1 + i)}}, .vlan = 5 + i};
    start();
}

static void frame_from(int radio, int vlan, int64_t number, int symbol)
{
    message(number, symbol, radio % ANTENNAS);
    section(0, 0);
    const uint8_t from[BB_MAC_BYTES] = {2, 0, 0x5e, 0x10, 0, (uint8_t)(1 + radio)};
    bb_assembler_add_frame(
        rig.assembler, &(struct bb_frame){NULL, from, vlan, BB_ETHERTYPE_ECPRI, rig.packet, rig.length}, rig.now_ns);
    rig.length = 0;
}

/* In its own time. `radios` has a bit each. */
static void slot_from(unsigned radios, int64_t number)
{
    for (int symbol = 0; symbol < BB_SYMBOLS; symbol++) {
        rig.now_ns = 100 * BB_SECOND + (number - SLOT) * SLOT_NS + (symbol + 1) * SLOT_NS / BB_SYMBOLS;
        BB_EACH_BIT (radio, radios)
            frame_from(radio, 5 + radio, number, symbol);
    }
}

static uint64_t lost_radios(void)
{
    return bb_counter_get(&bb_assembler_stats(rig.assembler)->lost_radios);
}

/* The next slot is SLOT + 3. */
static void lose_radio(int radio)
{
    start_two_radios();
    slot_from(3, SLOT);
    for (int i = 1; i <= 2; i++) {
        assert_int_equal(lost_radios(), 0);
        slot_from(2 >> radio, SLOT + i);
        bb_assembler_expire(rig.assembler, rig.now_ns + WAIT_NS);
        assert_int_equal(rig.missing_samples, BB_SYMBOLS * PRBS * BB_SUBCARRIERS);
    }
    assert_int_equal(lost_radios(), 1 << radio);
    rig.unneeded_prbs = (size_t)BB_SYMBOLS * PRBS;
}

TEST(frames_are_told_apart_by_address_and_vlan)
{
    start_two_radios();
    slot_from(3, SLOT);
    assert_totals(1, 0);
    frame_from(1, 5, SLOT + 1, 0);
    frame_from(2, 5, SLOT + 1, 0);
    assert_explained(BB_REFUSED_OTHER_VLAN, "VLAN 5 was seen; vlan is 6");
    assert_explained(BB_REFUSED_OTHER_RADIO, "MAC 02:00:5e:10:00:03 was seen, which is no radio's radio_mac");
}

TEST(slots_do_not_wait_for_a_lost_radio_and_have_it_again_when_it_is_back)
{
    for (int radio = 0; radio < ANTENNAS; radio++) {
        lose_radio(radio);
        for (int i = 3; i < 6; i++)
            slot_from(2 >> radio, SLOT + i);
        assert_totals(4, 0);
        /* The slot that it comes back in has opened without it, unless its packet is the first. */
        rig.unneeded_prbs *= (size_t)radio;
        slot_from(3, SLOT + 6);
        assert_int_equal(lost_radios(), 0);
        rig.unneeded_prbs = 0;
        slot_from(3, SLOT + 7);
        assert_totals(6, radio * BB_SYMBOLS);
        const struct bb_radio_counts *counts = &bb_assembler_stats(rig.assembler)->radios[radio];
        assert_int_equal(bb_counter_get(&counts->losses), 1);
        assert_int_equal(bb_counter_get(&counts->slots_without), 5 + radio);
    }
}

TEST(a_lost_radio_with_the_wrong_time_disturbs_nothing)
{
    static const int errors[] = {-1000, -5, 20, 1000};
    lose_radio(1);
    for (int i = 0; i < BB_COUNT(errors); i++) {
        slot_from(1, SLOT + 3 + i);
        for (int symbol = 0; symbol < 5 * BB_SYMBOLS; symbol++)
            frame_from(1, 6, SLOT + 3 + i + errors[i], symbol % BB_SYMBOLS);
        assert_int_equal(lost_radios(), 2);
    }
    assert_totals(1 + BB_COUNT(errors), BB_COUNT(errors) * 5 * BB_SYMBOLS);
    assert_count(BB_RX_RESTARTS, 0);
}

TEST(the_last_radio_may_go_and_the_lost_one_come)
{
    lose_radio(1);
    rig.unneeded_prbs = 0;
    for (int i = 100; i < 102; i++) {
        slot_from(2, SLOT + i);
        bb_assembler_expire(rig.assembler, rig.now_ns + WAIT_NS);
        assert_int_equal(rig.reported, SLOT + i);
    }
    assert_int_equal(lost_radios(), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frames_are_told_apart_by_address_and_vlan),
        cmocka_unit_test(slots_do_not_wait_for_a_lost_radio_and_have_it_again_when_it_is_back),
        cmocka_unit_test(a_lost_radio_with_the_wrong_time_disturbs_nothing),
        cmocka_unit_test(the_last_radio_may_go_and_the_lost_one_come),
    };
    return cmocka_run_group_tests(tests, NULL, stop);
}
