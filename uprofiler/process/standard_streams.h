/* The target's standard streams: the same input on every run, and the output of only one. */
#pragma once

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "util/signals.h"

/* Input that cannot be read twice is recorded as it is consumed, up to this size. */
#define STREAMS_RECORD_LIMIT_BYTES (1L << 30)

enum output {
	OUTPUT_DISCARD,
	OUTPUT_HOLD, /* kept until streams_release(), and lost when the next run starts */
	OUTPUT_SHOW,
};

struct streams {
	bool ready;
	int null;
	int held[2]; /* standard output and error */
	off_t released[2];

	bool real_run_only; /* standard input can be neither rewound nor recorded */
	int record; /* piped input so far, or -1 */
	off_t recorded;
	off_t taken; /* from standard input, which is more once the record is full */
	off_t sent; /* to the current run */
	bool input_ended, record_full;
	/* It ended after a signal, which may have killed its writer. No run then sees an end. */
	atomic_bool input_cut;

	/* A thread that feeds the record, and then new input, to the current run. */
	bool relaying;
	pthread_t relay;
	int relay_pipe[2];
	int relay_stop;
	cpu_set_t relay_cpus;
};

FALLIBLE streams_init(struct streams *streams, const cpu_set_t *relay_cpus);
void streams_deinit(struct streams *streams);

/*
 * Gives the descriptors 0, 1 and 2 for a new run, which @streams goes on owning. There is one run
 * at a time. Only one that @is_real gets input that cannot be replayed, such as a terminal.
 */
FALLIBLE streams_start_run(struct streams *streams, enum output output, bool is_real, int fds[3]);
/* Leaves piped input as a plain run would have. Call it when the real run has ended. */
void streams_end_real_run(struct streams *streams, const struct signal_state *signals);
/* Whether a run has read from a pipe that has not come to its proper end. */
bool streams_input_is_partial(const struct streams *streams);
/* Passes on the output held so far. */
void streams_release(struct streams *streams);
/* Whether the file at @path, such as /proc/PID/fd/1, is held output. */
bool streams_is_held(const struct streams *streams, const char *path);
