/* Identifies an x86-64 processor and its cache flush instruction. */
#include <cpuid.h>
#include <string.h>

#include "arch/arch.h"
#include "insn.h"
#include "util/file.h"

struct flush_method arch_flush_method(void)
{
	struct flush_method method = { 64, FLUSH_CLFLUSH };
	unsigned int a, b, c, d;

	if (__get_cpuid(1, &a, &b, &c, &d) && (b >> 8 & 0xff))
		method.line_bytes = (b >> 8 & 0xff) * 8;
	if (__get_cpuid_count(7, 0, &a, &b, &c, &d) && (b & bit_CLFLUSHOPT))
		method.variant = FLUSH_CLFLUSHOPT;
	return method;
}

const char *arch_flush_name(struct flush_method method)
{
	return method.variant == FLUSH_CLFLUSHOPT ? "clflushopt" : "clflush";
}

bool arch_is_virtual(void)
{
	unsigned int a, b, c, d;

	/* Bit 31 of ECX is the "hypervisor present" flag. */
	return __get_cpuid(1, &a, &b, &c, &d) && c >> 31;
}

bool arch_is_qemu(void)
{
	unsigned int leaves, vendor[3];

	__cpuid(0x40000000, leaves, vendor[0], vendor[1], vendor[2]);
	(void)leaves;
	return memcmp(vendor, "TCGTCGTCGTCG", sizeof(vendor)) == 0;
}

char *arch_cpu_name(const char *cpuinfo)
{
	const char *name = file_field(cpuinfo, "model name") ?: "unknown";

	return xasprintf("%.*s", (int)strcspn(name, "\n"), name);
}
