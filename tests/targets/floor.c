/*
 * floor PID ROUNDS: the least that a round can cost, for the benchmark. Prints the milliseconds of
 * CPU that it takes to read each thread's schedstat and syscall once, on open descriptors.
 */
#include "target.h"

#include <glob.h>
#include <sys/resource.h>

int main(int argc, char **argv)
{
    struct rlimit limit;
    require(argc == 3 && getrlimit(RLIMIT_NOFILE, &limit) == 0, "usage");
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);

    char text[256];
    glob_t files;
    static int fds[2 * MOST_THREADS];
    snprintf(text, sizeof(text), "/proc/%s/task/*/{schedstat,syscall}", argv[1]);
    require(glob(text, GLOB_BRACE, NULL, &files) == 0, "glob");
    for (size_t i = 0; i < files.gl_pathc; i++)
        fds[i] = open(files.gl_pathv[i], O_RDONLY);

    long rounds = strtol(argv[2], NULL, 10);
    clock_t began = 0;
    for (long round = 0; round <= rounds; round++) {
        began = round == 1 ? clock() : began;
        for (size_t i = 0; i < files.gl_pathc; i++)
            require(pread(fds[i], text, sizeof(text), 0) > 0, "pread");
        usleep(20000);
    }
    printf("%.1f\n", 1000.0 * (double)(clock() - began) / CLOCKS_PER_SEC / (double)rounds);
}
