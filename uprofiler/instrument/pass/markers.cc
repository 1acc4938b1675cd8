/* Checks the markers, and makes every way out of a function end the regions that it began. */
#include "pass.h"

#include <map>
#include <set>

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Transforms/Utils/Local.h>

namespace bbprof
{
namespace
{
constexpr const char *names_key = "bbprof.names";

/* One region in one function. */
struct Marked {
	std::string name;
	SetVector<Instruction *> begins, ends; /* each takes effect before its instruction */
	bool is_function = false;
	/* What can happen while it is open. */
	SetVector<Instruction *> leaving;
	SetVector<CallInst *> throwing;
	SetVector<LandingPadInst *> pads;
};

std::string text_of(Value *value)
{
	StringRef text;

	return getConstantStringInfo(value, text) ? text.str() : "";
}

void complain(Instruction *marker, DiagnosticSeverity severity, const Twine &message)
{
	auto *call = cast<CallBase>(marker);
	auto *line = dyn_cast<ConstantInt>(call->getArgOperand(2));

	diagnose(*marker->getModule(), severity,
		 text_of(call->getArgOperand(1)) + ":" + Twine(line ? line->getZExtValue() : 0) +
			 ": " + message);
}

/* Whether an end can follow @start without a begin before it. */
bool reaches_end(const Marked &region, BasicBlock *start)
{
	SetVector<BasicBlock *> reached;

	reached.insert(start);
	for (size_t i = 0; i < reached.size(); i++) {
		bool begun = false;

		for (Instruction &instruction : *reached[i]) {
			begun |= region.begins.count(&instruction) > 0;
			if (!begun && region.ends.count(&instruction))
				return true;
		}
		if (!begun)
			reached.insert(succ_begin(reached[i]), succ_end(reached[i]));
	}
	return false;
}

/* clang leads all ways out of a scope through one block, and keeps the way on in a variable. */
bool is_destination(Value *pointer)
{
	auto only_switches = [](User *user) {
		return isa<StoreInst>(user) || isa<IntrinsicInst>(user) ||
		       (isa<LoadInst>(user) &&
			all_of(user->users(), [](User *next) { return isa<SwitchInst>(next); }));
	};

	return isa<AllocaInst>(pointer) && all_of(pointer->users(), only_switches) &&
	       any_of(pointer->users(), [](User *user) { return isa<LoadInst>(user); });
}

/* Follows every path through a function, to find what can happen while a region is open. */
class Walk
{
      public:
	explicit Walk(Marked &marked) : region(marked)
	{
	}

	void run(Function &function)
	{
		visit({ &function.getEntryBlock(), nullptr, nullptr, nullptr });
		while (!waiting.empty())
			pass_through(waiting.pop_back_val());
	}

      private:
	/* The block, the begin that is in force, and the destination's variable and value. */
	using State = std::tuple<BasicBlock *, Instruction *, Value *, ConstantInt *>;

	void visit(const State &state)
	{
		if (seen.insert(state).second)
			waiting.push_back(state);
	}

	void warn(Instruction *marker, const char *problem)
	{
		if (!region.is_function && warned.insert(marker).second)
			complain(marker, region.ends.empty() ? DS_Error : DS_Warning,
				 "region \"" + region.name + "\" " + problem);
	}

	Instruction *step(Instruction &instruction, Instruction *open)
	{
		auto *call = dyn_cast<CallInst>(&instruction);
		auto *pad = dyn_cast<LandingPadInst>(&instruction);

		if (region.begins.count(&instruction)) {
			if (open)
				warn(&instruction, "can begin again before its BBPROF_ROI_END");
			open = &instruction;
		}
		if (region.ends.count(&instruction)) {
			if (!open)
				warn(&instruction, "can end without its BBPROF_ROI_BEGIN");
			return nullptr;
		}
		if (!open)
			return nullptr;
		if (pad)
			region.pads.insert(pad);
		if (call && !call->doesNotThrow() && !isa<IntrinsicInst>(call) &&
		    !call->isInlineAsm())
			region.throwing.insert(call);
		if (isa<ReturnInst>(instruction) || (call && call->isMustTailCall()))
			warn(open, "can be left open: its function can return without a "
				   "BBPROF_ROI_END of that name");
		else if (!isa<ResumeInst>(instruction) &&
			 (!pad || region.is_function || reaches_end(region, pad->getParent())))
			return open;
		if (call)
			region.throwing.remove(call);
		region.leaving.insert(&instruction);
		return nullptr;
	}

