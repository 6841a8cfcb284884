/* Where in the kernel a thread sleeps. */
#pragma once

#include "sample/ledger.h"

/* Reads its kernel stack, which takes CAP_SYS_ADMIN; or else its wait channel. */
void kernel_inspect(struct capture *capture);
/* Adds those frames under `node`, and returns the innermost. */
uint32_t kernel_add_frames(struct ledger *ledger, struct capture *capture, uint32_t node);
