/* A pool is memory that pages can be moved into. All types of pool share this interface. */
#pragma once

#include "platform/colors.h"
#include "platform/memory.h"
#include "pool/pool_record.h"
#include "target/traced_run.h"
#include "util/warning.h"

/* The outcome of an attempt to move a page. placer_reason() describes each value. */
enum move_status {
	MOVE_PLACED,
	MOVE_FAILED,
	MOVE_POOL_FULL,
	MOVE_SHARED,
	MOVE_ABSENT,
	MOVE_UNDONE,
	MOVE_UNSAFE,
	MOVE_RSEQ,
	MOVE_NO_BLOCK,
};

struct move {
	remote_addr address;
	const struct vma *vma; /* the page's mapping, which is private */
	uint32_t page; /* the caller's index of the page; pools ignore it */
	enum move_status status;
};

/* Sorted by address. */
typedef VEC(struct move) move_list;

/* The first member of each type's own state. Callers test these properties, never the type. */
struct pool {
	const struct pool_ops *ops;
	char *name;
	struct colors colors; /* colors.total is 0 if the pool is not defined by colors */
	struct last_cache cache; /* the cache that its colors are known to divide, or zeroes */
	uint64_t huge_page_bytes; /* the size of its pages if they are huge, and otherwise 0 */
	int node; /* the NUMA node of its frames, or MEMORY_ALL_NODES */
	bool takes_any_frame; /* every page counts as being in the pool without a move */
	bool is_own_memory; /* a separate memory, and not a share of ordinary memory */
	bool exclusive; /* the pool has taken all free frames of its colors */
	bool persistent; /* the module keeps it, with a fixed number of pages */
	uint64_t free_pages; /* free pages of a persistent pool when it was opened */
	bool maps_huge; /* set by the caller: map() tries huge pages (default and node pools) */
};

struct pool_ops {
	/* Prepares for moving @pages pages here, and fails if they do not fit. */
	struct error *(*reserve)(struct pool *pool, uint64_t pages);
	/*
	 * Moves the pages, and updates each status, which starts as MOVE_FAILED. All threads of
	 * @run are stopped. Unless @at_entry is set, one of them is in a system call.
	 */
	struct error *(*place)(struct pool *pool, struct run *run, bool at_entry, move_list *moves);
	/* Sets MOVE_UNDONE for the pages that have left the pool. NULL if no page can leave. */
	struct error *(*verify)(struct pool *pool, pid_t tid, move_list *moves);
	/* Maps and faults in a buffer for bbprof itself. Its pages cycle through the colors. */
	struct error *(*map)(struct pool *pool, uint64_t bytes, struct buffer *buffer);
	/*
	 * Called between two processes, so that the first @pages frames that the next process gets
	 * have an ordinary mix of colors. May be NULL.
	 */
	void (*reset_allocator)(struct pool *pool, uint64_t pages);
	/*
	 * Opens the module's device so that it can allocate @bytes from this pool. NULL if an
	 * unbound descriptor will do.
	 */
	struct error *(*open_module)(const struct pool *pool, uint64_t bytes, int *fd);
	/* Fails if what was found out about the pool when it was opened no longer holds. May be
	 * NULL. */
	struct error *(*check)(struct pool *pool);
	/* Opens a pool of other @colors in the same numbering. NULL stands for pool_open_colors().
	 */
	struct error *(*open_colors)(const struct colors *colors, struct pool **pool);
	/* Frees the type's own state. May be NULL. */
	void (*close)(struct pool *pool);
	/*
	 * Tells the user how to keep moved pages in place, if the pool does not pin them. Or NULL.
	 */
	const char *pinning_hint;
};

/* A placement that is worth a try on this machine. */
struct pool_suggestion {
	char *pool, *rest; /* @rest may be NULL */
};

typedef VEC(struct pool_suggestion) pool_suggestion_list;

struct pool_type {
	/* Opens the pool @name, which is the prefix in POOL_TYPES and then @argument. */
	struct error *(*open)(const char *name, const char *argument, struct pool **pool);
	/* Adds this machine's pools of the type to @pools. May be NULL. */
	struct error *(*list)(pool_record_list *pools, warning_list *warnings);
	/* Adds placements for "migrate --pool auto". If it is NULL, each listed pool is one. */
	void (*suggest)(pool_suggestion_list *suggestions);
	/* Its unit is so large that whole objects are placed, unless the user names pages. */
	bool places_objects;
};

/*
 * Lists the types of pool. Each X(type, prefix, argument) is defined as type_pool_type. A name
 * selects the first type whose prefix it has, so the type without a prefix comes last.
 */
#define POOL_TYPES(X)                        \
	X(default, "default", "")            \
	X(colors, "colors:", "LIST[/TOTAL]") \
	X(timed, "timed:", "LIST/TOTAL")     \
	X(huge, "huge", "")                  \
	X(node, "node:", "N")                \
	X(module, "", "[dt:]NAME")

#define POOL_TYPE_DECLARE(type, prefix, argument) extern const struct pool_type type##_pool_type;
POOL_TYPES(POOL_TYPE_DECLARE)
#define POOL_TYPE_SYNTAX(type, prefix, argument) " " prefix argument
/* The forms of a pool's name for --help, each after a space. */
#define POOL_SYNTAX POOL_TYPES(POOL_TYPE_SYNTAX)

/* Lists the pools of every type. Reasons why a pool cannot be listed or used go to @warnings. */
FALLIBLE pool_list_all(pool_record_list *pools, warning_list *warnings);
/* Returns places_objects for the type of the pool @name. */
bool pool_is_placed_by_object(const char *name);
/* Returns the suggestions of every type. */
pool_suggestion_list pool_suggest_all(void);
void pool_suggestions_deinit(pool_suggestion_list *suggestions);
/* Opens the pool @name. *@pool starts as NULL, and needs pool_close() even after a failure. */
FALLIBLE pool_open(const char *name, struct pool **pool);
/* Opens a pool of @colors: in the module if that can move pages, and otherwise in user space. */
FALLIBLE pool_open_colors(const struct colors *colors, struct pool **pool);
/* Opens a pool of @colors that are numbered like those of @model. */
FALLIBLE pool_open_like(const struct pool *model, const struct colors *colors, struct pool **pool);
/* Reserves @pages, or if the pool is too small, prepares it to take as many as fit. */
FALLIBLE pool_reserve_up_to(struct pool *pool, uint64_t pages);
/* Calls the pool's check(), if it has one. @pool may be NULL. */
FALLIBLE pool_check(struct pool *pool);
/* Closes *@pool, which may be NULL, and sets it to NULL. */
void pool_close(struct pool **pool);
/* Calls the pool's reset_allocator(), if it has one. @pool may be NULL. */
void pool_reset_allocator(struct pool *pool, uint64_t pages);

/* Returns the cache that the pool's colors divide, which by default is the last level. */
struct last_cache pool_cache(const struct pool *pool);
/* Returns an estimate of how much the pool can map for bbprof itself. */
uint64_t pool_capacity_bytes(const struct pool *pool);

/* For the pool types: allocates a zeroed pool struct of @bytes, which takes ownership of @name. */
NEVER_NULL void *pool_new(size_t bytes, const struct pool_ops *ops, char *name);
/* For the pool types: returns the error that @pages are needed and only @capacity fit. */
NEVER_NULL FALLIBLE pool_too_small(const struct pool *pool, uint64_t capacity, uint64_t pages);
