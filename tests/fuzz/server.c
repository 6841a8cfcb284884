/* The walkers of servers' and runtimes' memory, and the interpreter of their code. The input is
 * that memory. */
#include "fuzz.h"

#include "arch/evaluate.h"
#include "runtimes/go/layout.h"
#include "runtimes/python/locks.h"
#include "servers/mysql/innodb.h"
#include "servers/mysql/tickets.h"
#include "servers/postgres/relations.h"

#include <errno.h>

enum { BASE = 0x10000 };

struct memory {
    struct target target;
    const uint8_t *data;
    size_t size;
};

static const unsigned char *bytes_at(const void *arg, uint64_t address, size_t *size)
{
    const struct memory *memory = arg;
    *size = address - BASE < memory->size ? memory->size - (address - BASE) : 0;
    return *size ? memory->data + (address - BASE) : NULL;
}

static ssize_t read_memory(const struct target *target, uint64_t address, void *buffer, size_t size)
{
    size_t left;
    const unsigned char *bytes = bytes_at(target, address, &left);
    if (!bytes)
        return -EFAULT;
    memcpy(buffer, bytes, MIN(size, left));
    return (ssize_t)MIN(size, left);
}

static bool read_whole(const void *target, uint64_t address, void *buffer, size_t size)
{
    return read_memory(target, address, buffer, size) == (ssize_t)size;
}

static void walk_mysql(const struct target *target)
{
    static const struct mysql_layout layout = {.current = -8,
                                               .thd_class = BASE,
                                               .all_sessions = BASE + 8,
                                               .size = 128,
                                               .id = 8,
                                               .id_size = 8,
                                               .query = 16,
                                               .began = 32,
                                               .options = 40,
                                               .security = 48,
                                               .database = 56,
                                               .host = 8,
                                               .ip = 16,
                                               .ticket_class = BASE + 16,
                                               .ticket_type = 8,
                                               .ticket_lock = 16};
    struct server server = {.layout = &layout, .target = target};
    AUTO_PROFILE struct profile *dictionary = profile_create(false);
    AUTO_FREE ticket_list tickets = {0};
    AUTO_FREE address_list sessions = {0};
    AUTO_FREE struct text name = {0};
    innodb_read_wait(target, &(struct innodb_shape){0}, BASE, dictionary, &(struct innodb_wait){0});
    innodb_read_wait(target,
                     &(struct innodb_shape){.transaction_at = 8, .lock_at = 16, .blocker_at = 24},
                     BASE, dictionary, &(struct innodb_wait){0});
    mysql_read_session(&server, BASE, &(struct session_copy){0});
    mysql_list_sessions(&server, &sessions);
    mysql_read_tickets(&server, BASE, &(uint32_t){0}, &tickets);
    mysql_describe_lock(target, BASE, &name);
}

static void walk_postgres(const struct target *target)
{
    static const struct postgres_layout layout = {.error_contexts = BASE, .cache_memory = BASE + 8};
    struct server server = {.layout = &layout, .target = target};
    char name[RELATION_NAME_SIZE];
    postgres_name_awaited_table(&server, name);
    INSIST(strlen(name) < sizeof(name));
    postgres_name_relation(&server, 1, name);
    INSIST(strlen(name) < sizeof(name));
}

static void walk_python(const struct target *target, unsigned minor)
{
    struct python_layout layout = {minor,
                                   .frame = 8,
                                   .back = 8,
                                   .code = 16,
                                   .instruction = 24,
                                   .entry = 32,
                                   .blocks = 40,
                                   .slots = 48,
                                   .values = 56,
                                   .name = 16,
                                   .file = 24,
                                   .first_line = 32,
                                   .lines = 40,
                                   .bytecode = minor < 11 ? 0 : 48,
                                   .handlers = minor < 11 ? 0 : 56,
                                   .shared_keys = 16,
                                   .ascii = 40};
    CLEANUP(python_frames_deinit)
    struct python_frames frames = {{layout, .code_type = BASE, .objects.target = target},
                                   .fresh.target = target};
    intern_init(&frames.known, sizeof(uint32_t));
    AUTO_PROFILE struct profile *dictionary = profile_create(false);
    struct python_stack stack = {0};
    python_read_stack(&frames, BASE, &stack);
    VEC_FOR (frame, stack.frames)
        python_add_frame(&frames, frame, dictionary);
    python_is_inside_with(&frames.memory, &stack, BASE);
    python_attribute(&frames.memory, BASE + 32, "_name");
    python_line(&frames.memory, BASE, 9);
    python_guarded_depth(&frames.memory, BASE, 9);
    free(stack.frames.items);
}

static void search_go(const struct memory *memory)
{
    Elf64_Phdr segment = {.p_type = PT_LOAD,
                          .p_flags = PF_W,
                          .p_vaddr = BASE,
                          .p_filesz = memory->size / 2,
                          .p_memsz = memory->size};
    struct image image = {
        .bytes = (unsigned char *)memory->data, .size = memory->size, .segments = {&segment, 1, 1}};
    struct go_layout layout = {0};
    go_find_fields(&(struct space){.target = (struct target *)&memory->target},
                   &(struct code){.module = &(struct module){.image = &image}}, &layout);
    go_find_goroutines(&memory->target, &image, 0, &layout);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct target_ops ops = {.read = read_memory};
    struct memory memory = {{.ops = &ops, .can_read_memory = true}, data, size};
    uint64_t result;
    evaluate(&(struct evaluation){.code_at = bytes_at, .read = read_whole, .arg = &memory}, BASE,
             (uint64_t[]){3, BASE}, &result);
    walk_mysql(&memory.target);
    walk_postgres(&memory.target);
    walk_python(&memory.target, 8 + size % 7);
    search_go(&memory);
    return 0;
}
