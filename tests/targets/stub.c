/* A thread that stays in a PLT stub, as the stub's slot in the GOT leads back to the stub. It must
 * be linked at a fixed address, where a pointer to a library's function is the stub's address. */
#include "target.h"

#include <dlfcn.h>
#include <link.h>

static void **slot_that_holds(const void *function)
{
    const ElfW(Rela) *relocations = NULL;
    size_t size = 0;
    for (const ElfW(Dyn) *entry = _DYNAMIC; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_JMPREL)
            relocations = (const void *)entry->d_un.d_ptr;
        else if (entry->d_tag == DT_PLTRELSZ)
            size = entry->d_un.d_val;
    for (size_t i = 0; relocations && i < size / sizeof(*relocations); i++)
        if (*(void **)relocations[i].r_offset == function)
            return (void **)relocations[i].r_offset;
    return NULL;
}

static FRAME void call_stub(const char *name)
{
    about_to_run(name);
    KEEP(labs(forever));
}

static FRAME void *worker(void *name)
{
    KEEP(labs(forever));
    void **slot = slot_that_holds(dlsym(RTLD_NEXT, "labs"));
    require(slot != NULL, "finding the slot");
    *slot = (void *)labs;
    call_stub(name);
    return NULL;
}

int main(void)
{
    begin();
    start(worker, "spinner");
    serve(NULL);
    return 0;
}
