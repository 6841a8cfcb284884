#include "activity/sleep.h"

#include "activity/programs.h"
#include "profile/pattern.h"

enum { MOST_LIBC_FRAMES = 8, LONGEST_LIBC_NAME = 64 };

/* The kind of sleep that a function or a system call is, or NULL. With its symbols, glibc has
 * __GI___libc_read for read, and pread64 for pread. */
static const char *kind_of_name(const char *name)
{
    static const char *const prefixes[] = {"_", "GI_", "libc_", "new_"};
    static const char *const suffixes[] = {"_nocancel", "64"};
    for (size_t i = 0; i < COUNT_OF(prefixes);)
        if (starts_with(name, prefixes[i])) {
            name += strlen(prefixes[i]);
            i = 0;
        } else {
            i++;
        }
    char plain[LONGEST_LIBC_NAME] = "";
    memcpy(plain, name, strnlen(name, sizeof(plain) - 1));
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        if (ends_with(plain, suffixes[i]))
            plain[strlen(plain) - strlen(suffixes[i])] = '\0';
    const struct known_program *program;
    for (size_t i = 0; (program = known_program(i)); i++)
        for (const struct sleep_functions *row = program->sleeps; row && row->kind; row++)
            if (pattern_matches_name(row->names, plain))
                return row->kind;
    return NULL;
}

bool sleep_is_named_by(const char *name)
{
    return kind_of_name(name) != NULL;
}

/* Whether a frame is the C library's own way into the kernel, which names no kind of sleep. */
static bool is_inside_libc(const char *name)
{
    return pattern_matches_name("libc.so*|libc-2*|libpthread*|ld-musl*|libaio*|liburing*|"
                                "__syscall_cancel*|__internal_syscall_cancel|__kernel_vsyscall",
                                name);
}

/* The outermost name says most: a mutex's or a condition's frames have a futex's inside them. */
static struct sleep identify_by_frames(const frame_names *names)
{
    struct sleep sleep = {0};
    for (size_t i = 0; i < MIN(names->count, MOST_LIBC_FRAMES); i++) {
        const char *kind = kind_of_name(names->items[i]);
        if (kind)
            sleep = (struct sleep){kind, i + 1};
        else if (!sleep.kind && sleep.frames == i && is_inside_libc(names->items[i]))
            sleep.frames++;
        else if (!is_inside_libc(names->items[i]) && strcmp(names->items[i], "??") != 0)
            break;
    }
    return sleep;
}

/* Whether the C library's private functions have names, so that a ?? is none of them. */
static bool names_all_of_libc(const frame_names *names)
{
    const char *start = "start_thread|__libc_start_call_main|libc.so*|libc-2*|libpthread*";
    bool names_program = false;
    for (size_t i = 0; i < names->count; i++) {
        if (pattern_matches_name(start, names->items[i]))
            return names_program;
        names_program |= strcmp(names->items[i], "??") != 0;
    }
    /* Only gdb ends a stack at main, and it names the library of each frame that is in one. */
    return names->count && strcmp(names->items[names->count - 1], "main") == 0;
}

/* A dump does not say whether a thread slept, so the frames must tell that too. */
static struct sleep identify_in_dump(const frame_names *names)
{
    struct sleep sleep = identify_by_frames(names);
    const char *innermost = names->count ? names->items[0] : "??";
    bool is_unnamed = strcmp(innermost, "??") == 0 && !names_all_of_libc(names);
    if (!sleep.kind && (is_unnamed || is_inside_libc(innermost)))
        sleep.kind = "(unknown)";
    /* pthread_mutex_lock calls another function to sleep, so as the innermost frame it runs. */
    if (strstr(innermost, "pthread_mutex_lock"))
        sleep.kind = NULL;
    return sleep;
}

static bool is_socket(const char *file)
{
    return *file && !pattern_matches_name("/*|pipe*|anon_inode:*|descriptor *", file);
}

const char *sleep_gist_of_object(uint32_t kind, const char *name)
{
    bool is_transfer = kind == WAIT_READ || kind == WAIT_WRITE;
    return kind == WAIT_SERVER_LOCK                   ? name
           : is_transfer && is_socket(name)           ? "socket"
           : is_transfer && starts_with(name, "pipe") ? "pipe"
                                                      : "";
}

static const char *kind_of_transfer(const char *file, bool is_write, bool is_in_disk_wait)
{
    if (is_in_disk_wait)
        return is_write ? "(file write)" : "(file read)";
    return starts_with(file, "pipe") && !is_write ? "(read)"
           : !is_socket(file)                     ? NULL
           : is_write                             ? "(send)"
                                                  : "(receive)";
}

/* The kind of sleep by the wait that the sampler read, or NULL if that does not tell. */
static const char *kind_of_wait(const struct profile *profile, const struct context *context)
{
    static const char *const kinds[WAIT_KINDS] = {
        [WAIT_MUTEX] = "(mutex)",         [WAIT_RWLOCK] = "(rwlock)",
        [WAIT_LOCK] = "(lock)",           [WAIT_JOIN] = "(join)",
        [WAIT_CONDITION] = "(condition)", [WAIT_SEMAPHORE] = "(semaphore)",
        [WAIT_FILE_LOCK] = "(file lock)", [WAIT_SERVER_LOCK] = "(server lock)",
        [WAIT_OPEN] = "(open)",           [WAIT_CHILD] = "(child)",
        [WAIT_ACCEPT] = "(accept)"};
    const struct object *object = &profile_wait(profile, context->wait)->object;
    if (object->kind != WAIT_READ && object->kind != WAIT_WRITE)
        return kinds[object->kind];
    return kind_of_transfer(profile_string(profile, object->name), object->kind == WAIT_WRITE,
                            context->state == STATE_DISK);
}

struct sleep sleep_identify(const struct profile *profile, const struct context *context,
                            const frame_names *names)
{
    if (context->state == STATE_UNKNOWN)
        return identify_in_dump(names);
    struct sleep sleep = identify_by_frames(names);
    const char *call = profile_string(profile, context->syscall);
    const char *by_wait = kind_of_wait(profile, context), *by_call = kind_of_name(call);
    /* A library that stands in for fsync may sleep in any way. */
    bool frames_say_more = sleep.kind && strcmp(sleep.kind, "(other)") != 0 &&
                           (strcmp(call, "futex") == 0 || strcmp(sleep.kind, "(sync)") == 0);
    if (by_wait && (!starts_with(call, "epoll_") || strcmp(by_wait, "(receive)") != 0))
        sleep.kind = by_wait;
    else if (by_call && !frames_say_more)
        sleep.kind = by_call;
    else if (!sleep.kind)
        sleep.kind = "(other)";

    if (context->state == STATE_STOPPED)
        sleep.kind = "(stopped)";
    if (context->state != STATE_DISK ||
        pattern_matches_name("(sync)|(file read)|(file write)", sleep.kind))
        return sleep;
    /* No other named sleep waits for a disk. If it is in state D, the thread has been frozen. */
    sleep.kind = pattern_matches_name("(read)", sleep.kind)           ? "(file read)"
                 : pattern_matches_name("(write)", sleep.kind)        ? "(file write)"
                 : pattern_matches_name("(other)|(open)", sleep.kind) ? "(state D)"
                                                                      : "(frozen)";
    return sleep;
}
