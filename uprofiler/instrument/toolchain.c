#include "instrument/toolchain.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "instrument/settings.h"
#include "process/external_tool.h"
#include "util/file.h"
#include "util/text.h"

#define CLANG_VARIABLE "BBPROF_CLANG"

typedef VEC(const char *) arg_list;

/* The supported major versions of clang, in order of preference. */
static const int versions[] = { 19, 15 };

/* Returns the directory of the runtime, in the build tree or an installation, or NULL. */
static char *find_folder(void)
{
	static const char *const candidates[] = { "roi", "../lib/bbprof/roi" };
	AUTO_FREE char *program = realpath("/proc/self/exe", NULL);

	for (size_t i = 0; program && i < ARRAY_SIZE(candidates); i++) {
		AUTO_FREE char *runtime =
			xasprintf("%.*s%s/runtime.c", (int)(text_basename(program) - program),
				  program, candidates[i]);

		if (!access(runtime, R_OK))
			return xasprintf("%.*s", (int)(strrchr(runtime, '/') - runtime), runtime);
	}
	return NULL;
}

/*
 * Runs the NULL-terminated command @argv, and returns its output for the caller to free. If
 * @stdout_fd is not -1, standard output goes there, and only standard error is returned.
 */
static char *capture(const arg_list *argv, int stdout_fd, bool *succeeded)
{
	AUTO_CLOSE int messages = memfd_create("clang-messages", MFD_CLOEXEC);
	AUTO_CLOSE int dev_null = open("/dev/null", O_RDONLY | O_CLOEXEC);
	const int fds[] = { dev_null, stdout_fd < 0 ? messages : stdout_fd, messages };
	size_t bytes;

	*succeeded = messages >= 0 && !tool_run(argv->at, fds, NULL);
	return (lseek(messages, 0, SEEK_SET) ? NULL : file_read_fd(messages, 1 << 26, &bytes)) ?:
		       xstrdup("");
}

/* Sets the path of the pass for @version of clang, and returns whether that file exists. */
static bool find_pass(struct toolchain *toolchain, int version)
{
	free(toolchain->pass);
	toolchain->pass = xasprintf("%s/pass-%d.so", toolchain->folder, version);
	return !access(toolchain->pass, R_OK);
}

/* Selects the compiler @name, if it is a clang for which there is a pass. */
static struct error *use_clang(struct toolchain *toolchain, const char *name)
{
	const char *remedy = "install clang-19 or clang-15, and unset " CLANG_VARIABLE
			     " or set it to that compiler";
	arg_list argv AUTO_VEC = { 0 };
	bool succeeded;

	toolchain->clang = file_find_program(name);
	if (!toolchain->clang)
		return error_new(STATUS_MACHINE, remedy, "there is no compiler \"%s\"", name);
	vec_push(&argv, toolchain->clang);
	vec_push(&argv, "--version");
	vec_push(&argv, NULL);

	AUTO_FREE char *text = capture(&argv, -1, &succeeded);
	const char *number = succeeded ? strstr(text, "clang version ") : NULL;
	int version = number ? (int)strtol(number + strlen("clang version "), NULL, 10) : 0;

