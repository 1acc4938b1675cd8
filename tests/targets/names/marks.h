/* Each function of these programs touches a page of its own, which shows that it was the one. */
#pragma once

#define LARGEST_PAGE 65536
#define KEPT __attribute__((noinline, used))

extern volatile char marks[16 * LARGEST_PAGE];
extern long mark_stride;

#define DEFINE_MARKS                                                                   \
	__attribute__((aligned(LARGEST_PAGE))) volatile char marks[16 * LARGEST_PAGE]; \
	long mark_stride

static inline __attribute__((always_inline)) void mark(int page)
{
	marks[page * mark_stride] = 1;
	asm volatile("");
}
