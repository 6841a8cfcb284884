/* Succeeds if the kernel lets this user have a perf event that also counts the kernel's time. */
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(void)
{
    struct perf_event_attr wanted = {
        .type = PERF_TYPE_SOFTWARE, .size = sizeof(wanted), .config = PERF_COUNT_SW_TASK_CLOCK};
    return syscall(SYS_perf_event_open, &wanted, 0, -1, -1, 0) < 0;
}
