/* A decoded block as the library keeps it. */
#ifndef BB_API_BLOCK_H
#define BB_API_BLOCK_H

#include "offline/details.h"

struct bbpool_block {
    struct bb_block block;
    struct bb_detail details[BB_DETAILS]; /* without values unless the decoder keeps them */
};

#endif
