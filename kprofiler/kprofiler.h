/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The interface of /dev/kprofiler, shared by the module and by bbprof.
 *
 * open() and every ioctl need CAP_SYS_ADMIN. An open file can do four things:
 *
 * It can make pages of one traced process at a time non-cacheable. The file then "holds" those
 * pages: they stay pinned until they are restored. Closing the file, or the exit of that process,
 * restores them all.
 *
 * It can be bound to one pool of page frames. It then migrates pages of traced processes into that
 * pool, and mmap() with MAP_SHARED and offset 0 returns zeroed memory of the pool. An unmanaged
 * pool must have that much contiguous free memory.
 *
 * It can own one benchmark buffer, which is mapped only in the kernel.
 *
 * It can set MemGuard budgets on cores, which last until the file is closed.
 */
#ifndef KPROFILER_H
#define KPROFILER_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define KPROFILER_NAME "kprofiler"
/* Changes only when a structure changes its meaning, and not when an ioctl is added. */
#define KPROFILER_VERSION 1

#define KPROFILER_MAX_RANGES (1U << 20)

/* KPROFILER_IOC_INFO and this structure are the same in every version. */
struct kprofiler_info {
	__u32 version;
	__u32 page_bytes;
	__u64 max_pages; /* most pages that one file can hold: half of RAM */
	__u64 held_pages; /* pages held by all open files together */
};

/* The properties that the caller expects the mapping around a range to have. */
#define KPROFILER_MAP_READ (1U << 0)
#define KPROFILER_MAP_WRITE (1U << 1)
#define KPROFILER_MAP_EXEC (1U << 2)
#define KPROFILER_MAP_FILE (1U << 3)
#define KPROFILER_MAP_ALL ((1U << 4) - 1)

/* Whole pages within one mapping. The ranges of a request must ascend and not overlap. */
struct kprofiler_range {
	__u64 start;
	__u64 bytes;
	__u64 file_offset; /* offset of @start in the file with KPROFILER_MAP_FILE, or else 0 */
	__u32 mapping; /* KPROFILER_MAP_* */
	__u32 reserved; /* must be 0 */
};

/* Why a range was refused, and the errno that goes with it. */
enum kprofiler_refusal {
	KPROFILER_REFUSED_NOTHING, /* the error, if any, is not about one range */
	KPROFILER_REFUSED_MALFORMED, /* EINVAL: empty, unaligned, overflowing, or unknown bits */
	KPROFILER_REFUSED_ORDER, /* EINVAL: starts before the end of the previous range */
	KPROFILER_REFUSED_UNMAPPED, /* EFAULT: not within one mapping, or past its file's end */
	KPROFILER_REFUSED_MISMATCH, /* ESTALE: not the mapping that was expected */
	KPROFILER_REFUSED_SHARED, /* EOPNOTSUPP */
	KPROFILER_REFUSED_DEVICE, /* EOPNOTSUPP: also tagged memory and shadow stacks */
	KPROFILER_REFUSED_HUGETLB, /* EOPNOTSUPP */
	KPROFILER_REFUSED_HELD, /* EEXIST: this file holds one of the pages already */
};

/*
 * A set of address ranges in a traced process. Besides a refusal, a request can fail with:
 *   EPROTO  @version is not KPROFILER_VERSION
 *   E2BIG   more than KPROFILER_MAX_RANGES ranges, or more than max_pages pages
 *   ESRCH   no such process, or it has exited
 *   EPERM   no capability, or the caller does not trace the process
 *   EBUSY   this file holds pages of another process, or another file holds pages of this one
 *   EINVAL, EFAULT, ENOMEM, EINTR with their usual meanings
 * A request that fails changes the cacheability of no page.
 */
struct kprofiler_request {
	__u32 version;
	__s32 pid; /* ID of a thread that the caller traces */
	__u64 ranges; /* points to struct kprofiler_range[count] */
	__u32 count;
	__u32 flags; /* must be 0 */
	__u32 refusal; /* out: enum kprofiler_refusal */
	__u32 refused_range; /* out: index of the refused range */
};

/*
 * Asks which held pages are "lost", that is, cacheable again. That happens when the process or the
 * kernel unmaps, moves, protects or replaces a page, and when the process forks. A lost page is
 * still held.
 */
