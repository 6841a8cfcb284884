#include "wait/server_waits.h"

#include "arch/instruction.h"

/* How far out from a sleep the function can be that tells what it is for. */
enum { FRAMES_NEAR_SLEEP = 8, LONGEST_FUNCTION = 32 << 10 };

static const char *name_of(const struct walk_frame *frame)
{
    struct module *module = frame->code->module;
    const struct symbol *symbol =
        module ? module_symbol(module, frame->address - frame->code->bias, frame->function) : NULL;
    return symbol ? symbol->name : "";
}

static bool calls(const struct walk_frame *frame, uint64_t callee)
{
    size_t size;
    const unsigned char *code = image_at(frame->code->module->image, frame->function, &size);
    size = MIN(MIN(size, frame->function_size), LONGEST_FUNCTION);
    struct instruction instruction;
    for (size_t at = 0;
         at < size && cpu_decode(code + at, size - at, frame->function + at, &instruction);
         at += instruction.length)
        if (instruction.goes == GOES_CALL && instruction.target == callee)
            return true;
    return false;
}

/* InnoDB's functions have no names in a stripped MariaDB. But just one reports a wait for a lock.
 */
static bool waits_for_row(const struct server *server, const struct walk_frame *frame,
                          struct intern *functions)
{
    const struct module *module = frame->code->module;
    if (!module || module->server != server->layout || !server->layout->mysql.row_wait_end)
        return false;
    bool added;
    bool *does = intern_slot(functions, (uint64_t[]){(uintptr_t)module, frame->function},
                             2 * sizeof(uint64_t), &added);
    if (added)
        *does = calls(frame, server->layout->mysql.row_wait_end);
    return *does;
}

static const char *name_mysql_lock(const struct server *server, const struct walk *walk,
                                   struct intern *functions)
{
    for (size_t i = 0; i < MIN(walk->frames.count, FRAMES_NEAR_SLEEP); i++) {
        const struct walk_frame *frame = &walk->frames.items[i];
        const char *name = name_of(frame);
        if (starts_with(name, "_ZN11MDL_context12acquire_lockE"))
            return METADATA_LOCK;
        if (starts_with(name, "_Z14thr_multi_lock") || strcmp(name, "thr_multi_lock") == 0)
            return TABLE_LOCK;
        if (starts_with(name, "_Z24lock_wait_suspend_thread") ||
            starts_with(name, "_Z9lock_waitP") ||
            (!*name && waits_for_row(server, frame, functions)))
            return ROW_LOCK;
    }
    return NULL;
}

static bool is_writing_to_client(const struct walk *walk)
{
    for (size_t i = 0; i < MIN(walk->frames.count, FRAMES_NEAR_SLEEP); i++)
        if (strcmp(name_of(&walk->frames.items[i]), "secure_write") == 0)
            return true;
    return false;
}

struct server_wait server_wait_identify(const struct server *server, const struct walk *walk,
                                        bool is_on_condition, struct intern *functions)
{
    struct server_wait wait = {.socket = -1};
    if (server_kind(server) == SERVER_MYSQL && is_on_condition) {
        const char *name = name_mysql_lock(server, walk, functions);
        if (name)
            text_add(&wait.lock, name);
    } else if (server_kind(server) == SERVER_POSTGRES) {
        const struct postgres_layout *layout = &server->layout->postgres;
        struct awaited_lock lock;
        if (postgres_awaited_lock(layout, server->program, &lock)) {
            postgres_name_lock(layout, server->program, &lock, &wait.lock);
            wait.address = lock.address;
        } else if (is_writing_to_client(walk)) {
            wait.socket = postgres_client_socket(layout, server->program);
        }
    }
    return wait;
}
