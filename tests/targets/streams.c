/*
 * Makes system calls that a ptrace stop could cut short, on several threads, until SIGTERM. It
 * aborts unless each does what it does without a tracer. Like the service, it counts its progress
 * in the file "calls". With the argument "stalled", one more thread is stuck in a write.
 */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "target.h"

/* This is more than a pipe or a socket holds, so each transfer blocks part way. */
#define BYTES (1 << 19)
#define PIECE_BYTES (1 << 14)

static unsigned char data[BYTES];
static uint64_t *calls;
static int pipe_ends[2], socket_ends[2];
static pthread_barrier_t started;

static void *write_stream(void *fd)
{
	for (pthread_barrier_wait(&started);;)
		CHECK(write(*(int *)fd, data, BYTES) == BYTES);
	return NULL;
}

static void *read_pipe(void *fd)
{
	unsigned char piece[PIECE_BYTES];

	pthread_barrier_wait(&started);
	for (size_t at = 0;; at %= BYTES) {
		ssize_t got = read(*(int *)fd, piece,
				   BYTES - at < sizeof(piece) ? BYTES - at : sizeof(piece));

		CHECK(got > 0 && !memcmp(piece, data + at, got));
		at += got;
		usleep(50);
	}
	return NULL;
}

static void *read_socket(void *fd)
{
	static unsigned char whole[BYTES];

	for (pthread_barrier_wait(&started);; usleep(500)) {
		CHECK(recv(*(int *)fd, whole, BYTES, MSG_WAITALL) == BYTES);
		CHECK(!memcmp(whole, data, BYTES));
		__atomic_add_fetch(calls, 1, __ATOMIC_RELAXED);
	}
	return NULL;
}

static void *wait_for_nothing(void *timeout_ms)
{
	int poller = epoll_create1(0);
	struct epoll_event event;

	for (pthread_barrier_wait(&started);;)
		CHECK(!epoll_wait(poller, &event, 1, *(int *)timeout_ms));
	return NULL;
}

static void start(void *(*function)(void *), int *argument)
{
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, function, argument));
}

int main(int argc, char **argv)
{
	static int short_ms = 1, for_ever = -1, unread_ends[2];
	bool stalls = is(argv[argc - 1], "stalled");
	int fd = open("calls", O_RDWR | O_CREAT | O_TRUNC, 0666);
	sigset_t term;

	CHECK(!ftruncate(fd, sizeof(*calls)));
	calls = mmap(NULL, sizeof(*calls), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	CHECK(calls != MAP_FAILED && !pipe(pipe_ends) && !pipe(unread_ends));
	CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, socket_ends));
	for (size_t i = 0; i < BYTES; i++)
		data[i] = (unsigned char)(i % 251);
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	sigemptyset(&term);
	sigaddset(&term, SIGTERM);
	sigprocmask(SIG_BLOCK, &term, NULL);
	pthread_barrier_init(&started, NULL, 7 + stalls);
	start(write_stream, &pipe_ends[1]);
	start(read_pipe, &pipe_ends[0]);
	start(write_stream, &socket_ends[1]);
	start(read_socket, &socket_ends[0]);
	start(wait_for_nothing, &short_ms);
	start(wait_for_nothing, &for_ever);
	if (stalls)
		start(write_stream, &unread_ends[1]);
	pthread_barrier_wait(&started);
	CHECK(write(STDOUT_FILENO, "ready\n", 6) == 6);
	CHECK(sigwaitinfo(&term, NULL) == SIGTERM);
	return 0;
}
