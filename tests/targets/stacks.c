/* stacks MODE [N]: a sleeping and a spinning thread, with stacks that are hard to walk. */
#include "target.h"

#include <alloca.h>
#include <sys/epoll.h>
#include <ucontext.h>

static const char *mode;
static long amount;
static int wakes;
static __thread const char *role;

static int is(const char *wanted)
{
    return strcmp(mode, wanted) == 0;
}

/* These leave FP alone, so that their caller's must be worked out. */
static inline __attribute__((always_inline)) long raw_call(long number, long a, long b, long c,
                                                           long d)
{
#ifdef __aarch64__
    register long x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c;
    register long x3 __asm__("x3") = d, x4 __asm__("x4") = 0, x8 __asm__("x8") = number;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x8) : "memory");
    return x0;
#else
    register long r8 __asm__("r8") = 0;
    register long r10 __asm__("r10") = d;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8)
                     : "rcx", "r11", "memory");
    return number;
#endif
}

/* The sleeper waits where a stop would harm it; the dozer, where a stop does not show. */
#define REST()                                                                                     \
    do {                                                                                           \
        struct epoll_event event;                                                                  \
        int epoll = epoll_create1(0);                                                              \
        (role[1] == 'p' ? about_to_run : about_to_sleep)(role);                                    \
        while (forever)                                                                            \
            if (role[1] == 'l' && raw_call(SYS_epoll_pwait, epoll, (long)&event, 1, 3600000) < 0)  \
                _exit(9);                                                                          \
            else if (role[1] == 'o')                                                               \
                raw_call(SYS_futex, (long)&wakes, 0, READ(wakes), 0);                              \
    } while (0)

static FRAME void rest(void)
{
    REST();
}

static FRAME void inner_handler(int number)
{
    KEEP(number);
    rest();
}

static FRAME void outer_handler(int number)
{
    KEEP(number);
    raise(SIGURG);
}

static FRAME void interrupted(void)
{
    raise(SIGUSR2);
}

static void use_alternate_stack(void)
{
    static char alternates[3][1 << 16];
    static int used;
    sigaltstack(&(stack_t){.ss_sp = alternates[COUNT(used) - 1], .ss_size = 1 << 16}, NULL);
}

static FRAME void read_clock(void)
{
    about_to_run(role);
    for (struct timespec now; forever && role[1] == 'p';) {
        clock_gettime(CLOCK_MONOTONIC, &now);
        KEEP(time(NULL));
        KEEP(labs(amount));
    }
}

static FRAME __attribute__((noreturn)) void never_returns(void)
{
    rest();
    abort();
}

static FRAME void ends_in_call(void)
{
    never_returns();
}

static FRAME void neighbour(void)
{
    KEEP(0);
}

static FRAME void recurse(long depth, size_t unused)
{
    char locals[200];
    KEEP(locals);
    depth > 1 ? recurse(depth - 1, unused) : rest();
    KEEP(locals);
}

/* Called first by a deeper path, it later holds that call's whole chain inside its own frame. */
static FRAME void grows(size_t size, int stay)
{
    KEEP(alloca(size));
    if (stay)
        REST();
}

static FRAME void grows_indirectly(size_t size, int stay)
{
    KEEP(alloca(size));
    if (stay)
        REST();
}

static FRAME void grows_once(size_t size)
{
    KEEP(alloca(size));
    REST();
}

static void (*volatile through_pointer)(size_t, int) = grows_indirectly;

static FRAME void old_caller(int depth)
{
    char locals[300];
    KEEP(locals);
    if (depth)
        old_caller(depth - 1);
    else
        (is("alloca") ? grows(16, 0) : grows_indirectly(16, 0));
    KEEP(locals);
}

static FRAME void realigned(void)
{
    _Alignas(256) char locals[512];
    KEEP(locals);
    REST();
}

static FRAME void holds_old_frames(void)
{
    char locals[100000];
    KEEP(locals);
    KEEP(__builtin_frame_address(0));
    REST();
}

