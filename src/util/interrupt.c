#include "util/interrupt.h"

#include "util/clock.h"

#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <sys/eventfd.h>

/* A signal handler takes no argument of ours, so what it shares with the rest is file-level. */
static int wake_fd = -1;
static _Atomic int64_t requested_at; /* or 0 */
static atomic_bool suspension_requested, child_has_terminal;
static atomic_bool must_exit; /* the request was more than a Ctrl-C */

sigset_t signal_set(int number, ...)
{
    sigset_t set;
    sigemptyset(&set);
    va_list numbers;
    for (va_start(numbers, number); number; number = va_arg(numbers, int))
        sigaddset(&set, number);
    va_end(numbers);
    return set;
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    (void)context;
    if (number == SIGINT && info->si_code == SI_KERNEL && child_has_terminal)
        return;
    int saved = errno;
    must_exit = must_exit || number == SIGTERM || number == SIGHUP;
    if (number == SIGTSTP) {
        suspension_requested = true;
    } else if (!requested_at) {
        requested_at = clock_now();
    } else if (clock_now() - requested_at > SECOND) { /* timeout(1) sends two at once */
        signal(number, SIG_DFL);
        raise(number);
    }
    eventfd_write(wake_fd, 1);
    errno = saved;
}

/* There is no SA_RESTART, so that the signal ends a write to a pipe that nobody reads. */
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
    if (wake_fd < 0)
        wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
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
    if (!must_exit)
        requested_at = 0;
}

void interrupt_sleep(int64_t span)
{
    struct timespec wait = clock_span(span);
    eventfd_t unused;
    if (ppoll(&(struct pollfd){wake_fd, POLLIN, 0}, 1, &wait, NULL) > 0)
        eventfd_read(wake_fd, &unused);
}

void interrupt_hold_suspension(bool hold)
{
    if (!is_ignored(SIGTSTP))
        hold ? catch_signal(SIGTSTP) : (void)signal(SIGTSTP, SIG_DFL);
    /* A background job that uses its terminal would be suspended by these two. */
    sigset_t terminal = signal_set(SIGTTOU, SIGTTIN, 0);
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
    return wake_fd;
}
