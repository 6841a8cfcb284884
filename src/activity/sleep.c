#include "activity/sleep.h"

#include "activity/pattern.h"

enum { MOST_LIBC_FRAMES = 8, LONGEST_LIBC_NAME = 64 };

/* System calls, and the functions of libraries that do nothing else. The first row that matches
 * counts. */
static const struct {
    const char *kind, *names;
} sleeps[] = {
    {"(mutex)", "pthread_mutex_lock*|pthread_mutex_timedlock|pthread_mutex_clocklock*|"
                "lll_lock_wait*|lll_mutex_lock*|L_lock_*"},
    {"(rwlock)", "pthread_rwlock_rdlock*|pthread_rwlock_wrlock*|pthread_rwlock_timed*|"
                 "pthread_rwlock_clock*"},
    {"(condition)",
     "pthread_cond_wait*|pthread_cond_timedwait*|pthread_cond_clockwait|"
     "std::condition_variable::*|gthread_cond_*|java.lang.ref.Reference.waitForReferencePendingList"},
    {"(semaphore)", "sem_wait*|sem_timedwait|sem_clockwait|semop|semtimedop"},
    {"(join)",
     "pthread_join|pthread_clockjoin*|pthread_timedjoin*|wait4|waitpid|waitid|"
     "java.lang.ProcessHandleImpl.waitForProcessExit0|java.lang.UNIXProcess.waitForProcessExit"},
    {"(futex)", "futex|futex_wait*|futex_abstimed_wait*|futex_reltimed_wait*|do_futex_wait|"
                "pthread_barrier_wait|runtime.futex*"},
    {"(events)",
     "epoll_wait|epoll_pwait*|runtime.epollwait*|runtime/internal/syscall.EpollWait|"
     "internal/runtime/syscall.EpollWait|internal/runtime/syscall/linux.EpollWait|"
     "sun.nio.ch.EPoll.wait|sun.nio.ch.EPollArrayWrapper.epollWait|sun.nio.ch.KQueue*|io.netty.channel.epoll.Native.epollWait*"},
    {"(accept)", "accept|accept4|sun.nio.ch.Net.accept|sun.nio.ch.ServerSocketChannelImpl.accept0|"
                 "java.net.PlainSocketImpl.socketAccept"},
    {"(poll)", "poll|ppoll|select|pselect*|sun.nio.ch.Net.poll"},
    {"(sleep)",
     "nanosleep|clock_nanosleep|usleep|sleep|runtime.usleep*|java.lang.Thread.sleep*|time.Sleep"},
    {"(signal)", "sigwait*|do_sigwait|sigtimedwait|rt_sigtimedwait|sigsuspend|rt_sigsuspend|pause"},
    {"(aio)", "io_getevents|io_pgetevents|io_uring_enter|io_uring_get_cqe|[io_uring]"},
    {"(sync)",
     "fsync|fdatasync|sync_file_range|syncfs|sync|msync|syscall.Fsync|syscall.Fdatasync|"
     "java.io.FileDescriptor.sync*|sun.nio.ch.FileDispatcherImpl.force0|sun.nio.ch.UnixFileDispatcherImpl.force0"},
    {"(file read)", "pread|preadv*|getdents"},
    {"(file write)", "pwrite|pwritev*|fallocate|ftruncate"},
    {"(file lock)", "flock"},
    {"(connect)", "connect"},
    {"(receive)",
     "recv|recvfrom|recvmsg|recvmmsg|java.net.SocketInputStream.socketRead0|sun.nio.ch.SocketDispatcher.read0"},
    {"(send)", "send|sendto|sendmsg|sendmmsg"},
    {"(read)", "read|readv|java.io.FileInputStream.read*"},
    {"(write)", "write|writev|sendfile"},
    {"(other)", "syscall|syscall.Syscall*|syscall.RawSyscall*|runtime/internal/syscall.Syscall6|"
                "internal/runtime/syscall.Syscall6|internal/runtime/syscall/linux.Syscall6"},
};

/* A dump of glibc with symbols has __GI___libc_read for read, and pread64 for pread. */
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
    for (size_t i = 0; i < COUNT_OF(sleeps); i++)
        if (pattern_matches_name(sleeps[i].names, plain))
            return sleeps[i].kind;
    return NULL;
}

bool sleep_is_named_by(const char *name)
{
    return kind_of_name(name) != NULL;
}

/* A frame that a sleep can have between, or inside of, those that name it. */
static bool is_passage(const char *name)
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
        else if (!sleep.kind && sleep.frames == i && is_passage(names->items[i]))
            sleep.frames++;
        else if (!is_passage(names->items[i]) && strcmp(names->items[i], "??") != 0)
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
    /* Only gdb stops at main, and it gives the library of each frame that is in one. */
    return names->count && strcmp(names->items[names->count - 1], "main") == 0;
}

/* A dump does not say whether a thread slept, so the frames must tell that too. */
static struct sleep identify_in_dump(const frame_names *names)
{
    struct sleep sleep = identify_by_frames(names);
    const char *innermost = names->count ? names->items[0] : "??";
    bool is_unnamed = strcmp(innermost, "??") == 0 && !names_all_of_libc(names);
    if (!sleep.kind && (is_unnamed || is_passage(innermost)))
        sleep.kind = "(unknown)";
    /* It calls another function to sleep. */
    if (strstr(innermost, "pthread_mutex_lock"))
        sleep.kind = NULL;
    return sleep;
}

static bool is_socket(const char *file)
{
    return *file && !pattern_matches_name("/*|pipe:*|anon_inode:*|descriptor *", file);
}

const char *sleep_gist_of_object(uint32_t kind, const char *name)
{
    bool is_transfer = kind == WAIT_READ || kind == WAIT_WRITE;
    return kind == WAIT_SERVER_LOCK ? name : is_transfer && is_socket(name) ? "socket" : "";
}

static const char *kind_of_transfer(const char *file, bool is_write, bool is_in_disk_wait)
{
    if (is_in_disk_wait)
        return is_write ? "(file write)" : "(file read)";
    return !is_socket(file) ? NULL : is_write ? "(send)" : "(receive)";
}

/* By what the sampler made of the call's arguments and of the lock's memory; or NULL. */
static const char *kind_of_wait(const struct profile *profile, const struct context *context)
{
    static const char *const kinds[WAIT_KINDS] = {
        [WAIT_MUTEX] = "(mutex)",         [WAIT_RWLOCK] = "(rwlock)",
        [WAIT_LOCK] = "(lock)",           [WAIT_JOIN] = "(join)",
        [WAIT_CONDITION] = "(condition)", [WAIT_SEMAPHORE] = "(semaphore)",
        [WAIT_FILE_LOCK] = "(file lock)", [WAIT_SERVER_LOCK] = "(server lock)"};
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
    if (by_wait)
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
    /* None of those that have a name here waits for a disk, but a frozen thread is in state D. */
    sleep.kind = pattern_matches_name("(read)", sleep.kind)    ? "(file read)"
                 : pattern_matches_name("(write)", sleep.kind) ? "(file write)"
                 : pattern_matches_name("(other)", sleep.kind) ? "(state D)"
                                                               : "(frozen)";
    return sleep;
}
