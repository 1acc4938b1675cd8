/*
 * A library for LD_PRELOAD that times a program by its own clock, from the C library's start of it
 * to its exit. It appends the program's name and the nanoseconds to the file "stopwatch".
 */
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>

#include "util/clock.h"

typedef int start_function(void *main, int argc, char **argv, void *init, void *fini,
			   void *loader_fini, void *stack_end);

start_function start_program __asm__("__libc_start_main");

static uint64_t start_ns;

/* This ends in a tail call, so that the program's call stacks stay as they are. */
int start_program(void *main, int argc, char **argv, void *init, void *fini, void *loader_fini,
		  void *stack_end)
{
	start_function *original = dlsym(RTLD_NEXT, "__libc_start_main");

	start_ns = clock_now_ns();
	return original(main, argc, argv, init, fini, loader_fini, stack_end);
}

__attribute__((destructor)) static void stop(void)
{
	uint64_t ns = clock_now_ns() - start_ns;
	FILE *file = fopen("stopwatch", "a");

	if (!file)
		return;
	fprintf(file, "%s %llu\n", program_invocation_short_name, (unsigned long long)ns);
	fclose(file);
}