struct kprofiler_check {
	__u32 version;
	__u32 room; /* capacity of @addresses */
	__u64 addresses; /* points to __u64[room], which receives the first lost addresses */
	__u64 held_pages; /* out */
	__u64 lost_pages; /* out */
};

#define KPROFILER_POOL_NAME_BYTES 64
#define KPROFILER_MAX_COLORS 16384
#define KPROFILER_MAX_POOLS 1024

enum kprofiler_pool_kind {
	KPROFILER_POOL_COLORS, /* frames of chosen cache colors */
	KPROFILER_POOL_MANAGED, /* a memory range taken from the page allocator, such as CMA */
	KPROFILER_POOL_RESERVED, /* a range of RAM that was reserved at boot */
	KPROFILER_POOL_UNMANAGED, /* memory that Linux does not map, such as on-chip RAM */
};

/* Why pages cannot be migrated into a pool. mmap() works on the pool regardless. */
enum kprofiler_obstacle {
	KPROFILER_OBSTACLE_NONE,
	KPROFILER_OBSTACLE_NO_MIGRATION, /* the kernel lacks CONFIG_DEVICE_MIGRATION */
	KPROFILER_OBSTACLE_NO_TAKE_BACK, /* the kernel lacks folio_take_back() */
	KPROFILER_OBSTACLE_UNMANAGED, /* Linux does not manage the pool's memory */
};

/* Takes every free frame of the pool's colors. The pool may have at most 3/4 of all colors. */
#define KPROFILER_POOL_EXCLUSIVE (1U << 0)

struct kprofiler_pool {
	__u32 version;
	__u32 index; /* in, for KPROFILER_IOC_POOL_INFO */
	char name[KPROFILER_POOL_NAME_BYTES]; /* NUL-terminated */
	__u32 flags;
	__u32 total_colors; /* color = frame number % total_colors; 0 for a memory range */
	__u64 pages; /* size of the pool */
	__u64 colors[KPROFILER_MAX_COLORS / 64]; /* color c is bit c % 64 of word c / 64 */

	/* Out only. */
	__u32 kind; /* enum kprofiler_pool_kind */
	__u32 obstacle; /* enum kprofiler_obstacle */
	__u64 start; /* physical address of a memory range */
	__u64 free_pages;
	__u64 away_pages; /* pages that a process has released, but that are not free yet */
	__u64 system_pages; /* frames of the pool's colors in the whole machine */
};

/* What KPROFILER_IOC_PLACE did with one page. */
enum kprofiler_outcome {
	KPROFILER_NOT_MOVED, /* pinned, in another pool, or part of a large folio */
	KPROFILER_MOVED, /* moved, or in this pool already */
	KPROFILER_NO_ROOM, /* the pool has no free frame */
};

/*
 * A request to migrate pages into a pool. It fails like any request, and also with ENODEV if the
 * file is not bound to a pool, or EOPNOTSUPP if the pool has an obstacle. Pages that were moved
 * before a failure stay moved.
 */
struct kprofiler_placement {
	struct kprofiler_request request;
	__u64 outcomes; /* points to one __u8 per page, which receives an enum kprofiler_outcome */
};

#define KPROFILER_BUFFER_UNCACHED (1U << 0)
#define KPROFILER_BUFFER_HUGE (1U << 1) /* best effort, and only for cached ordinary memory */

/*
 * A benchmark buffer. It is allocated from the file's pool if there is one, and otherwise by the
 * caller's memory policy. The allocation fails with:
 *   EBUSY   the file has a buffer already
 *   ENOMEM  too little free memory; in an unmanaged pool it must be contiguous
 *   EXDEV   some of the pages did not come from @node, which may allow no kernel allocations
 */
struct kprofiler_buffer {
	__u32 version;
	__u32 flags; /* KPROFILER_BUFFER_*; in: as requested; out: as actually mapped */
	__u64 bytes; /* a multiple of the page size */
	__s32 node; /* NUMA node that every page must be on, or -1 */
	__u32 reserved; /* must be 0 */
};

/* Every operation accesses one cache line of this size at a time. */
#define KPROFILER_LINE_BYTES 64

