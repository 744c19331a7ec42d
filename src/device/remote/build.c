#include "bbpool/version.h"
#include "device/remote/protocol.h"

#ifndef BB_SOURCE_HASH /* device/mpi/mpi.mk gives it */
#define BB_SOURCE_HASH "unknown"
#endif

const char *bb_remote_build(void)
{
    return BBPOOL_VERSION "+" BB_SOURCE_HASH;
}
