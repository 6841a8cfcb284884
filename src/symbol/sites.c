#include "symbol/sites.h"

#include "profile/derive.h"
#include "symbol/lines.h"

#include <inttypes.h>
#include <stdlib.h>

struct namer {
    struct sites *sites;
    bool with_lines;
    struct intern lines; /* from a module to its struct lines */
    line_frames sources;
};

void sites_init(struct sites *sites)
{
    intern_init(&sites->table, sizeof(bool)); /* whether it has no name */
}

void sites_deinit(struct sites *sites)
{
    intern_deinit(&sites->table);
}

uint32_t sites_add(struct sites *sites, const struct site *site)
{
    return intern_add(&sites->table, site, sizeof(*site)) + 1;
}

static bool is_usable(struct module *module)
{
    if (!module->image) {
        module_warn(module, "it cannot be read as an ELF file, so its frames are shown as offsets");
        return false;
    }
    if (!module_is_intact(module)) {
        module_warn(module,
                    "it was overwritten during the run, so its frames are shown as offsets");
        return false;
    }
    return true;
}

static struct lines *lines_of(struct namer *namer, struct module *module)
{
    bool added;
    uintptr_t key = (uintptr_t)module;
    struct lines **lines = intern_slot(&namer->lines, &key, sizeof(key), &added);
    if (added)
        *lines = lines_create(module);
    return *lines;
}

static void name_site(struct namer *namer, struct frame frame, struct profile *to,
                      frame_list *mapped)
{
    uint32_t id = frame.site - 1;
    const struct site *site = intern_key(&namer->sites->table, id);
    struct module *module = site->module;
    bool usable = is_usable(module);
    if (usable && (namer->with_lines || !module_symbol(module, site->address, site->function)))
        module_download(module);
    const struct symbol *symbol =
        usable ? module_symbol(module, site->address, site->function) : NULL;
    *(bool *)intern_value(&namer->sites->table, id) = !symbol;
    AUTO_FREE char *offset = symbol ? NULL
                                    : xasprintf("%s+0x%" PRIx64, basename(module->path),
                                                site->function ? site->function : site->address);

    frame.site = 0;
    frame.module = profile_add_string(to, module->path);
    lines_find(usable && namer->with_lines ? lines_of(namer, module) : NULL, site->address,
               &namer->sources);
    VEC_FOR (source, namer->sources) {
        const char *name = source->inlined ? source->inlined : symbol ? symbol->name : offset;
        frame.name = profile_add_string(to, name);
        frame.flags = source->inlined ? FRAME_INLINED : 0;
        bool joins =
            source->file && *source->file != '/' && source->folder && *source->folder == '/';
        AUTO_FREE char *path = joins ? xasprintf("%s/%s", source->folder, source->file) : NULL;
        frame.file = source->file ? profile_add_string(to, joins ? path : source->file) : NO_STRING;
        frame.line = source->file ? source->line : 0;
        VEC_PUSH(*mapped, profile_add_frame(to, &frame));
    }
}

static void map_frame(void *arg, const struct profile *from, uint32_t id, struct profile *to,
                      frame_list *mapped)
{
    if (profile_frame(from, id)->site)
        name_site(arg, *profile_frame(from, id), to, mapped);
    else
        VEC_PUSH(*mapped, derive_frame(from, id, to));
}

struct profile *sites_name(struct sites *sites, const struct profile *sampled,
                           enum line_demand lines)
{
    struct namer namer = {.sites = sites, .with_lines = lines != LINES_UNWANTED};
    intern_init(&namer.lines, sizeof(struct lines *));
    struct profile *named =
        profile_derive(sampled, &(struct derivation){.map_frame = map_frame, .arg = &namer});

    for (uint32_t id = 0; id < namer.lines.count; id++) {
        lines_destroy(*(struct lines **)intern_value(&namer.lines, id));
        /* Libraries commonly lack lines. The program itself is what was asked about. */
        struct module *module = *(struct module *const *)intern_key(&namer.lines, id);
        if (lines == LINES_WANTED && module->is_program &&
            !image_section(module->image, ".debug_info") &&
            !image_section(module->debug, ".debug_info"))
            module_warn(module, "no lines, as it has no debug information; build it with -g, "
                                "install its debug package, or use --debug-dir or --debuginfod");
    }
    intern_deinit(&namer.lines);
    free(namer.sources.items);
    return named;
}

static void add_nameless(nameless_list *list, const struct module *module, double frames)
{
    VEC_FOR (entry, *list)
        if (entry->module == module) {
            entry->share += frames;
            return;
        }
    VEC_PUSH(*list, (struct nameless){module, frames});
}

static int compare_nameless(const void *left, const void *right)
{
    const struct nameless *a = left, *b = right;
    return COMPARE(b->share, a->share);
}

void sites_nameless(const struct sites *sites, const struct profile *sampled, nameless_list *list)
{
    double all = 0;
    AUTO_FREE frame_list stack = {0};
    for (uint32_t tally = 0; tally < sampled->tallies.count; tally++) {
        double count = (double)profile_count(sampled, tally);
        profile_stack(sampled, profile_tally(sampled, tally)->node, &stack);
        all += count * (double)stack.count;
        VEC_FOR (frame, stack) {
            uint32_t site = profile_frame(sampled, *frame)->site;
            if (site && *(bool *)intern_value(&sites->table, site - 1))
                add_nameless(list,
                             ((const struct site *)intern_key(&sites->table, site - 1))->module,
                             count);
        }
    }
    VEC_FOR (entry, *list)
        entry->share /= all;
    VEC_SORT(*list, compare_nameless);
}
