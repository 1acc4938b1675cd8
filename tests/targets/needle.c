/*
 * needle [pipe]
 *
 * work() reads a word of each of 3,000 pages, and chases pointers in page 1,234 of them. With a
 * pipe it also polls that often, then closes it and waits for the end. A failure leaves a file
 * behind.
 */
#include <fcntl.h>
#include <sys/epoll.h>

#include "evicted.h"

#define PAGES 3000
#define HOT_PAGE 1234
#define LINES 64

__attribute__((aligned(LARGEST_PAGE))) struct link straw[PAGES * (LARGEST_PAGE / LINE_BYTES)];

static int ends[2], poller;

static void use_pipe(void)
{
	struct epoll_event event;
	bool fine = true;

	for (int i = 0; i < 100; i++) {
		spin(2000);
		fine &= epoll_wait(poller, &event, 1, 1) == 0;
	}
	close(ends[1]);
	if (!fine || epoll_wait(poller, &event, 1, 5000) != 1)
		creat("needle.failed", 0600);
}

MEASURED static uint64_t work(const struct link *link, size_t page_lines)
{
	uint64_t sum = 0;

	for (size_t page = 0; page < PAGES; page++)
		sum += straw[page * page_lines].value;
	for (int i = 0; i < 300000; i++)
		link = link->next;
	wait_if_evicted(&straw[HOT_PAGE * page_lines]);
	if (poller)
		use_pipe();
	return sum + link->value;
}

int main(int argc, char **argv)
{
	size_t page_lines = getpagesize() / LINE_BYTES;
	struct link *chain[LINES];
	uint64_t seed = 1;

	if (is(argv[argc - 1], "pipe"))
		CHECK(!pipe(ends) && (poller = epoll_create1(0)) > 0 &&
		      !epoll_ctl(poller, EPOLL_CTL_ADD, ends[0],
				 &(struct epoll_event){ .events = EPOLLIN }));
	for (size_t page = 0; page < PAGES; page++)
		straw[page * page_lines].value = 1;
	for (size_t i = 0; i < LINES; i++)
		chain[i] = &straw[HOT_PAGE * page_lines + i];
	CHECK(work(link_at_random(chain, LINES, &seed), page_lines) >= PAGES);
	return 0;
}
