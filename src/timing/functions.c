#include "timing/functions.h"

#include "symbol/inlining.h"
#include "symbol/names.h"
#include "util/brackets.h"
#include "util/words.h"

#include <stdlib.h>

enum { MOST_LISTED = 5 };

static void add_name(struct functions *functions, const char *start, const char *end)
{
    start += strspn(start, BLANKS);
    while (end > start && strchr(BLANKS, end[-1]))
        end--;
    AUTO_FREE char *name = xasprintf("%.*s", (int)MAX(end - start, 0), start);
    VEC_FOR (other, functions->names)
        if (strcmp(*other, name) == 0)
            return;
    if (*name)
        VEC_PUSH(functions->names, xstrdup(name));
}

bool functions_init(struct functions *functions, const name_list *words, struct error *error)
{
    *functions = (struct functions){0};
    intern_init(&functions->by_module, sizeof(function_matches));
    VEC_FOR (word, *words)
        for (const char *start = *word, *at = start;
             start && functions->names.count <= MOST_TIMED;) {
            size_t group = bracket_group_length(*word, at);
            if (!*at || *at == ',') {
                add_name(functions, start, at);
                start = *at ? at + 1 : NULL;
            }
            at += MAX(group, 1);
        }
    if (functions->names.count > MOST_TIMED)
        return fail_usage(error, "at most %d functions can be timed at once", MOST_TIMED);
    return functions->names.count || fail_usage(error, "name a function to time");
}

#define FOR_MODULES(id, functions)                                                                 \
    for (uint32_t id = 0; (id) < (functions)->by_module.count; (id)++)

static struct module *module_at(const struct functions *functions, uint32_t id)
{
    return *(struct module *const *)intern_key(&functions->by_module, id);
}

static function_matches *matches_at(const struct functions *functions, uint32_t id)
{
    return intern_value(&functions->by_module, id);
}

void functions_deinit(struct functions *functions)
{
    FOR_MODULES(id, functions)
    free(matches_at(functions, id)->items);
    intern_deinit(&functions->by_module);
    VEC_FOR (name, functions->names)
        free(*name);
    free(functions->names.items);
}

static void add_match(function_matches *matches, struct function_match match)
{
    VEC_FOR (other, *matches)
        if (other->start == match.start && other->function == match.function)
            return;
    VEC_PUSH(*matches, match);
}

static bool is_in_code(const struct image *image, uint64_t address)
{
    VEC_FOR (segment, image->segments)
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) &&
            address - segment->p_vaddr < segment->p_filesz)
            return true;
    return false;
}

/* As in libc.so.6+0x89130. */
static void match_offsets(const struct functions *functions, const struct module *module,
                          function_matches *matches)
{
    AUTO_FREE char *prefix = xasprintf("%s+0x", basename(module->path));
    for (unsigned i = 0; i < functions->names.count; i++) {
        const char *name = functions->names.items[i];
        char *end;
        uint64_t offset = starts_with(name, prefix) ? strtoull(name + strlen(prefix), &end, 16) : 0;
        if (offset && !*end && is_in_code(module->image, offset))
            add_match(matches, (struct function_match){offset, NULL, i + 1});
    }
}

const function_matches *functions_in(struct functions *functions, struct module *module)
{
    bool added;
    function_matches *matches =
        intern_slot(&functions->by_module, &module, sizeof(struct module *), &added);
    if (!added)
        return matches;
    bool wants_full = false;
    VEC_FOR (name, functions->names)
        wants_full |= strpbrk(*name, "(<[") != NULL;
    module_download(module);
    AUTO_FREE struct text brief = {0}, full = {0};
    VEC_FOR (symbol, module_symbols(module)->symbols) {
        text_cut(&brief, 0);
        text_cut(&full, 0);
        name_short(symbol->name, &brief);
        if (wants_full)
            name_full(symbol->name, &full);
        for (unsigned i = 0; i < functions->names.count; i++) {
            const char *name = functions->names.items[i];
            if (!strcmp(name, brief.data) || !strcmp(name, symbol->name) ||
                !strcmp(name, full.data))
                add_match(matches, (struct function_match){symbol->start, symbol, i + 1});
        }
    }
    match_offsets(functions, module, matches);
    VEC_SORT(*matches, compare_first_member);
    return matches;
}

static bool is_entry_of(const struct function_match *match, unsigned function)
{
    return match->function == function && !(match->symbol && is_cold_name(match->symbol->name));
}

