#include "activity/programs.h"

#include "runtimes/runtime.h"
#include "servers/server.h"

// clang-format off
/* These hold whatever the program is, so they come before its own rules. */
static const struct activity_rule first_rules[] = {
    {"(stopped)", ON_OTHER("a signal or a debugger to let them go on, as they are stopped")},
    {"(frozen)", ON_OTHER("the kernel, in state D, as in a frozen cgroup")},
    {"(holder listens)", EXPECTED},
    {"(poll)|(receive)|(connect)|(unknown) << getaddrinfo|__GI_getaddrinfo|gethostbyname*|gethostbyaddr*|getnameinfo|"
     "__res_context_*|res_nquery|res_nsend", ON_NETWORK("the resolver, to look up a name")},
    {"(aio) << (io worker)", IDLE},
    /* A dump catches threads in these calls also when they do not block. */
    {"(send) << (dump)", ON_NETWORK("a send to finish")},
    {"(write) << (dump)", ON_OTHER("a write to finish")},
    {"(file write) << (dump)", ON_DISK("a write to a file")},
    {"(file read) << (dump)", ON_DISK("a read from a file")},
    {0}};

#define BUILDS_LOCKS "(futex)|(condition)|(semaphore)"
#define OWN_LOCK ON_LOCK("a lock of the program's own (to judge by its other threads)")

/* These decide where the program has no rule of its own. */
static const struct activity_rule last_rules[] = {
    {"(mutex)", ON_LOCK("a mutex")},
    {"(rwlock)", ON_LOCK("a read-write lock")},
    {"(lock)|(server lock)", ON_LOCK("a lock")},
    {"(file lock)", ON_LOCK("a file lock")},
    {"(futex) << absl::*Mutex::LockSlow*|folly::*SharedMutex*", ON_LOCK("a mutex")},
    {"(sync)", ON_DISK(CAUSE_SYNC)},
    {"(file write)", ON_DISK(CAUSE_WRITE)},
    {"(file read)", ON_DISK("a read from the disk")},
    {"(state D)", ON_DISK("the disk or the kernel, in state D")},
    {"(send)", ON_NETWORK("a peer that does not read")},
    {"(connect)", ON_NETWORK("a peer to accept a connection")},
    {"(write)", ON_OTHER("a write that is blocked")},
    {"(open)", ON_OTHER("a file to open")},
    {"(events)|(receive) << (unanswered)", ON_NETWORK("a peer that does not answer")},
    {"(events) << (outbound)", {ACTIVITY_NETWORK, NULL, false}},
    {"(events) << (job name)", UNEXPLAINED},
    {"(events)|(accept)", IDLE},
    /* jemalloc waits on conditions only in its background threads. */
    {"(condition) < libjemalloc.so*|background_thread_*|background_work_sleep_once", IDLE},
    {"(receive) << (unread) << (nothing due)", SILENT_CLIENT},
    {"(receive) << (nothing due)", {ACTIVITY_NETWORK, NULL, true}},
    {"(receive)", {ACTIVITY_NETWORK, NULL, false}},
    {"(child) << (one child)", ON_OTHER("a child process to end")},
    {"(child)|(read) << (supervises)", EXPECTED},
    {"(read) << (one child) << (job name)", ON_OTHER("a child process to write")},
    {"(read) << (one child)", UNEXPLAINED},
    {"(sleep) << sqliteDefaultBusyCallback|sqlite3InvokeBusyHandler|unixSleep", ON_LOCK("a lock on a SQLite database")},
    {"(join)", EXPECTED},
    {BUILDS_LOCKS "|(sleep) << (pool name)", ON_LOCK("a pool that is used up (to judge by its name)")},
    {BUILDS_LOCKS "|(sleep) << (lock name)", ON_LOCK("a lock of the program's own (to judge by its name)")},
    {"(futex) << (lock value) << (beside holder)", OWN_LOCK},
    {BUILDS_LOCKS " << (beside holder) << (in job)", OWN_LOCK},
    {BUILDS_LOCKS " << (no waker)", UNEXPLAINED},
    {"(sleep)|(read)|(poll)|(other) << (unread)", UNEXPLAINED},
    {"(at rest)", EXPECTED},
    {0}};

