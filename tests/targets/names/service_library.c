/* The service as a library that exports its function. With PADDED, that lies at another address. */
#ifdef PADDED
asm(".text\n.skip 4099\n.balign 4");
#endif

#include "../service.c" /* NOLINT(bugprone-suspicious-include) */

extern typeof(work) exported_work __attribute__((alias("work")));
