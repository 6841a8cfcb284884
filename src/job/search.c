#include "job/search.h"

#include "write/writers.h"

static struct profile *view_everything(const struct view *view, const struct profile *profile)
{
    struct view everything = {.rename = view->rename,
                              .lines = true,
                              .kernel = true,
                              .tids = view->tids,
                              .tid_count = view->tid_count};
    return view_apply(&everything, profile, SHAPE_STACKS);
}

bool search_has_match(const struct view *view, const struct profile *profile,
                      const char *const *words, size_t count)
{
    AUTO_PROFILE struct profile *viewed = view_everything(view, profile);
    CLEANUP(matches_deinit) match_list matches;
    matches_init(&matches, viewed, words, count);
    return matches.count > 0;
}

bool search_write(const struct outputs *outputs, const struct profile *profile,
                  const char *const *words, size_t count, struct printout out, struct error *error)
{
    AUTO_PROFILE struct profile *viewed = view_everything(&outputs->view, profile);
    CLEANUP(matches_deinit) match_list matches;
    matches_init(&matches, viewed, words, count);
    if (!matches.count)
        return fail(error, "no function or file has %s",
                    count == 1 ? "that word" : "all those words");
    out.profile = viewed;
    out.matches = &matches;
    return outputs_write_table(outputs, write_matches, &out, error);
}
