/* Memory that pages can be moved into. Its users never know which kind they have. */
#pragma once

#include "platform/colors.h"
#include "platform/memory.h"
#include "target/run.h"

/* What became of a page that was to be moved. */
enum fate {
	FATE_PLACED,
	FATE_STUCK,
	FATE_NO_ROOM,
	FATE_SHARED,
	FATE_ABSENT,
	FATE_UNDONE,
	FATE_UNSAFE,
};

struct move {
	remote_addr address;
	const struct vma *vma; /* a private one */
	uint32_t page; /* for the caller */
	enum fate fate;
};

/* By address. */
typedef VEC(struct move) move_list;

enum pool_kind {
	POOL_DEFAULT,
	POOL_COLORS,
	POOL_REGION,
	POOL_NODE,
};

/* The first member of each kind's own state. */
struct pool {
	const struct pool_ops *ops;
	char *name;
	enum pool_kind kind;
	struct colors colors;
	bool pins; /* a page stays until its process ends */
	bool exclusive; /* the system has no free frames of the colors */
	bool lasting; /* the module keeps it, with a fixed number of pages */
	uint64_t free_pages; /* of a lasting one, when it was opened */
	int node; /* of a POOL_NODE */
	bool maps_huge; /* set by the caller: ordinary memory and nodes try huge pages */
};

struct pool_ops {
	/* Fails unless that many pages can be moved here. */
	struct error *(*reserve)(struct pool *pool, uint64_t pages);
	/*
	 * Changes each fate from FATE_STUCK. All threads of @run are stopped, and unless it is
	 * @at_entry, one is in a system call.
	 */
	struct error *(*place)(struct pool *pool, struct run *run, bool at_entry, move_list *moves);
	/* Sets FATE_UNDONE for the pages that have left. NULL if none can. */
	struct error *(*verify)(struct pool *pool, pid_t tid, move_list *moves);
	/* Memory of the pool for bbprof itself, present, and going round the colors. */
	struct error *(*map)(struct pool *pool, uint64_t bytes, struct buffer *buffer);
	/* Between processes: the next is to get @pages of ordinary frames. May be NULL. */
	void (*tidy)(struct pool *pool, uint64_t pages);
	/* Frees what the kind has added. May be NULL. */
	void (*close)(struct pool *pool);
};

/*
 * @name is default, dt:NAME, colors:LIST[/TOTAL], node:N or the name of a pool that was made.
 * *@pool starts as NULL, and needs pool_close() even after a failure.
 */
FALLIBLE pool_open(const char *name, struct pool **pool);
FALLIBLE pool_open_colors(const struct colors *colors, struct pool **pool);
/* Sets *@pool, which may be NULL, to NULL. */
void pool_close(struct pool **pool);
/* @pool may be NULL. */
void pool_tidy(struct pool *pool, uint64_t pages);

/* About how much the pool can map for bbprof itself. */
uint64_t pool_room_bytes(const struct pool *pool);

/* For the kinds. A zeroed pool of @bytes that owns @name. */
NEVER_NULL void *pool_new(size_t bytes, const struct pool_ops *ops, enum pool_kind kind,
			  char *name);
NEVER_NULL FALLIBLE pool_too_small(const struct pool *pool, uint64_t room, uint64_t pages);
