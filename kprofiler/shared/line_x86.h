/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The x86-64 part of line.h. Vector registers 0 to 3 hold a line, and 4 holds all ones. */
#ifdef __KERNEL__
#include <asm/cpufeature.h>
#include <asm/fpu/api.h>

static inline struct line_features line_features(void)
{
	bool avx2 = boot_cpu_has(X86_FEATURE_AVX2) && cpu_has_xfeatures(XFEATURE_MASK_YMM, NULL);
	bool avx512 = avx2 && boot_cpu_has(X86_FEATURE_AVX512F) &&
		      cpu_has_xfeatures(XFEATURE_MASK_AVX512, NULL);

	return (struct line_features){ avx2 + avx512, boot_cpu_has(X86_FEATURE_XMM4_1),
				       boot_cpu_has(X86_FEATURE_CLZERO),
				       boot_cpu_has(X86_FEATURE_CLFLUSHOPT) };
}
#else
#include <cpuid.h>

static inline struct line_features line_features(void)
{
	bool avx2 = __builtin_cpu_supports("avx2");
	bool avx512 = avx2 && __builtin_cpu_supports("avx512f");
	unsigned int a, b, c, d;
	bool zeroing = __get_cpuid(0x80000008, &a, &b, &c, &d) && (b & bit_CLZERO);
	bool weak_flush = __get_cpuid_count(7, 0, &a, &b, &c, &d) && (b & bit_CLFLUSHOPT);

	return (struct line_features){ avx2 + avx512, __builtin_cpu_supports("sse4.1"), zeroing,
				       weak_flush };
}
#endif

#define LINE_HAS_WIDE_VECTORS true

/* Four asm operands, of which %N is the Nth 16-byte quarter of the line at @at. */
#define QUARTERS "m"(at->words[0]), "m"(at->words[2]), "m"(at->words[4]), "m"(at->words[6])

static __always_inline void line_begin(int vectors)
{
	if (vectors == KPROFILER_VECTORS_512)
		asm volatile("vpternlogd $0xff, %zmm4, %zmm4, %zmm4");
	else if (vectors == KPROFILER_VECTORS_256)
		asm volatile("vpcmpeqd %ymm4, %ymm4, %ymm4");
	else
		asm volatile("pcmpeqd %xmm4, %xmm4");
}

static __always_inline void line_end(int vectors)
{
	if (vectors != KPROFILER_VECTORS_128)
		asm volatile("vzeroupper");
}

static __always_inline void line_load(struct line *at, int vectors)
{
	if (vectors == KPROFILER_VECTORS_512)
		asm volatile("vmovdqa64 %0, %%zmm0" : : QUARTERS : "memory");
	else if (vectors == KPROFILER_VECTORS_256)
		asm volatile("vmovdqa %0, %%ymm0; vmovdqa %2, %%ymm1" : : QUARTERS : "memory");
	else
		asm volatile("movdqa %0, %%xmm0; movdqa %1, %%xmm1\n"
			     "movdqa %2, %%xmm2; movdqa %3, %%xmm3"
			     :
			     : QUARTERS
			     : "memory");
}

static __always_inline void line_load_nt(struct line *at, int vectors)
{
	if (vectors == KPROFILER_VECTORS_512)
		asm volatile("vmovntdqa %0, %%zmm0" : : QUARTERS : "memory");
	else if (vectors == KPROFILER_VECTORS_256)
		asm volatile("vmovntdqa %0, %%ymm0; vmovntdqa %2, %%ymm1" : : QUARTERS : "memory");
	else
		asm volatile("movntdqa %0, %%xmm0; movntdqa %1, %%xmm1\n"
			     "movntdqa %2, %%xmm2; movntdqa %3, %%xmm3"
			     :
			     : QUARTERS
			     : "memory");
}

static __always_inline void line_store(struct line *at, int vectors)
{
	if (vectors == KPROFILER_VECTORS_512)
		asm volatile("vmovdqa64 %%zmm0, %0" : : QUARTERS : "memory");
	else if (vectors == KPROFILER_VECTORS_256)
		asm volatile("vmovdqa %%ymm0, %0; vmovdqa %%ymm1, %2" : : QUARTERS : "memory");
	else
		asm volatile("movdqa %%xmm0, %0; movdqa %%xmm1, %1\n"
			     "movdqa %%xmm2, %2; movdqa %%xmm3, %3"
			     :
			     : QUARTERS
			     : "memory");
}

static __always_inline void line_store_nt(struct line *at, int vectors)
{
	if (vectors == KPROFILER_VECTORS_512)
		asm volatile("vmovntdq %%zmm0, %0" : : QUARTERS : "memory");
	else if (vectors == KPROFILER_VECTORS_256)
		asm volatile("vmovntdq %%ymm0, %0; vmovntdq %%ymm1, %2" : : QUARTERS : "memory");
	else
		asm volatile("movntdq %%xmm0, %0; movntdq %%xmm1, %1\n"
			     "movntdq %%xmm2, %2; movntdq %%xmm3, %3"
			     :
			     : QUARTERS
			     : "memory");
}

static __always_inline void line_set_ones(int vectors)
{
	if (vectors == KPROFILER_VECTORS_512)
		asm volatile("vmovdqa64 %zmm4, %zmm0");
	else if (vectors == KPROFILER_VECTORS_256)
		asm volatile("vmovdqa %ymm4, %ymm0; vmovdqa %ymm4, %ymm1");
	else
		asm volatile("movdqa %xmm4, %xmm0; movdqa %xmm4, %xmm1\n"
			     "movdqa %xmm4, %xmm2; movdqa %xmm4, %xmm3");
}

static __always_inline void line_increment(int vectors)
{
	if (vectors == KPROFILER_VECTORS_512)
		asm volatile("vpsubq %zmm4, %zmm0, %zmm0");
	else if (vectors == KPROFILER_VECTORS_256)
		asm volatile("vpsubq %ymm4, %ymm0, %ymm0; vpsubq %ymm4, %ymm1, %ymm1");
	else
		asm volatile("psubq %xmm4, %xmm0; psubq %xmm4, %xmm1\n"
			     "psubq %xmm4, %xmm2; psubq %xmm4, %xmm3");
}

static __always_inline void line_prefetch(struct line *at, int level)
{
	if (level == 1)
		asm volatile("prefetcht0 (%0)" : : "a"(at));
	else if (level == 2)
		asm volatile("prefetcht1 (%0)" : : "a"(at));
	else
		asm volatile("prefetcht2 (%0)" : : "a"(at));
}

static __always_inline void line_zero(struct line *at)
{
	asm volatile("clzero" : : "a"(at) : "memory");
}

static __always_inline void line_flush(struct line *at, bool weak)
{
	if (weak)
		asm volatile("clflushopt %0" : : QUARTERS : "memory");
	else
		asm volatile("clflush %0" : : QUARTERS : "memory");
}

/* Waits for all earlier accesses and flushes, and keeps later instructions from starting. */
static __always_inline void line_drain(void)
{
	asm volatile("mfence; lfence" : : : "memory");
}

/* Reads the clock without a barrier. Waiting for earlier accesses would leave the memory idle. */
static __always_inline __u64 line_ticks(void)
{
	__u32 low, high;

	asm volatile("rdtsc" : "=a"(low), "=d"(high) : : "memory");
	return (__u64)high << 32 | low;
}

static __always_inline void line_relax(void)
{
	asm volatile("pause" : : : "memory");
}
