/*
 * Stores runs in child processes. A store can be locked, or on the very disk that has stalled, and
 * no round may wait for that. Call these only while no sampler runs.
 */
#pragma once

#include "output/outputs.h"

struct saver {
    const struct outputs
        *outputs; /* with one store; or with none, and then only the lines are printed */
    VEC(pid_t) children;
    int last_child; /* if there are any: a pipe that ends when the last of them does */
    unsigned failures;
};

/* Makes an empty store if there is none, so that it can be asked before any stall has come. */
void saver_prepare(const struct saver *saver);
/* Whether a run that can wait should. */
bool saver_is_busy(struct saver *saver);
/* Joins the slices into one run, and stores it. For each of the incidents, whose strings are in
 * `notes`, it then prints a line. `notes` may be NULL. With no slices there are only the lines. */
void saver_store(struct saver *saver, struct profile *const *slices, size_t count,
                 const struct profile *notes, bool with_timeline);
/* Waits for all. Returns whether every run was stored. */
bool saver_finish(struct saver *saver);
