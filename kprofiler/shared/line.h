/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * What is done to one line, for each architecture.
 *
 * The vector registers keep their values from one asm statement to the next, so a file that uses
 * these is compiled with general registers only. Between line_begin() and line_end() one register
 * holds all ones: a write stores it, as some cores skip stores of zeroes, and a modify subtracts
 * it.
 */
#ifndef KPROFILER_LINE_H
#define KPROFILER_LINE_H

#include "../kprofiler.h"
#include "portable.h"

struct line {
	__u64 words[KPROFILER_LINE_BYTES / sizeof(__u64)];
};

struct line_features {
	enum kprofiler_vectors widest;
	bool streaming_loads, zeroing, weak_flush;
};

#ifdef __x86_64__
#include "line_x86.h"
#else
#include "line_arm64.h"
#endif

#endif
