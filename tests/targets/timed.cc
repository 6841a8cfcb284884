// Makes calls whose numbers and lengths it knows, of every shape that a function can be left in.
//   timed SCENE [ARG]   plays the scene and exits
//   timed wait SCENE    plays it at each SIGUSR1
#include "target.h"

#include <dlfcn.h>
#include <setjmp.h>
#include <stdexcept>
#include <sys/wait.h>
#include <ucontext.h>

// Unlike a FRAME, it may end in a tail call.
#ifdef __clang__
#define FUNCTION extern "C" __attribute__((noinline, used))
#else
#define FUNCTION extern "C" __attribute__((noipa, used))
#endif

static volatile long sink;
static long amount = 1000;

static inline __attribute__((always_inline)) void spin(long microseconds)
{
    for (int64_t end = nanoseconds() + microseconds * 1000; nanoseconds() < end;)
        sink++;
}

FUNCTION void empty()
{
    KEEP(0);
}

FUNCTION void quick()
{
    sink++;
}

// It has a frame, as most functions do.
FUNCTION long typical(long value)
{
#ifndef LEAF
    empty();
#endif
    return value + sink;
}

FUNCTION void inner(long microseconds)
{
    spin(microseconds);
}

FUNCTION void outer()
{
    spin(1000);
    inner(2000);
    sink++;
}

FUNCTION void recursive(int depth)
{
    spin(1000);
    if (depth > 1)
        recursive(depth - 1);
    sink++;
}

// At the bottom it makes short calls of itself for a second.
FUNCTION void descend(int depth)
{
    if (depth > 0)
        descend(depth - 1);
    for (int64_t end = depth ? 0 : nanoseconds() + 1000000000; end && nanoseconds() < end;)
        descend(-1);
    sink++;
}

static void deep()
{
    descend(3000);
}

FUNCTION void thrower(int throws)
{
    if (throws)
        throw std::runtime_error("thrown");
    sink++;
}

FUNCTION void passer(int throws)
{
    thrower(throws);
    sink++;
}

FUNCTION void catcher(int throws)
{
    try {
        passer(throws);
    } catch (const std::exception &) {
        sink++;
    }
}

static jmp_buf way_back;
FUNCTION void jumper(int jumps)
{
    if (jumps)
        longjmp(way_back, 1);
    sink++;
}

FUNCTION void lander(int jumps)
{
    if (!setjmp(way_back))
        jumper(jumps);
    sink++;
}

FUNCTION void tail_direct()
{
    inner(1000);
}

FUNCTION int tail_import()
{
    return usleep(1000);
}

static void (*volatile pointer)() = quick;
FUNCTION void tail_pointer()
{
    pointer();
}

FUNCTION void tail_hot()
{
    quick();
}

FUNCTION int is_odd(int number);
FUNCTION int is_even(int number)
{
    return number ? is_odd(number - 1) : 1;
}

FUNCTION int is_odd(int number)
{
    return number ? is_even(number - 1) : 0;
}

// It has a table of jumps, and no frame.
FUNCTION long chooser(int choice)
{
    switch (choice) {
    case 0:
        return sink * 3;
    case 1:
        return sink ^ 5;
    case 2:
        return sink / 7;
    case 3:
        return sink + sink;
    case 4:
        return sink << 2;
    case 5:
        return -sink;
    default:
        return 0;
    }
}

// Its loop begins with its first instruction.
FUNCTION void looper(volatile long *left)
{
    while (--*left > 0)
        continue;
}

static inline __attribute__((always_inline)) void only_inlined()
{
    sink += 3;
}

namespace shop
{
__attribute__((noinline, used)) void buy(int count)
{
    sink += count;
}

__attribute__((noinline, used)) void buy(int count, char kind)
{
    sink += (long)count * kind;
}
} // namespace shop

struct Shape {
    __attribute__((noinline)) virtual ~Shape()
    {
        sink++;
    }
};

// The one ends in a jump to the other, which has a table of jumps.
FUNCTION long tail_switch(int choice)
{
    return chooser(choice);
}

static int gates[2][2];
FUNCTION void gated(long gate)
{
    char byte;
    require(read(gates[gate][0], &byte, 1) == 1, "read");
}

static ucontext_t contexts[2];
FUNCTION void yielder(int from)
{
    swapcontext(&contexts[from], &contexts[!from]);
    sink++;
}

#ifdef __x86_64__
// One has a byte that reads as a return in its midst, and one has no end of its own.
asm(".text\n"
    ".type holds_data, @function\n"
    "holds_data: movzbl 1f(%rip), %eax; ret; 1: .byte 0xc3\n"
    ".size holds_data, . - holds_data\n"
    ".type runs_on, @function\n"
    "runs_on: xor %eax, %eax\n"
    ".size runs_on, . - runs_on\n"
    "ret\n");
#endif

