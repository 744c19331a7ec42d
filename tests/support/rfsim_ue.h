/* A UE's end of the rfsimulator protocol, written apart from the daemon's. Its calls block, and fail the test when the
 * daemon has done nothing for a minute. The cell's time goes on only as far as the UE has sent. */
#ifndef BB_TESTS_RFSIM_UE_H
#define BB_TESTS_RFSIM_UE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct rfsim_ue {
    int fd;
    int64_t first; /* the timestamp of the block that set its clock. Timestamp 0 begins slot 0 of frame 0 */

    /* The block that was heard last. */
    int64_t timestamp;
    int count, antennas;
    int16_t *samples; /* [antenna][count], I then Q */
};

/* Connects to an IPv4 address, and reads the first block. False if the daemon hangs up instead. */
bool rfsim_ue_connect(struct rfsim_ue *ue, const char *address, int port);
void rfsim_ue_close(struct rfsim_ue *ue);

/* Reads the next block. False if the daemon has hung up. */
bool rfsim_ue_hear(struct rfsim_ue *ue);

/* `samples` is [antenna][count], or NULL for silence. Time that is left out is silence too. */
void rfsim_ue_send(const struct rfsim_ue *ue, int64_t timestamp, const int16_t *samples, int count, int antennas);

void rfsim_put_header(uint8_t header[32], int64_t timestamp, uint32_t count, uint32_t antennas);

#endif
