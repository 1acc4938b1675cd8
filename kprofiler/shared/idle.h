/* SPDX-License-Identifier: GPL-2.0 OR MIT-0 */
/* The idle instructions of voluntary throttling. It needs no other header. */
#ifndef BBPROF_IDLE_H
#define BBPROF_IDLE_H

static inline unsigned long bbprof_idle_once(unsigned long chain)
{
	chain += chain;
	__asm__ __volatile__("" : "+r"(chain));
	return chain;
}

/*
 * Each instruction needs the result of the one before, and so takes one cycle on any core. NOPs go
 * several at a time, at a pace that depends on the core's other thread. Pass the result to the
 * next call, or the two would overlap.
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
