/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The interface of /dev/kprofiler, shared by the module and by bbprof.
 *
 * Every call needs CAP_SYS_ADMIN. An open file holds pages of one process at a time, and closing
 * the file or the end of that process gives them all their cache back.
 *
 * A file can also be bound to one pool of frames. It then moves pages of traced processes there,
 * and mmap() with MAP_SHARED and offset 0 gives zeroed memory of the pool. An unmanaged pool must
 * have the room in one piece.
 *
 * A file can have one buffer for benchmarks, which only the module maps.
 *
 * A file can give cores a budget, which lasts until it is closed.
 */
#ifndef KPROFILER_H
#define KPROFILER_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define KPROFILER_NAME "kprofiler"
/* Changes only when a structure changes its meaning. New calls keep it. */
#define KPROFILER_VERSION 1

#define KPROFILER_MAX_RANGES (1U << 20)

/* This call and its structure are the same in every version. */
struct kprofiler_info {
	__u32 version;
	__u32 page_bytes;
	__u64 max_pages; /* that one file can hold: half of the memory */
	__u64 held_pages; /* by all files */
};

/* What the caller expects of the mapping that a range lies in. */
#define KPROFILER_MAP_READ (1U << 0)
#define KPROFILER_MAP_WRITE (1U << 1)
#define KPROFILER_MAP_EXEC (1U << 2)
#define KPROFILER_MAP_FILE (1U << 3)
#define KPROFILER_MAP_ALL ((1U << 4) - 1)

/* Whole pages of one mapping. The ranges of a request ascend, and do not overlap. */
struct kprofiler_range {
	__u64 start;
	__u64 bytes;
	__u64 file_offset; /* of the start, with KPROFILER_MAP_FILE; otherwise 0 */
	__u32 mapping;
	__u32 reserved; /* 0 */
};

/* Why a range was refused, and the errno that goes with it. */
enum kprofiler_refusal {
	KPROFILER_REFUSED_NOTHING, /* no range is to blame */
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
 * Besides a refusal, a request can fail with:
 *   EPROTO  another version
 *   E2BIG   more than KPROFILER_MAX_RANGES, or than max_pages
 *   ESRCH   no such process, or it has exited
 *   EPERM   no capability, or the caller does not trace the process
 *   EBUSY   this file holds pages of another process, or another file of this one
 *   EINVAL, EFAULT, ENOMEM, EINTR with their usual meanings
 * A request that fails leaves every attribute as it was.
 */
struct kprofiler_request {
	__u32 version;
	__s32 pid; /* of a thread that the caller traces */
	__u64 ranges; /* points to struct kprofiler_range[count] */
	__u32 count;
	__u32 flags; /* 0 */
	__u32 refusal; /* out */
	__u32 refused_range; /* out: its index */
};

/*
 * A page loses its attribute, and stays held, when the process or the kernel unmaps, moves,
 * protects or replaces it, and when the process forks.
 */
struct kprofiler_check {
	__u32 version;
	__u32 room;
	__u64 addresses; /* points to __u64[room], which gets the first lost pages */
	__u64 held_pages; /* out */
	__u64 lost_pages; /* out */
};

#define KPROFILER_POOL_NAME_BYTES 64
#define KPROFILER_MAX_COLORS 16384
#define KPROFILER_MAX_POOLS 1024

enum kprofiler_pool_kind {
	KPROFILER_POOL_COLORS,
	KPROFILER_POOL_MANAGED, /* a region that the page allocator has, such as a reusable one */
	KPROFILER_POOL_RESERVED, /* a region of RAM that was kept from the page allocator */
	KPROFILER_POOL_UNMANAGED, /* memory that Linux does not map, such as on-chip RAM */
};

/* Why pages cannot be moved into a pool. It can be mapped all the same. */
enum kprofiler_obstacle {
	KPROFILER_OBSTACLE_NONE,
	KPROFILER_OBSTACLE_NO_MIGRATION, /* the kernel lacks CONFIG_DEVICE_MIGRATION */
	KPROFILER_OBSTACLE_NO_TAKE_BACK, /* the kernel lacks folio_take_back() */
	KPROFILER_OBSTACLE_UNMANAGED,
};

/* Takes every free frame of the colors, of which a quarter must be left to the system. */
#define KPROFILER_POOL_EXCLUSIVE (1U << 0)

struct kprofiler_pool {
	__u32 version;
	__u32 index; /* in, for KPROFILER_IOC_POOL_INFO */
	char name[KPROFILER_POOL_NAME_BYTES]; /* ends with a NUL */
	__u32 flags;
	__u32 total_colors; /* a frame's color is its number modulo this; 0 for a region */
	__u64 pages; /* the size */
	__u64 colors[KPROFILER_MAX_COLORS / 64]; /* color c is bit c % 64 of word c / 64 */

