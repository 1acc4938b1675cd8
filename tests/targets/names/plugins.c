/* plugins LIBRARY...: loads the libraries, and calls the entry() of the last one. */
#include <dlfcn.h>

#include "../target.h"

int main(int argc, char **argv)
{
	void *library = NULL;

	for (int i = 1; i < argc; i++)
		CHECK((library = dlopen(argv[i], RTLD_NOW)));
	((void (*)(void))dlsym(library, "entry"))();
	return 0;
}
