#include "symbol/naming.h"

#include "profile/derive.h"
#include "symbol/lines.h"

#include <inttypes.h>
#include <stdlib.h>

/* The user is told of a module if its nameless frames are this share of all frames. */
#define MANY_FRAMES 0.05

/* A module of the frames, as it has been looked up. */
struct named_module {
    struct module *module;
    bool has_read_lines;
    struct lines *lines;
};

struct namer {
    struct catalog *catalog;
    enum line_demand demand;
    struct intern modules; /* from a frame's module and build id to a struct named_module */
    line_frames found;
};

static bool is_usable(struct module *module)
{
    if (!module->image)
        module_warn(module, "it cannot be read as an ELF file, so its frames are shown as offsets");
    else if (!module_is_intact(module))
        module_warn(module,
                    "it was overwritten during the run, so its frames are shown as offsets");
    return module->image && module_is_intact(module);
}

/* Returns NULL if nothing can be read of the frame's module. */
static struct named_module *module_of(struct namer *namer, const struct profile *profile,
                                      const struct frame *frame)
{
    bool added;
    struct named_module *named =
        intern_slot(&namer->modules, (uint32_t[]){frame->module, frame->build_id},
                    2 * sizeof(uint32_t), &added);
    if (added) {
        const char *path = profile_string(profile, frame->module),
                   *identity = profile_string(profile, frame->build_id);
        named->module = frame->name ? catalog_recall(namer->catalog, path, identity)
                                    : catalog_named(namer->catalog, path, identity);
    }
    return named->module && (named->module->image || !frame->name) && is_usable(named->module)
               ? named
               : NULL;
}

/* Returns the function's symbol or NULL, and leaves its lines in `found`. */
static const struct symbol *look_up(struct namer *namer, struct named_module *named,
                                    const struct frame *frame)
{
    bool with_lines = named && namer->demand != LINES_UNWANTED;
    if (with_lines || (named && !module_symbol(named->module, frame->offset, frame->function)))
        module_download(named->module);
    if (with_lines && !named->has_read_lines) {
        named->lines = lines_create(named->module);
        named->has_read_lines = true;
    }
    lines_find(with_lines ? named->lines : NULL, frame->offset, &namer->found);
    return named ? module_symbol(named->module, frame->offset, frame->function) : NULL;
}

static char *spell_offset(const struct profile *profile, const struct frame *frame)
{
    return xasprintf("%s+0x%" PRIx64, basename(profile_string(profile, frame->module)),
                     frame->function ? frame->function : frame->offset);
}

static bool is_nameless(const struct profile *profile, const struct frame *frame)
{
    const char *name = profile_string(profile, frame->name),
               *module = basename(profile_string(profile, frame->module));
    return *module && starts_with(name, module) && starts_with(name + strlen(module), "+0x");
}

/* Adds the function's own frame, and one for each call that is inlined into it at that offset. */
static void add_frames(const line_frames *found, struct frame frame, struct profile *to,
                       frame_list *mapped)
{
    VEC_FOR (line, *found) {
        bool joins = line->file && *line->file != '/' && line->folder && *line->folder == '/';
        AUTO_FREE char *path = joins ? xasprintf("%s/%s", line->folder, line->file) : NULL;
        if (line->inlined)
            frame.name = profile_add_string(to, line->inlined);
        frame.flags = line->inlined ? FRAME_INLINED : 0;
        frame.file = line->file ? profile_add_string(to, joins ? path : line->file) : NO_STRING;
        frame.line = line->file ? line->line : 0;
        VEC_PUSH(*mapped, profile_add_frame(to, &frame));
    }
}

