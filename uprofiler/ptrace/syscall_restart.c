#include "ptrace/syscall_restart.h"

#include <errno.h>
#include <limits.h>
#include <linux/major.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/time.h>

#include "ptrace/remote_call.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/proc.h"

/* A syscall-exit stop shows this code for a call that the kernel would restart. */
#define ERESTARTSYS 512

/* A system call that fails with EINTR even if no handler runs (signal(7)), without any effect. */
struct wait_call {
	long number;
	int timeout_argument; /* index of the timeout argument, or 0 if there is none */
	bool in_ms; /* the timeout is in milliseconds, and not a pointer to a struct timespec */
};

/* clang-format off */
static const struct wait_call wait_calls[] = {
#ifdef SYS_epoll_wait
	{ SYS_epoll_wait, 3, true },
#endif
#ifdef SYS_epoll_pwait2
	{ SYS_epoll_pwait2, 3, false },
#endif
	{ SYS_epoll_pwait, 3, true }, { SYS_rt_sigtimedwait, 2, false },
	{ SYS_semtimedop, 3, false }, { SYS_io_getevents, 4, false },
	{ .number = SYS_semop }, { .number = SYS_io_uring_enter }, { .number = SYS_read },
	{ .number = SYS_readv }, { .number = SYS_write }, { .number = SYS_writev },
	{ .number = SYS_accept }, { .number = SYS_accept4 }, { .number = SYS_recvfrom },
	{ .number = SYS_recvmsg }, { .number = SYS_recvmmsg }, { .number = SYS_sendto },
	{ .number = SYS_sendmsg },
};
/* clang-format on */

static const struct wait_call *find_wait_call(long number)
{
	for (size_t i = 0; i < ARRAY_SIZE(wait_calls); i++) {
		if (wait_calls[i].number == number)
			return &wait_calls[i];
	}
	return NULL;
}

/* Returns the same wait, with its timeout reduced by the time that has passed since @start_ns. */
static struct syscall rest_of_wait(pid_t tid, struct syscall call, uint64_t start_ns,
				   const struct regs *regs)
{
	const struct wait_call *wait = find_wait_call(call.number);
	uint64_t *timeout = &call.args[wait->timeout_argument];
	uint64_t passed_ns = clock_now_ns() - start_ns;
	struct timespec time;

	if (wait->in_ms && (int)*timeout > 0)
		*timeout = (int)*timeout - MIN(passed_ns / NS_PER_MS, (uint64_t)(int)*timeout);
	if (wait->in_ms || !wait->timeout_argument ||
	    !proc_read_memory(tid, *timeout, &time, sizeof(time)) || time.tv_sec > INT_MAX)
		return call;

	uint64_t whole_ns = time.tv_sec * NS_PER_S + time.tv_nsec;

	time = clock_timespec(whole_ns - MIN(passed_ns, whole_ns));
	if (proc_write_memory(tid, remote_spare_stack(regs), &time, sizeof(time)))
		*timeout = remote_spare_stack(regs);
	return call;
}

/* Returns the rest of the iovec entry that holds byte @done, or an empty one if all is done. */
static struct iovec rest_of_vector(pid_t tid, remote_addr vector, uint64_t count, uint64_t done)
{
	struct iovec parts[IOV_MAX];

	if (count > IOV_MAX || !proc_read_memory(tid, vector, parts, count * sizeof(*parts)))
		count = 0;
	for (size_t i = 0; i < count; done -= parts[i++].iov_len) {
		if (done < parts[i].iov_len)
			return (struct iovec){ (char *)parts[i].iov_base + done,
					       parts[i].iov_len - done };
	}
	return (struct iovec){ 0 };
}

/*
 * Returns a call that moves the next part of a transfer whose first call->result bytes are done.
 * That part is empty if nothing is left, or if @call is not one that blocks until all is moved.
 */
static struct syscall rest_of_transfer(pid_t tid, const struct syscall *call)
{
	const uint64_t *args = call->args;
	uint64_t done = call->result, flags = args[3];
	struct iovec rest = { (char *)args[1] + done, args[2] - done };
	long number = call->number;
	struct msghdr message = { 0 };

	/* The kernel has advanced the offset itself. */
	if (number == SYS_sendfile)
		return (struct syscall){ number,
					 .args = { args[0], args[1], args[2], args[3] - done } };
	if (number == SYS_writev || (number == SYS_pwritev2 && !args[5])) {
		rest = rest_of_vector(tid, args[1], args[2], done);
		number = SYS_write;
	} else if (number == SYS_sendmsg || number == SYS_recvmsg) {
		proc_read_memory(tid, args[1], &message, sizeof(message));
		rest = rest_of_vector(tid, (uintptr_t)message.msg_iov, message.msg_iovlen, done);
		number = number == SYS_sendmsg ? SYS_sendto : SYS_recvfrom;
		flags = args[2];
	}
	if (number != SYS_write && number != SYS_sendto &&
	    !(number == SYS_recvfrom && (flags & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL))
		rest.iov_len = 0;
	return (struct syscall){ number, .args = { args[0], (uintptr_t)rest.iov_base, rest.iov_len,
						   flags } };
}

static bool has_more_to_transfer(pid_t tid, const struct syscall *call)
{
	return rest_of_transfer(tid, call).args[call->number == SYS_sendfile ? 3 : 2];
}

static struct stat stat_descriptor(pid_t tid, uint64_t fd)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/fd/%d", tid, (int)fd);
	struct stat file;

