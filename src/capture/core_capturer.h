/* The capturer for a core file. Its one round has each thread as the core recorded it. */
#pragma once

#include "capture/capturer.h"
#include "capture/settings.h"
#include "target/core.h"

struct core_capturer {
    struct capturer capturer;
    struct core *core; /* borrowed */
    const struct capture_settings *settings;
    struct process process;
    unsigned char *buffer;
    size_t next_thread;
    struct capture_feedback feedback;  /* on the last capture */
    struct intern by_tid, by_inner_id; /* each leads to a struct core_thread pointer */
};

void core_capturer_init(struct core_capturer *capturer, struct core *core,
                        const struct capture_settings *settings, struct catalog *catalog);
void core_capturer_deinit(struct core_capturer *capturer);
