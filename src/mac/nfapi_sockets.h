/* The sockets of a PNF. None of them blocks. Any thread. */
#ifndef BB_MAC_NFAPI_SOCKETS_H
#define BB_MAC_NFAPI_SOCKETS_H

#include "mac/pnf.h"

/* These return a descriptor, or -1 with an error. */

/* One for P5, which is not connected yet. */
int bb_p5_open(const struct bb_mac_config *mac, struct bb_error *error);

/* One for P7, and the address at which the VNF reaches it. */
int bb_p7_open(const struct bb_mac_config *mac, union bb_endpoint *own, struct bb_error *error);

/* Once a connecting socket is writable: 0, or the errno with which it has failed. */
int bb_p5_finish_call(int fd, const struct bb_mac_config *mac);

/* Makes the closing of a connection reset it. A VNF that has closed its end then leaves no TIME_WAIT behind, which
 * would keep OpenAirInterface's from listening again for a minute. */
void bb_p5_reset(int fd);

/* One for the next function, or -1 where the kernel does not allow it. */
int bb_udp_diag_open(void);

/* How much of the memory of the socket at `to` is taken by datagrams that it has not read, as ss(8) shows it; or -1 if
 * that socket is not on this host. */
int bb_udp_unread(int diag, const union bb_endpoint *from, const union bb_endpoint *to);

#endif
