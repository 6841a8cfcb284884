/* The last step of every command: a profile, through the view, into each output that is no store.
 */
#pragma once

#include "cli/options.h"

/* All of these say what went wrong before they return false. */
bool render_check(const struct options *options);
/* Whether the profile's runs, from `first` on, have recorded what the view and the formats need. */
bool render_can_show(const struct options *options, const char *name, const struct profile *profile,
                     size_t first);

/* `page` may be NULL, or give a width and a number of rows to keep to. */
bool render(const struct options *options, const struct profile *profile,
            const struct printout *out);
/* Writes what one of the writers that are no formats makes of the page. */
bool render_table(const struct options *options, void (*write)(const struct printout *),
                  const struct printout *out);
/* Returns the exit status. */
int render_difference(const struct options *options, const struct profile *const profiles[SIDES],
                      const char *const names[SIDES], const struct printout *out);

void render_complain_of_filters(const struct view *view, uint64_t samples);
/* Returns a new profile; or NULL, having said so, if the view leaves no samples. */
struct profile *render_view(const struct view *view, const struct profile *profile,
                            enum view_shape shape);
