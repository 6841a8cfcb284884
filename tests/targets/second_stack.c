/* second_stack PLACE: a sleeping and a spinning thread, each in a call that was made on another
 * stack. */
#include "target.h"

#include <sys/mman.h>

enum { SIZE = 64 << 10 };

static const char *place;
static __thread int spins, switches_left;

/* The first keeps the old SP in FP. The second keeps it on the new stack, so its rule is an
 * expression. */
void by_register(void (*callee)(void), char *top);
void by_memory(void (*callee)(void), char *top);
#ifdef __aarch64__
__asm__(
    ".text\n.type by_register, @function\nby_register:\n.cfi_startproc\n"
    "stp x29, x30, [sp, -16]!\n.cfi_def_cfa_offset 16\n.cfi_offset 29, -16\n.cfi_offset 30, -8\n"
    "mov x29, sp\n.cfi_def_cfa_register 29\nmov sp, x1\nblr x0\nmov sp, x29\n"
    "ldp x29, x30, [sp], 16\n.cfi_def_cfa 31, 0\n.cfi_restore 29\n.cfi_restore 30\nret\n"
    ".cfi_endproc\n.size by_register, . - by_register\n"
    ".type by_memory, @function\nby_memory:\n.cfi_startproc\n"
    "str x30, [sp, -16]!\n.cfi_def_cfa_offset 16\n.cfi_offset 30, -16\n"
    "mov x2, sp\nstr x2, [x1, -16]!\nmov sp, x1\n"
    ".cfi_escape 0x0f, 5, 0x8f, 0, 0x06, 0x23, 16\n" /* the CFA is *sp + 16 */
    "blr x0\nldr x2, [sp]\nmov sp, x2\n.cfi_def_cfa 31, 16\n"
    "ldr x30, [sp], 16\n.cfi_def_cfa_offset 0\n.cfi_restore 30\nret\n"
    ".cfi_endproc\n.size by_memory, . - by_memory\n");
#else
__asm__(".text\n.type by_register, @function\nby_register:\n.cfi_startproc\n"
        "push %rbp\n.cfi_def_cfa_offset 16\n.cfi_offset rbp, -16\n"
        "mov %rsp, %rbp\n.cfi_def_cfa_register rbp\n"
        "mov %rsi, %rsp\ncall *%rdi\nleave\n.cfi_def_cfa rsp, 8\nret\n"
        ".cfi_endproc\n.size by_register, . - by_register\n"
        ".type by_memory, @function\nby_memory:\n.cfi_startproc\n"
        "mov %rsp, -16(%rsi)\nlea -16(%rsi), %rsp\n"
        ".cfi_escape 0x0f, 5, 0x77, 0, 0x06, 0x23, 8\n" /* the CFA is *rsp + 8 */
        "call *%rdi\npop %rsp\n.cfi_def_cfa rsp, 8\nret\n"
        ".cfi_endproc\n.size by_memory, . - by_memory\n");
#endif

static int is(const char *wanted)
{
    return strcmp(place, wanted) == 0;
}

static FRAME void rest(void)
{
    (spins ? about_to_run : about_to_sleep)(spins ? "spinner" : "sleeper");
    while (forever)
        if (!spins)
            pause();
}

static char *new_stack(void)
{
    static char fixed[3][SIZE];
    if (is("static"))
        return fixed[1 + spins];
    if (is("heap"))
        return malloc(SIZE);
    /* With room around it, so that it is far from any other. */
    char *room = mmap(NULL, 256UL * SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(room != MAP_FAILED && mprotect(room + SIZE, SIZE, PROT_READ | PROT_WRITE) == 0, "mmap");
    return room + SIZE;
}

static FRAME void hop(void)
{
    char inside[SIZE / 2] __attribute__((aligned(16)));
    (is("expression") ? by_memory : by_register)(
        --switches_left ? hop : rest, is("frame") ? inside + sizeof(inside) : new_stack() + SIZE);
}

static FRAME void *worker(void *spinner)
{
    spins = spinner != NULL;
    switches_left = is("chain") ? 3 : 1;
    hop();
    return NULL;
}

int main(int argc, char **argv)
{
    require(argc > 1, "usage");
    place = argv[1];
    begin();
    start(worker, NULL);
    start(worker, argv);
    serve(NULL);
    return 0;
}
