#include "fronthaul/transport/address.h"

#include <errno.h>
#include <netdb.h>
#include <stdio.h>

struct bb_address_text bb_describe_address(const struct sockaddr *address, socklen_t length)
{
    struct bb_address_text result = {"an address that is neither IPv4 nor IPv6"};
    char host[64];
    char port[8];
    if (getnameinfo(address, length, host, sizeof host, port, sizeof port, NI_NUMERICHOST | NI_NUMERICSERV) == 0)
        snprintf(result.text, sizeof result.text, address->sa_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
    return result;
}

const char *bb_bind_advice(int cause)
{
    switch (cause) {
    case EADDRINUSE:
        return "; stop the program that uses it, or choose another port";
    case EADDRNOTAVAIL:
        return "; choose an address of this host";
    case EACCES:
        return "; choose a port from 1024 up";
    default:
        return "";
    }
}
