/* Programs whose symbols are ambiguous, misleading, or kept in an unusual place. */
#include <sys/stat.h>

#include "harness.h"
#include "symbols/lookup.h"

#define COLD "profile", QUICK, "--backend=cold"

static struct object *open_object(const char *path)
{
	struct object *object;

	assert_ok(object_open(path, &object));
	return object;
}

static struct error *look_up(const char *path, const char *name, uint64_t *entry)
{
	struct object *object = open_object(path);
	struct symbol_match match = { 0 };
	struct error *error = lookup_function(&object, 1, name, &match);

	*entry = match.entries.count ? match.entries.at[0] : 0;
	vec_free(&match.entries);
	object_close(object);
	return error;
}

static uint64_t entry_of(const char *path, const char *name)
{
	uint64_t entry;

	assert_ok(look_up(path, name, &entry));
	return entry;
}

/* The lookup fails, with a hint that contains @part. */
static void assert_hint(const char *path, const char *name, const char *part)
{
	struct error *error = look_up(path, name, &(uint64_t){ 0 });

	assert_non_null(error);
	assert_contains(error->hint, part);
	error_free(error);
}

TEST(static_namesakes_are_told_apart_after_link_time_optimization)
{
	const char *program = target("unusual-lto");

	assert_hint(program, "namesake", "\"other.c:namesake\"");
	assert_int_not_equal(entry_of(program, "unusual.c:namesake"),
			     entry_of(program, "other.c:namesake"));
	assert_hint(target("unusual-lto-nodebug"), "namesake", "\"unusual-lto-nodebug:0x");
	assert_hint(target("unusual"), "make_block", "name one of");
}

TEST(a_source_directory_is_known_without_an_address_table)
{
	assert_int_equal(entry_of(target("plain-noranges"), "names/other.c:namesake"),
			 entry_of(target("plain"), "other.c:namesake"));
}

TEST(a_label_without_a_type_is_a_function)
{
	assert_int_not_equal(entry_of(target("unusual"), "untyped"), 0);
}

TEST(a_method_is_found_without_its_const)
{
	assert_int_equal(entry_of(target("plus"), "Cart::label()"),
			 entry_of(target("plus"), "shop::Cart::label() const"));
}

TEST(exports_are_found_without_section_headers)
{
	size_t bytes;
	Elf64_Ehdr *header = (Elf64_Ehdr *)read_file(target("libplugin.so"), &bytes);
	const char *names[] = { "plugin_main", "late_indirect", "rate", "rate@V1" };

	header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
	write_file("headless", header, bytes);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		assert_int_equal(entry_of("headless", names[i]),
				 entry_of(target("libplugin.so"), names[i]));
}

TEST(a_stripped_go_program_has_its_own_table)
{
	assert_int_equal(entry_of(target("gopher-bare"), "main.work"),
			 entry_of(target("gopher"), "main.work"));
}

TEST(a_debug_file_in_the_debuginfod_cache_is_read_if_it_is_of_this_build)
{
	struct object *object = open_object(target("plain-bare"));
	const char *file = formatted("%s/debuginfo", object->build_id);

	assert_int_equal(mkdir(object->build_id, 0755), 0);
	object_close(object);
	setenv("DEBUGINFOD_CACHE_PATH", ".", 1);
	copy_here(target("plain-static"), file);
	assert_hint(target("plain-bare"), "host", "stripped");
	copy_here(target("plain-split.debug"), file);
	assert_int_equal(entry_of(target("plain-bare"), "host"), entry_of(target("plain"), "host"));
	unsetenv("DEBUGINFOD_CACHE_PATH");
}

TEST(an_async_fn_leads_to_its_body)
{
	const char *body = "shop::fetch::{{closure}}";

	assert_contains(succeeds(bbprof(COLD, target("unusual"), "fetch")).err, body);
	assert_int_not_equal(entry_of(target("unusual"), body),
			     entry_of(target("unusual"), "fetch"));
	assert_hint(target("unusual"), "store", "\"shop::store::{closure#0}\"");
}

TEST(a_folded_function_names_its_twin)
{
	assert_contains(succeeds(bbprof(COLD, target("unusual"), "second_twin")).err,
			"\"first_twin\" are the same code");
}

TEST(debug_sections_with_zstd_are_read_or_bring_a_warning)
{
	succeeds(bbprof(COLD, target("unusual-zstd"), "use_block"));
	assert_int_not_equal(has_warning(load(PROFILE), "compressed_debug_info"),
			     strstr(read_file(PROFILE, NULL), "(unusual.c:") != NULL);
}

TEST(memory_from_the_api_of_mimalloc_has_its_call_site)
{
	succeeds(bbprof(COLD, target("unusual"), "use_block"));
	assert_contains(read_file(PROFILE, NULL), "\"make_block (unusual.c:");
	assert_false(has_warning(load(PROFILE), "shared_code"));
}

TEST(libraries_that_export_one_name_are_listed)
{
	const char *one = copy_here(target("libmodule.so"), "one.so");
	const char *two = copy_here(target("libmodule.so"), "two.so");

	fails_with(bbprof(COLD, target("plugins"), "entry", "--", one, two), 1,
		   "\"one.so:entry\", \"two.so:entry\"");
	assert_contains(succeeds(bbprof(COLD, target("plugins"), "entry", "--", one, two, one)).err,
			"only the one in one.so");
}
