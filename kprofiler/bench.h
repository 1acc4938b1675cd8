/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel engine of "bbprof membench", which runs the access loops with interrupts off. */
#ifndef KPROFILER_BENCH_H
#define KPROFILER_BENCH_H

#include "buffer.h"

int bench_init(void);
void bench_exit(void);

/* Handles KPROFILER_IOC_BENCH. @find_buffer returns a reference on the buffer of @fd, or NULL. */
int bench_ioctl(struct kprofiler_bench __user *user, struct buffer *(*find_buffer)(int fd));

#endif
