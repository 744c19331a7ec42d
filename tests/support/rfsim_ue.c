#include "tests/support/rfsim_ue.h"

#include <arpa/inet.h>
#include <errno.h>
#include <unistd.h>

#include "tests/support/test.h"

static uint64_t get(const uint8_t *bytes, int count)
{
    uint64_t value = 0;
    while (count-- > 0)
        value = value << 8 | bytes[count];
    return value;
}

static void put(uint8_t *bytes, int count, uint64_t value)
{
    for (int i = 0; i < count; i++)
        bytes[i] = (uint8_t)(value >> 8 * i);
}

void rfsim_put_header(uint8_t header[32], int64_t timestamp, uint32_t count, uint32_t antennas)
{
    put(header, 4, count);
    put(header + 4, 4, antennas);
    put(header + 8, 8, (uint64_t)timestamp);
    put(header + 16, 8, 0);
    put(header + 24, 8, 1);
}

static bool receive(int fd, void *bytes, size_t length)
{
    for (size_t done = 0; done < length;) {
        ssize_t got = recv(fd, (char *)bytes + done, length - done, 0);
        if (got < 0 && errno == EAGAIN)
            fail_msg("the simulated radio sends nothing");
        if (got <= 0)
            return false;
        done += (size_t)got;
    }
    return true;
}

bool rfsim_ue_hear(struct rfsim_ue *ue)
{
    uint8_t header[32];
    if (!receive(ue->fd, header, sizeof header))
        return false;
    assert_in_range(get(header, 4), 1, 1 << 20);
    assert_in_range(get(header + 4, 4), 1, 4);
    assert_int_equal(get(header + 16, 8), 0);
    assert_int_equal(get(header + 24, 8), 1);
    ue->count = (int)get(header, 4);
    ue->antennas = (int)get(header + 4, 4);
    ue->timestamp = (int64_t)get(header + 8, 8);
    size_t bytes = (size_t)4 * ue->count * ue->antennas;
    free(ue->samples);
    assert_non_null(ue->samples = malloc(bytes));
    return receive(ue->fd, ue->samples, bytes);
}

bool rfsim_ue_connect(struct rfsim_ue *ue, const char *address, int port)
{
    const struct timeval patience = {.tv_sec = 60};
    const struct sockaddr_in to = {AF_INET, htons((uint16_t)port), .sin_addr = {inet_addr(address)}};
    *ue = (struct rfsim_ue){.fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
    setsockopt(ue->fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(ue->fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    assert_int_equal(connect(ue->fd, (const struct sockaddr *)&to, sizeof to), 0);
    if (!rfsim_ue_hear(ue))
        return false;
    assert_int_equal(ue->count, 1);
    assert_true((ue->first = ue->timestamp) > 0);
    return true;
}

void rfsim_ue_close(struct rfsim_ue *ue)
{
    close(ue->fd);
    free(ue->samples);
    *ue = (struct rfsim_ue){.fd = -1};
}

/* In two writes, with Nagle's algorithm on, as OpenAirInterface's UE does. */
void rfsim_ue_send(const struct rfsim_ue *ue, int64_t timestamp, const int16_t *samples, int count, int antennas)
{
    uint8_t header[32];
    size_t bytes = (size_t)4 * count * antennas;
    int16_t *silence = samples ? NULL : calloc(bytes + 1, 1);
    rfsim_put_header(header, timestamp, (uint32_t)count, (uint32_t)antennas);
    bool sent = send(ue->fd, header, sizeof header, MSG_NOSIGNAL) == sizeof header &&
                send(ue->fd, samples ? samples : silence, bytes, MSG_NOSIGNAL) == (ssize_t)bytes;
    free(silence);
    assert_true(sent);
}
