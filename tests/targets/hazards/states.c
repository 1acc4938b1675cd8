/* states HAZARD: the thread that calls the function is in an unusual state. */
#include <linux/sched.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include "hazard.h"

static ucontext_t scheduler, fiber;
static char fiber_stack[1 << 18];
static int key = -1;

MEASURED static void work(void)
{
	if (is("yield"))
		CHECK(!swapcontext(&fiber, &scheduler));
	if (key >= 0)
		CHECK(!pkey_set(key, 0));
	touch(inside);
}

static void run_on_fiber(void)
{
	CHECK(!getcontext(&fiber));
	fiber.uc_stack = (stack_t){ .ss_sp = fiber_stack, .ss_size = sizeof(fiber_stack) };
	fiber.uc_link = &scheduler;
	makecontext(&fiber, work, 0);
	do {
		CHECK(!swapcontext(&scheduler, &fiber));
	} while (!inside[0]);
}

/* Exits with status 7 if that is refused. */
static void go_under_deadline(void)
{
	struct {
		uint32_t size, policy;
		uint64_t flags, priorities, runtime_ns, deadline_ns, period_ns;
	} attr = { sizeof(attr), SCHED_DEADLINE, 0, 0, 4000000, 10000000, 10000000 };

	if (syscall(SYS_sched_setattr, 0, &attr, 0))
		exit(7);
}

/* Without protection keys the key is -1, which leaves the memory open. */
static void lock_memory(void)
{
	key = pkey_alloc(0, PKEY_DISABLE_ACCESS);
	CHECK(!syscall(SYS_pkey_mprotect, inside, sizeof(inside), PROT_READ | PROT_WRITE, key) ||
	      key < 0);
}

int main(int argc, char **argv)
{
	hazard = argv[argc - 1];
	/* No extra run may call unshare(), so the run that does becomes the real one. */
	if (is("real-deadline"))
		syscall(SYS_unshare, 0);
	if (is("deadline") || is("real-deadline"))
		go_under_deadline();
	if (is("key"))
		lock_memory();
	if (is("fiber") || is("yield"))
		run_on_fiber();
	else
		work();
	return all_is_well();
}
