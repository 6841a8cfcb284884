#include "util/interrupt.h"

#include "util/clock.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>

static int bell = -1;
static _Atomic int64_t requested_at;
static atomic_bool suspension_requested, child_has_terminal, unforgivable;

static void on_signal(int number, siginfo_t *info, void *context)
{
    (void)context;
    if (number == SIGINT && info->si_code == SI_KERNEL && child_has_terminal)
        return;
    int saved = errno;
    unforgivable = unforgivable || number == SIGTERM || number == SIGHUP;
    if (number == SIGTSTP) {
        suspension_requested = true;
    } else if (!requested_at) {
        requested_at = clock_now();
    } else if (clock_now() - requested_at > SECOND) { /* timeout(1) sends two at once */
        signal(number, SIG_DFL);
        raise(number);
    }
    eventfd_write(bell, 1);
    errno = saved;
}

/* Without SA_RESTART, so that a write to a pipe that nobody reads gives way. */
static void catch_signal(int number)
{
    sigaction(number, &(struct sigaction){.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO}, NULL);
}

void interrupt_leave_terminal_to_child(void)
{
    child_has_terminal = true;
}

static bool is_ignored(int number)
{
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

void interrupt_catch(void)
{
    if (bell < 0)
        bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    catch_signal(SIGINT);
    catch_signal(SIGTERM);
    if (!is_ignored(SIGHUP)) /* nohup */
        catch_signal(SIGHUP);
}

bool interrupt_requested(void)
{
    return requested_at != 0;
}

void interrupt_forgive(void)
{
    if (!unforgivable)
        requested_at = 0;
}

void interrupt_sleep(int64_t span)
{
    struct timespec wait = clock_span(span);
    eventfd_t unused;
    if (ppoll(&(struct pollfd){bell, POLLIN, 0}, 1, &wait, NULL) > 0)
        eventfd_read(bell, &unused);
}

void interrupt_hold_suspension(bool hold)
{
    if (!is_ignored(SIGTSTP))
        hold ? catch_signal(SIGTSTP) : (void)signal(SIGTSTP, SIG_DFL);
    /* A background job's write to its terminal would suspend it too. */
    sigset_t terminal;
    sigemptyset(&terminal);
    sigaddset(&terminal, SIGTTOU);
    sigaddset(&terminal, SIGTTIN);
    pthread_sigmask(hold ? SIG_BLOCK : SIG_UNBLOCK, &terminal, NULL);
    if (!hold && atomic_exchange(&suspension_requested, false))
        raise(SIGTSTP);
}

bool interrupt_suspension_requested(void)
{
    return suspension_requested;
}

int interrupt_descriptor(void)
{
    return bell;
}
