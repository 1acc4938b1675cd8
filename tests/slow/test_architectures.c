/* The pass counts the same for other architectures, whose programs run under qemu-user. */
#include "e2e/roi_helpers.h"

static void count_kernels(const char *cpu, const char *emulator)
{
	use_clang();
	require(scoped(file_find_program(emulator)), "qemu", "qemu-user is not installed");
	cc(formatted("--target=%s-linux-gnu", cpu), "-O2", "-static", KERNELS, "-o", "app");
	check_expectations(roi(emulator, "--", "./app"), KERNEL_FACTS);
}

TEST(riscv64_gives_the_same_counts)
{
	count_kernels("riscv64", "qemu-riscv64");
}

TEST(powerpc64_gives_the_same_counts)
{
	count_kernels("powerpc64le", "qemu-ppc64le");
}

/* The emulated machine runs an arm64 build too, in tests/vm/test_roi.c. */
TEST(arm64_gives_the_same_counts)
{
	count_kernels("aarch64", "qemu-aarch64");
	cc("--target=aarch64-linux-gnu", "-O2", "-static", roi_source("vectors.c"), "-o", "app");
	check_expectations(roi("qemu-aarch64", "--", "./app"), 6);
}
