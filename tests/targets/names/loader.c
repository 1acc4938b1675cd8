/*
 * loader HOW LIBRARY
 *
 * Loads a copy of LIBRARY that has no lasting path, and calls its entry(). HOW is "memfd", "closed"
 * for a memfd that is closed after loading, or "deleted" for a temporary file.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "../target.h"

int main(int argc, char **argv)
{
	char path[64] = "unpacked-XXXXXX", name[80];
	bool is_file = argc == 3 && is(argv[1], "deleted");
	int fd = is_file ? mkstemp(path) : memfd_create("unpacked", 0);

	CHECK(argc == 3 && sendfile(fd, open(argv[2], O_RDONLY), NULL, 1 << 30) > 0);
	if (is_file)
		snprintf(name, sizeof(name), "./%s", path);
	else
		snprintf(name, sizeof(name), "/proc/self/fd/%d", fd);

	void *library = dlopen(name, RTLD_NOW);

	CHECK(library && (!is_file || !unlink(path)));
	CHECK(is(argv[1], "memfd") || !close(fd));
	((void (*)(void))dlsym(library, "entry"))();
	return 0;
}
