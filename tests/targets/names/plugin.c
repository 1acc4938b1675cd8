/* A library for plain.c, with two versions of a function, an IFUNC and one more namesake. */
#include "marks.h"

void plugin_main(void);
void old_rate(void);
void new_rate(void);

KEPT void old_rate(void)
{
	mark(8);
}
KEPT void new_rate(void)
{
	mark(9);
}
asm(".symver old_rate, rate@V1\n.symver new_rate, rate@@V2");

KEPT static void namesake(void)
{
	mark(10);
}
KEPT static void chosen(void)
{
	mark(11);
}
KEPT static void (*choose(void))(void)
{
	return chosen;
}
void late_indirect(void) __attribute__((ifunc("choose")));

void plugin_main(void)
{
	old_rate();
	new_rate();
	namesake();
	late_indirect();
	mark(12);
}