	return stat(path, &file) ? (struct stat){ 0 } : file;
}

/* Returns whether @fd is a byte stream, on which two short transfers equal one long one. */
static bool is_byte_stream(pid_t tid, uint64_t fd)
{
	struct stat file = stat_descriptor(tid, fd);
	unsigned int driver = major(file.st_rdev);

	if (S_ISSOCK(file.st_mode))
		return proc_socket_type(tid, (int)fd) == SOCK_STREAM;
	if (!S_ISCHR(file.st_mode))
		return S_ISFIFO(file.st_mode);

	AUTO_FREE char *class =
		xasprintf("/sys/dev/char/%u:%u/subsystem", driver, minor(file.st_rdev));

	return driver == UNIX98_PTY_SLAVE_MAJOR || file_is_same(class, "/sys/class/tty");
}

/* Returns whether @call is a short read of zeroes or random bytes. */
static bool is_short_generated_read(pid_t tid, const struct syscall *call)
{
	/* The kernel's MAX_RW_COUNT is a little above this, and no call moves more. */
	const int64_t max_bytes = INT_MAX - (1 << 16);
	struct stat file;

	if (call->result <= 0 || call->result > max_bytes)
		return false;
	if (call->number == SYS_getrandom)
		return (uint64_t)call->result < call->args[1];
	if (call->number == SYS_read || call->number == SYS_pread64 ?
		    (uint64_t)call->result == call->args[2] :
		    (call->number != SYS_readv && call->number != SYS_preadv &&
		     call->number != SYS_preadv2) ||
			    !rest_of_vector(tid, call->args[1], call->args[2], call->result)
				     .iov_len)
		return false;
	file = stat_descriptor(tid, call->args[0]);
	return device_is_stateless(&file);
}

/* Returns a call that reads the next part of such a read. The offset in the file does not matter.
 */
static struct syscall rest_of_generated_read(pid_t tid, const struct syscall *call)
{
	const uint64_t *args = call->args;
	uint64_t done = call->result;

	if (call->number == SYS_getrandom)
		return (struct syscall){ SYS_getrandom,
					 .args = { args[0] + done, args[1] - done, args[2] } };

	struct iovec rest = call->number == SYS_read || call->number == SYS_pread64 ?
				    (struct iovec){ (char *)args[1] + done, args[2] - done } :
				    rest_of_vector(tid, args[1], args[2], done);

	return (struct syscall){ SYS_read,
				 .args = { args[0], (uintptr_t)rest.iov_base, rest.iov_len } };
}

static bool is_interrupted(pid_t tid, const struct syscall *call)
{
	if (call->result == -EINTR)
		return find_wait_call(call->number);
	return is_short_generated_read(tid, call) ||
	       (call->result > 0 && has_more_to_transfer(tid, call) &&
		is_byte_stream(tid, call->args[0]));
}

/* Makes the thread return from the program's call with the result so far. */
static void return_from_call(const struct tracee *tracee, struct task *task)
{
	struct restarted_call *restarted = &task->restarted;
	struct regs regs;

	if (arch_get_regs(task->tid, &regs)) {
		arch_set_pc(&regs, restarted->return_pc);
		arch_set_syscall(&regs, &restarted->call);
		arch_set_syscall_result(&regs, restarted->call.result);
		arch_set_regs(task->tid, &regs);
	}
	if (restarted->is_partial)
		tracee_require_tracer(tracee, task, false);
	*restarted = (struct restarted_call){ 0 };
}

/* Sends the thread back to the system call instruction, to make the rest of the program's call. */
static void make_rest_of_call(const struct tracee *tracee, struct task *task)
{
	struct restarted_call *restarted = &task->restarted;
	struct syscall next = restarted->call;
	struct regs regs;

	if (!arch_get_regs(task->tid, &regs))
		return;
	restarted->return_pc = restarted->return_pc ?: arch_pc(&regs);
	if (next.result < 0) {
		next = rest_of_wait(task->tid, next, restarted->start_ns, &regs);
	} else {
		next = is_short_generated_read(task->tid, &next) ?
			       rest_of_generated_read(task->tid, &next) :
			       rest_of_transfer(task->tid, &next);
		/* Without the tracer, the program would take this part's size for the whole. */
		tracee_require_tracer(tracee, task, true);
		restarted->is_partial = true;
	}
	arch_set_pc(&regs, restarted->return_pc - ARCH_SYSCALL_BYTES);
	arch_set_syscall(&regs, &next);
	arch_set_regs(task->tid, &regs);
}

