#include "job/search.h"

#include "write/writers.h"

bool search_write(const struct outputs *outputs, const struct profile *profile,
                  const char *const *words, size_t count, struct printout out, struct error *error)
{
    const struct view *view = &outputs->view;
    struct view everything = {.rename = view->rename,
                              .lines = true,
                              .kernel = true,
                              .tids = view->tids,
                              .tid_count = view->tid_count};
    AUTO_PROFILE struct profile *viewed = view_apply(&everything, profile, SHAPE_STACKS);
    CLEANUP(matches_deinit) match_list matches;
    matches_init(&matches, viewed, words, count);
    if (!matches.count)
        return fail(error, "no function or file has %s",
                    count == 1 ? "that word" : "all those words");
    out.profile = viewed;
    out.matches = &matches;
    return outputs_write_table(outputs, write_matches, &out, error);
}
