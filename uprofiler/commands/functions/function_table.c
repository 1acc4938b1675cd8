#include "commands/functions/function_table.h"

#include <search.h>

#include "util/text.h"

#define MAX_FRAMES 1024
/* A function is listed if it has this share of the time, and is among so many with the most. */
#define MIN_SHARE 0.005
#define MAX_LEADERS 50

static size_t index_of(const struct function_table *table, const struct object *object)
{
	size_t index = 0;

	while (index < table->objects.count && table->objects.at[index] != object)
		index++;
	return index;
}

static bool is_same_list(const struct loaded_objects *a, const struct loaded_objects *b)
{
	if (a->objects.count != b->objects.count)
		return false;
	for (size_t i = 0; i < a->objects.count; i++) {
		if (a->objects.at[i] != b->objects.at[i] || a->biases.at[i] != b->biases.at[i])
			return false;
	}
	return true;
}

void function_table_refresh(struct function_table *table)
{
	struct run *run = table->run;
	struct loaded_objects loaded = { 0 };

	if (run->end.kind || run->replaced)
		return;
	table->refreshed_ns = clock_now_ns();

	struct error *error =
		loader_list(&run->tracee, run->tracee.pid, &run->target->mappings, true, &loaded);

	/* The list has at least the program, even after a failure. */
	if ((error && table->objects.count) || is_same_list(&loaded, &table->loaded)) {
		error_free(error);
		loaded_objects_deinit(&loaded);
		return;
	}
	error_free(error);
	loaded_objects_deinit(&table->previous);
	table->previous = table->loaded;
	table->loaded = loaded;
	vec_each(object, &loaded.objects) {
		if (index_of(table, *object) == table->objects.count)
			vec_push(&table->objects, *object);
	}
	table->first_objects = table->first_objects ?: table->objects.count;
	error_free(live_read_layout(run, 0));
}

bool function_table_bias(const struct function_table *table, const struct object *object,
			 uint64_t *bias)
{
	for (size_t i = 0; i < table->loaded.objects.count; i++) {
		*bias = table->loaded.biases.at[i];
		if (table->loaded.objects.at[i] == object)
			return true;
	}
	return false;
}

/* Returns the object that is loaded at @pc and sets *@bias, or returns NULL. */
static struct object *object_at(const struct loaded_objects *loaded, remote_addr pc, uint64_t *bias)
{
	for (size_t i = 0; i < loaded->objects.count; i++) {
		struct object *object = loaded->objects.at[i];

		*bias = loaded->biases.at[i];
		if (object->span.start <= pc - *bias && pc - *bias < object->span.end)
			return object;
	}
	return NULL;
}

static struct function *find_or_add(struct function_table *table, struct object *object,
				    uint64_t start)
{
	vec_each(known, &table->functions) {
		if ((*known)->object == object && (*known)->start == start)
			return *known;
	}

	struct function *function = xcalloc(1, sizeof(*function));

	*function = (struct function){ object, .start = start };
	vec_push(&table->functions, function);
	return function;
}

static void add_entry(struct function *function, uint64_t entry)
{
	vec_each(known, &function->entries) {
		if (*known == entry)
			return;
	}
	vec_push(&function->entries, entry);
}

static int by_address(const void *left, const void *right)
{
	const struct code_address *a = left, *b = right;

	return ORDER((uintptr_t)a->object, (uintptr_t)b->object) ?: ORDER(a->address, b->address);
}

/* Returns the function at the link-time @address, or NULL. Each address is looked up only once. */
static struct function *function_at(struct function_table *table, struct object *object,
				    uint64_t address)
{
	struct code_address key = { object, address, NULL };
	struct code_address **known = tfind(&key, &table->addresses, by_address);

	if (known)
		return (*known)->function;

	struct function_place place = function_place_at(object, address);
	struct code_address *added = xcalloc(1, sizeof(*added));

	key.function = place.start ? find_or_add(table, object, place.start) : NULL;
	if (key.function && place.entry)
		add_entry(key.function, place.entry);
	*added = key;
	if (!tsearch(added, &table->addresses, by_address))
		free(added);
	return key.function;
}

bool function_is_in_libc(const struct function *function)
{
	const char *name = text_basename(function->object->path);

	return text_starts_with(name, "libc.so") || text_starts_with(name, "libc-2") ||
	       text_starts_with(name, "libpthread") || text_starts_with(name, "ld-");
}

const char *function_symbol(const struct function *function)
{
	const struct symbol *symbol = object_main_symbol(
		function->object, (struct range){ function->start, function->start + 1 });

	return symbol ? symbol->name : "";
}

bool function_is_main(const struct function *function)
{
	return strcmp(function_symbol(function), "main") == 0;
}

