#include "process/standard_streams.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "util/clock.h"
#include "util/file.h"
#include "util/signals.h"

#define CHUNK_BYTES 65536
/* The bounds of the exponential backoff between checks of whether the run has read its input. */
#define MIN_POLL_NS (20 * NS_PER_US)
#define MAX_POLL_NS (50 * NS_PER_MS)

/* Waits for @events on @fd. Returns false when the relay is to stop, or has no reader left. */
static bool await(const struct streams *streams, int fd, short events)
{
	struct pollfd fds[] = { { fd, events, 0 },
				{ streams->relay_stop, POLLIN, 0 },
				{ streams->relay_pipe[1], 0, 0 } };

	return poll(fds, ARRAY_SIZE(fds), -1) > 0 && !fds[1].revents && !fds[2].revents;
}

static bool feed(struct streams *streams, const char *data, size_t bytes)
{
	while (bytes && await(streams, streams->relay_pipe[1], POLLOUT)) {
		ssize_t put = write(streams->relay_pipe[1], data, bytes);

		if (put < 0 && errno != EAGAIN)
			return false;
		if (put > 0) {
			data += put;
			bytes -= put;
			streams->sent += put;
		}
	}
	return !bytes;
}

/* Moves up to @bytes from bbprof's standard input into the record, and into @chunk. */
static ssize_t take_input(struct streams *streams, char *chunk, size_t bytes)
{
	ssize_t got;

	do {
		if (streams->input_ended || !await(streams, STDIN_FILENO, POLLIN))
			return 0;
		got = read(STDIN_FILENO, chunk, bytes);
	} while (got < 0 && errno == EAGAIN);

	streams->input_cut = got <= 0 && signals_interrupt_is_pending();
	streams->taken += MAX(got, 0);
	if (got <= 0)
		streams->input_ended = true;
	else if (!streams->record_full && streams->recorded + got <= STREAMS_RECORD_LIMIT_BYTES &&
		 file_write_all(streams->record, chunk, got))
		streams->recorded += got;
	else
		streams->record_full = true;
	return got;
}

/* Waits until the run has read all that it was sent. No event announces that, so this polls. */
static bool await_empty_pipe(const struct streams *streams)
{
	struct pollfd fds[] = { { streams->relay_stop, POLLIN, 0 },
				{ streams->relay_pipe[1], 0, 0 } };
	int unread = 0;

	for (uint64_t ns = MIN_POLL_NS; !ioctl(streams->relay_pipe[1], FIONREAD, &unread) && unread;
	     ns = MIN(ns + ns / 4, MAX_POLL_NS)) {
		struct timespec time = clock_timespec(ns);

		if (ppoll(fds, ARRAY_SIZE(fds), &time, NULL) > 0)
			return false;
	}
	return true;
}

/*
 * Passes new input to the run. Input that the run does not read must stay for the next command, as
 * in a shell's "while read" loop. So tee() copies it, and it is consumed only once the run has read
 * it.
 */
static bool pass_new_input(struct streams *streams, char *chunk)
{
	if (streams->input_ended || !await_empty_pipe(streams) ||
	    !await(streams, STDIN_FILENO, POLLIN))
		return false;

	ssize_t got = tee(STDIN_FILENO, streams->relay_pipe[1], CHUNK_BYTES, SPLICE_F_NONBLOCK);

	/* The input has ended, or it is a socket, which tee() does not support. */
	if (got <= 0) {
		got = take_input(streams, chunk, CHUNK_BYTES);
		return got > 0 && feed(streams, chunk, got);
	}
	streams->sent += got;
	return await_empty_pipe(streams) && take_input(streams, chunk, got) > 0;
}

/* Feeds the run the rest of the record, and then new input. */
static void copy_input(struct streams *streams, char *chunk)
{
	while (streams->sent < streams->recorded) {
		ssize_t got = pread(streams->record, chunk, CHUNK_BYTES, streams->sent);

		if (got <= 0 || !feed(streams, chunk, got))
			return;
	}
	while (pass_new_input(streams, chunk))
		;
	if (streams->input_ended && !streams->input_cut)
		cleanup_close(&streams->relay_pipe[1]);
}

static void *relay(void *argument)
{
	struct streams *streams = argument;
	char chunk[CHUNK_BYTES];

	sched_setaffinity(0, sizeof(streams->relay_cpus), &streams->relay_cpus);
	copy_input(streams, chunk);
	return NULL;
}

static void join_relay(struct streams *streams)
{
	if (!streams->relaying)
		return;
	eventfd_write(streams->relay_stop, 1);
	pthread_join(streams->relay, NULL);
	streams->relaying = false;
	cleanup_close(&streams->relay_stop);
}

static void stop_relay(struct streams *streams)
{
	join_relay(streams);
	cleanup_close(&streams->relay_pipe[0]);
	cleanup_close(&streams->relay_pipe[1]);
	cleanup_close(&streams->relay_stop);
}

static struct error *start_relay(struct streams *streams)
{
	sigset_t all, old;

