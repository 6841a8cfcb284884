#include "analysis/versions.h"

#include "util/intern.h"

version_pairs versions_pair_up(const run_list *runs)
{
    version_pairs pairs = {0};
    CLEANUP(intern_deinit) struct intern seen = {0}, latest;
    intern_init(&latest, sizeof(struct version));
    VEC_FOR (run, *runs) {
        struct version version = version_of(run);
        bool is_new, is_first;
        intern_slot(&seen, &version, sizeof(version), &is_new);
        if (!is_new)
            continue;
        struct version *before =
            intern_slot(&latest, &version.executable, sizeof(version.executable), &is_first);
        if (!is_first)
            VEC_PUSH(pairs, (struct version_pair){*before, version});
        *before = version;
    }
    return pairs;
}