/* Its saved FP and return address lead round in a circle, or to nowhere. */
static FRAME void corrupts(void)
{
    void *volatile *frame = __builtin_frame_address(0);
    frame[0] = (void *)frame;
    frame[1] = amount ? (void *)((char *)neighbour + 1) : &&again;
    rest();
again:
    rest();
}

static FRAME void in_context(void)
{
    rest();
}

static FRAME void switch_context(void)
{
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = malloc(1 << 16), .ss_size = 1 << 16};
    context.uc_link = NULL;
    makecontext(&context, in_context, 0);
    setcontext(&context);
}

/* Assembly with no unwind table: one function with a frame pointer, and one without. */
void with_frame(void (*callee)(void));
#ifdef __aarch64__
__asm__(".text\n.type with_frame, @function\nwith_frame:\n"
        "stp x29, x30, [sp, -64]!\nmov x29, sp\nbl frameless\nldp x29, x30, [sp], 64\nret\n"
        ".size with_frame, . - with_frame\n"
        ".type frameless, @function\nframeless:\n"
        "sub sp, sp, 48\nstr x30, [sp, 24]\nblr x0\nldr x30, [sp, 24]\nadd sp, sp, 48\nret\n"
        ".size frameless, . - frameless\n");
#else
__asm__(".text\n.type with_frame, @function\nwith_frame:\n"
        "push %rbp\nmov %rsp, %rbp\nsub $48, %rsp\ncall frameless\nleave\nret\n"
        ".size with_frame, . - with_frame\n"
        ".type frameless, @function\nframeless:\n"
        "push %rbx\nsub $32, %rsp\ncall *%rdi\nadd $32, %rsp\npop %rbx\nret\n"
        ".size frameless, . - frameless\n");
#endif

/* It calls nothing, so with a link register its return address is nowhere else. */
static FRAME void leaf(int epoll, struct epoll_event *event, int kind)
{
    while (forever)
        if (kind == 'l')
            raw_call(SYS_epoll_pwait, epoll, (long)event, 1, 3600000);
        else if (kind == 'o')
            raw_call(SYS_futex, (long)&wakes, 0, 0, 0);
}

static FRAME void calls_leaf(void)
{
    struct epoll_event event;
    int epoll = epoll_create1(0);
    (role[1] == 'p' ? about_to_run : about_to_sleep)(role);
    leaf(epoll, &event, role[1]);
    KEEP(&event);
}

static FRAME void *worker(void *name)
{
    role = name;
    if (is("altstack") || is("overflow"))
        use_alternate_stack();
    if (is("alloca") || is("alloca-indirect") || is("large"))
        old_caller(5);

    if (is("signals") || is("altstack"))
        interrupted();
    else if (is("clock"))
        read_clock();
    else if (is("noreturn"))
        ends_in_call();
    else if (is("recursion") || is("overflow"))
        recurse(is("overflow") ? 1000000 : amount, 0);
    else if (is("alloca"))
        grows(8192, 1);
    else if (is("alloca-indirect"))
        through_pointer(8192, 1);
    else if (is("alloca-once"))
        grows_once(8192);
    else if (is("realigned"))
        realigned();
    else if (is("large"))
        holds_old_frames();
    else if (is("corrupt"))
        corrupts();
    else if (is("context"))
        switch_context();
    else if (is("leaf"))
        calls_leaf();
    else if (is("assembly"))
        with_frame(rest);
    return NULL;
}

int main(int argc, char **argv)
{
    require(argc > 1, "usage");
    mode = argv[1];
    amount = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    begin();
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = outer_handler, .sa_flags = SA_ONSTACK},
              NULL);
    sigaction(SIGURG, &(struct sigaction){.sa_handler = inner_handler, .sa_flags = SA_ONSTACK},
              NULL);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = inner_handler, .sa_flags = SA_ONSTACK},
              NULL);
    size_t size = is("overflow") ? 1 << 19 : 16 << 20;
    start_sized(worker, "sleeper", size);
    start_sized(worker, "dozer", size);
    start_sized(worker, "spinner", size);
    serve(NULL);
    return 0;
}
