/* A library with one function, called NAME, that calls back or spins for a while. */
#include "target.h"

FRAME void NAME(void (*callback)(void))
{
    if (callback)
        callback();
    for (volatile int i = 0; i < 3000000; i++)
        continue;
}
