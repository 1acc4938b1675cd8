/* A library with an exported and a private function. */
#include <unistd.h>

#include "marks.h"

DEFINE_MARKS;

void entry(void);
void exported(void);

KEPT void exported(void)
{
	mark(1);
}

KEPT static void hidden(void)
{
	mark(2);
}

void entry(void)
{
	mark_stride = getpagesize();
	exported();
	hidden();
}
