/* Small enough, once built, for the ELF fuzzer to start from. */
static inline __attribute__((always_inline)) int twice(int (*callback)(char *), char *buffer)
{
    return callback(buffer) + callback(buffer + 1);
}

int entry(int (*callback)(char *), unsigned size)
{
    return size > 99 ? twice(callback, __builtin_alloca(size)) : entry(callback, size * 3 + 1) + 1;
}
