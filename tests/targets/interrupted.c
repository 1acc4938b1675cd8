/*
 * interrupted MODE: makes system calls that a ptrace stop could cut short, and exits with 0 only if
 * each did what it does without a tracer. A child sends it a signal that it ignores all the while.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>

#include "target.h"

#define BYTES (4 << 20)
#define THIRD (BYTES / 3)

static unsigned char data[BYTES];

MEASURED static void work(void)
{
	spin(1000);
}

static pid_t send_signals(int signal)
{
	pid_t parent = getpid(), child = fork();

	if (child)
		return child;
	prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
	while (!usleep(2000) && !kill(parent, signal))
		;
	_exit(0);
}

static void stop_signals(pid_t sender)
{
	kill(sender, SIGKILL);
	CHECK(TEMP_FAILURE_RETRY(waitpid(sender, NULL, 0)) == sender);
}

static void fill(void)
{
	for (size_t i = 0; i < BYTES; i++)
		data[i] = (unsigned char)(i % 251);
}

/* Reads slowly, and checks that no byte is lost or repeated. */
static void read_all(int fd, size_t expected)
{
	size_t count = 0;

	for (ssize_t got; !usleep(300) && (got = read(fd, data, 1 << 16)) > 0;) {
		for (ssize_t i = 0; i < got; i++)
			CHECK(data[i] == count++ % BYTES % 251);
	}
	CHECK(count == expected);
}

static void write_all(int fd, bool is_socket)
{
	struct iovec parts[] = { { data, THIRD }, { data, 0 }, { data + THIRD, BYTES - THIRD } };

	fill();
	CHECK((is_socket ? send(fd, data, BYTES, 0) : write(fd, data, BYTES)) == BYTES);
	CHECK((is_socket ? sendmsg(fd, &(struct msghdr){ .msg_iov = parts, .msg_iovlen = 3 }, 0) :
			   writev(fd, parts, 3)) == BYTES);

	int file = memfd_create("data", 0);

	CHECK(write(file, data, BYTES) == BYTES);
	CHECK((is_socket ? sendfile(fd, file, &(off_t){ 0 }, BYTES) :
			   pwritev2(fd, parts, 3, -1, 0)) == BYTES);
}

static void transfer(bool is_socket)
{
	int ends[2], status;

	CHECK(is_socket ? !socketpair(AF_UNIX, SOCK_STREAM, 0, ends) : !pipe(ends));

	pid_t reader = fork();

	close(ends[!reader]);
	if (!reader) {
		if (is_socket) {
			pid_t sender = send_signals(SIGWINCH);

			CHECK(recv(ends[0], data, BYTES, MSG_WAITALL) == BYTES);
			stop_signals(sender);
		}
		read_all(ends[0], (size_t)(is_socket ? 2 : 3) * BYTES);
		_exit(0);
	}
	write_all(ends[1], is_socket);
	close(ends[1]);
	CHECK(waitpid(reader, &status, 0) == reader && !status);
}

static void read_generated_bytes(void)
{
	int zero = open("/dev/zero", O_RDONLY);

	/* A stop lands in few of these reads, unless the machine is slow. */
	for (time_t end = time(NULL) + 2, i = 0; i < 70 && time(NULL) < end; i++) {
		CHECK(read(zero, data, BYTES) == BYTES);
		CHECK(pread(zero, data, BYTES, 0) == BYTES);
		CHECK(readv(zero, &(struct iovec){ data, BYTES }, 1) == BYTES);
	}
	for (int i = 0; i < 3; i++)
		CHECK(getrandom(data, BYTES / 16, 0) == BYTES / 16);
}

/* If each signal started the timeouts anew, these would never end. */
static void time_out(void)
{
	struct epoll_event event;
	struct timeval timeout = { 0, 100000 };
	sigset_t none;
	int ends[2];

	CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
	CHECK(recv(ends[0], data, 1, 0) < 0 && errno == EAGAIN);
	sigemptyset(&none);
	CHECK(epoll_wait(epoll_create1(0), &event, 1, 100) == 0);
	CHECK(sigtimedwait(&none, NULL, &(struct timespec){ 0, 100000000 }) < 0 && errno == EAGAIN);
}

static void on_signal(int signal)
{
	(void)signal;
}

/* A signal with a handler must still end these calls. */
static void be_interrupted(void)
{
	struct epoll_event event;
	int ends[2];

	CHECK(!pipe(ends));
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal }, NULL);

	pid_t sender = send_signals(SIGUSR1);
	ssize_t room = fcntl(ends[1], F_GETPIPE_SZ);

	CHECK(epoll_wait(epoll_create1(0), &event, 1, -1) < 0 && errno == EINTR);
	CHECK(write(ends[1], data, BYTES) == room);
	stop_signals(sender);
}

int main(int argc, char **argv)
{
	pid_t sender = is(argv[argc - 1], "quiet") ? 0 : send_signals(SIGWINCH);

	transfer(false);
	transfer(true);
	read_generated_bytes();
	time_out();
	be_interrupted();
	if (sender)
		stop_signals(sender);
	work();
	return 0;
}
