#include "instrument/toolchain.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "instrument/settings.h"
#include "process/tool.h"
#include "util/file.h"
#include "util/text.h"

#define CLANG_VARIABLE "BBPROF_CLANG"

typedef VEC(const char *) word_list;

static const int versions[] = { 19, 15 };

static char *find_folder(void)
{
	static const char *const places[] = { "roi", "../lib/bbprof/roi" };
	AUTO_FREE char *program = realpath("/proc/self/exe", NULL);

	for (size_t i = 0; program && i < ARRAY_SIZE(places); i++) {
		AUTO_FREE char *runtime =
			xasprintf("%.*s%s/runtime.c", (int)(text_basename(program) - program),
				  program, places[i]);

		if (!access(runtime, R_OK))
			return xasprintf("%.*s", (int)(strrchr(runtime, '/') - runtime), runtime);
	}
	return NULL;
}

/* Returns what it prints. @words ends with NULL. Standard output goes to @result, unless that is
 * -1. */
static char *capture(const word_list *words, int result, bool *succeeded)
{
	AUTO_CLOSE int messages = memfd_create("clang-messages", MFD_CLOEXEC);
	AUTO_CLOSE int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
	const int fds[] = { nothing, result < 0 ? messages : result, messages };
	size_t bytes;

	*succeeded = messages >= 0 && !tool_run(words->at, fds, NULL);
	return (lseek(messages, 0, SEEK_SET) ? NULL : file_read_fd(messages, 1 << 26, &bytes)) ?:
		       xstrdup("");
}

static bool find_pass(struct toolchain *toolchain, int version)
{
	free(toolchain->pass);
	toolchain->pass = xasprintf("%s/pass-%d.so", toolchain->folder, version);
	return !access(toolchain->pass, R_OK);
}

static struct error *take_clang(struct toolchain *toolchain, const char *name)
{
	const char *remedy =
		"install clang-19 or clang-15, and let " CLANG_VARIABLE " name it or be unset";
	word_list words AUTO_VEC = { 0 };
	bool answered;

	toolchain->clang = file_find_program(name);
	if (!toolchain->clang)
		return error_new(STATUS_MACHINE, remedy, "there is no compiler \"%s\"", name);
	vec_push(&words, toolchain->clang);
	vec_push(&words, "--version");
	vec_push(&words, NULL);

	AUTO_FREE char *text = capture(&words, -1, &answered);
	const char *number = answered ? strstr(text, "clang version ") : NULL;
	int version = number ? (int)strtol(number + strlen("clang version "), NULL, 10) : 0;

	if (!version)
		return error_new(STATUS_MACHINE, remedy, "%s is not clang", name);
	if (find_pass(toolchain, version))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(versions); i++) {
		if (version == versions[i])
			return error_hint(
				error_new(STATUS_MACHINE, NULL,
					  "bbprof was built without its pass for clang %d",
					  version),
				"install llvm-%d-dev, and build bbprof again", version);
	}
	return error_new(STATUS_MACHINE, remedy, "%s is clang %d, which bbprof does not support",
			 name, version);
}

struct error *toolchain_init(struct toolchain *toolchain)
{
	const char *chosen = getenv(CLANG_VARIABLE);
	bool has_pass = false;

	toolchain->folder = find_folder();
	if (!toolchain->folder)
		return error_new(STATUS_MACHINE,
				 "install bbprof-roi, or copy the build's folder roi beside bbprof",
				 "the compiler pass and its runtime are not installed");
	if (chosen && *chosen)
		return take_clang(toolchain, chosen);
	for (size_t i = 0; i < ARRAY_SIZE(versions); i++) {
		AUTO_FREE char *name = xasprintf("clang-%d", versions[i]);

		if (!find_pass(toolchain, versions[i]))
			continue;
		has_pass = true;
		toolchain->clang = file_find_program(name);
		if (toolchain->clang)
			return NULL;
	}
	if (!has_pass)
		return error_new(STATUS_MACHINE,
				 "install clang-19 and llvm-19-dev (or 15), and build bbprof again",
				 "bbprof was built without LLVM");
	return take_clang(toolchain, "clang");
}

void toolchain_deinit(struct toolchain *toolchain)
{
	free(toolchain->folder);
	free(toolchain->clang);
	free(toolchain->pass);
}

static void add_words(word_list *words, const char *const *more)
{
	for (; *more; more++)
		vec_push(words, *more);
}

#define ADD(words, ...) add_words(words, (const char *const[]){ __VA_ARGS__, NULL })

static bool has_word(char *const *args, const char *word)
{
	while (*args && strcmp(*args, word) != 0)
		args++;
	return *args;
}

