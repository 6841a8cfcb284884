#include "symbol/inlining.h"

#include "symbol/names.h"

#include <dwarf.h>

enum { DEEPEST_NESTING = 256 };

static bool is_call_of(Dwarf_Die *call, const char *name)
{
    Dwarf_Attribute attribute;
    const char *own = dwarf_diename(call);
    size_t length = own ? strcspn(own, "<") : 0, whole = strlen(name);
    if (!own || length > whole || strncmp(name + whole - length, own, length) != 0)
        return false;
    const char *mangled =
        dwarf_formstring(dwarf_attr_integrate(call, DW_AT_linkage_name, &attribute));
    if (!mangled) /* gcc gives none for what no other unit can call */
        return length == whole || name[whole - length - 1] == ':';
    AUTO_FREE struct text brief = {0};
    name_short(mangled, &brief);
    return strcmp(brief.data, name) == 0;
}

static bool holds_call(Dwarf_Die *parent, const char *name, int depth)
{
    Dwarf_Die die;
    if (depth > DEEPEST_NESTING || dwarf_child(parent, &die) != 0)
        return false;
    do {
        if ((dwarf_tag(&die) == DW_TAG_inlined_subroutine && is_call_of(&die, name)) ||
            holds_call(&die, name, depth + 1))
            return true;
    } while (dwarf_siblingof(&die, &die) == 0);
    return false;
}

bool inlining_is_seen(struct module *module, const char *name, uint64_t address)
{
    Dwarf *dwarf = module_dwarf(module);
    Dwarf_CU *unit = NULL;
    for (Dwarf_Die die; dwarf && dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0;)
        if ((!address || dwarf_haspc(&die, address) > 0) && holds_call(&die, name, 0))
            return true;
    return false;
}