/* What is done to each line. _NT means non-temporal loads and stores. */
enum kprofiler_op {
	KPROFILER_OP_READ,
	KPROFILER_OP_WRITE,
	KPROFILER_OP_MODIFY,
	KPROFILER_OP_COPY, /* from the first half of the bytes to the second */
	KPROFILER_OP_READ_NT,
	KPROFILER_OP_WRITE_NT,
	KPROFILER_OP_MODIFY_NT,
	KPROFILER_OP_COPY_NT,
	KPROFILER_OP_PREFETCH_L1,
	KPROFILER_OP_PREFETCH_L2,
	KPROFILER_OP_PREFETCH_L3,
	KPROFILER_OP_ZERO,
	KPROFILER_OP_CHASE, /* pointer chase: each load gives the address of the next */
};

/* The order of the accesses. With any pattern, one iteration visits every line once. */
enum kprofiler_pattern {
	KPROFILER_PATTERN_SEQUENTIAL,
	KPROFILER_PATTERN_STRIDED,
	KPROFILER_PATTERN_RANDOM,
};

enum kprofiler_vectors {
	KPROFILER_VECTORS_128, /* SSE2 or NEON */
	KPROFILER_VECTORS_256, /* AVX2 */
	KPROFILER_VECTORS_512, /* AVX-512 */
};

/* Describes an access loop over a buffer. */
struct kprofiler_access {
	__u8 op; /* enum kprofiler_op */
	__u8 pattern; /* enum kprofiler_pattern */
	__u8 vectors; /* enum kprofiler_vectors */
	__u8 flushed; /* 1 to flush each line from the caches after accessing it */
	__u32 reserved; /* must be 0 */
	__u64 bytes; /* size of the accessed part at the buffer's start, in whole lines */
	__u64 stride_bytes; /* whole lines if the pattern is strided; otherwise 0 */
};

#define KPROFILER_PACE_SHIFT 16

/*
 * One core's work in a benchmark. The core resumes where the last benchmark on that buffer stopped,
 * unless @access has changed.
 */
struct kprofiler_lane {
	struct kprofiler_access access;
	__s32 buffer; /* descriptor of a file of this device that owns a buffer */
	__u32 cpu;
	__u32 observed; /* 1: it is measured; 0: it interferes until the measured ones finish */
	__u32 reserved; /* must be 0 */
	__u64 pace; /* (ticks per line) << KPROFILER_PACE_SHIFT, or 0 for full speed */
};

/* What one core did in one slice. Ticks are those of the TSC, or of CNTVCT_EL0. */
struct kprofiler_tally {
	__u64 lines;
	__u64 ticks;
	__u64 untimed_lines; /* lines accessed before and after the timed part */
};

#define KPROFILER_MAX_SLICES 256
#define KPROFILER_MAX_SLICE_NS 10000000

/*
 * A benchmark, made of timed samples called slices. For each slice, every online core disables
 * interrupts and starts from a common barrier. Cores without a lane spin. Besides EPROTO, EINVAL,
 * EBADF and ENOMEM it fails with:
 *   EOPNOTSUPP  the processor lacks an instruction
 *   ENODEV      a lane's core is offline
 *   ETIMEDOUT   a core does not reach the barrier, because real-time work occupies it
 *   EIO         a pointer chase read a pointer that leads out of its buffer
 *   EINTR       a signal arrived; no further slice starts
 */
struct kprofiler_bench {
	__u32 version;
	__u32 lane_count; /* lanes share no core or buffer, and at least one is observed */
	__u64 lanes; /* points to struct kprofiler_lane[lane_count] */
	__u32 slices;
	__u32 slice_ns;
	__u64 tallies; /* points to struct kprofiler_tally[slices][lane_count] */
};

#define KPROFILER_GUARD_USER_ONLY (1U << 0) /* do not count events in kernel mode */
/* Throttle for at most 95 ms of every 100 ms, so that a watchdog on the core still runs. */
#define KPROFILER_GUARD_YIELD (1U << 1)
#define KPROFILER_GUARD_LEAST_PERIOD_US 100
/* Limits a core's debt, so that it is never throttled for longer than this at a time. */
#define KPROFILER_GUARD_MOST_DEBT_US 1000000

