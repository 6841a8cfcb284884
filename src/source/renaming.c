#include "source/renaming.h"

#include "profile/derive.h"
#include "symbol/debuginfod.h"
#include "symbol/global_naming.h"
#include "util/message.h"

void renamer_init(struct renamer *renamer, const struct debug_options *options,
                  enum line_demand lines)
{
    *renamer = (struct renamer){.catalog.options = options, .lines = lines};
    if (options->debuginfod)
        debuginfod_prepare();
}

void renamer_deinit(struct renamer *renamer)
{
    catalog_deinit(&renamer->catalog);
    intern_deinit(&renamer->warned);
}

static void warn_of(struct renamer *renamer, const struct nameless *module)
{
    bool added;
    AUTO_FREE char *key = xasprintf("%s %s", module->build_id, module->path);
    intern_slot(&renamer->warned, key, strlen(key), &added);
    if (added && !*module->build_id)
        message_warn(
            "%s stays without names: no build id was kept for it, as it has none, or the run is from pmp 1.0 or a dump",
            module->path);
    else if (added && module->denied)
        message_warn(
            "%s stays without names: cannot read %s, which may be its debug file with build id %s: Permission denied",
            module->path, module->denied, module->build_id);
    else if (added)
        message_warn("%s stays without names: no debug file with build id %s was found%s%s%s",
                     module->path, module->build_id, module->other_build ? "; " : "",
                     module->other_build ? module->other_build : "",
                     module->other_build ? " is for another build" : "");
}

void renamer_apply(struct renamer *renamer, struct profile **profile)
{
    if (!debug_options_given(renamer->catalog.options))
        return;
    AUTO_PROFILE struct profile *old = *profile;
    *profile = naming_apply(&renamer->catalog, old, renamer->lines);
    global_naming_apply(&renamer->catalog, profile);
    struct profile *named = *profile;

    bool has_lines = false;
    for (uint32_t id = 0; id < named->frames.count; id++)
        has_lines |= profile_frame(named, id)->build_id && profile_frame(named, id)->file;
    VEC_FOR (run, named->runs)
        run->has_lines |= has_lines;
    AUTO_FREE nameless_list nameless = naming_list_nameless(&renamer->catalog, named);
    VEC_FOR (module, nameless)
        warn_of(renamer, module);
}

void renaming_hint(const struct profile *profile)
{
    if (!naming_is_incomplete(profile))
        return;
    AUTO_FREE nameless_list nameless = naming_list_nameless(&(struct catalog){0}, profile);
    if (!nameless.count)
        return;
    message_note("%.0f%% of frames have no name: %s lacked symbols", 100 * nameless.items[0].share,
                 nameless.items[0].path);
    message_note(
        "  use --debug-dir /usr/lib/debug once its debug package is installed, or --debuginfod");
}

double renaming_grade(const struct profile *profile)
{
    /* Lines decide only between copies that have as many names. */
    return 2 * naming_count_named(profile) +
           (profile->runs.count && profile->runs.items[0].has_lines);
}

double renaming_grade_stored(struct store *store, const struct profile *listing,
                             const struct run *listed)
{
    AUTO_PROFILE struct profile *profile = store_load_one(store, listing, listed, 0);
    return store->failed ? 0 : renaming_grade(profile);
}
