/* Memory that pages can be moved into. Its users never know which type they have. */
#pragma once

#include "platform/colors.h"
#include "platform/memory.h"
#include "pool/pool_record.h"
#include "target/run.h"

/* What became of a page that was to be moved. */
enum move_status {
	MOVE_PLACED,
	MOVE_FAILED,
	MOVE_POOL_FULL,
	MOVE_SHARED,
	MOVE_ABSENT,
	MOVE_UNDONE,
	MOVE_UNSAFE,
};

struct move {
	remote_addr address;
	const struct vma *vma; /* a private one */
	uint32_t page; /* for the caller */
	enum move_status status;
};

/* By address. */
typedef VEC(struct move) move_list;

/* This is the first member of each type's own state. Users of a pool decide by these members. */
struct pool {
	const struct pool_ops *ops;
	char *name;
	struct colors colors; /* colors.total is 0 if the pool is not defined by colors */
	int node; /* the NUMA node of its frames, or MEMORY_ALL_NODES */
	bool takes_any_frame; /* so a page is in the pool without being moved */
	bool is_own_memory; /* it is a memory of its own, and not a share of the usual one */
	bool pins; /* a page stays until its process ends */
	bool exclusive; /* the system has no free frames of the colors */
	bool persistent; /* the module keeps it, with a fixed number of pages */
	uint64_t free_pages; /* of a lasting one, when it was opened */
	bool maps_huge; /* set by the caller: ordinary memory and nodes try huge pages */
};

struct pool_ops {
	/* Fails unless that many pages can be moved here. */
	struct error *(*reserve)(struct pool *pool, uint64_t pages);
	/*
	 * Changes each fate from MOVE_FAILED. All threads of @run are stopped, and unless it is
	 * @at_entry, one is in a system call.
	 */
	struct error *(*place)(struct pool *pool, struct run *run, bool at_entry, move_list *moves);
	/* Sets MOVE_UNDONE for the pages that have left. NULL if none can. */
	struct error *(*verify)(struct pool *pool, pid_t tid, move_list *moves);
	/* Memory of the pool for bbprof itself, present, and going round the colors. */
	struct error *(*map)(struct pool *pool, uint64_t bytes, struct buffer *buffer);
	/* Between processes: the next is to get @pages of ordinary frames. May be NULL. */
	void (*reset_allocator)(struct pool *pool, uint64_t pages);
	/* Opens a file of the module that can allocate @bytes here. NULL if any of its files can.
	 */
	struct error *(*open_module)(const struct pool *pool, uint64_t bytes, int *fd);
	/* Frees what the type has added. May be NULL. */
	void (*close)(struct pool *pool);
	/* How the user can keep moved pages in place, if the pool does not pin them. Or NULL. */
	const char *pinning_hint;
};

struct pool_type {
	/* Opens the pool @name, which is the prefix in POOL_TYPES and then @argument. */
	struct error *(*open)(const char *name, const char *argument, struct pool **pool);
	/* Adds this machine's pools of the type to @pools. May be NULL. */
	struct error *(*list)(pool_record_list *pools, warning_list *warnings);
};

/*
 * X(type, prefix, argument) is defined as type_pool_type. A name selects the first type whose
 * prefix it has, so the one without a prefix comes last.
 */
#define POOL_TYPES(X)                        \
	X(default, "default", "")            \
	X(colors, "colors:", "LIST[/TOTAL]") \
	X(node, "node:", "N")                \
	X(module, "", "[dt:]NAME")

#define POOL_TYPE_DECLARE(type, prefix, argument) extern const struct pool_type type##_pool_type;
POOL_TYPES(POOL_TYPE_DECLARE)
#define POOL_TYPE_SYNTAX(type, prefix, argument) " " prefix argument
/* The forms of a pool's name for --help, each after a space. */
#define POOL_SYNTAX POOL_TYPES(POOL_TYPE_SYNTAX)

/* Lists the pools of every type. What keeps a pool from being listed or used goes to @warnings. */
FALLIBLE pool_list_all(pool_record_list *pools, warning_list *warnings);
/* Opens the pool @name. *@pool starts as NULL, and needs pool_close() even after a failure. */
FALLIBLE pool_open(const char *name, struct pool **pool);
/* Opens a pool of @colors: in the module if that can move pages, and otherwise in user space. */
FALLIBLE pool_open_colors(const struct colors *colors, struct pool **pool);
/* Sets *@pool, which may be NULL, to NULL. */
void pool_close(struct pool **pool);
/* @pool may be NULL. */
void pool_reset_allocator(struct pool *pool, uint64_t pages);

/* About how much the pool can map for bbprof itself. */
uint64_t pool_capacity_bytes(const struct pool *pool);

/* Returns a zeroed pool of @bytes that owns @name. This and the next are for the types. */
NEVER_NULL void *pool_new(size_t bytes, const struct pool_ops *ops, char *name);
NEVER_NULL FALLIBLE pool_too_small(const struct pool *pool, uint64_t capacity, uint64_t pages);
