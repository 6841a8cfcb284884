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
    /* If this is set, save_rescue() notes its folder here, and uses that one again. The caller
     * frees the name. */
    char **rescue_folder;
};

struct outputs {
    VEC(struct output) list;
    struct view view;
    double least_share; /* in percent: what has less is hidden */
    struct save_settings save;
    struct origin origin;
    enum basis per;
    double fail_over; /* in percent; negative if it was not given */
    bool as_json;
    bool *saw_stall; /* as in a printout */
};

bool outputs_have_store(const struct outputs *outputs);
bool outputs_have_report(const struct outputs *outputs);
/* Tells whether all are likely to be written, changes nothing, and warns of what has no effect. */
bool outputs_check(const struct outputs *outputs, struct error *error);
/*
 * These fail if a report would destroy that input, or another of the outputs. A store only gains
 * runs, so it may be an input too, or be named twice.
 */
bool outputs_spare_input(const struct outputs *outputs, const char *input, struct error *error);
bool outputs_spare_each_other(const struct outputs *outputs, struct error *error);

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

/* Fails if the comparison could not be made in the way that --per asks for. */
bool outputs_check_basis(const struct outputs *outputs, const struct comparison *comparison,
                         struct error *error);
/* The exit status that --fail-over asks for. `decisive` is NULL if there was nothing to compare. */
int outputs_gate(const struct outputs *outputs, const struct comparison *decisive,
                 struct error *error);

/* Returns a new profile. It fails if the view leaves no samples. */
struct profile *outputs_apply_view(const struct view *view, const struct profile *profile,
                                   enum view_shape shape, struct error *error);
bool outputs_fail_as_filtered(const struct view *view, uint64_t samples, struct error *error);
