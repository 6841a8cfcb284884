/* Dumps a small core: it has no libraries, and a stack of a few pages. */
__attribute__((noinline)) static int crash(const volatile int *nowhere)
{
    return *nowhere;
}

__attribute__((noreturn)) void entry(void)
{
    static const int *volatile nowhere;
    for (;;)
        crash(nowhere);
}
