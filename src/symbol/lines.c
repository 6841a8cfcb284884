#include "symbol/lines.h"

#include "util/file.h"

#include <dwarf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/fsuid.h>

/* This bounds the recursion on corrupt DWARF. */
enum { DEEPEST_NESTING = 256 };

/* Addresses that belong to a unit or a function. */
struct span {
    uint64_t start, end;
    Dwarf_Die die;
    size_t unit;
};
typedef VEC(struct span) span_list;

struct unit {
    bool read, lacks_split;
    span_list functions;
};

struct lines {
    struct module *module;
    span_list spans;
    VEC(struct unit) units;
};

static void add_spans(span_list *spans, Dwarf_Die *die, size_t unit)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        if (start > 1 && start < end) /* linkers move discarded code to 0 or 1 */
            VEC_PUSH(*spans, (struct span){start, end, *die, unit});
}

static struct span *find_span(const span_list *spans, uint64_t address)
{
    /* Spans can overlap where the linker merged equal functions. */
    size_t below = VEC_COUNT_UP_TO(*spans, address);
    for (size_t i = below; i-- > 0 && below - i <= 16;)
        if (address < spans->items[i].end)
            return &spans->items[i];
    return NULL;
}

struct lines *lines_create(struct module *module)
{
    Dwarf *dwarf = module_dwarf(module);
    if (!dwarf)
        return NULL;
    struct lines *lines = xcalloc(1, sizeof(*lines));
    lines->module = module;

    /* clang writes no .debug_aranges, so ask the first entry of each unit. */
    Dwarf_CU *unit = NULL;
    Dwarf_Die die;
    uint8_t type;
    int status;
    while ((status = dwarf_get_units(dwarf, unit, &unit, NULL, &type, &die, NULL)) == 0) {
        if (type != DW_UT_compile && type != DW_UT_skeleton)
            continue;
        add_spans(&lines->spans, &die, lines->units.count);
        VEC_PUSH(lines->units, (struct unit){0});
    }
    if (status < 0 && image_section(module->dwarf_owner, ".debug_info"))
        module_warn(module, "its debug information is corrupt, so lines are missing");
    VEC_SORT(lines->spans, compare_first_member);
    return lines;
}

void lines_destroy(struct lines *lines)
{
    if (!lines)
        return;
    VEC_FOR (unit, lines->units)
        free(unit->functions.items);
    free(lines->units.items);
    free(lines->spans.items);
    free(lines);
}

static const char *string_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static const char *own_string_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr(die, name, &attribute));
}

/*
 * libdw opens a .dwo file by itself, at a path that the target chose. It is allowed to only if that
 * is a regular file. It does so with the rights of the target's user, in case the file is swapped.
 */
static bool open_split_unit(struct module *module, Dwarf_Die *skeleton, Dwarf_Die *split)
{
    const char *folder = own_string_of(skeleton, DW_AT_comp_dir);
    const char *name = own_string_of(skeleton, DW_AT_dwo_name);
    if (!name)
        name = own_string_of(skeleton, DW_AT_GNU_dwo_name);
    if (!name)
        return false;
    AUTO_FREE char *path =
        *name == '/' || !folder ? xstrdup(name) : xasprintf("%s/%s", folder, name);

    gid_t gid = (gid_t)setfsgid(module->origin.gid);
    uid_t uid = (uid_t)setfsuid(module->origin.uid);
    AUTO_CLOSE int fd = file_open_regular(AT_FDCWD, path);
    bool found = fd >= 0 &&
                 dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, split, NULL, NULL, NULL) == 0 &&
                 split->addr;
    setfsuid(uid);
    setfsgid(gid);
    if (!found)
        module_warn(module, "no inlined frames, as its split DWARF cannot be read from %s", path);
    return found;
}

