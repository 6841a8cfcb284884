/* Finds functions by the names that pmp shows for them: short, full, raw, or a file and an offset.
 */
#pragma once

#include "symbol/module.h"
#include "target/finder.h"
#include "timing/shared.h"
#include "util/error.h"
#include "util/intern.h"

/* One name can stand for several of these: overloads, instances, and a compiler's clones. */
struct function_match {
    uint64_t start;              /* in the module */
    const struct symbol *symbol; /* NULL if it was named by its offset */
    unsigned function;
};
typedef VEC(struct function_match) function_matches;

struct functions {
    VEC(char *) names;       /* function 1 is the first */
    struct intern by_module; /* the function_matches of each that was searched */
};

/* The words are lists with commas. It needs the deinit anyway. */
bool functions_init(struct functions *functions, const name_list *words, struct error *error);
void functions_deinit(struct functions *functions);

/* The module must have an image. The result is sorted, and lives as long as the functions. */
const function_matches *functions_in(struct functions *functions, struct module *module);

/* These are about the modules that have been searched. The first says why any name is in none. */
bool functions_are_found(const struct functions *functions, struct error *error);
/* The function that starts there in the file of that path, or 0. It is also 0 where calls belong to
 * a runtime's tasks, as a thread's stack then says nothing of which call is under way. */
unsigned functions_at(const struct functions *functions, const char *path, uint64_t start);
/* Appends a line for each thing that bears on what the function's count means. */
void functions_remark(const struct functions *functions, unsigned function, struct text *lines);

/* A part that the compiler has moved out of its function. It has no entry of its own. */
static inline bool is_cold_name(const char *name)
{
    const char *suffix = strstr(name, ".cold");
    return suffix && (!suffix[strlen(".cold")] || suffix[strlen(".cold")] == '.');
}
