/*
 * moved_code PART anonymous|shared: replaces a part of its own code with a copy, as servers do to
 * get huge pages. A thread then sleeps under three functions that lie far apart.
 */
#include "target.h"

#include <link.h>
#include <sys/mman.h>

enum { PAGE = 4096 };

static uintptr_t code_start, code_end;

#define APART FRAME __attribute__((aligned(4 * PAGE)))

static APART void inner(void)
{
    about_to_sleep("sleeper");
    while (forever)
        pause();
}

static APART void middle(void)
{
    inner();
}

static APART void *outer(void *arg)
{
    middle();
    return arg;
}

static int find_code(struct dl_phdr_info *program, size_t size, void *arg)
{
    (void)size, (void)arg;
    for (const Elf64_Phdr *s = program->dlpi_phdr; s < program->dlpi_phdr + program->dlpi_phnum;
         s++)
        if (s->p_type == PT_LOAD && (s->p_flags & PF_X)) {
            code_start = (program->dlpi_addr + s->p_vaddr) / PAGE * PAGE;
            code_end = (program->dlpi_addr + s->p_vaddr + s->p_memsz + PAGE - 1) / PAGE * PAGE;
        }
    return 1;
}

static void replace(uintptr_t start, uintptr_t end, int sharing)
{
    size_t size = end - start;
    void *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
    require(copy != MAP_FAILED, "mmap");
    memcpy(copy, (void *)start, size);
    require(mprotect(copy, size, PROT_READ | PROT_EXEC) == 0 &&
                mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) != MAP_FAILED,
            "mremap");
}

int main(int argc, char **argv)
{
    require(argc > 2, "usage");
    begin();
    dl_iterate_phdr(find_code, NULL);
    int sharing = strcmp(argv[2], "shared") == 0 ? MAP_SHARED : MAP_PRIVATE;
    uintptr_t cut = (uintptr_t)middle;
    if (strcmp(argv[1], "whole") == 0)
        replace(code_start, code_end, sharing);
    if (strcmp(argv[1], "start") == 0 || strcmp(argv[1], "pieces") == 0)
        replace(code_start, cut, sharing);
    if (strcmp(argv[1], "middle") == 0 || strcmp(argv[1], "pieces") == 0)
        replace(cut, cut + PAGE, sharing);
    if (strcmp(argv[1], "end") == 0 || strcmp(argv[1], "pieces") == 0)
        replace(cut + PAGE, code_end, sharing);
    start(outer, NULL);
    serve(NULL);
    return 0;
}
