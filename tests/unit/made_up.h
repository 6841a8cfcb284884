/*
 * A made-up target and captures of it. Its code is a few functions in the test's own file, which
 * never run, and its stack is an array that each test lays out by hand.
 */
#pragma once

#include "unit.h"

#include "capture/capture.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* Each label ending in _return is a return address. */
__asm__(".text\n"
        ".type root, @function\n root: .cfi_startproc\n .cfi_undefined rip\n"
        "  call plain\n root_return: call sized\n root_second_return: hlt\n"
        "  .cfi_endproc\n .size root, . - root\n"
        ".type plain, @function\n plain: .cfi_startproc\n"
        "  sub $24, %rsp\n .cfi_def_cfa_offset 32\n call leaf\n plain_return: hlt\n"
        "  .cfi_endproc\n .size plain, . - plain\n"
        /* The size of this one's frame is known only by its frame pointer, as after alloca. */
        ".type sized, @function\n sized: .cfi_startproc\n"
        "  push %rbp\n .cfi_def_cfa_offset 16\n .cfi_offset rbp, -16\n"
        "  mov %rsp, %rbp\n .cfi_def_cfa_register rbp\n"
        "  sub %rdi, %rsp\n call leaf\n sized_return: hlt\n"
        "  .cfi_endproc\n .size sized, . - sized\n"
        ".type leaf, @function\n leaf: .cfi_startproc\n"
        "  syscall\n leaf_return: ret\n"
        "  .cfi_endproc\n .size leaf, . - leaf\n");
extern const char root_return[], root_second_return[], plain_return[], sized_return[],
    leaf_return[];

#define AT(label) ((uint64_t)(uintptr_t)(label))
#define STACK_BASE UINT64_C(0x10000000)
#define SLOT(number) (STACK_BASE + (number)*UINT64_C(8))
enum { STACK_WORDS = 512, MADE_UP_PID = 1000 };

/* The mappings of the test's own file, and the stack's. */
static inline int made_up_maps(const struct target *target, struct maps *maps)
{
    (void)target;
    assert_int_equal(maps_read(maps, getpid(), getpid()), 0);
    uint64_t inode = maps_find(maps, AT(leaf_return))->inode;
    size_t kept = 0;
    VEC_FOR (mapping, maps->list)
        if (mapping->inode == inode)
            maps->list.items[kept++] = *mapping;
    maps->list.count = kept;
    VEC_INSERT(
        maps->list, 0,
        ((struct mapping){
            .start = STACK_BASE, .end = SLOT(STACK_WORDS), .readable = true, .path = "[stack]"}));
    return 0;
}

static inline int made_up_attach(struct target *target)
{
    (void)target;
    return 0;
}

/* Its memory cannot be read, apart from what a capture brings along. */
static inline ssize_t made_up_read(const struct target *target, uint64_t address, void *buffer,
                                   size_t size)
{
    (void)target, (void)address, (void)buffer, (void)size;
    return -EPERM;
}

static inline bool made_up_exec(const struct target *target)
{
    (void)target;
    return false;
}

static inline void made_up_program(const struct target *target, char path[static PATH_MAX])
{
    (void)target;
    assert_non_null(realpath("/proc/self/exe", path));
}

static inline const char *made_up_locate(const struct target *target, const struct mapping *mapping,
                                         struct file_origin *origin)
{
    (void)target;
    *origin = (struct file_origin){AT_FDCWD, geteuid(), getegid()};
    return mapping->path;
}

static inline bool made_up_offer(const struct target *target, const struct mapping *mapping,
                                 unsigned place, struct file_offer *offer)
{
    (void)target;
    if (place == 0)
        *offer = (struct file_offer){open(mapping->path, O_RDONLY), true};
    return place == 0;
}

static inline bool made_up_unmapped(const struct target *target, const struct mapping *mapping)
{
    (void)target, (void)mapping;
    return false;
}

static inline int made_up_perf_map(const struct target *target)
{
    (void)target;
    return -ENOENT;
}

struct made_up {
    struct target target;
    struct debug_options options;
    struct catalog catalog;
};

static inline void made_up_init(struct made_up *made, struct space *space)
{
    static const struct target_ops ops = {.attach = made_up_attach,
                                          .read_maps = made_up_maps,
                                          .read = made_up_read,
                                          .has_called_exec = made_up_exec,
                                          .program_path = made_up_program,
                                          .locate = made_up_locate,
                                          .offer_file = made_up_offer,
                                          .has_unmapped = made_up_unmapped,
                                          .open_perf_map = made_up_perf_map};
    *made = (struct made_up){.target = {.ops = &ops, .pid = MADE_UP_PID},
                             .catalog.options = &made->options};
    assert_int_equal(space_init(space, &made->catalog, &made->target), 0);
}

/* A thread in `leaf`, with SP at the first word. Only a stop gives its frame pointer. */
struct scene {
    uint64_t words[STACK_WORDS];
    uint64_t fp;
};

static inline struct scene plain_scene(void)
{
    return (struct scene){.words = {[0] = AT(plain_return), [4] = AT(root_return)}};
}

/* An earlier call with a smaller frame has left a return address behind that looks as good. */
static inline struct scene doubtful_scene(void)
{
    return (struct scene){
        .words =
            {[0] = AT(sized_return), [4] = AT(root_second_return), [40] = AT(root_second_return)},
        .fp = SLOT(39)};
}

static inline struct capture *made_up_capture(const struct space *space, const struct scene *scene,
                                              enum capture_method method, size_t words)
{
    struct captured_stack *stack = xmalloc(sizeof(*stack));
    *stack = (struct captured_stack){
        .seen = {.number = NO_SYSTEM_CALL, .sp = STACK_BASE, .pc = AT(leaf_return)},
        .call = NO_SYSTEM_CALL,
        .generation = space->generation,
        .checked.resolved = UINT_MAX};
    stack->copy.parts[0] =
        (struct stack_part){STACK_BASE, words * CPU_WORD,
                            memcpy(xmalloc(words * CPU_WORD), scene->words, words * CPU_WORD)};
    register_set(&stack->copy.registers, CPU_PC, AT(leaf_return));
    register_set(&stack->copy.registers, CPU_SP, STACK_BASE);
    if (method == CAPTURE_STOPPED)
        register_set(&stack->copy.registers, CPU_FP, scene->fp);
    struct capture *capture = xmalloc(sizeof(*capture));
    *capture = (struct capture){.pid = MADE_UP_PID,
                                .tid = MADE_UP_PID + 1,
                                .method = method,
                                .state = STATE_SLEEPING,
                                .stack = stack};
    return capture;
}