	/* Out only. */
	__u32 kind;
	__u32 obstacle;
	__u64 start; /* of a region, as a physical address */
	__u64 free_pages;
	__u64 away_pages; /* that a process has left, and the pool has not got back yet */
	__u64 system_pages; /* all frames of these colors in the machine */
};

enum kprofiler_outcome {
	KPROFILER_NOT_MOVED, /* pinned, in another pool, or part of a large folio */
	KPROFILER_MOVED, /* or it was in this pool already */
	KPROFILER_NO_ROOM,
};

/*
 * Fails as a request does, and with ENODEV if the file has no pool, or EOPNOTSUPP if the pool has
 * an obstacle. Pages that were moved before a failure stay moved.
 */
struct kprofiler_placement {
	struct kprofiler_request request;
	__u64 outcomes; /* points to a __u8 for each page of the ranges */
};

#define KPROFILER_BUFFER_UNCACHED (1U << 0)
#define KPROFILER_BUFFER_HUGE (1U << 1) /* a wish, and only for cached ordinary memory */

/*
 * Comes from the file's pool, or else by the caller's memory policy. Fails with:
 *   EBUSY   the file has a buffer already
 *   ENOMEM  too little room; an unmanaged pool must have it in one piece
 *   EXDEV   the kernel cannot keep its own data on that node
 */
struct kprofiler_buffer {
	__u32 version;
	__u32 flags; /* in: what is asked for; out: what the mapping has */
	__u64 bytes; /* whole pages */
	__s32 node; /* where every page must be, or -1 */
	__u32 reserved; /* 0 */
};

/* What an operation takes at a time. */
#define KPROFILER_LINE_BYTES 64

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
	KPROFILER_OP_CHASE, /* each load gives the address of the next */
};

/* In each of these orders a lap takes every line once. */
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

struct kprofiler_access {
	__u8 op;
	__u8 pattern;
	__u8 vectors;
	__u8 flushed; /* 1: each line leaves the caches after its turn */
	__u32 reserved; /* 0 */
	__u64 bytes; /* whole lines, from the buffer's start */
	__u64 stride_bytes; /* whole lines if the pattern is strided; otherwise 0 */
};

#define KPROFILER_PACE_SHIFT 16

/* One core's part in a benchmark. It goes on where it stopped, unless the access has changed. */
struct kprofiler_lane {
	struct kprofiler_access access;
	__s32 buffer; /* a file of this device that has one */
	__u32 cpu;
	__u32 observed; /* 1: it times a slice; 0: it runs for as long as those that do */
	__u32 reserved; /* 0 */
	__u64 pace; /* ticks for a line, shifted up by KPROFILER_PACE_SHIFT, or 0 for full speed */
};

/* What a lane did in a slice. Ticks are those of the TSC, or of CNTVCT_EL0. */
struct kprofiler_tally {
	__u64 lines;
	__u64 ticks;
	__u64 untimed_lines; /* before and after those */
};

#define KPROFILER_MAX_SLICES 256
#define KPROFILER_MAX_SLICE_NS 10000000

/*
 * For each slice, every online core turns its interrupts off and starts at one barrier. Those
 * without a lane spin. Besides EPROTO, EINVAL, EBADF and ENOMEM it fails with:
 *   EOPNOTSUPP  the processor lacks an instruction
 *   ENODEV      a core is offline
 *   ETIMEDOUT   a core does not come, as real-time work keeps it
 *   EIO         the memory has not kept the chain of a chase
 *   EINTR       a signal came; no further slice starts
 */
