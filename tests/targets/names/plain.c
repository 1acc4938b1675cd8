/* plain [PLUGIN]: clones, namesakes, an IFUNC, an inlined function, and a library that is loaded
 * late. */
#include <dlfcn.h>
#include <unistd.h>

#include "marks.h"

DEFINE_MARKS;

void other_file(void);
void cloned(void);
void cloned_for_constants(void) asm("cloned.constprop.0");
void unlikely_part(void) asm("cloned.cold");

KEPT void cloned(void)
{
	mark(1);
}
KEPT void cloned_for_constants(void)
{
	mark(2);
}
KEPT void unlikely_part(void)
{
	mark(3);
}
KEPT static void namesake(void)
{
	mark(4);
}
static inline __attribute__((always_inline)) void melted(void)
{
	mark(6);
}

#ifdef __GLIBC__
KEPT static void chosen(void)
{
	mark(7);
}
KEPT static void (*choose(void))(void)
{
	return chosen;
}
void indirect(void) __attribute__((ifunc("choose")));
#else
static void indirect(void)
{
}
#endif

KEPT static void host(void)
{
	melted();
}

static void use_plugin(const char *path)
{
#ifndef STATIC
	for (int time = 0; time < 2; time++) {
		void *plugin = dlopen("libm.so.6", RTLD_NOW) ? dlopen(path, RTLD_NOW) : 0;

		if (!plugin)
			_exit(1);
		((void (*)(void))dlsym(plugin, "plugin_main"))();
		dlclose(plugin);
	}
#else
	(void)path;
#endif
}

int main(int argc, char **argv)
{
	mark_stride = getpagesize();
	unlikely_part();
	cloned_for_constants();
	cloned();
	namesake();
	other_file();
	host();
	indirect();
	if (argc > 1)
		use_plugin(argv[1]);
	return 0;
}
