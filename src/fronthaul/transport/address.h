/* Socket addresses as text, for messages. Any thread. */
#ifndef BB_FRONTHAUL_TRANSPORT_ADDRESS_H
#define BB_FRONTHAUL_TRANSPORT_ADDRESS_H

#include <sys/socket.h>

struct bb_address_text {
    char text[80];
};

/* Such as "127.0.0.1:5000" or "[::1]:5000". */
struct bb_address_text bb_describe_address(const struct sockaddr *address, socklen_t length);

/* What to do about bind's `errno`, beginning with "; ", or "". */
const char *bb_bind_advice(int cause);

#endif
