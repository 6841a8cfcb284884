/* pmp report: renders, or stores, the stacks that other tools or earlier runs have written. */
#include "cli/commands.h"

#include "cli/render.h"
#include "cli/save.h"

#include <stdlib.h>

/* Every dump is read before any is stored, so that the command can be repeated after a bad one. */
static bool store_all(const struct options *options, source_list *sources)
{
    struct options only_threads = {.view.thread = options->view.thread};
    VEC_FOR (source, *sources) {
        if (!source_hold(source, options) ||
            (source->profile && !render_can_show(&only_threads, source->name, source->profile, 0)))
            return false;
        if (source->profile)
            save_stamp(source->profile);
    }
    bool saved = true;
    VEC_FOR (output, options->outputs)
        saved =
            (!output->format->is_store || save_sources(options, sources, output->path)) && saved;
    return saved;
}

int report_run(struct options *options)
{
    CLEANUP(sources_deinit) source_list sources;
    int status = sources_init(&sources, &options->words);
    if (status)
        return status;
    if (!render_check(options) || (options->stores && !store_all(options, &sources)))
        return EXIT_FAILURE;
    if (!options->shows)
        return EXIT_SUCCESS;
    AUTO_PROFILE struct profile *profile = sources_read(sources.items, sources.count, options);
    return profile && render(options, profile, NULL) ? EXIT_SUCCESS : EXIT_FAILURE;
}
