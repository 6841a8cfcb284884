/* Dumps a small core: it has no libraries, and a stack of a few pages. */
__attribute__((noinline)) static void crash(void)
{
    __builtin_trap();
}

__attribute__((noreturn)) void entry(void)
{
    for (;;)
        crash();
}
