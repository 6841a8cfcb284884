/* The last step of every command: a profile, through the view, into each output that is no store.
 */
#pragma once

#include "util/error.h"
#include "write/format.h"

struct output {
    const char *path; /* NULL for the stream of the printout that is passed in */
    const struct format *format;
};

/* How runs are put into the stores among the outputs. */
struct save_settings {
    const char *label, *executable; /* or NULL for the run's own */
    int64_t keep;                   /* how old a run may be before it is dropped, or 0 */
    bool timeline;
};

struct outputs {
    VEC(struct output) list;
    struct view view;
    double least_share; /* in percent: what has less is hidden */
    struct save_settings save;
    struct origin origin;
};

bool outputs_have_store(const struct outputs *outputs);
bool outputs_have_report(const struct outputs *outputs);
/* Tells whether all are likely to be written, changes nothing, and warns of what has no effect. */
bool outputs_check(const struct outputs *outputs, struct error *error);

/* `model` may be NULL, or give a stream, a terminal and a number of rows. */
bool outputs_write(const struct outputs *outputs, const struct profile *profile,
                   const struct printout *model, struct error *error);
/* Writes what one of the writers that are no formats makes of the printout. */
bool outputs_write_table(const struct outputs *outputs, void (*write)(const struct printout *),
                         const struct printout *out, struct error *error);
/* Also leaves the comparison of the functions, which needs comparison_deinit() either way. */
bool outputs_write_difference(const struct outputs *outputs,
                              const struct profile *const profiles[SIDES],
                              const char *const names[SIDES], const struct printout *model,
                              struct comparison *by_function, struct error *error);

/* Returns a new profile. It fails if the view leaves no samples. */
struct profile *outputs_apply_view(const struct view *view, const struct profile *profile,
                                   enum view_shape shape, struct error *error);
bool outputs_fail_as_filtered(const struct view *view, uint64_t samples, struct error *error);
