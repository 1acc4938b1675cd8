/* Identifies an arm64 processor and its cache line size. */
#include <string.h>

#include "arch/arch.h"
#include "util/file.h"

struct flush_method arch_flush_method(void)
{
	uint64_t cache_type;

	/* Bits 19 to 16 hold the logarithm of the smallest data line, in words. */
	asm volatile("mrs %0, ctr_el0" : "=r"(cache_type));
	return (struct flush_method){ .line_bytes = 4U << (cache_type >> 16 & 0xf) };
}

const char *arch_flush_name(struct flush_method method)
{
	(void)method;
	return "dc civac";
}

bool arch_is_qemu(void)
{
	AUTO_FREE char *board = file_read("/sys/firmware/devicetree/base/compatible");
	AUTO_FREE char *vendor = file_read("/sys/class/dmi/id/sys_vendor");

	return (board && strcmp(board, "linux,dummy-virt") == 0) ||
	       (vendor && strcmp(vendor, "QEMU\n") == 0);
}

bool arch_is_virtual(void)
{
	return arch_is_qemu();
}

char *arch_cpu_name(const char *cpuinfo)
{
	AUTO_FREE char *board = file_read("/sys/firmware/devicetree/base/model");
	const char *implementer = file_field(cpuinfo, "CPU implementer") ?: "0";
	const char *part = file_field(cpuinfo, "CPU part") ?: "0";

	return xasprintf("%s (implementer 0x%02lx, part 0x%03lx)", board ?: "arm64",
			 strtoul(implementer, NULL, 0), strtoul(part, NULL, 0));
}
