#include "capture/perf/event.h"

#include "util/alloc.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <time.h>

/* Without the kernel's time, the timer goes on until it finds the thread in user mode. */
enum { USER_PERIOD = 5 * PERF_PERIOD };

static int open_event(pid_t tid, bool with_kernel)
{
    struct perf_event_attr wanted = {.type = PERF_TYPE_SOFTWARE,
                                     .size = sizeof(wanted),
                                     .config = PERF_COUNT_SW_TASK_CLOCK,
                                     .sample_period = with_kernel ? PERF_PERIOD : USER_PERIOD,
                                     .sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER |
                                                    PERF_SAMPLE_STACK_USER,
                                     .disabled = true,
                                     .exclude_kernel = !with_kernel,
                                     .use_clockid = true,
                                     .clockid = CLOCK_MONOTONIC,
                                     .wakeup_events = 1,
                                     .sample_regs_user = CPU_PERF_REGISTERS,
                                     .sample_stack_user = PERF_SAMPLE_BYTES - CPU_WORD};
    long fd = syscall(SYS_perf_event_open, &wanted, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    return fd < 0 ? -errno : (int)fd;
}

/* The kernel checks the rights before it looks for the thread. */
int perf_event_check(bool with_kernel)
{
    AUTO_CLOSE int fd = open_event(INT32_MAX, with_kernel);
    return fd == -ESRCH ? 0 : fd;
}

static size_t ring_size(void)
{
    return (size_t)getpagesize() + PERF_SAMPLE_BYTES;
}

int perf_event_open_on(struct perf_event *event, pid_t tid, bool with_kernel)
{
    int fd = open_event(tid, with_kernel);
    if (fd < 0)
        return fd;
    void *ring = mmap(NULL, ring_size(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (ring == MAP_FAILED) {
        close(fd);
        return -ENOMEM;
    }
    *event = (struct perf_event){.fd = fd, .ring = ring};
    return 0;
}

void perf_event_close(struct perf_event *event)
{
    if (!event->ring)
        return;
    munmap(event->ring, ring_size());
    close(event->fd);
    *event = (struct perf_event){0};
}

/*
 * The kernel switches the event off only some time after it has written the sample, and that would
 * undo an arming in between. Switching it off here settles the matter first.
 */
void perf_event_arm(struct perf_event *event)
{
    if (event->is_armed)
        return;
    ioctl(event->fd, PERF_EVENT_IOC_DISABLE, 0);
    ioctl(event->fd, PERF_EVENT_IOC_REFRESH, 1);
    event->is_armed = true;
}

static void read_ring(const struct perf_event *event, uint64_t place, void *to, size_t size)
{
    const unsigned char *data = (const unsigned char *)event->ring + getpagesize();
    size_t start = place % PERF_SAMPLE_BYTES, first = MIN(size, PERF_SAMPLE_BYTES - start);
    memcpy(to, data + start, first);
    memcpy((char *)to + first, data, size - first);
}

/* The stack's room is followed by how much of that was filled. */
static bool read_sample(const struct perf_event *event, uint64_t place, unsigned char *buffer,
                        struct perf_sample *sample)
{
    struct {
        struct perf_event_header header;
        uint64_t time, abi, registers[CPU_REGISTERS], room;
    } head;
    uint64_t filled;
    read_ring(event, place, &head, sizeof(head));
    if (head.header.type != PERF_RECORD_SAMPLE || head.abi != PERF_SAMPLE_REGS_ABI_64 ||
        head.room >= PERF_SAMPLE_BYTES)
        return false;
    read_ring(event, place + sizeof(head) + head.room, &filled, sizeof(filled));
    sample->time = (int64_t)head.time;
    sample->is_in_kernel =
        (head.header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
    cpu_from_perf(head.registers, &sample->registers);
    sample->stack =
        (struct stack_part){sample->registers.value[CPU_SP], MIN(filled, head.room), buffer};
    read_ring(event, place + sizeof(head), buffer, sample->stack.size);
    return true;
}

bool perf_event_take(struct perf_event *event, unsigned char *buffer, struct perf_sample *sample)
{
    uint64_t head = __atomic_load_n(&event->ring->data_head, __ATOMIC_ACQUIRE);
    bool is_found = false;
    struct perf_event_header header;
    for (uint64_t place = event->ring->data_tail; place < head && !is_found; place += header.size) {
        read_ring(event, place, &header, sizeof(header));
        is_found = read_sample(event, place, buffer, sample);
        event->is_armed &= header.type != PERF_RECORD_SAMPLE;
    }
    __atomic_store_n(&event->ring->data_tail, head, __ATOMIC_RELEASE);
    return is_found;
}