static const struct cause_link links[] = {
    {CAUSE_COMMIT, CAUSE_SYNC "*|" CAUSE_WRITE}, {CAUSE_NO_WAKER, "a mutex|a *lock*"}, {0}};

static const struct remark remarks[] = {{"accept|accept4|__libc_accept", "calls of accept"}, {0}};

/* System calls, and the functions of the C and C++ libraries that do nothing else. */
static const struct sleep_functions sleeps[] = {
    {"(mutex)", "pthread_mutex_lock*|pthread_mutex_timedlock|pthread_mutex_clocklock*|lll_lock_wait*|"
     "lll_mutex_lock*|L_lock_*"},
    {"(rwlock)", "pthread_rwlock_rdlock*|pthread_rwlock_wrlock*|pthread_rwlock_timed*|"
     "pthread_rwlock_clock*"},
    {"(condition)", "pthread_cond_wait*|pthread_cond_timedwait*|pthread_cond_clockwait|"
     "std::condition_variable::*|gthread_cond_*"},
    {"(semaphore)", "sem_wait*|sem_timedwait|sem_clockwait|semop|semtimedop"},
    {"(join)", "pthread_join|pthread_clockjoin*|pthread_timedjoin*"},
    {"(child)", "wait|wait4|waitpid|waitid"},
    {"(futex)", "futex|futex_wait*|futex_abstimed_wait*|futex_reltimed_wait*|do_futex_wait|"
     "pthread_barrier_wait"},
    {"(events)", "epoll_wait|epoll_pwait*"},
    {"(accept)", "accept|accept4"},
    {"(poll)", "poll|ppoll|select|pselect*"},
    {"(sleep)", "nanosleep|clock_nanosleep|usleep|sleep"},
    {"(signal)", "sigwait*|do_sigwait|sigtimedwait|rt_sigtimedwait|sigsuspend|rt_sigsuspend|pause"},
    {"(aio)", "io_getevents|io_pgetevents|io_uring_enter|io_uring_get_cqe|[io_uring]"},
    {"(sync)", "fsync|fdatasync|sync_file_range|syncfs|sync|msync"},
    {"(file read)", "pread|preadv*|getdents"},
    {"(file write)", "pwrite|pwritev*|fallocate|ftruncate"},
    {"(file lock)", "flock"},
    {"(connect)", "connect"},
    {"(receive)", "recv|recvfrom|recvmsg|recvmmsg"},
    {"(send)", "send|sendto|sendmsg|sendmmsg"},
    {"(read)", "read|readv"},
    {"(write)", "write|writev|sendfile"},
    {"(other)", "syscall"},
    {0}};
// clang-format on

static const struct known_program first = {
    .rules = first_rules,
    .sleeps = sleeps,
    .wrappers =
        "__*|pthread_*|futex*|syscall|sem_*|do_futex*|epoll_*|poll|ppoll|clone*|"
        "start_thread|_start|std::*|execute_native_thread_routine|libc.so*|libc-2*|libpthread*|libstdc++*|"
        "boost::*|uv_cond_*|uv_sem_*|clock_nanosleep|nanosleep|usleep|sleep|_IO_*",
    .remarks = remarks,
    .links = links};
static const struct known_program last = {.rules = last_rules, .is_general = true};

const struct known_program *known_program(size_t place)
{
    if (place-- == 0)
        return &first;
    for (const struct server_type *const *type = server_types; *type; type++)
        if ((*type)->activity && place-- == 0)
            return (*type)->activity;
    for (const struct runtime *const *runtime = runtimes; *runtime; runtime++)
        if ((*runtime)->activity && place-- == 0)
            return (*runtime)->activity;
    return place == 0 ? &last : NULL;
}