	stop_relay(streams);
	streams->sent = 0;
	if (streams->record_full)
		return error_new(
			STATUS_USAGE, "save it to a file, and redirect from that",
			"standard input is a pipe with more than the %ld MiB that can be replayed",
			STREAMS_RECORD_LIMIT_BYTES >> 20);
	streams->relay_stop = eventfd(0, EFD_CLOEXEC);
	if (streams->relay_stop < 0 || pipe2(streams->relay_pipe, O_CLOEXEC) ||
	    fcntl(streams->relay_pipe[1], F_SETFL, O_NONBLOCK))
		return error_system("cannot make a pipe for the target's input");

	/* Signals belong to the tracer's thread. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	errno = pthread_create(&streams->relay, NULL, relay, streams);
	streams->relaying = !errno;
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	return streams->relaying ? NULL : error_system("cannot start a thread");
}

struct error *streams_init(struct streams *streams, const cpu_set_t *relay_cpus)
{
	struct stat input;

	*streams = (struct streams){
		.ready = true,
		.null = open("/dev/null", O_RDWR | O_CLOEXEC),
		.held = { -1, -1 },
		.record = -1,
		.relay_pipe = { -1, -1 },
		.relay_stop = -1,
		.relay_cpus = *relay_cpus,
	};
	if (streams->null < 0 || fstat(STDIN_FILENO, &input))
		return error_system("cannot set up the target's input");
	if (!S_ISFIFO(input.st_mode) && !S_ISSOCK(input.st_mode)) {
		streams->real_run_only = lseek(STDIN_FILENO, 0, SEEK_CUR) < 0;
		return NULL;
	}
	streams->record = memfd_create("bbprof-input", MFD_CLOEXEC);
	return streams->record < 0 ? error_system("cannot record standard input") : NULL;
}

static void drop_held(struct streams *streams)
{
	for (int i = 0; i < 2; i++) {
		cleanup_close(&streams->held[i]);
		streams->released[i] = 0;
	}
}

void streams_deinit(struct streams *streams)
{
	if (!streams->ready)
		return;
	stop_relay(streams);
	drop_held(streams);
	cleanup_close(&streams->record);
	cleanup_close(&streams->null);
}

static struct error *hold_output(struct streams *streams, int stream, int *fd)
{
	*fd = streams->held[stream] = memfd_create("bbprof-output", MFD_CLOEXEC);
	if (*fd < 0 || fcntl(*fd, F_SETFL, O_APPEND))
		return error_system("cannot buffer the target's output");
	return NULL;
}

struct error *streams_start_run(struct streams *streams, enum output output, bool is_real,
				int fds[3])
{
	if (streams->record >= 0) {
		TRY(start_relay(streams));
		fds[0] = streams->relay_pipe[0];
	} else {
		fds[0] = streams->real_run_only && !is_real ? streams->null : STDIN_FILENO;
	}

	drop_held(streams);
	fds[1] = output == OUTPUT_SHOW ? STDOUT_FILENO : streams->null;
	fds[2] = output == OUTPUT_SHOW ? STDERR_FILENO : streams->null;
	if (output != OUTPUT_HOLD)
		return NULL;
	TRY(hold_output(streams, 0, &fds[1]));
	fds[2] = fds[1];
	/* If both streams go to the same place, they share one buffer, which keeps their order. */
	return file_is_same("/proc/self/fd/1", "/proc/self/fd/2") ?
		       NULL :
		       hold_output(streams, 1, &fds[2]);
}

void streams_end_real_run(struct streams *streams, const struct signal_state *signals)
{
	char chunk[CHUNK_BYTES];
	int unread = 0;

	if (!streams->relaying)
		return;
	join_relay(streams);
	ioctl(streams->relay_pipe[0], FIONREAD, &unread);
	cleanup_close(&streams->relay_pipe[0]);

	struct pollfd no_reader = { streams->relay_pipe[1], 0, 0 };
	bool has_reader = no_reader.fd >= 0 && !poll(&no_reader, 1, 0);
	/* These bytes were only copied, and are still in bbprof's own standard input. */
	off_t used = streams->sent - (has_reader ? 0 : unread) - streams->taken;

	if (!has_reader)
		cleanup_close(&streams->relay_pipe[1]);
	if (used > 0)
		take_input(streams, chunk, used);
	if (!has_reader || streams->record_full || fork())
		return;
	/* A child of the program still has the pipe, so a process stays behind to feed it. */
	signals_restore(signals);
	dup2(streams->null, STDOUT_FILENO);
	dup2(streams->null, STDERR_FILENO);
	copy_input(streams, chunk);
	_exit(0);
}

bool streams_input_is_partial(const struct streams *streams)
{
	return streams->input_cut || (streams->recorded && !streams->input_ended);
}

void streams_release(struct streams *streams)
{
	char chunk[CHUNK_BYTES];
	ssize_t got;

	for (int i = 0; streams->ready && i < 2; i++) {
		while (streams->held[i] >= 0 &&
		       (got = pread(streams->held[i], chunk, sizeof(chunk), streams->released[i])) >
			       0 &&
		       file_write_all(STDOUT_FILENO + i, chunk, got))
			streams->released[i] += got;
	}
}

bool streams_is_held(const struct streams *streams, const char *path)
{
	for (int i = 0; i < 2; i++) {
		AUTO_FREE char *held = xasprintf("/proc/self/fd/%d", streams->held[i]);

		if (file_is_same(held, path))
			return true;
	}
	return false;
}
