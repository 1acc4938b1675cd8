/* A pool of colors that frame numbers tell apart. It uses the module if that can move pages. */
#include "memmap/pagemap.h"
#include "pool/frame_handover.h"
#include "pool/pool_module.h"

static struct error *colors_verify(struct pool *pool, pid_t tid, move_list *moves)
{
	AUTO_CLOSE int pagemap = -1;

	TRY(pagemap_open(tid, &pagemap));
	vec_each(move, moves) {
		uint64_t entry;

		TRY(pagemap_read(pagemap, move->address, &entry, 1));
		if (!(entry & PAGEMAP_PRESENT) ||
		    !colors_have(&pool->colors, entry & PAGEMAP_FRAME))
			move->status = MOVE_UNDONE;
	}
	return NULL;
}

static void colors_close(struct pool *pool)
{
	frame_reserve_deinit(reserve_of(pool));
}

static const struct pool_ops colors_ops = {
	.reserve = handover_reserve,
	.place = handover_place,
	.verify = colors_verify,
	.map = handover_map,
	.reset_allocator = handover_reset_allocator,
	.close = colors_close,
	.open_module = pool_module_bind,
	.pinning_hint = "the kprofiler module pins them, on a kernel that lets it move pages",
};

struct error *pool_open_colors(const struct colors *colors, struct pool **pool)
{
	struct error *error = pool_module_open_colors(colors, pool);

	if (!error || error->status != STATUS_MACHINE)
		return error;
	error_free(error);
	pool_close(pool);
	*pool = pool_new(sizeof(struct handover_pool), &colors_ops, colors_format(colors));
	(*pool)->colors = *colors;
	return frame_reserve_init(reserve_of(*pool), colors, NULL);
}

static struct error *colors_open(UNUSED const char *name, const char *list, struct pool **pool)
{
	struct colors colors;

	TRY(colors_parse(list, &colors));
	return pool_open_colors(&colors, pool);
}

static void colors_suggest(pool_suggestion_list *suggestions)
{
	if (colors_last_cache().colors >= 16)
		vec_push(suggestions, xstrdup("colors:0-11/16"), xstrdup("colors:12-15/16"));
}

const struct pool_type colors_pool_type = { .open = colors_open, .suggest = colors_suggest };
