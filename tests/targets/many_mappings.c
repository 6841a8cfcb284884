/*
 * many_mappings whole|lost [OFFSET]: has 50,000 mappings, and a thread that spins under code made
 * at run time. With `lost`, that code hides its caller. At SIGUSR1, the thread maps the file
 * `plugin.so` in the place of that code, and calls the function at OFFSET in it.
 */
#include "target.h"

#include <sys/mman.h>

enum { PAGE = 4096, MAPPINGS = 50000, ROOM = 16 * PAGE };

static char *code;
static long plugin_offset;
static int replaced, laps;
static volatile int stays = 1;

static FRAME void under_jit(void)
{
    about_to_run("spinner");
    while (stays)
        continue;
}

static FRAME void under_plugin(void)
{
    for (replaced = 1; forever;)
        COUNT(laps);
}

static FRAME void *worker(void *arg)
{
    ((void (*)(void (*)(void)))(code + plugin_offset))(under_jit);
    int fd = open("plugin.so", O_RDONLY);
    require(mmap(code, ROOM, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED, fd, 0) == code,
            "plugin.so");
    ((void (*)(void (*)(void)))(code + plugin_offset))(under_plugin);
    return arg;
}

static void report(void)
{
    stays = 0;
    while (!READ(replaced))
        usleep(500);
    printf("laps=%d\n", READ(laps));
}

int main(int argc, char **argv)
{
    /* push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret */
    static const char whole[] = "\x55\x48\x89\xe5\xff\xd7\x5d\xc3";
    /* mov %rsp, %rdx; push %rdx; call *%rdi; ret */
    static const char lost[] = "\x48\x89\xe2\x52\xff\xd7\xc3";
    require(argc > 1, "usage");
    plugin_offset = argc > 2 ? strtol(argv[2], NULL, 16) : 0;
    begin();
    char *pages =
        mmap(NULL, (size_t)MAPPINGS * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t i = 0; i < MAPPINGS; i += 2)
        require(mprotect(pages + i * PAGE, PAGE, PROT_READ) == 0, "mprotect");
    code = mmap(NULL, ROOM, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(code != MAP_FAILED, "mmap");
    if (strcmp(argv[1], "lost") == 0)
        memcpy(code + plugin_offset, lost, sizeof(lost));
    else
        memcpy(code + plugin_offset, whole, sizeof(whole));
    start(worker, NULL);
    serve(report);
    return 0;
}
