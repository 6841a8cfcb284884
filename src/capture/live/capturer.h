/*
 * The capturer for live processes. It chooses one of the methods of live/method.h for a run.
 *
 * Its rounds must run in a thread that can be replaced. A thread that enters state D on its way to
 * a stop cannot be detached, and if it stays there, only the exit of its tracer frees it.
 */
#pragma once

#include "capture/capturer.h"
#include "capture/settings.h"
#include "util/error.h"

/* Chooses the method and gets it ready, which can be slow. It touches no process and no signal, so
 * it can come before a command is started. Fails if the settings name one that cannot be had. */
struct capturer *live_capturer_create(const struct capture_settings *settings, bool is_single_round,
                                      struct error *error);
/* Fails if there is nothing to sample. Every thread of pmp must have SIGCHLD blocked. */
bool live_capturer_attach(struct capturer *capturer, const struct process_choice *processes,
                          struct catalog *catalog, struct error *error);
void live_capturer_destroy(struct capturer *capturer);

/* Each thread that runs rounds calls these first and last. */
void live_capturer_enter(struct capturer *capturer);
void live_capturer_leave(struct capturer *capturer);
/* Whether that thread must exit. If a round is unfinished, the next thread goes on with it. */
bool live_capturer_needs_new_thread(const struct capturer *capturer);
/* Between rounds: sleeps at most until that time, or until `fd` is readable. */
void live_capturer_sleep(struct capturer *capturer, int64_t until, int fd);

/*
 * A thread can stop only when it gets a CPU, and later rounds must not wait for that. If the time
 * of the alarm finds a round held up so, next() returns NULL, and the round stays open. The caller
 * can then have the next one read ahead. It is handed over in its turn, after begin_round().
 */
void live_capturer_set_alarm(struct capturer *capturer, int64_t time);
void live_capturer_read_ahead(struct capturer *capturer, bool is_last);
/* How many rounds have been begun, and not handed over whole. */
size_t live_capturer_open_rounds(const struct capturer *capturer);

/* Whether any process was left at the end of the last round. */
bool live_capturer_has_processes(const struct capturer *capturer);
/* At the end of a run: warns of processes that were left out, and of other tracers. */
void live_capturer_conclude(struct capturer *capturer);

/* These two are for another thread, when the one that runs the rounds may be stuck. */
bool live_capturer_holds_threads(const struct capturer *capturer);
void live_capturer_count_open_pauses(struct capturer *capturer);
