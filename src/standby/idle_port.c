#include "standby/idle_port.h"

#include <stdlib.h>

#include "base/memory.h"

struct idle_port {
    struct bb_radio_port port;
    struct bb_rx_stats rx;
};

static void start(struct bb_radio_port *port, struct bb_radio_port *predecessor)
{
    if (!predecessor)
        return;
    predecessor->ops->flush(predecessor); /* which counts its open slots */
    bb_rx_copy_counts(&((struct idle_port *)port)->rx, predecessor->rx);
}

static int64_t poll_port(struct bb_radio_port *port)
{
    (void)port;
    return BB_NEVER;
}

static const struct bb_air_clock *clock_of(const struct bb_radio_port *port)
{
    static const struct bb_air_clock standing;
    (void)port;
    return &standing;
}

/* These slots were begun for the port before, and their time comes after the lock has gone. */
static void submit(struct bb_radio_port *port, const struct bb_radio_slot *slot)
{
    (void)port, (void)slot;
}

static void flush(struct bb_radio_port *port)
{
    (void)port;
}

static bool is_idle(const struct bb_radio_port *port)
{
    (void)port;
    return true;
}

static void destroy(struct bb_radio_port *port)
{
    free(port);
}

static struct bb_link_status link_of(const struct bb_radio_port *port)
{
    (void)port;
    return (struct bb_link_status){0};
}

static void explain(const struct bb_radio_port *port, enum bb_rx_counter refusal, char *text, size_t size)
{
    (void)port, (void)refusal, (void)size;
    *text = '\0';
}

struct bb_radio_port *bb_idle_port_open(struct bb_error *error)
{
    static const struct bb_radio_port_ops ops = {.start = start,
                                                 .poll = poll_port,
                                                 .clock = clock_of,
                                                 .submit = submit,
                                                 .flush = flush,
                                                 .is_idle = is_idle,
                                                 .destroy = destroy,
                                                 .link = link_of,
                                                 .explain = explain};
    struct idle_port *own = bb_memory_zeros(sizeof *own, error);
    if (own)
        own->port = (struct bb_radio_port){&ops, .rx = &own->rx};
    return (struct bb_radio_port *)own;
}