	void pass_through(State state)
	{
		auto &[block, open, variable, destination] = state;

		for (Instruction &instruction : *block) {
			auto *store = dyn_cast<StoreInst>(&instruction);

			open = step(instruction, open);
			if (store && is_destination(store->getPointerOperand())) {
				variable = store->getPointerOperand();
				destination = dyn_cast<ConstantInt>(store->getValueOperand());
			}
		}

		auto *choice = dyn_cast<SwitchInst>(block->getTerminator());
		auto *load = choice ? dyn_cast<LoadInst>(choice->getCondition()) : nullptr;

		if (load && destination && load->getPointerOperand() == variable &&
		    load->getType() == destination->getType()) {
			visit({ choice->findCaseValue(destination)->getCaseSuccessor(), open,
				variable, destination });
			return;
		}
		for (BasicBlock *next : successors(block))
			visit({ next, open, variable, destination });
	}

	Marked &region;
	std::set<State> seen;
	SmallVector<State> waiting;
	SmallPtrSet<Instruction *, 4> warned;
};

/* Gives the calls that could throw past the function a way out that the regions can end on. */
void catch_exceptions(Function &function, std::vector<Marked> &regions)
{
	Module &module = *function.getParent();
	SetVector<CallInst *> calls;

	for (Marked &region : regions)
		calls.insert(region.throwing.begin(), region.throwing.end());
	if (calls.empty() || function.doesNotThrow())
		return;

	BasicBlock *cleanup = BasicBlock::Create(module.getContext(), "", &function);
	Builder at(cleanup);
	LandingPadInst *pad =
		at.CreateLandingPad(StructType::get(at.getPtrTy(), at.getInt32Ty()), 0);
	Instruction *resume = at.CreateResume(pad);
	const char *personality = module.getFunction("__gxx_personality_v0") ?
					  "__gxx_personality_v0" :
					  "__gcc_personality_v0";

	pad->setCleanup(true);
	if (!function.hasPersonalityFn())
		function.setPersonalityFn(cast<Constant>(
			module.getOrInsertFunction(personality,
						   FunctionType::get(at.getInt32Ty(), true))
				.getCallee()));
	for (CallInst *call : calls)
		changeToInvokeAndSplitBasicBlock(call, cleanup);
	for (Marked &region : regions)
		region.leaving.insert(resume);
}

/* Whether a region is open is kept in a variable, which the optimizer removes where it is known. */
class Lowering
{
      public:
	Lowering(Function &function, GlobalVariable *region_site) : site(region_site)
	{
		Builder at(&function.getEntryBlock().front());

		open = at.CreateAlloca(at.getInt1Ty());
		token = at.CreateAlloca(at.getInt64Ty());
		at.SetInsertPoint(first_statement(function.getEntryBlock()));
		at.CreateStore(at.getFalse(), open);
	}

	void begin(Instruction *before)
	{
		end(before, RT_LEFT_OPEN);

		Builder at(before);

		at.CreateStore(call_runtime(at, "begin", at.getInt64Ty(), { site }), token);
		at.CreateStore(at.getTrue(), open);
	}

	void end(Instruction *before, rt_ending ending)
	{
		Builder at(before);
		Value *is_open = at.CreateLoad(at.getInt1Ty(), open);
		Value *how = at.getInt64(ending);

		at.CreateStore(at.getFalse(), open);
		if (ending == RT_ENDED)
			how = at.CreateSelect(is_open, how, at.getInt64(RT_NEVER_BEGUN));
		else
			at.SetInsertPoint(branch_rarely(is_open, before));
		call_runtime(at, "end", at.getInt64Ty(),
			     { site, at.CreateFreeze(at.CreateLoad(at.getInt64Ty(), token)), how });
	}

