/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Instructions that access one cache line, for each architecture.
 *
 * The vector registers carry values from one asm statement to the next, so a file that uses these
 * functions must be compiled with general registers only. Between line_begin() and line_end(), one
 * register holds all ones. A write stores that value, because some cores skip stores of zeroes, and
 * a modify subtracts it.
 */
#ifndef KPROFILER_LINE_H
#define KPROFILER_LINE_H

#include "../kprofiler.h"
#include "portable.h"

struct line {
	__u64 words[KPROFILER_LINE_BYTES / sizeof(__u64)];
};

/* The optional instructions that this processor has. */
struct line_features {
	enum kprofiler_vectors widest;
	bool streaming_loads; /* non-temporal loads */
	bool zeroing; /* clzero or dc zva, on exactly one line */
	bool weak_flush; /* a weakly ordered flush, such as clflushopt */
};

#ifdef __x86_64__
#include "line_x86.h"
#else
#include "line_arm64.h"
#endif

#endif
