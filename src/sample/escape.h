/*
 * Gets rid of a thread that is stuck in the kernel, and with it, of its hold on the target. Only
 * the end of the whole program can do that. So a child goes on with pmp's work, while the process
 * itself starts pmp anew, just to wait for that child and pass on its status.
 */
#pragma once

/* Returns in the child; or if that cannot be had, in the process as it was. */
void escape_stuck_thread(void);
/* Call first in main(). It does not return in a pmp that was started just to wait. */
void escape_finish(void);