      private:
	GlobalVariable *site;
	AllocaInst *open, *token;
};

GlobalVariable *make_site(Module &module, StringRef name)
{
	Builder constants(module.getContext());
	Constant *site = ConstantStruct::getAnon(
		{ constants.getInt64(0), constants.CreateGlobalString(name, "", 0, &module) });

	declare_name(module, "+" + name);
	return new GlobalVariable(module, site->getType(), false, GlobalValue::InternalLinkage,
				  site, "bbprof.site");
}

std::vector<Marked> find_markers(Function &function, SmallVectorImpl<Instruction *> &markers)
{
	std::vector<Marked> regions;

	for (BasicBlock &block : function) {
		for (Instruction &instruction : block) {
			auto *call = dyn_cast<CallInst>(&instruction);
			StringRef kind =
				call && callee_of(*call) ? callee_of(*call)->getName() : "";

			if (!kind.consume_front("bbprof_marker_") || call->arg_size() != 3)
				continue;

			std::string name = text_of(call->getArgOperand(0));
			auto region =
				find_if(regions, [&](Marked &old) { return old.name == name; });

			if (region == regions.end())
				region = regions.emplace(regions.end());
			region->name = name;
			(kind == "begin" ? region->begins : region->ends).insert(call);
			markers.push_back(call);
			if (name.empty())
				complain(call, DS_Error, "a region needs a name");
		}
	}
	return regions;
}

/* Its markers are placeholders, so that they stay what they are when calls become invokes. */
Marked mark_function(Function &function, StringRef name, SmallVectorImpl<Instruction *> &markers)
{
	Marked region;
	auto mark = [&](Instruction *before) {
		markers.push_back(Builder(before).CreateIntrinsic(Intrinsic::donothing, {}, {}));
		return markers.back();
	};

	region.name = name.str();
	region.is_function = true;
	region.begins.insert(mark(first_statement(function.getEntryBlock())));
	for (BasicBlock &block : function) {
		Instruction *last = block.getTerminatingMustTailCall();

		if (isa<ReturnInst>(block.getTerminator()))
			region.ends.insert(mark(last ? last : block.getTerminator()));
	}
	return region;
}

void lower_region(Function &function, const Marked &region, GlobalVariable *site)
{
	Lowering lowering(function, site);

	for (LandingPadInst *pad : region.pads)
		pad->setCleanup(true);
	for (Instruction *begin : region.begins)
		lowering.begin(begin);
	for (Instruction *end : region.ends)
		lowering.end(end, RT_ENDED);
	for (Instruction *way : region.leaving) {
		if (isa<LandingPadInst>(way))
			lowering.end(way->getNextNode(), RT_UNWOUND);
		else
			lowering.end(way, isa<ResumeInst>(way) ? RT_UNWOUND : RT_LEFT_OPEN);
	}
}

/* Ends the regions that a longjmp() has jumped out of. */
void follow_jumps(Function &function)
{
	SmallVector<CallInst *> calls;

	for (BasicBlock &block : function) {
		for (Instruction &instruction : block) {
			auto *call = dyn_cast<CallInst>(&instruction);

			if (call && call->canReturnTwice() && callee_of(*call) &&
			    callee_of(*call)->getName().contains("setjmp"))
				calls.push_back(call);
		}
	}
	for (CallInst *call : calls) {
		Builder at(&function.getEntryBlock().front());
		AllocaInst *mark = at.CreateAlloca(at.getInt64Ty());

		at.SetInsertPoint(call);
		at.CreateStore(call_runtime(at, "mark", at.getInt64Ty(), {}), mark, true);
		at.SetInsertPoint(call->getNextNode());
		call_runtime(at, "unwind", at.getVoidTy(),
			     { at.CreateLoad(at.getInt64Ty(), mark, true) });
	}
}

void prepare_function(Function &function, const Settings &settings,
		      StringMap<GlobalVariable *> &sites)
{
	SmallVector<Instruction *> markers;
	std::vector<Marked> regions = find_markers(function, markers);

	for (const std::string &name : settings.functions) {
		if (names_function(name, function) &&
		    none_of(regions, [&](Marked &region) { return region.name == name; }))
			regions.push_back(mark_function(function, name, markers));
	}
	for (Marked &region : regions) {
		if (region.begins.empty())
			complain(
				region.ends[0], DS_Error,
				"region \"" + region.name +
					"\" has no BBPROF_ROI_BEGIN in the function where it ends");
		else
			Walk(region).run(function);
	}
	if (!regions.empty() && function.isPresplitCoroutine())
		diagnose(*function.getParent(), DS_Warning,
			 "region \"" + regions[0].name +
				 "\" is in a coroutine, and ends where that is suspended; mark "
				 "the code that resumes it instead");
	catch_exceptions(function, regions);
	for (Marked &region : regions) {
		GlobalVariable *&site = sites[region.name];

		site = site ? site : make_site(*function.getParent(), region.name);
		lower_region(function, region, site);
	}
	for (Instruction *marker : markers)
		marker->eraseFromParent();
	follow_jumps(function);
}
} // namespace

void prepare_markers(Module &module, const Settings &settings)
{
	StringMap<GlobalVariable *> sites;

	for (Function &function : module) {
		if (!function.isDeclaration() && !function.hasFnAttribute(Attribute::Naked))
			prepare_function(function, settings, sites);
	}
	for (const std::string &name : settings.functions) {
		if (!sites.count(name))
			declare_name(module, "?" + name);
	}
}

bool is_marker(const Instruction &instruction)
{
	const auto *call = dyn_cast<CallInst>(&instruction);

	return call && (runtime_name(*call) == "begin" || runtime_name(*call) == "end");
}

void declare_name(Module &module, const Twine &name)
{
	LLVMContext &context = module.getContext();

	module.getOrInsertNamedMetadata(names_key)->addOperand(
		MDNode::get(context, MDString::get(context, name.str())));
}

std::string declared_names(const Module &module)
{
	std::string names;

	if (const NamedMDNode *list = module.getNamedMetadata(names_key)) {
		for (const MDNode *node : list->operands())
			names += cast<MDString>(node->getOperand(0))->getString().str() + '\0';
	}
	return names;
}

} // namespace bbprof