static void map_frame(void *arg, const struct profile *from, uint32_t id, struct profile *to,
                      frame_list *mapped)
{
    struct namer *namer = arg;
    const struct frame *old = profile_frame(from, id);
    struct frame frame = derive_frame_value(from, *old, to);
    if (!old->build_id) {
        VEC_PUSH(*mapped, profile_add_frame(to, &frame));
        return;
    }
    struct named_module *named = module_of(namer, from, old);
    const struct symbol *symbol = look_up(namer, named, old);
    if (*profile_string(from, old->build_id) == '#') /* see the module's identity */
        frame.build_id = NO_STRING;

    /* Exports alone can have a poorer name for a function than it was given earlier. */
    bool may_rename =
        !old->name || is_nameless(from, old) || (named && module_has_all_symbols(named->module));
    if (symbol && may_rename && !(old->flags & FRAME_INLINED)) {
        frame.name = profile_add_string(to, symbol->name);
    } else if (!old->name) {
        const char *known = named ? module_recognize(named->module, old->function) : NULL;
        AUTO_FREE char *offset = spell_offset(from, old);
        frame.name = profile_add_string(to, known ? known : offset);
    }
    /* A frame's earlier inlined frames have its offset, and so come to the same decision here. */
    if (old->name && !namer->found.items[namer->found.count - 1].file)
        VEC_PUSH(*mapped, profile_add_frame(to, &frame));
    else if (!(old->flags & FRAME_INLINED))
        add_frames(&namer->found, frame, to, mapped);
}

struct profile *naming_apply(struct catalog *catalog, const struct profile *profile,
                             enum line_demand lines)
{
    struct namer namer = {.catalog = catalog, .demand = lines};
    intern_init(&namer.modules, sizeof(struct named_module));
    struct profile *named =
        profile_derive(profile, &(struct derivation){.map_frame = map_frame, .arg = &namer});

    for (uint32_t id = 0; id < namer.modules.count; id++) {
        const struct named_module *entry = intern_value(&namer.modules, id);
        struct module *module = entry->module;
        lines_destroy(entry->lines);
        /* Libraries commonly lack lines. The program itself is what was asked about. */
        if (lines == LINES_WANTED && entry->has_read_lines && module->is_program &&
            !image_section(module->image, ".debug_info") &&
            !image_section(module->debug, ".debug_info"))
            module_warn(module, "no lines, as it has no debug information; build it with -g, "
                                "install its debug package, or use --debug-dir or --debuginfod");
    }
    intern_deinit(&namer.modules);
    free(namer.found.items);
    return named;
}

bool naming_is_incomplete(const struct profile *profile)
{
    for (uint32_t id = 0; id < profile->frames.count; id++)
        if (is_nameless(profile, profile_frame(profile, id)))
            return true;
    return false;
}

double naming_count_named(const struct profile *profile)
{
    double named = 0;
    for (uint32_t tally = 0; tally < profile->tallies.count; tally++)
        for (uint32_t node = profile_tally(profile, tally)->node; node != NO_NODE;
             node = profile_node(profile, node)->parent) {
            const struct frame *frame = profile_frame(profile, profile_node(profile, node)->frame);
            if (!(frame->flags & (FRAME_INLINED | FRAME_LABEL)) && !is_nameless(profile, frame))
                named += (double)profile_count(profile, tally);
        }
    return named;
}

static int compare_nameless(const void *left, const void *right)
{
    const struct nameless *a = left, *b = right;
    return COMPARE(b->share, a->share);
}

nameless_list naming_list_nameless(const struct catalog *catalog, const struct profile *profile)
{
    double all = 0;
    CLEANUP(intern_deinit) struct intern modules;
    intern_init(&modules, sizeof(double));
    for (uint32_t tally = 0; tally < profile->tallies.count; tally++)
        for (uint32_t node = profile_tally(profile, tally)->node; node != NO_NODE;
             node = profile_node(profile, node)->parent) {
            const struct frame *frame = profile_frame(profile, profile_node(profile, node)->frame);
            double count = frame->flags & FRAME_INLINED ? 0 : (double)profile_count(profile, tally);
            all += count;
            if (is_nameless(profile, frame))
                *(double *)intern_slot(&modules, (uint32_t[]){frame->module, frame->build_id},
                                       2 * sizeof(uint32_t), NULL) += count;
        }

    nameless_list list = {0};
    for (uint32_t id = 0; id < modules.count; id++) {
        const uint32_t *key = intern_key(&modules, id);
        struct nameless entry = {profile_string(profile, key[0]), profile_string(profile, key[1]),
                                 NULL, NULL, *(const double *)intern_value(&modules, id) / all};
        const struct module *module = catalog_named(catalog, entry.path, entry.build_id);
        entry.other_build = module ? module->search.mismatched : NULL;
        entry.denied = module ? module->search.denied : NULL;
        if (entry.share >= MANY_FRAMES)
            VEC_PUSH(list, entry);
    }
    VEC_SORT(list, compare_nameless);
    return list;
}