struct kprofiler_bench {
	__u32 version;
	__u32 lane_count; /* no two share a core or a buffer, and at least one is observed */
	__u64 lanes; /* points to struct kprofiler_lane[lane_count] */
	__u32 slices;
	__u32 slice_ns;
	__u64 tallies; /* points to struct kprofiler_tally[slices][lane_count] */
};

#define KPROFILER_GUARD_USER_ONLY (1U << 0) /* the kernel's own events do not count */
#define KPROFILER_GUARD_LEAST_PERIOD_US 100
/* A core is never throttled for longer in one go. */
#define KPROFILER_GUARD_MOST_DEBT_US 1000000

/*
 * A budget for one core, which holds again when the core has been offline. For a core that this
 * file guards already, only the rate changes. Besides EPROTO and EINVAL it fails with:
 *   EBUSY       another file guards the core
 *   ENODEV      the core is offline
 *   ENOENT      it has no such event
 *   EOPNOTSUPP  the event cannot interrupt, or the kernel has no perf events
 *   ENOSPC      all of its counters are taken
 */
struct kprofiler_guard {
	__u32 version;
	__u32 cpu;
	__u32 flags;
	__u32 event_type; /* this and the next two as in struct perf_event_attr */
	__u64 event_config;
	__u64 event_config1;
	__u64 events_per_s; /* from 1 to 10^12 */
	__u32 period_us; /* up to a second */
	__u32 reserved; /* 0 */
};

/* Since the budget was set, and at most one period old. ENOENT if this file has set none. */
struct kprofiler_guard_report {
	__u32 version;
	__u32 cpu;

	/* Out only. */
	__u64 running; /* 0 while the core is offline, or if it has come back without a counter */
	__u64 time_ns; /* of these figures, by CLOCK_MONOTONIC */
	__u64 events; /* without those of the throttling itself */
	__u64 most_events; /* in one period */
	__u64 throttled_ns;
	__u64 periods;
	__u64 throttled_periods;
	__u64 blind_periods; /* in which others had taken the counter */
	__u64 overflows;
};

#define KPROFILER_IOC_INFO _IOR(0xBB, 0, struct kprofiler_info)
/* Faults the pages in, makes them private, pins them and makes them non-cacheable. */
#define KPROFILER_IOC_UNCACHE _IOWR(0xBB, 1, struct kprofiler_request)
/* Lets go of the held pages in the ranges, or of all if count is 0. Ignores pid and mappings. */
#define KPROFILER_IOC_RESTORE _IOWR(0xBB, 2, struct kprofiler_request)
#define KPROFILER_IOC_CHECK _IOWR(0xBB, 3, struct kprofiler_check)

/*
 * Each of these four describes the pool in its answer. Besides EPROTO and EINVAL they fail with:
 *   ENOENT  no such pool
 *   EEXIST  the name is taken
 *   ENOMEM  too few free frames of those colors
 *   E2BIG   more than KPROFILER_MAX_POOLS
 *   EBUSY   the file is bound already, or the pool to remove is in use
 *   EPERM   the pool to remove is a region, which lasts as long as the module
 */
/* By name, or by index if the name is empty. */
#define KPROFILER_IOC_POOL_INFO _IOWR(0xBB, 4, struct kprofiler_pool)
/* Of colors. With an empty name the file is bound to it, and it lasts until its last user ends. */
#define KPROFILER_IOC_POOL_CREATE _IOWR(0xBB, 5, struct kprofiler_pool)
#define KPROFILER_IOC_POOL_REMOVE _IOWR(0xBB, 6, struct kprofiler_pool)
#define KPROFILER_IOC_POOL_BIND _IOWR(0xBB, 7, struct kprofiler_pool)
/* Moves pages into the file's pool. They are pinned there until the process ends or calls exec. */
#define KPROFILER_IOC_PLACE _IOWR(0xBB, 8, struct kprofiler_placement)

#define KPROFILER_IOC_BUFFER _IOWR(0xBB, 9, struct kprofiler_buffer)
#define KPROFILER_IOC_BENCH _IOW(0xBB, 10, struct kprofiler_bench)

#define KPROFILER_IOC_GUARD _IOW(0xBB, 11, struct kprofiler_guard)
#define KPROFILER_IOC_GUARD_REPORT _IOWR(0xBB, 12, struct kprofiler_guard_report)

#endif
