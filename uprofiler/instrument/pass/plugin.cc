/* The plug-in's entry point, which puts the two halves of the pass into clang's pipeline. */
#include "pass.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Passes/PassPlugin.h>

#include "settings.h"

namespace bbprof
{
namespace
{
/* The name of the metadata that marks a module as instrumented. */
constexpr const char *done_key = "bbprof.counted";

Settings read_settings()
{
	const char *functions = getenv(SETTING_FUNCTIONS);
	SmallVector<StringRef> names;
	Settings settings;

	StringRef(functions ? functions : "").split(names, '\n', -1, false);
	for (StringRef name : names)
		settings.functions.push_back(name.str());
	settings.all = getenv(SETTING_ALL) != nullptr;
	settings.naive = getenv(SETTING_NAIVE) != nullptr;
	if (!bbprof_throttle_parse(getenv(SETTING_THROTTLE), &settings.throttle))
		settings.throttle = {};
	return settings;
}

/*
 * Returns whether to instrument @module. Bitcode that is already instrumented may be compiled
 * again, and code for a target other than Linux, such as a GPU, has no runtime.
 */
bool should_instrument(const Module &module)
{
	return !module.getNamedMetadata(done_key) &&
	       StringRef(module.getTargetTriple()).contains("linux");
}

struct MarkerPass : PassInfoMixin<MarkerPass> {
	static PreservedAnalyses run(Module &module, ModuleAnalysisManager & /* analyses */)
	{
		const DataLayout &layout = module.getDataLayout();

		if (layout.getPointerSize() != sizeof(uint64_t) || layout.isBigEndian())
			diagnose(module, DS_Error,
				 "bbprof cc needs a little-endian 64-bit target, and " +
					 module.getTargetTriple() + " is not one");
		else if (should_instrument(module))
			prepare_markers(module, read_settings());
		return PreservedAnalyses::none();
	}

	static bool isRequired()
	{
		return true;
	}
};

struct CountingPass : PassInfoMixin<CountingPass> {
	static PreservedAnalyses run(Module &module, ModuleAnalysisManager &analyses)
	{
		if (!should_instrument(module) ||
		    module.getDataLayout().getPointerSize() != sizeof(uint64_t))
			return PreservedAnalyses::all();

		FunctionAnalysisManager &by_function =
			analyses.getResult<FunctionAnalysisManagerModuleProxy>(module).getManager();
		Settings settings = read_settings();
		Clones clones(module, settings);
		CounterMetadata metadata(module);

		for (auto [function, clone] : clones.copies) {
			CountingContext context = { settings, clones, metadata,
						    by_function.getResult<TargetLibraryAnalysis>(
							    *function) };
			std::string name = readable_name(function->getName());

			count_function(context, *clone, name, {});
			if (clone != function && any_of(instructions(*function), is_marker))
				count_function(context, *function, name,
					       split_plain_and_counting(*function));
		}
		metadata.finish(settings.all, clones.table());
		if (settings.throttle.accesses)
			emit_throttle_constructor(module, settings);
		module.getOrInsertNamedMetadata(done_key);
		check(module);
		return PreservedAnalyses::none();
	}

	/*
	 * Verifies the module. Release builds of clang do not, and would silently emit wrong code.
	 */
	static void check(Module &module)
	{
		std::string problems;
		raw_string_ostream stream(problems);

		if (verifyModule(module, &stream))
			diagnose(module, DS_Error,
				 "a bug in bbprof prevents it from instrumenting this file; please "
				 "report it, and compile the file with clang: " +
					 StringRef(stream.str()).take_front(1000));
	}

	static bool isRequired()
	{
		return true;
	}
};

void add_passes(PassBuilder &builder)
{
	builder.registerPipelineStartEPCallback(
		[](ModulePassManager &passes, OptimizationLevel) { passes.addPass(MarkerPass()); });
	builder.registerOptimizerLastEPCallback([](ModulePassManager &passes, OptimizationLevel) {
		passes.addPass(CountingPass());
	});
}
} // namespace
} // namespace bbprof

extern "C" __attribute__((visibility("default"))) llvm::PassPluginLibraryInfo
llvmGetPassPluginInfo()
{
	return { LLVM_PLUGIN_API_VERSION, "bbprof", "1", bbprof::add_passes };
}
