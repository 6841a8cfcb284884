#include "calls.h"

#include "../target.h"

void calledBack(void);

FRAME void c_sleep(void)
{
    for (COUNT(arrived); forever;)
        pause();
}

FRAME void c_spin(void)
{
    for (COUNT(arrived); forever;)
        continue;
}

FRAME void c_work(void)
{
    for (volatile int i = 0; i < 50000; i++)
        continue;
}

FRAME void c_call_back(void)
{
    calledBack();
}

int c_arrived(void)
{
    return READ(arrived);
}