	if (!version)
		return error_new(STATUS_MACHINE, remedy, "%s is not clang", name);
	if (find_pass(toolchain, version))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(versions); i++) {
		if (version == versions[i])
			return error_hint(
				error_new(STATUS_MACHINE, NULL,
					  "bbprof was built without its compiler pass for clang %d",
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
				 "install the package bbprof-roi, or copy build/roi next to the "
				 "bbprof executable",
				 "the compiler pass and its runtime are not installed");
	if (chosen && *chosen)
		return use_clang(toolchain, chosen);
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
	return use_clang(toolchain, "clang");
}

void toolchain_deinit(struct toolchain *toolchain)
{
	free(toolchain->folder);
	free(toolchain->clang);
	free(toolchain->pass);
}

static void add_args(arg_list *argv, const char *const *more)
{
	for (; *more; more++)
		vec_push(argv, *more);
}

#define ADD(argv, ...) add_args(argv, (const char *const[]){ __VA_ARGS__, NULL })

static bool has_arg(char *const *args, const char *arg)
{
	while (*args && strcmp(*args, arg) != 0)
		args++;
	return *args;
}

/*
 * Returns whether @args make clang link. It asks clang, which alone knows all of its options and
 * reads response files.
 */
static bool links_program(const struct toolchain *toolchain, char *const *args)
{
	arg_list argv AUTO_VEC = { 0 };
	bool succeeded;

	if (has_arg(args, "-c") || has_arg(args, "-r"))
		return false;
	ADD(&argv, toolchain->clang, "-ccc-print-phases");
	add_args(&argv, (const char *const *)args);
	vec_push(&argv, NULL);

	AUTO_FREE char *phases = capture(&argv, -1, &succeeded);

	return strstr(phases, ": linker, {") != NULL;
}

/* Copies the options in @args that select the target and its C library. */
static void add_target_options(arg_list *argv, char *const *args)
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
			vec_push(argv, *args);
		if (pair)
			vec_push(argv, *++args);
	}
}

/*
 * Compiles the runtime into the file @object. Doing this at each link takes little time, and no
 * target needs a prebuilt library.
 */
static struct error *compile_runtime(const struct toolchain *toolchain, char *const *args,
				     const char *headers, int object)
{
	AUTO_FREE char *source = xasprintf("%s/runtime.c", toolchain->folder);
	arg_list argv AUTO_VEC = { 0 };
	bool compiled;

	ADD(&argv, toolchain->clang, "-std=gnu11", "-D_GNU_SOURCE", "-O2", "-fPIC", "-w", "-I",
	    headers, "-c", source, "-o", "-");
	add_target_options(&argv, args);
	vec_push(&argv, NULL);

	AUTO_FREE char *messages = capture(&argv, object, &compiled);
	const char *cause = strstr(messages, "error: ") ?: messages;

	if (compiled)
		return NULL;
	TRY(signals_check());
	return error_new(STATUS_FAILED,
			 "check that clang can compile for this target, with its C library",
			 "cannot compile the runtime: %.*s", (int)strcspn(cause, "\n"), cause);
}

/* Puts the settings for the compiler pass into the environment. */
static void export_settings(const struct compile_spec *spec)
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
	/* The linker inherits this descriptor, so it is not close-on-exec. */
	AUTO_CLOSE int object = links ? memfd_create("bbprof-runtime.o", 0) : -1;
	AUTO_FREE char *runtime = xasprintf("-Wl,/proc/self/fd/%d", object);
	arg_list argv AUTO_VEC = { 0 };

	if (links && object < 0)
		return error_system("cannot make a file for the runtime");
	if (links)
		TRY(compile_runtime(toolchain, spec->args, headers, object));
	ADD(&argv, toolchain->clang, spec->is_cxx ? "--driver-mode=g++" : "--driver-mode=gcc",
	    "--start-no-unused-arguments", plugin, "-DBBPROF_ROI=1", "-isystem", headers);
	if (links)
		ADD(&argv, runtime, "-pthread");
	/*
	 * Export the runtime, so that libraries share the program's copy. A static PIE is an
	 * exception: it relocates itself, and crashes on a variable that is looked up by name.
	 */
	if (links && !has_arg(spec->args, "-static-pie") && !has_arg(spec->args, "-static"))
		ADD(&argv, "-Wl,--export-dynamic-symbol=bbprof_rt_*");
	ADD(&argv, "--end-no-unused-arguments");
	add_args(&argv, (const char *const *)spec->args);
	vec_push(&argv, NULL);

	TRY(signals_check());
	export_settings(spec);
	signals_restore(&spec->startup->signals);
	execv(toolchain->clang, (char *const *)argv.at);
	return error_errno(STATUS_MACHINE, "check that it runs on its own", "cannot run %s",
			   toolchain->clang);
}
