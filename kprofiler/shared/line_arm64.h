/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The arm64 part of line.h. Registers v0 to v3 hold a line, and v4 holds all ones. */
static inline struct line_features line_features(void)
{
	__u64 dczid;

	/* Bit 4 prohibits dc zva. Bits 0 to 3 are log2 of its block size in 4-byte words. */
	asm volatile("mrs %0, dczid_el0" : "=r"(dczid));
	return (struct line_features){ KPROFILER_VECTORS_128, true, (dczid & 0x1f) == 4, true };
}

#define LINE_HAS_WIDE_VECTORS false

static __always_inline void line_begin(int vectors)
{
	asm volatile("movi v4.16b, #0xff");
}

static __always_inline void line_end(int vectors)
{
}

static __always_inline void line_load(struct line *at, int vectors)
{
	asm volatile("ldp q0, q1, [%0]; ldp q2, q3, [%0, #32]" : : "r"(at) : "memory");
}

static __always_inline void line_load_nt(struct line *at, int vectors)
{
	asm volatile("ldnp q0, q1, [%0]; ldnp q2, q3, [%0, #32]" : : "r"(at) : "memory");
}

static __always_inline void line_store(struct line *at, int vectors)
{
	asm volatile("stp q0, q1, [%0]; stp q2, q3, [%0, #32]" : : "r"(at) : "memory");
}

static __always_inline void line_store_nt(struct line *at, int vectors)
{
	asm volatile("stnp q0, q1, [%0]; stnp q2, q3, [%0, #32]" : : "r"(at) : "memory");
}

static __always_inline void line_set_ones(int vectors)
{
	asm volatile("mov v0.16b, v4.16b; mov v1.16b, v4.16b\n"
		     "mov v2.16b, v4.16b; mov v3.16b, v4.16b");
}

static __always_inline void line_increment(int vectors)
{
	asm volatile("sub v0.2d, v0.2d, v4.2d; sub v1.2d, v1.2d, v4.2d\n"
		     "sub v2.2d, v2.2d, v4.2d; sub v3.2d, v3.2d, v4.2d");
}

static __always_inline void line_prefetch(struct line *at, int level)
{
	if (level == 1)
		asm volatile("prfm pldl1keep, [%0]" : : "r"(at) : "memory");
	else if (level == 2)
		asm volatile("prfm pldl2keep, [%0]" : : "r"(at) : "memory");
	else
		asm volatile("prfm pldl3keep, [%0]" : : "r"(at) : "memory");
}

static __always_inline void line_zero(struct line *at)
{
	asm volatile("dc zva, %0" : : "r"(at) : "memory");
}

static __always_inline void line_flush(struct line *at, bool weak)
{
	asm volatile("dc civac, %0" : : "r"(at) : "memory");
}

/* Waits for all earlier accesses and flushes, and keeps later instructions from starting. */
static __always_inline void line_drain(void)
{
	asm volatile("dsb sy; isb" : : : "memory");
}

/* Reads the clock without a barrier. Waiting for earlier accesses would leave the memory idle. */
static __always_inline __u64 line_ticks(void)
{
	__u64 ticks;

	asm volatile("mrs %0, cntvct_el0" : "=r"(ticks) : : "memory");
	return ticks;
}

static __always_inline void line_relax(void)
{
	asm volatile("yield" : : : "memory");
}