/* Returns the functions on @stack from the innermost on, without those that only start a thread. */
static function_refs unwind(struct function_table *table, struct stack_copy *stack, bool *is_whole)
{
	enum unwind_step step = UNWIND_CALLER;
	function_refs frames = { 0 };

	*is_whole = true;
	for (int depth = 0; step == UNWIND_CALLER && depth < MAX_FRAMES; depth++) {
		uint64_t bias = 0;
		struct object *object = object_at(&table->loaded, stack->pc, &bias) ?:
						object_at(&table->previous, stack->pc, &bias);
		struct function *function =
			object ? function_at(table, object, stack->pc - bias) : NULL;

		if (function && function->start != object->entry)
			vec_push(&frames, function);
		if (function && function_is_main(function))
			return frames;
		step = stack_copy_unwind(stack, object ? &object->debug : NULL, bias);
	}
	*is_whole = step == UNWIND_OUTERMOST;
	while (*is_whole && frames.count > 1 && function_is_in_libc(frames.at[frames.count - 1]))
		frames.count--;
	return frames;
}

static size_t child_node(struct function_table *table, size_t parent, struct function *function)
{
	size_t first = table->tree.at[parent].first_child;

	for (size_t child = first; child; child = table->tree.at[child].next_sibling) {
		if (table->tree.at[child].function == function)
			return child;
	}
	table->tree.at[parent].first_child = table->tree.count;
	vec_push(&table->tree, function, parent, .next_sibling = first);
	return table->tree.count - 1;
}

static bool is_on_stack(const struct function_table *table, size_t node,
			const struct function *function)
{
	while (node && table->tree.at[node].function != function)
		node = table->tree.at[node].parent;
	return node;
}

void function_table_add(struct function_table *table, struct stack_sample *sample,
			size_t *last_node)
{
	bool is_whole;
	function_refs frames AUTO_VEC = unwind(table, &sample->stack, &is_whole);
	size_t node = 0;

	if (!table->tree.count)
		vec_push(&table->tree, 0);
	table->samples++;
	table->cpu_ns += sample->cpu_ns;
	if (frames.count)
		frames.at[0]->self_ns += sample->cpu_ns;
	else
		table->unknown_ns += sample->cpu_ns;
	for (size_t i = frames.count; i--;) {
		struct function *function = frames.at[i];

		/* A recursive function counts once. */
		if (function->last_sample == table->samples)
			continue;
		node = child_node(table, node, function);
		function->last_sample = table->samples;
		function->depth = frames.count - 1 - i;
		function->samples++;
		function->arrivals += is_whole && !is_on_stack(table, *last_node, function);
		function->cpu_ns += sample->cpu_ns;
	}
	table->tree.at[node].self_ns += sample->cpu_ns;
	if (is_whole)
		*last_node = node;
}

void function_table_name(const struct function_table *table, function_refs *functions)
{
	size_t named = 0;

	vec_each(at, functions) {
		struct function *function = *at;
		size_t index = index_of(table, function->object);

		/* Until dlopen() has loaded a library, a bare name may find another function. */
		function->name = function_argument(table->objects.at, table->objects.count, index,
						   function->start, index >= table->first_objects);
		if (function->name)
			functions->at[named++] = function;
	}
	functions->count = named;
}

/* A caller comes before a callee that has all of its time. */
static int by_falling_time(const void *left, const void *right)
{
	const struct function *a = *(struct function *const *)left,
			      *b = *(struct function *const *)right;

	return ORDER(b->cpu_ns, a->cpu_ns) ?: ORDER(a->depth, b->depth);
}

function_refs function_table_leaders(struct function_table *table, uint64_t min_samples)
{
	function_refs leaders = { 0 };

	vec_sort(&table->functions, by_falling_time);
	vec_each(at, &table->functions) {
		struct function *function = *at;

		if (leaders.count == MAX_LEADERS || function->cpu_ns < MIN_SHARE * table->cpu_ns)
			break;
		if (function->samples >= min_samples)
			vec_push(&leaders, function);
	}
	return leaders;
}

void function_table_deinit(struct function_table *table)
{
	vec_each(function, &table->functions) {
		free((*function)->name);
		vec_free(&(*function)->entries);
		vec_free(&(*function)->call_ns);
		vec_free(&(*function)->call_cpu_ns);
		free(*function);
	}
	tdestroy(table->addresses, free);
	vec_free(&table->functions);
	vec_free(&table->tree);
	vec_free(&table->objects);
	loaded_objects_deinit(&table->previous);
	loaded_objects_deinit(&table->loaded);
	*table = (struct function_table){ 0 };
}