static void shapes()
{
    for (int i = 0; i < 100; i++) {
        volatile long left = 5;
        empty();
        catcher(i % 2);
        lander(i % 2);
        tail_pointer();
        is_even(9);
        chooser(i % 7);
        looper(&left);
        shop::buy(i);
        shop::buy(i, 'a');
        only_inlined();
        Shape *volatile shape = new Shape;
        delete shape;
    }
}

// Prints the mean of each in microseconds, as it is seen from outside.
static void lengths()
{
    static const struct {
        const char *name;
        void (*call)();
    } cases[] = {{"outer", outer},
                 {"recursive", [] { recursive(4); }},
                 {"tail_direct", tail_direct},
                 {"tail_import", [] { tail_import(); }}};
    for (const auto &one : cases) {
        int64_t began = nanoseconds();
        for (int i = 0; i < 50; i++)
            one.call();
        printf("%s=%ld ", one.name, (long)(nanoseconds() - began) / 50000);
    }
    say("");
}

FUNCTION void hurried()
{
    inner(amount);
    sink++;
}

FUNCTION void dawdling()
{
    inner(200000);
    sink++;
}

static void outliers()
{
    for (int i = 0; i < 200; i++)
        i % 100 == 7 || i == 50 ? dawdling() : hurried();
}

static void coroutines()
{
    static char stack[1 << 16];
    getcontext(&contexts[1]);
    contexts[1].uc_stack = {stack, 0, sizeof(stack)};
    makecontext(
        &contexts[1],
        [] {
            while (forever)
                yielder(1);
        },
        0);
    for (int i = 0; i < 100; i++)
        yielder(0);
}

static void threads()
{
    pthread_t all[8];
    for (pthread_t &thread : all)
        pthread_create(
            &thread, nullptr,
            [](void *) -> void * {
                for (long i = 0; i < amount; i++)
                    typical(i);
                return nullptr;
            },
            nullptr);
    for (pthread_t thread : all)
        pthread_join(thread, nullptr);
}

// Prints nanoseconds a call.
static void cost()
{
    int64_t began = nanoseconds();
    for (long i = 0; i < amount; i++)
        typical(i);
    printf("call=%ld\n", (long)(nanoseconds() - began) / amount);
}

static void hot()
{
    for (long i = 0; i < 100000000; i++)
        quick();
    for (int i = 0; i < 10; i++)
        tail_hot();
}

static void forks()
{
    pid_t child = fork();
    if (!child) {
        begin();
        for (;; usleep(10000))
            catcher(0);
    }
    printf("child=%d\n", child);
}

static char **arguments;
static void again()
{
    for (int i = 0; i < 300; i++) {
        quick();
        tail_switch(i % 7);
        usleep(1000);
    }
    if (!getenv("AGAIN") && setenv("AGAIN", "", 1) == 0)
        execv("/proc/self/exe", arguments);
}

// Starts the program again, from another thread than the main one. It then waits to play `shapes`.
static void thread_exec()
{
    start(
        [](void *) -> void * {
            execl("/proc/self/exe", arguments[0], "wait", "shapes", nullptr);
            abort();
        },
        nullptr);
    while (forever)
        pause();
}

static void loads()
{
    void *library = dlopen("./other.so", RTLD_NOW);
    require(library != nullptr, "dlopen");
    ((void (*)())dlsym(library, "quick"))();
}

// One thread leaves a call and begins another, and one stays in its call. Then a call throws.
static void edges()
{
    require(write(gates[0][1], "", 1) == 1, "write");
    catcher(1);
    while (is_running(sleepers[0]) || is_running(sleepers[1]))
        usleep(500);
}

static void *wait_at_gate(void *gate)
{
    about_to_sleep("gated");
    while (forever)
        gated((long)gate);
    return nullptr;
}

static void (*scene)();

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)();
    } scenes[] = {{"shapes", shapes},   {"lengths", lengths}, {"outliers", outliers},
                  {"threads", threads}, {"cost", cost},       {"coroutines", coroutines},
                  {"hot", hot},         {"forks", forks},     {"edges", edges},
                  {"again", again},     {"loads", loads},     {"thread_exec", thread_exec},
                  {"deep", deep}};
    arguments = argv;
    int waits = argc > 2 && !strcmp(argv[1], "wait");
    for (const auto &one : scenes)
        if (argc > 1 && !strcmp(argv[1 + waits], one.name))
            scene = one.play;
    require(scene != nullptr, "scene");
    if (argc > 2 + waits)
        amount = atol(argv[2 + waits]);
    if (!waits) {
        scene();
        return 0;
    }
    begin();
    for (long gate = 0; scene == edges && gate < 2; gate++) {
        require(pipe(gates[gate]) == 0, "pipe");
        start(wait_at_gate, (void *)gate);
    }
    serve([] {
        scene();
        if (scene != cost && scene != forks && scene != lengths)
            say("played=1");
    });
}
