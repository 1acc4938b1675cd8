/* Passes work() its arguments in SVE registers, and prints whether they have arrived whole. */
#include "target.h"

#ifdef __aarch64__
/* It spins for a while, and returns the number of lanes of z0 that p0 selects and that hold 7. */
asm(".arch_extension sve\n"
    ".type work, %function\n"
    "work:	mov x1, 20000\n"
    "1:	subs x1, x1, 1\n"
    "	b.ne 1b\n"
    "	cmpeq p1.b, p0/z, z0.b, 7\n"
    "	cntp x0, p0, p1.b\n"
    "	ret\n"
    ".size work, . - work\n");

int main(void)
{
	uint64_t lanes, found;

	asm volatile(".arch_extension sve\n"
		     "ptrue p0.b; mov z0.b, 7; bl work; mov %0, x0; cntb %1"
		     : "=r"(found), "=r"(lanes)
		     :
		     : "x0", "x1", "x30", "v0", "cc");
	printf("%llu of %llu lanes\n", (unsigned long long)found, (unsigned long long)lanes);
	CHECK(found == lanes);
	return 0;
}
#else
int main(void)
{
	return puts("only arm64 has SVE") >= 0;
}
#endif
