/* harmless calls|thread: work() reads a file 100 times. With "thread", the program has another. */
#include <fcntl.h>
#include <pthread.h>

#include "target.h"

static void *idle(void *unused)
{
	pause();
	return unused;
}

MEASURED static void work(void)
{
	int fd = open("/proc/self/exe", O_RDONLY);
	char text[64];

	for (int i = 0; i < 100; i++) {
		CHECK(read(fd, text, sizeof(text)) > 0);
		spin(10000);
	}
	close(fd);
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (is(argv[argc - 1], "thread"))
		CHECK(!pthread_create(&thread, NULL, idle, NULL));
	work();
	return 0;
}