/*
 * A MemGuard budget for one core. If the core goes offline, the budget applies again when it comes
 * back. If this file already regulates the core, only the rate changes. Besides EPROTO and EINVAL
 * it fails with:
 *   EBUSY       another file regulates the core
 *   ENODEV      the core is offline
 *   ENOENT      the core has no such event
 *   EOPNOTSUPP  the event has no overflow interrupt, or the kernel has no perf events
 *   ENOSPC      all of the core's counters are in use
 */
struct kprofiler_guard {
	__u32 version;
	__u32 cpu;
	__u32 flags;
	__u32 event_type; /* this and the next two as in struct perf_event_attr */
	__u64 event_config;
	__u64 event_config1;
	__u64 events_per_s; /* from 1 to 10^12 */
	__u32 period_us; /* from KPROFILER_GUARD_LEAST_PERIOD_US to one second */
	__u32 reserved; /* must be 0 */
};

/*
 * A core's statistics since its budget was set. They are at most one period old. Fails with ENOENT
 * if this file has set no budget on @cpu.
 */
struct kprofiler_guard_report {
	__u32 version;
	__u32 cpu;

	/* Out only. */
	__u64 running; /* 0 while the core is offline, or if it has come back without a counter */
	__u64 time_ns; /* CLOCK_MONOTONIC time of the last update */
	__u64 events; /* events counted, excluding those of the throttle thread */
	__u64 most_events; /* highest count in one period */
	__u64 throttled_ns;
	__u64 periods;
	__u64 throttled_periods;
	__u64 blind_periods; /* periods in which another perf user had the hardware counter */
	__u64 overflows;
};

#define KPROFILER_IOC_INFO _IOR(0xBB, 0, struct kprofiler_info)
/* Faults the pages in, makes them private, pins them and makes them non-cacheable. */
#define KPROFILER_IOC_UNCACHE _IOWR(0xBB, 1, struct kprofiler_request)
/*
 * Restores and unpins the held pages in the ranges, or all of them if count is 0. It ignores the
 * pid and the expected mappings.
 */
#define KPROFILER_IOC_RESTORE _IOWR(0xBB, 2, struct kprofiler_request)
/* Counts the held pages, and lists the lost ones. */
#define KPROFILER_IOC_CHECK _IOWR(0xBB, 3, struct kprofiler_check)

/*
 * The four pool ioctls all write a description of the pool back. Besides EPROTO and EINVAL they
 * fail with:
 *   ENOENT  no such pool
 *   EEXIST  the name is taken
 *   ENOMEM  too few free frames of those colors
 *   E2BIG   more than KPROFILER_MAX_POOLS
 *   EBUSY   the file is bound already, or the pool to remove is in use
 *   EPERM   the pool to remove is a memory range, which lasts as long as the module
 */

/* Looks a pool up by name, or by index if the name is empty. */
#define KPROFILER_IOC_POOL_INFO _IOWR(0xBB, 4, struct kprofiler_pool)
/*
 * Creates a pool of colors. If the name is empty, the file is bound to the new pool, which is
 * destroyed when its last user is gone.
 */
#define KPROFILER_IOC_POOL_CREATE _IOWR(0xBB, 5, struct kprofiler_pool)
#define KPROFILER_IOC_POOL_REMOVE _IOWR(0xBB, 6, struct kprofiler_pool)
#define KPROFILER_IOC_POOL_BIND _IOWR(0xBB, 7, struct kprofiler_pool)
/* Migrates pages into the file's pool, and pins them until the process exits or calls exec. */
#define KPROFILER_IOC_PLACE _IOWR(0xBB, 8, struct kprofiler_placement)

#define KPROFILER_IOC_BUFFER _IOWR(0xBB, 9, struct kprofiler_buffer)
#define KPROFILER_IOC_BENCH _IOW(0xBB, 10, struct kprofiler_bench)

#define KPROFILER_IOC_GUARD _IOW(0xBB, 11, struct kprofiler_guard)
#define KPROFILER_IOC_GUARD_REPORT _IOWR(0xBB, 12, struct kprofiler_guard_report)

#endif
