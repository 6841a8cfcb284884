#include "unwind/table.h"

#include <libunwind-ptrace.h>

/* libunwind exports this for accessors such as ours, but declares it in no public header. */
int UNW_OBJ(dwarf_search_unwind_table)(unw_addr_space_t space, unw_word_t pc, unw_dyn_info_t *table,
                                       unw_proc_info_t *info, int need_unwind_info, void *arg);

/* libunwind insists on searching an index. It is shown one with a single row, for the entry that
 * has been found already, at this made-up address. */
#define INDEX_ADDRESS 8

/* A DWARF expression can loop for ever. libunwind reads each of its bytes, so this ends it. */
enum { MOST_READS = 1 << 20 };

struct accessor_context {
    struct step *step;
    const struct fde *fde;
    unsigned reads;
    bool found, read_stack, lacked_register;
};

static int find_proc_info(unw_addr_space_t space, unw_word_t pc, unw_proc_info_t *info,
                          int need_unwind_info, void *arg)
{
    struct accessor_context *context = arg;
    const struct code *code = context->step->code;
    uint64_t address = context->step->address;
    unw_dyn_info_t table = {
        .start_ip = address, .end_ip = address + 1, .format = UNW_INFO_FORMAT_REMOTE_TABLE};
    table.u.rti.segbase = context->fde->address + code->bias;
    table.u.rti.table_data = INDEX_ADDRESS;
    table.u.rti.table_len = 1;

    /* If it were told that there is no entry, unw_step would guess. Any other error stops it. */
    if (UNW_OBJ(dwarf_search_unwind_table)(space, address, &table, info, need_unwind_info, arg) < 0)
        return -UNW_EINVAL;
    context->found = true;
    context->step->function_start = info->start_ip - code->bias;
    context->step->function_end = info->end_ip - code->bias;
    /* libunwind picks the table's row by the PC, but a return address needs the row of the byte
     * before. Expressions need the true PC, so the function is shown as one byte later instead. */
    info->start_ip += pc - address;
    info->end_ip += pc - address;
    return 0;
}

/* Tables are read in aligned words, which can reach past either end of their segment. */
static bool read_image(const struct image *image, uint64_t address, unw_word_t *word)
{
    if (image_read(image, address, word, sizeof(*word)))
        return true;
    bool any = false;
    *word = 0;
    for (size_t i = 0; i < sizeof(*word); i++)
        any |= image_read(image, address + i, (char *)word + i, 1);
    return any;
}

static int access_mem(unw_addr_space_t space, unw_word_t address, unw_word_t *word, int write,
                      void *arg)
{
    (void)space;
    struct accessor_context *context = arg;
    struct step *step = context->step;
    if (write || ++context->reads > MOST_READS)
        return -UNW_EINVAL;
    if (address == INDEX_ADDRESS) {
        *word = (uint32_t)(context->fde->start - context->fde->address);
        return 0;
    }
    if (context->found && step->read(step->arg, address, word)) {
        context->read_stack = true;
        return 0;
    }
    if (read_image(step->code->module->image, address - step->code->bias, word))
        return 0;
    step->missed = address;
    return -UNW_EINVAL;
}

static int access_reg(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value, int write,
                      void *arg)
{
    (void)space;
    struct accessor_context *context = arg;
    if (write || !register_known(context->step->from, (unsigned)number)) {
        context->lacked_register = true;
        return -UNW_EBADREG;
    }
    *value = number == CPU_PC ? context->step->pc : context->step->from->value[number];
    return 0;
}

static int no_fpreg(unw_addr_space_t space, unw_regnum_t number, unw_fpreg_t *value, int write,
                    void *arg)
{
    (void)space, (void)number, (void)value, (void)write, (void)arg;
    return -UNW_EBADREG;
}

static int no_dynamic_info(unw_addr_space_t space, unw_word_t *list, void *arg)
{
    (void)space, (void)list, (void)arg;
    return -UNW_ENOINFO;
}

static unw_addr_space_t create_address_space(void)
{
    /* The stock accessors need a stopped thread, read a word a call, and reopen files by path. */
    unw_accessors_t accessors = _UPT_accessors;
    accessors.find_proc_info = find_proc_info;
    accessors.get_dyn_info_list_addr = no_dynamic_info;
    accessors.access_mem = access_mem;
    accessors.access_reg = access_reg;
    accessors.access_fpreg = no_fpreg;
    unw_addr_space_t space = unw_create_addr_space(&accessors, 0);
    if (!space)
        out_of_memory();
    /* It serves all processes, in which one address means different things. */
    unw_set_caching_policy(space, UNW_CACHE_NONE);
    return space;
}

void libunwind_end(struct unw_addr_space *space)
{
    if (space)
        unw_destroy_addr_space(space);
}

enum step_result libunwind_step(struct unw_addr_space **space, struct step *step,
                                const struct fde *fde)
{
    if (!*space)
        *space = create_address_space();
    struct accessor_context context = {.step = step, .fde = fde};
    unw_cursor_t cursor;
    int result = unw_init_remote(&cursor, *space, &context);
    if (result == 0)
        result = unw_step(&cursor);
    if (!context.found)
        return STEP_NO_TABLE;
    if (result < 0)
        return context.lacked_register ? STEP_NO_REGISTER : STEP_FAILED;
    /* A root has an undefined return address. unw_step also returns 0 if it reads a zero there. */
    if (result == 0)
        return context.read_stack ? STEP_FAILED : STEP_ROOT;

    step->to = (struct registers){0};
    for (size_t i = 0; i < CPU_KEPT; i++) {
        unw_word_t value;
        if (unw_get_reg(&cursor, cpu_kept[i], &value) == 0)
            register_set(&step->to, cpu_kept[i], value);
    }
    return STEP_OK;
}
