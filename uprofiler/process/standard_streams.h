/*
 * Provides the target's standard streams: every run gets the same input, and only one run's output
 * is shown.
 */
#pragma once

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "util/signals.h"

/* Limits the recording of piped input, which is kept in memory to be replayed to later runs. */
#define STREAMS_RECORD_LIMIT_BYTES (1L << 30)

enum output {
	OUTPUT_DISCARD,
	OUTPUT_HOLD, /* kept until streams_release(), and lost when the next run starts */
	OUTPUT_SHOW,
};

struct streams {
	bool ready;
	int null; /* descriptor of /dev/null */
	int held[2]; /* memfds that buffer standard output and error, or -1 */
	off_t released[2]; /* bytes of each buffer that have been shown */

	bool real_run_only; /* standard input can be neither rewound nor recorded */
	int record; /* memfd with the piped input so far, or -1 */
	off_t recorded; /* bytes in the record */
	off_t taken; /* bytes read from standard input; exceeds @recorded once the record is full */
	off_t sent; /* bytes sent to the current run */
	bool input_ended, record_full;
	/*
	 * The input ended after a signal, which may have killed its writer. No run gets EOF then.
	 */
	atomic_bool input_cut;

	/* The relay is a thread that feeds the record, and then new input, to the current run. */
	bool relaying;
	pthread_t relay;
	int relay_pipe[2];
	int relay_stop; /* eventfd that tells the relay to stop */
	cpu_set_t relay_cpus;
};

FALLIBLE streams_init(struct streams *streams, const cpu_set_t *relay_cpus);
void streams_deinit(struct streams *streams);

/*
 * Fills @fds with the descriptors 0, 1 and 2 for a new run. @streams still owns them, and serves
 * one run at a time. Only a run that @is_real gets input that cannot be replayed, such as a
 * terminal.
 */
FALLIBLE streams_start_run(struct streams *streams, enum output output, bool is_real, int fds[3]);
/* Consumes as much piped input as a run without bbprof would have. Call it after the real run. */
void streams_end_real_run(struct streams *streams, const struct signal_state *signals);
/* Returns whether piped input was cut off by a signal, or has been read only in part. */
bool streams_input_is_partial(const struct streams *streams);
/* Writes the output that has been held so far to bbprof's own standard output and error. */
void streams_release(struct streams *streams);
/* Returns whether the file at @path, such as /proc/PID/fd/1, is a buffer of held output. */
bool streams_is_held(const struct streams *streams, const char *path);
