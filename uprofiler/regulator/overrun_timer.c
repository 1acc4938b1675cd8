#include "regulator/overrun_timer.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/ptrace.h>

#include "platform/pmu.h"
#include "util/alloc.h"
#include "util/clock.h"

#define INTERVAL_NS (100 * NS_PER_US)
/* The timer disarms after this many expiries, so as not to slow a thread that is within budget. */
#define MAX_EXPIRIES 10
/* SIGWINCH is harmless if it reaches the program because bbprof has died. */
#define SIGNAL SIGWINCH

/*
 * Returns the timer's descriptor, or -1. The timer counts only in user mode, so it never interrupts
 * a system call.
 */
static int open_timer(pid_t tid)
{
	static const struct pmu_event task_clock = { .type = PERF_TYPE_SOFTWARE,
						     .config = PERF_COUNT_SW_TASK_CLOCK };
	struct perf_event_attr attributes = pmu_attributes(&task_clock, PMU_USER);

	attributes.sample_period = INTERVAL_NS;
	attributes.disabled = 1;

	int fd = pmu_open(&attributes, tid, -1, -1);

	if (fd >= 0 && (fcntl(fd, F_SETOWN_EX, &(struct f_owner_ex){ F_OWNER_TID, tid }) ||
			fcntl(fd, F_SETSIG, SIGNAL) || fcntl(fd, F_SETFL, O_ASYNC)))
		cleanup_close(&fd);
	return fd;
}

/*
 * Returns whether @tid blocks SIGNAL. The signal would then stay pending, and the program could see
 * it through a signalfd or a call such as ppoll() that unblocks it.
 */
static bool blocks_signal(pid_t tid)
{
	uint64_t mask = 0;

	return ptrace(PTRACE_GETSIGMASK, tid, sizeof(mask), &mask) || mask >> (SIGNAL - 1) & 1;
}

void overrun_timer_arm(struct overrun_timer *timer)
{
	if (blocks_signal(timer->tid)) {
		if (timer->expiries_left && timer->fd >= 0)
			ioctl(timer->fd, PERF_EVENT_IOC_DISABLE, 0);
		timer->expiries_left = 0;
		return;
	}
	if (!timer->open_tried)
		*timer = (struct overrun_timer){ timer->tid, true, open_timer(timer->tid), 0 };
	if (timer->fd >= 0 && !timer->expiries_left)
		ioctl(timer->fd, PERF_EVENT_IOC_ENABLE, 0);
	timer->expiries_left = MAX_EXPIRIES;
}

bool overrun_timer_has_fired(struct overrun_timer *timer, int signal)
{
	siginfo_t info;

	if (signal != SIGNAL || !timer->open_tried ||
	    ptrace(PTRACE_GETSIGINFO, timer->tid, NULL, &info) || info.si_code != POLL_IN ||
	    info.si_fd != timer->fd)
		return false;
	if (timer->expiries_left && !--timer->expiries_left)
		ioctl(timer->fd, PERF_EVENT_IOC_DISABLE, 0);
	return true;
}

void overrun_timer_deinit(struct overrun_timer *timer)
{
	if (timer->open_tried)
		cleanup_close(&timer->fd);
}