static void collect_functions(struct unit *unit, Dwarf_Die *parent, int depth)
{
    Dwarf_Die die;
    if (depth > DEEPEST_NESTING || dwarf_child(parent, &die) != 0)
        return;
    do {
        switch (dwarf_tag(&die)) {
        case DW_TAG_subprogram:
            if (dwarf_hasattr(&die, DW_AT_declaration))
                break;
            add_spans(&unit->functions, &die, 0);
            __attribute__((fallthrough));
        case DW_TAG_namespace:
        case DW_TAG_module:
        case DW_TAG_class_type:
        case DW_TAG_structure_type:
        case DW_TAG_union_type:
        case DW_TAG_lexical_block:
            collect_functions(unit, &die, depth + 1);
            break;
        default:
            break;
        }
    } while (dwarf_siblingof(&die, &die) == 0);
}

static void read_unit(struct module *module, struct unit *unit, Dwarf_Die *die)
{
    unit->read = true;
    uint8_t type = 0;
    Dwarf_Die split = {0};
    dwarf_cu_info(die->cu, NULL, &type, NULL, NULL, NULL, NULL, NULL);
    if (type != DW_UT_skeleton)
        collect_functions(unit, die, 0);
    else if (open_split_unit(module, die, &split))
        collect_functions(unit, &split, 0);
    else
        unit->lacks_split = true;
    VEC_SORT(unit->functions, compare_first_member);
}

/* Moves `scope` down to its block or inlined call that holds the address. */
static bool descend(Dwarf_Die *scope, uint64_t address)
{
    Dwarf_Die die;
    if (dwarf_child(scope, &die) != 0)
        return false;
    do {
        int tag = dwarf_tag(&die);
        if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block ||
             tag == DW_TAG_try_block || tag == DW_TAG_catch_block) &&
            dwarf_haspc(&die, address) > 0) {
            *scope = die;
            return true;
        }
    } while (dwarf_siblingof(&die, &die) == 0);
    return false;
}

/* Gives the last frame the place of the call, and adds a frame for the function called. */
static void add_inlined(line_frames *frames, Dwarf_Die *unit, Dwarf_Die *call)
{
    struct line_frame *caller = &frames->items[frames->count - 1];
    Dwarf_Attribute attribute;
    Dwarf_Word file, line;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file) == 0 &&
        dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line) == 0 &&
        dwarf_getsrcfiles(unit, &files, NULL) == 0) {
        caller->file = dwarf_filesrc(files, file, NULL, NULL);
        caller->line = (uint32_t)line;
    }
    const char *name = string_of(call, DW_AT_linkage_name);
    if (!name)
        name = string_of(call, DW_AT_MIPS_linkage_name);
    if (!name)
        name = string_of(call, DW_AT_name);
    VEC_PUSH(*frames, (struct line_frame){.inlined = name && *name ? name : "[inlined]"});
}

void lines_find(struct lines *lines, uint64_t address, line_frames *frames)
{
    frames->count = 0;
    VEC_PUSH(*frames, (struct line_frame){0});
    struct span *span = lines ? find_span(&lines->spans, address) : NULL;
    if (!span)
        return;
    struct unit *unit = &lines->units.items[span->unit];
    if (!unit->read)
        read_unit(lines->module, unit, &span->die);

    const struct span *function = find_span(&unit->functions, address);
    if (function) {
        Dwarf_Die scope = function->die;
        for (int depth = 0; depth < DEEPEST_NESTING && descend(&scope, address); depth++)
            if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
                add_inlined(frames, &span->die, &scope);
    } else if (unit->lacks_split) {
        return; /* the line might be an inlined function's, and would stand by the wrong name */
    }

    Dwarf_Line *row = dwarf_getsrc_die(&span->die, address);
    int line;
    if (row && dwarf_lineno(row, &line) == 0 && line > 0) {
        frames->items[frames->count - 1].file = dwarf_linesrc(row, NULL, NULL);
        frames->items[frames->count - 1].line = (uint32_t)line;
    }
    const char *folder = string_of(&span->die, DW_AT_comp_dir);
    VEC_FOR (frame, *frames)
        frame->folder = folder;
}
