/* The ways to name a function, and the places where it can be. */
#include <sys/stat.h>

#include "harness.h"
#include "symbols/elf_object.h"

#define DATA "profile", QUICK, "--regions=data"

static void assert_marked(int wanted)
{
	json_t *profile = load(PROFILE);

	for (int page = 0; page < 16; page++) {
		if ((page_of(profile, "marks", page) != NULL) != (page == wanted))
			fail_msg("\"%s\": page %d, and not only %d",
				 text_at(json_object_get(profile, "target"), "function"), page,
				 wanted);
	}
}

/* The function that is measured is the one that touches page @wanted of "marks". */
#define assert_finds(wanted, ...) (succeeds(bbprof(DATA, __VA_ARGS__)), assert_marked(wanted))

TEST(cxx_and_rust_names_are_found_mangled_or_not)
{
	const struct {
		const char *name;
		int page;
	} cases[] = {
		{ "shop::Cart::add(int)", 1 },
		{ "_ZN4shop4Cart3addEi", 1 },
		{ "add(char const *,double)", 2 },
		{ "Cart::label", 3 },
		{ "shop::Cart::operator<", 4 },
		{ "pack<long>", 6 },
		{ "shop::ship", 7 },
		{ "hidden", 8 },
		{ "shop::stock::count", 9 },
		{ "stock::reorder", 10 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_finds(cases[i].page, target("plus"), cases[i].name);
	succeeds(bbprof("profile", QUICK, "--regions=text", target("plus"), "hidden"));
	assert_null(strstr(read_file(PROFILE, NULL), "\"_Z"));
}

TEST(overloads_and_namesakes_are_listed)
{
	fails_with(bbprof(DATA, target("plus"), "add"), 2,
		   "\"shop::Cart::add(char const*, double)\"");
	fails_with(bbprof(DATA, target("plus"), "pack"), 2, "fits 2 functions");
	fails_with(bbprof(DATA, target("plus"), "Cart::lable"), 2,
		   "did you mean \"shop::Cart::label");
	fails_with(bbprof(DATA, target("plain"), "namesake"), 2, "\"other.c:namesake\"");
	assert_finds(4, target("plain"), "plain.c:namesake");
	assert_finds(5, target("plain"), "names/other.c:namesake");
}

TEST(a_call_of_a_clone_counts_and_a_cold_part_does_not)
{
	assert_finds(2, target("plain"), "cloned");
	assert_finds(1, target("plain"), "cloned", "--call=2");
	assert_finds(2, target("plain"), "cloned.constprop.0");
	fails_with(bbprof(DATA, target("plain"), "cloned", "--call=3"), 1, "there is no call 3");
}

TEST(an_ifunc_is_what_its_resolver_picks)
{
	assert_finds(7, target("plain"), "indirect");
	assert_finds(7, target("plain-static"), "indirect", "--restart=exec");
	assert_finds(11, target("plain"), "late_indirect", "--", target("libplugin.so"));
	succeeds(bbprof("profile", QUICK, "--regions=libs", target("input"), "libc:strcmp", "--",
			"inside", "0"));
}

TEST(a_library_is_found_when_it_is_loaded)
{
	const char *plugin = target("libplugin.so");

	assert_finds(9, target("plain"), "rate", "--restart=exec", "--", plugin);
	assert_finds(9, target("plain"), "rate", "--call=2", "--", plugin);
	assert_finds(11, target("plain"), "late_indirect", "--call=2", "--", plugin);
	assert_finds(8, target("plain"), "rate@V1", "--", plugin);
	assert_finds(10, target("plain"), "libplugin:namesake", "--", plugin);
	assert_contains(succeeds(bbprof("run", "--top=all", "--pool=default", target("plain"),
					"libplugin:namesake", "--", plugin))
				.err,
			"bbprof: placed");
	fails_with(bbprof(DATA, target("plain"), "rate@V3", "--", plugin), 2,
		   "did you mean \"rate@V");
	fails_with(bbprof(DATA, target("plain"), "plugin_man", "--", plugin), 2,
		   "did you mean \"plugin_main\"");
	fails_with(bbprof(DATA, target("plain"), "rate"), 2, "no function \"rate\"");
}

static uint64_t address_in_plain(const char *name)
{
	struct object *object;
	uint64_t address = 0;

	assert_ok(object_open(target("plain"), &object));
	vec_each(symbol, &object->symbols)
		address = strcmp(symbol->name, name) == 0 ? symbol->address : address;
	object_close(object);
	return address;
}

TEST(a_stripped_program_needs_its_debug_file_or_an_address)
{
	unsigned long long host = address_in_plain("host"), main = address_in_plain("main");

	assert_finds(6, target("plain-split"), "host");
	fails_with(bbprof(DATA, target("plain-bare"), "host"), 2, "stripped");
	assert_finds(6, target("plain-bare"), formatted("%#llx", host));
	fails_with(bbprof(DATA, target("plain-bare"), formatted("%#llx", host + 4)), 2,
		   "no function starts");
	fails_with(bbprof(DATA, target("plain"), formatted("%#llx", main + 4)), 2,
		   "lies in \"main\"");
	fails_with(bbprof(DATA, target("plain-static"), "0x1"), 2, "objdump");
}

TEST(an_inlined_function_leads_to_its_caller)
{
	fails_with(bbprof(DATA, target("plain-static"), "melted"), 2,
		   "profile its caller \"host\"");
	fails_with(bbprof(DATA, target("plain-split"), "melted"), 2, "was inlined");
}

TEST(musl_programs_work)
{
	require(!access(target("plain-musl"), X_OK), "musl", "no program was built with musl");
	assert_finds(6, target("plain-musl"), "host");
	assert_finds(6, target("plain-musl"), "host", "--restart=exec");
}

static void write_script(const char *name, const char *command)
{
	write_text(name, formatted("#!/bin/sh\nhere=$(dirname \"$0\")\n%s\n", command));
	assert_int_equal(chmod(name, 0755), 0);
}

TEST(wrappers_are_followed_through_exec)
{
	write_script("wrapper", formatted("exec env A=1 %s \"$@\"", target("plain")));
	assert_finds(6, "./wrapper", "host", "--restart=exec");
	succeeds(bbprof("rank", QUICK, target("plain"), "host"));
	succeeds(bbprof("run", "--top=all", "--pool=default", "./wrapper", "host"));
	succeeds(bbprof(DATA, "./wrapper", "main"));
	assert_non_null(page_of(load(PROFILE), "marks", 5));
	assert_finds(6, "env", "host", "--", target("plain"));

	write_script("wrapper", formatted("exec %s", target("plain-static")));
	fails_with(bbprof("rank", QUICK, "./wrapper", "host"), 2, "another build");
	write_script("wrapper", formatted("%s; exit 0", target("plain")));
	fails_with(bbprof(DATA, "./wrapper", "host"), 2, "with exec");
}
