/* A library that forks or calls exec as it is loaded, if the variable AT_LOAD says so. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

void quick(void);
void quick(void)
{
}

__attribute__((constructor)) static void load(int argc, char **argv)
{
    const char *wanted = getenv("AT_LOAD");
    int status;
    if (!argc || !wanted)
        return;
    if (strcmp(wanted, "exec") == 0 && unsetenv("AT_LOAD") == 0)
        execv("/proc/self/exe", argv);
    if (fork() > 0 && wait(&status) > 0)
        printf("child's status %d\n", status);
}
