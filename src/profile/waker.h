/* Who or what ended a wait. */
#pragma once

/* Stores hold these numbers. */
enum waker_kind {
    WAKER_THREAD = 1, /* of a target */
    WAKER_TIMEOUT,
    WAKER_INTERRUPT, /* a device, as when data has come or has been written */
    WAKER_OUTSIDER,  /* the kernel or a process that is no target, which pmp does not look at */
};
