/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel engine of the memory benchmarks. */
#ifndef KPROFILER_BENCH_H
#define KPROFILER_BENCH_H

#include "buffer.h"

int bench_init(void);
void bench_exit(void);

/* @find_buffer gives a reference on the buffer of a file, or NULL. */
int bench_serve(struct kprofiler_bench __user *user, struct buffer *(*find_buffer)(int fd));

#endif
