/* Implements voluntary throttling of the code in regions. One setting applies to the process. */
#include <errno.h>
#include <stdlib.h>
#include <sys/auxv.h>

#include "bbprof/idle.h"
#include "bbprof/throttle.h"
#include "runtime.h"

RT_THREAD_LOCAL int64_t bbprof_rt_credit;
struct bbprof_throttle rt_throttle;

static RT_THREAD_LOCAL unsigned long idle_chain;

void bbprof_rt_throttle(uint64_t accesses, uint64_t idles, uint64_t whole_program)
{
	struct bbprof_throttle throttle = { accesses, idles }, chosen;
	int saved = errno;

	if (!getauxval(AT_SECURE) &&
	    bbprof_throttle_parse(getenv(BBPROF_THROTTLE_VARIABLE), &chosen) && chosen.accesses)
		throttle = chosen;
	rt_throttle = throttle;
	if (!whole_program)
		rt_enable_regions();
	errno = saved;
}

/*
 * Runs C idle instructions for every A accesses that it takes to bring the credit back to 0 or
 * more. The access that is about to be made has already been deducted, and is the first of the next
 * A.
 */
void bbprof_rt_idle(void)
{
	uint64_t accesses = rt_throttle.accesses ?: 1;
	uint64_t pauses = ((uint64_t)-bbprof_rt_credit + accesses - 1) / accesses;

	bbprof_rt_credit += (int64_t)(pauses * accesses);
	idle_chain = bbprof_idle(idle_chain, pauses * rt_throttle.idles);
}

void rt_throttle_spend(uint64_t bytes)
{
	if (!rt_throttle.idles)
		return;
	bbprof_rt_credit -= (int64_t)((bytes + RT_LINE_BYTES - 1) / RT_LINE_BYTES);
	if (bbprof_rt_credit < 0)
		bbprof_rt_idle();
}
