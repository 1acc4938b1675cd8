/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Provides kernel helpers in user space, for the files built into both the module and bbprof. */
#ifndef KPROFILER_PORTABLE_H
#define KPROFILER_PORTABLE_H

#include <linux/types.h>

#ifdef __KERNEL__
#include <linux/atomic.h>
#include <linux/compiler.h>
#include <linux/errno.h>
#include <linux/minmax.h>
#include <linux/string.h>
#else
#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/param.h>

#define noinline __attribute__((__noinline__))
#define __aligned(bytes) __attribute__((__aligned__(bytes)))
#define min_t(type, a, b) MIN((type)(a), (type)(b))
#define atomic_t atomic_int
#define atomic_read(counter) atomic_load_explicit(counter, memory_order_relaxed)
#define atomic_set(counter, value) atomic_store_explicit(counter, value, memory_order_relaxed)
#define atomic_dec(counter) atomic_fetch_sub_explicit(counter, 1, memory_order_relaxed)
#endif

#endif
