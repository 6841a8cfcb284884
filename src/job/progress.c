#include "job/progress.h"

#include "terminal/terminal.h"
#include "util/clock.h"
#include "util/message.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { BAR_WIDTH = 24 };

bool progress_is_possible(void)
{
    return terminal_at(STDERR_FILENO).moves_cursor;
}

void progress_show(void *arg, const struct progress *progress)
{
    const struct sample_settings *settings = arg;
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    if (foreground > 0 && foreground != getpgrp())
        return;

    double by_rounds = settings->rounds ? (double)progress->rounds / (double)settings->rounds : 0;
    double by_time =
        settings->duration ? (double)progress->elapsed / (double)settings->duration : 0;
    AUTO_FREE struct text line = {0};
    if (settings->rounds || settings->duration) {
        int filled = (int)(MIN(MAX(by_rounds, by_time), 1) * BAR_WIDTH);
        text_printf(&line, "[%.*s%*s] ", filled, "########################", BAR_WIDTH - filled,
                    "");
    }
    text_printf(&line, "%" PRIu64, progress->rounds);
    if (settings->rounds)
        text_printf(&line, "/%" PRIu64, settings->rounds);
    text_printf(&line, " rounds, %" PRIu64 " samples, %.0f s (Ctrl-C to finish)", progress->samples,
                (double)progress->elapsed / SECOND);

    text_cut(&line, terminal_at(STDERR_FILENO).width - 1);
    message_status(line.data);
}
