/* The second file of plain.c. */
#include "marks.h"

void other_file(void);

KEPT static void namesake(void)
{
	mark(5);
}

KEPT void other_file(void)
{
	namesake();
	asm volatile("");
}
