/* Queues numbered signals at a spinning thread, which checks that each comes once and in order. */
#include "target.h"

static int sent, received, wrong, pausing, paused;
static pthread_t receiver;

static void on_signal(int number, siginfo_t *info, void *context)
{
    KEEP(context);
    if (number != SIGRTMIN || info->si_code != SI_QUEUE ||
        info->si_value.sival_int != COUNT(received))
        COUNT(wrong);
}

static void *receive(void *arg)
{
    receiver = pthread_self();
    about_to_run("receiver");
    while (forever)
        continue;
    return arg;
}

static void *send_all(void *arg)
{
    about_to_run("sender");
    while (!READ(pausing)) {
        if (pthread_sigqueue(receiver, SIGRTMIN, (union sigval){.sival_int = sent + 1}) == 0)
            COUNT(sent);
        usleep(1);
    }
    COUNT(paused);
    return arg;
}

static void report(void)
{
    COUNT(pausing);
    for (int i = 0; i < 10000 && (!READ(paused) || READ(received) != READ(sent)); i++)
        usleep(1000);
    printf("sent=%d received=%d wrong=%d\n", READ(sent), READ(received), READ(wrong));
}

int main(void)
{
    begin();
    sigaction(SIGRTMIN, &(struct sigaction){.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO},
              NULL);
    start(receive, NULL);
    while (!READ(arrived))
        usleep(100);
    prctl(PR_SET_TIMERSLACK, 1, 0, 0, 0);
    start(send_all, NULL);
    serve(report);
    return 0;
}