/* Only clang knows what its arguments and response files ask for. */
static bool links_program(const struct toolchain *toolchain, char *const *args)
{
	word_list words AUTO_VEC = { 0 };
	bool answered;

	if (has_word(args, "-c") || has_word(args, "-r"))
		return false;
	ADD(&words, toolchain->clang, "-ccc-print-phases");
	add_words(&words, (const char *const *)args);
	vec_push(&words, NULL);

	AUTO_FREE char *phases = capture(&words, -1, &answered);

	return strstr(phases, ": linker, {") != NULL;
}

/* Those that choose the target and its C library. */
static void add_target_options(word_list *words, char *const *args)
{
	static const char *const with_value[] = { "-target", "--sysroot", "-isysroot", "-isystem",
						  "-B",	     "--config",  "-idirafter" };
	static const char *const prefixes[] = { "--target=", "--sysroot=", "--gcc-",
						"-m",	     "-nostdinc",  "-nostdlibinc",
						"-isystem",  "--config=",  "-fcf-protection" };

	for (; *args; args++) {
		bool pair = false, single = false;

		for (size_t i = 0; i < ARRAY_SIZE(with_value); i++)
			pair |= args[1] && strcmp(*args, with_value[i]) == 0;
		for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
			single |= text_starts_with(*args, prefixes[i]);
		if (args[1] && (strcmp(*args, "-mllvm") == 0 || text_starts_with(*args, "-X"))) {
			args++;
			continue;
		}
		if (pair || single)
			vec_push(words, *args);
		if (pair)
			vec_push(words, *++args);
	}
}

/* Into @object. It takes a moment, and then no target needs a library of its own. */
static struct error *compile_runtime(const struct toolchain *toolchain, char *const *args,
				     const char *headers, int object)
{
	AUTO_FREE char *source = xasprintf("%s/runtime.c", toolchain->folder);
	word_list words AUTO_VEC = { 0 };
	bool compiled;

	ADD(&words, toolchain->clang, "-std=gnu11", "-D_GNU_SOURCE", "-O2", "-fPIC", "-w", "-I",
	    headers, "-c", source, "-o", "-");
	add_target_options(&words, args);
	vec_push(&words, NULL);

	AUTO_FREE char *messages = capture(&words, object, &compiled);
	const char *cause = strstr(messages, "error: ") ?: messages;

	if (compiled)
		return NULL;
	return signals_check() ?:
				 error_new(STATUS_FAILED,
					   "check that clang can compile for this target, with its C library",
					   "cannot compile the runtime: %.*s", (int)strcspn(cause, "\n"),
					   cause);
}

static void pass_settings(const struct compile_spec *spec)
{
	AUTO_FREE char *names = NULL;
	size_t bytes;
	FILE *list = xmemstream(&names, &bytes);

	vec_each(name, &spec->functions)
		fprintf(list, "%s\n", *name);
	fclose(list);

	AUTO_FREE char *throttle =
		xasprintf("%lu:%lu", spec->throttle.accesses, spec->throttle.idles);

	setenv(SETTING_FUNCTIONS, names, 1);
	setenv(SETTING_THROTTLE, throttle, 1);
	(void)(spec->all ? setenv(SETTING_ALL, "1", 1) : unsetenv(SETTING_ALL));
	(void)(spec->naive ? setenv(SETTING_NAIVE, "1", 1) : unsetenv(SETTING_NAIVE));
}

struct error *toolchain_exec(const struct toolchain *toolchain, const struct compile_spec *spec)
{
	AUTO_FREE char *plugin = xasprintf("-fpass-plugin=%s", toolchain->pass);
	AUTO_FREE char *headers = xasprintf("%s/include", toolchain->folder);
	bool links = links_program(toolchain, spec->args);
	/* The linker inherits it. */
	AUTO_CLOSE int object = links ? memfd_create("bbprof-runtime.o", 0) : -1;
	AUTO_FREE char *runtime = xasprintf("-Wl,/proc/self/fd/%d", object);
	word_list words AUTO_VEC = { 0 };

	if (links && object < 0)
		return error_system("cannot make a file for the runtime");
	if (links)
		TRY(compile_runtime(toolchain, spec->args, headers, object));
	ADD(&words, toolchain->clang, spec->is_cxx ? "--driver-mode=g++" : "--driver-mode=gcc",
	    "--start-no-unused-arguments", plugin, "-DBBPROF_ROI=1", "-isystem", headers);
	if (links)
		ADD(&words, runtime, "-pthread");
	/* A static PIE relocates itself, and crashes on a variable that is looked up by name. */
	if (links && !has_word(spec->args, "-static-pie") && !has_word(spec->args, "-static"))
		ADD(&words, "-Wl,--export-dynamic-symbol=bbprof_rt_*");
	ADD(&words, "--end-no-unused-arguments");
	add_words(&words, (const char *const *)spec->args);
	vec_push(&words, NULL);

	TRY(signals_check());
	pass_settings(spec);
	signals_restore(&spec->startup->signals);
	execv(toolchain->clang, (char *const *)words.at);
	return error_errno(STATUS_MACHINE, "check that it runs on its own", "cannot run %s",
			   toolchain->clang);
}