static size_t count_entries(const struct functions *functions, unsigned function)
{
    size_t count = 0;
    FOR_MODULES(id, functions)
    VEC_FOR (match, *matches_at(functions, id))
        count += is_entry_of(match, function);
    return count;
}

unsigned functions_at(const struct functions *functions, const char *path, uint64_t start)
{
    FOR_MODULES(id, functions)
    {
        const struct module *module = module_at(functions, id);
        const struct function_match *match = VEC_FIND(*matches_at(functions, id), start);
        if (match && !module->runtime->task_register && strcmp(module->path, path) == 0)
            return match->function;
    }
    return 0;
}

static int compare_lengths(const void *left, const void *right)
{
    const char *a = *(const char *const *)left, *b = *(const char *const *)right;
    return strlen(a) != strlen(b) ? COMPARE(strlen(a), strlen(b)) : strcmp(a, b);
}

/* A name that is nearly the same, and the shortest of those that contain it. */
static void suggest(const struct functions *functions, const char *name, struct text *list)
{
    CLEANUP(intern_deinit) struct intern known;
    intern_init(&known, 0);
    AUTO_FREE name_list similar = {0};
    AUTO_FREE struct text brief = {0};
    struct guess guess = {.typed = name};
    FOR_MODULES(id, functions)
    VEC_FOR (symbol, module_symbols(module_at(functions, id))->symbols) {
        text_cut(&brief, 0);
        name_short(symbol->name, &brief);
        uint32_t before = known.count;
        const char *other = intern_key(&known, intern_add(&known, brief.data, brief.length));
        if (known.count > before && strcasestr(other, name))
            VEC_PUSH(similar, other);
        else if (known.count > before)
            guess_consider(&guess, other);
    }
    VEC_SORT(similar, compare_lengths);
    similar.count = MIN(similar.count, MOST_LISTED - (size_t)(guess.best != NULL));
    if (guess.best)
        VEC_PUSH(similar, guess.best);
    for (size_t i = 0; i < similar.count; i++)
        text_printf(list, "%s%s",
                    !i                      ? ""
                    : i + 1 < similar.count ? ", "
                                            : " or ",
                    similar.items[i]);
}

static void explain_absence(const struct functions *functions, const char *name,
                            struct error *error)
{
    const char *stripped = NULL;
    FOR_MODULES(id, functions)
    {
        struct module *module = module_at(functions, id);
        if (inlining_is_seen(module, name, 0)) {
            fail(
                error,
                "cannot time %s: it exists only inlined into its callers, in %s; time one of those",
                name, module->path);
            return;
        }
        if (module->is_program && !module->runtime->add_symbols && !module_has_all_symbols(module))
            stripped = module->path;
    }
    AUTO_FREE struct text list = {0};
    suggest(functions, name, &list);
    if (list.length)
        fail(error, "the target has no function %s; did you mean %s?", name, list.data);
    else
        fail(error, "the target has no function %s, in its program or the libraries it has loaded",
             name);
    if (stripped)
        fail(error, "%s has only the names that it exports; its debug package has the others",
             stripped);
}

bool functions_are_found(const struct functions *functions, struct error *error)
{
    bool are_found = true;
    for (unsigned i = 0; i < functions->names.count; i++)
        if (!count_entries(functions, i + 1)) {
            explain_absence(functions, functions->names.items[i], error);
            are_found = false;
        }
    return are_found;
}

void functions_remark(const struct functions *functions, unsigned function, struct text *lines)
{
    size_t count = count_entries(functions, function), listed = 0;
    bool is_inlined = false;
    if (count > 1)
        text_printf(lines, "%zu functions have that name, and are added up:\n", count);
    FOR_MODULES(id, functions)
    VEC_FOR (match, *matches_at(functions, id)) {
        struct module *module = module_at(functions, id);
        if (!is_entry_of(match, function) || !match->symbol || listed++ >= MOST_LISTED)
            continue;
        AUTO_FREE struct text brief = {0}, full = {0};
        name_short(match->symbol->name, &brief);
        name_full(match->symbol->name, &full);
        is_inlined = is_inlined || inlining_is_seen(module, brief.data, match->start);
        if (count == 1)
            continue;
        text_printf(&full, " in %s", basename(module->path));
        text_add(lines, "  ");
        text_add_clean(lines, full.data);
        text_add(lines, listed == MOST_LISTED && count > listed ? ", and more\n" : "\n");
    }
    if (is_inlined)
        text_add(lines, "It is also inlined in places. Those calls are not counted.\n");
}
