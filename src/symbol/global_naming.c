#include "symbol/global_naming.h"

#include "profile/derive.h"
#include "symbol/globals.h"

#include <stdlib.h>

struct global_namer {
    struct catalog *catalog;
    struct profile *profile;
    struct intern names; /* from an old name, a module and a build id to the new name */
    bool has_renamed;
};

/* A wait keeps no build id, so that is taken from a frame of the same module in its stack. */
static const struct frame *find_frame(const struct profile *profile, uint32_t node,
                                      const char *file, size_t length)
{
    for (; node != NO_NODE; node = profile_node(profile, node)->parent) {
        const struct frame *frame = profile_frame(profile, profile_node(profile, node)->frame);
        const char *name = basename(profile_string(profile, frame->module));
        if (frame->build_id && strlen(name) == length && memcmp(name, file, length) == 0)
            return frame;
    }
    return NULL;
}

static uint32_t look_up(struct global_namer *namer, const struct frame *frame, uint64_t address)
{
    struct module *module =
        catalog_recall(namer->catalog, profile_string(namer->profile, frame->module),
                       profile_string(namer->profile, frame->build_id));
    if (!module || !module->image)
        return NO_STRING;
    AUTO_FREE struct text name = {0};
    global_name(&(struct global){module, address}, LARGEST_PRIMITIVE, &name);
    return profile_add_string(namer->profile, name.data);
}

static void rename_object(struct global_namer *namer, uint32_t node, struct object *object)
{
    const char *old = profile_string(namer->profile, object->name), *plus = strrchr(old, '+');
    if (wait_is_for_io(object->kind) || !plus || !starts_with(plus, "+0x"))
        return;
    const struct frame *frame = find_frame(namer->profile, node, old, (size_t)(plus - old));
    if (!frame)
        return;
    bool added;
    uint32_t *name =
        intern_slot(&namer->names, (uint32_t[]){object->name, frame->module, frame->build_id},
                    3 * sizeof(uint32_t), &added);
    if (added)
        *name = look_up(namer, frame, strtoull(plus + 1, NULL, 16));
    if (*name && *name != object->name) {
        object->name = *name;
        namer->has_renamed = true;
    }
}

static void edit_wait(void *namer, const struct tally *tally, struct wait *wait)
{
    rename_object(namer, tally->node, &wait->object);
    rename_object(namer, wait->holder.node, &wait->holder.awaits);
}

void global_naming_apply(struct catalog *catalog, struct profile **profile)
{
    struct global_namer namer = {.catalog = catalog, .profile = *profile};
    intern_init(&namer.names, sizeof(uint32_t));
    /* A derivation takes only strings that were there when it began, so they are added first. */
    for (uint32_t id = 0; id < namer.profile->tallies.count; id++) {
        const struct tally *tally = profile_tally(namer.profile, id);
        struct wait wait = *profile_wait(namer.profile, tally->context.wait);
        if (tally->context.wait)
            edit_wait(&namer, tally, &wait);
    }
    if (namer.has_renamed) {
        *profile = profile_derive(namer.profile,
                                  &(struct derivation){.edit_wait = edit_wait, .arg = &namer});
        profile_destroy(namer.profile);
    }
    intern_deinit(&namer.names);
}
