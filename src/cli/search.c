/* pmp search: finds functions and files in a store. */
#include "cli/search.h"

#include "cli/commands.h"
#include "cli/render.h"
#include "cli/source.h"
#include "util/message.h"

#include <stdlib.h>

bool search_show(const struct options *options, const struct profile *profile, char *const *words,
                 size_t count, struct printout out)
{
    struct view everything = {.rename = options->view.rename, .lines = true, .kernel = true};
    AUTO_PROFILE struct profile *viewed = view_apply(&everything, profile, SHAPE_STACKS);
    CLEANUP(matches_deinit) match_list matches;
    matches_init(&matches, viewed, words, count);
    if (!matches.count) {
        message_error("no function or file has %s", count == 1 ? "that word" : "all those words");
        return false;
    }
    out.profile = viewed;
    out.matches = &matches;
    return render_table(options, write_matches, &out);
}

int search_run(struct options *options)
{
    CLEANUP(source_deinit) struct source source;
    int status = source_init_store(&source, options->words.items[0]);
    if (status)
        return status;
    AUTO_PROFILE struct profile *profile = profile_create(true);
    bool found = source_read(&source, options, profile) &&
                 search_show(options, profile, (char **)options->words.items + 1,
                             options->words.count - 1, (struct printout){0});
    return found ? EXIT_SUCCESS : EXIT_FAILURE;
}
