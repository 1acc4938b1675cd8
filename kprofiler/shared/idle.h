/* SPDX-License-Identifier: GPL-2.0 OR MIT-0 */
/* The idle loop with which a program throttles itself. This header depends on no other. */
#ifndef BBPROF_IDLE_H
#define BBPROF_IDLE_H

static inline unsigned long bbprof_idle_once(unsigned long chain)
{
	chain += chain;
	__asm__ __volatile__("" : "+r"(chain));
	return chain;
}

/*
 * Executes @count dependent additions, each of which takes one cycle on any core. NOPs would not
 * do: several retire per cycle, at a rate that depends on the SMT sibling. Pass the result as
 * @chain to the next call, or the two calls would overlap in the pipeline.
 */
static inline unsigned long bbprof_idle(unsigned long chain, unsigned long count)
{
	for (; count >= 8; count -= 8) {
		chain = bbprof_idle_once(bbprof_idle_once(chain));
		chain = bbprof_idle_once(bbprof_idle_once(chain));
		chain = bbprof_idle_once(bbprof_idle_once(chain));
		chain = bbprof_idle_once(bbprof_idle_once(chain));
	}
	for (; count; count--)
		chain = bbprof_idle_once(chain);
	return chain;
}

#endif
