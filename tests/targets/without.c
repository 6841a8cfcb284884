/* without ptrace|process_vm_readv COMMAND...: runs it with that call refused by seccomp. */
#include "filter.h"

int main(int argc, char **argv)
{
    require(argc > 2, "usage");
    forbid(strcmp(argv[1], "ptrace") == 0 ? SYS_ptrace : SYS_process_vm_readv,
           SECCOMP_RET_ERRNO | EPERM);
    execvp(argv[2], argv + 2);
    return 127;
}