static void restart_if_interrupted(const struct tracee *tracee, struct task *task,
				   const struct syscall *call, uint64_t start_ns)
{
	if (!is_interrupted(task->tid, call))
		return;
	task->restarted = (struct restarted_call){ *call, .start_ns = start_ns };
	make_rest_of_call(tracee, task);
}

/*
 * Returns whether SO_RCVTIMEO or SO_SNDTIMEO has expired since the call began. A socket's timeout
 * is not an argument that could be reduced, so it is checked at each restart.
 */
static bool has_socket_timed_out(pid_t tid, const struct restarted_call *restarted)
{
	long number = restarted->call.number;
	bool sends = number == SYS_write || number == SYS_writev || number == SYS_sendto ||
		     number == SYS_sendmsg;
	AUTO_CLOSE int socket = find_wait_call(number)->timeout_argument || number == SYS_semop ?
					-1 :
					proc_copy_descriptor(tid, (int)restarted->call.args[0]);
	struct timeval timeout;

	return !getsockopt(socket, SOL_SOCKET, sends ? SO_SNDTIMEO : SO_RCVTIMEO, &timeout,
			   &(socklen_t){ sizeof(timeout) }) &&
	       timerisset(&timeout) &&
	       clock_now_ns() - restarted->start_ns >=
		       timeout.tv_sec * NS_PER_S + timeout.tv_usec * NS_PER_US;
}

void syscall_restart_at_exit(const struct tracee *tracee, struct task *task,
			     const struct syscall *call)
{
	struct restarted_call *restarted = &task->restarted;
	int64_t before = restarted->call.result;
	bool must_restart = call->result == -ERESTARTSYS || call->result == -EINTR;

	if (!restarted->return_pc) {
		restart_if_interrupted(tracee, task, call, task->syscall_start_ns);
		return;
	}
	/* An error after some bytes shows as a short transfer, as it does in the kernel. */
	if (!must_restart && restarted->is_partial)
		restarted->call.result += MAX(call->result, 0);
	else if (!must_restart)
		restarted->call.result = call->result;
	if (must_restart && before < 0 && has_socket_timed_out(task->tid, restarted)) {
		restarted->call.result = -EAGAIN;
		must_restart = false;
	}
	/* If a part has moved nothing, the transfer has ended for another reason. */
	if (must_restart ||
	    (restarted->call.result != before && is_interrupted(task->tid, &restarted->call)))
		make_rest_of_call(tracee, task);
	else
		return_from_call(tracee, task);
}

void syscall_restart_note_wait(struct task *task)
{
	AUTO_FREE char *text =
		ARCH_KEEPS_SYSCALL_ARGUMENTS ? NULL : file_read("/proc/%d/syscall", task->tid);
	struct noted_wait noted = { 0 };
	char *at = text;

	if (!text)
		return;
	noted.call.number = strtol(at, &at, 10);
	for (size_t i = 0; i < ARRAY_SIZE(noted.call.args); i++)
		noted.call.args[i] = strtoull(at, &at, 16);
	noted.sp = strtoull(at, &at, 16);
	noted.pc = strtoull(at, &at, 16);

	const struct wait_call *wait = noted.pc ? find_wait_call(noted.call.number) : NULL;

	/* The same code may later transfer data on another descriptor, so only pure waits count. */
	if (wait && (wait->timeout_argument || wait->number == SYS_semop))
		task->noted = noted;
}

/* Fills in @call if the thread is returning with EINTR from the wait that was noted. */
static bool is_in_noted_wait(const struct task *task, const struct regs *regs, struct syscall *call)
{
	if (arch_pc(regs) != task->noted.pc || arch_sp(regs) != task->noted.sp ||
	    arch_syscall_result(regs) != -EINTR ||
	    arch_argument(regs, 1) != task->noted.call.args[1])
		return false;
	*call = task->noted.call;
	call->result = -EINTR;
	for (int i = 2; i < (int)ARRAY_SIZE(call->args); i++)
		call->args[i] = arch_argument(regs, i);
	return true;
}

void syscall_restart_at_signal(const struct tracee *tracee, struct task *task, int signal)
{
	struct regs regs = { 0 };
	struct syscall call;

	if (!task->restarted.return_pc && arch_get_regs(task->tid, &regs) &&
	    (arch_interrupted_syscall(&regs, &call) || is_in_noted_wait(task, &regs, &call)))
		restart_if_interrupted(tracee, task, &call, clock_now_ns());
	if (task->restarted.return_pc && signal && proc_catches_signal(task->tid, signal))
		return_from_call(tracee, task);
}

void syscall_restart_before_detach(const struct task *task)
{
	struct regs regs;

	if (!task->restarted.return_pc || !arch_get_regs(task->tid, &regs))
		return;
	arch_set_syscall(&regs, &task->restarted.call);
	arch_set_regs(task->tid, &regs);
}
