// The ways out of a function. The second call comes from the same place, and returns.
#include <csetjmp>
#include <csignal>
#include <pthread.h>
#include <stdexcept>
#include <ucontext.h>

#include "hazard.h"

static sigjmp_buf outer, inner;
static ucontext_t context;
static volatile int cleanups, switched;

struct guard {
	~guard()
	{
		cleanups = cleanups + 1;
	}
};

MEASURED static int finish(int call)
{
	touch(call == 1 ? inside : after);
	return call;
}

MEASURED static void jump(sigjmp_buf to)
{
	siglongjmp(to, 1);
}

MEASURED static void throw_up()
{
	guard held;

	throw std::runtime_error("on purpose");
}

static void on_fault(int)
{
	siglongjmp(outer, 1);
}

MEASURED static void stay_inside()
{
	sigjmp_buf own;

	if (!sigsetjmp(inner, 1))
		jump(inner);
	if (!sigsetjmp(own, 0))
		jump(own);
	try {
		throw_up();
	} catch (const std::exception &) {
		CHECK(cleanups);
	}
}

extern "C" MEASURED int work(int call)
{
	if (is("caught"))
		stay_inside();
	if (is("tail") || is("caught") || call > 1)
		return finish(call);
	touch(inside);
	if (is("longjmp"))
		jump(outer);
	if (is("handler"))
		raise(SIGSEGV);
	if (is("exception"))
		throw_up();
	if (is("context")) {
		switched = call;
		setcontext(&context);
	}
	if (is("thread"))
		pthread_exit(nullptr);
	return call;
}

MEASURED static void *call_work(void *call)
{
	CHECK(!getcontext(&context));
	try {
		if (switched != *static_cast<int *>(call) && !sigsetjmp(outer, 1))
			CHECK(work(*static_cast<int *>(call)));
	} catch (const std::exception &) {
		CHECK(cleanups == 1);
	}
	return nullptr;
}

int main(int, char **argv)
{
	static char spare[1 << 16];
	stack_t stack = { spare, 0, sizeof(spare) };
	struct sigaction action = {};
	sigset_t mask;

	hazard = argv[1];
	action.sa_handler = on_fault;
	action.sa_flags = SA_ONSTACK;
	CHECK(!sigaltstack(&stack, nullptr) && !sigaction(SIGSEGV, &action, nullptr));
	for (int call = 1; call <= 2; call++) {
		pthread_t thread;

		if (is("thread"))
			CHECK(!pthread_create(&thread, nullptr, call_work, &call) &&
			      !pthread_join(thread, nullptr));
		else
			call_work(&call);
		touch(after);
	}
	CHECK(!sigprocmask(SIG_BLOCK, nullptr, &mask) && !sigismember(&mask, SIGSEGV) &&
	      !sigismember(&mask, SIGTERM));
	exit(all_is_well());
}
