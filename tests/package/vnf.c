/* A VNF over SCTP, for a daemon that systemd runs. It takes the daemon's call on any address of its network namespace,
 * starts the cell, and asks for a PRACH in each of a few frames. It fails unless the connection then lasts. */
#include "tests/mac/vnf.h"

enum { PCI = 417, LAST_SLOT = 19, FRAMES = 3 };

int main(void)
{
    setenv("CMOCKA_TEST_ABORT", "1", 1); /* or a failure outside a test would not be explained */
    vnf.protocol = IPPROTO_SCTP;
    vnf.everywhere = true;
    start_mac(TLVS_PRACH, "");
    for (int frame = 0; frame <= FRAMES;) {
        struct bb_fapi_slot slot = next_slot();
        if (slot.slot == LAST_SLOT && frame++ < FRAMES)
            vnf_send_from(vnf.p7, wire_prach_request(slot.sfn, slot.slot, PCI));
    }
    assert_false(vnf_can_read(vnf.p5, 10000));
    return 0;
}
