/*
 * Checks that the region markers pair up, and replaces them with calls of the runtime, so that
 * every exit from a function ends the regions that the function began.
 */
#include "pass.h"

#include <set>

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Transforms/Utils/Local.h>

namespace bbprof
{
namespace
{
constexpr const char *names_key = "bbprof.names";

/* One region in one function. */
struct MarkedRegion {
	std::string name;
	SetVector<Instruction *> begins, ends; /* the markers */
	bool is_function = false; /* the region comes from --roi */
	/* The exits without an end marker, throwing calls and landing pads inside the region. */
	SetVector<Instruction *> exits;
	SetVector<CallInst *> throwing;
	SetVector<LandingPadInst *> pads;
};

std::string text_of(Value *value)
{
	StringRef text;

	return getConstantStringInfo(value, text) ? text.str() : "";
}

/* Reports @message with the file and line of @marker. */
void diagnose_marker(Instruction *marker, DiagnosticSeverity severity, const Twine &message)
{
	auto *call = cast<CallBase>(marker);
	auto *line = dyn_cast<ConstantInt>(call->getArgOperand(2));

	diagnose(*marker->getModule(), severity,
		 text_of(call->getArgOperand(1)) + ":" + Twine(line ? line->getZExtValue() : 0) +
			 ": " + message);
}

/* Returns whether some path from @start reaches an end marker before any begin marker. */
bool reaches_end(const MarkedRegion &region, BasicBlock *start)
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

/*
 * Returns whether @pointer is clang's cleanup destination slot. clang routes all exits from a scope
 * through one cleanup block, which then switches on this variable to choose where to continue.
 */
bool is_cleanup_destination(Value *pointer)
{
	auto only_switches = [](User *user) {
		return isa<StoreInst>(user) || isa<IntrinsicInst>(user) ||
		       (isa<LoadInst>(user) &&
			all_of(user->users(), [](User *next) { return isa<SwitchInst>(next); }));
	};

	return isa<AllocaInst>(pointer) && all_of(pointer->users(), only_switches) &&
	       any_of(pointer->users(), [](User *user) { return isa<LoadInst>(user); });
}

/*
 * Follows every path through a function, to warn of markers that do not pair up and to fill the
 * lists of what can happen inside a region.
 */
class PathWalker
{
      public:
	explicit PathWalker(MarkedRegion &marked) : region(marked)
	{
	}

	void run(Function &function)
	{
		visit({ &function.getEntryBlock(), nullptr, nullptr, nullptr });
		while (!worklist.empty())
			walk_block(worklist.pop_back_val());
	}

      private:
	/* A block, the begin marker in effect, and the cleanup destination's slot and value. */
	using State = std::tuple<BasicBlock *, Instruction *, Value *, ConstantInt *>;

	void visit(const State &state)
	{
		if (seen.insert(state).second)
			worklist.push_back(state);
	}

	void warn(Instruction *marker, const char *problem)
	{
		if (!region.is_function && warned.insert(marker).second)
			diagnose_marker(marker, region.ends.empty() ? DS_Error : DS_Warning,
					"region \"" + region.name + "\" " + problem);
	}

	/*
	 * Processes one instruction. @open is the begin marker in effect before it, or NULL.
	 * Returns the one in effect after it.
	 */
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
		region.exits.insert(&instruction);
		return nullptr;
	}

	/* Processes one block, and queues the successors that can follow it in this state. */
	void walk_block(State state)
	{
		auto &[block, open, variable, destination] = state;

		for (Instruction &instruction : *block) {
			auto *store = dyn_cast<StoreInst>(&instruction);

			open = step(instruction, open);
			if (store && is_cleanup_destination(store->getPointerOperand())) {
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

	MarkedRegion &region;
	std::set<State> seen;
	SmallVector<State> worklist;
	SmallPtrSet<Instruction *, 4> warned;
};

/* Turns the regions' throwing calls into invokes, with a cleanup that can end the regions. */
void catch_exceptions(Function &function, std::vector<MarkedRegion> &regions)
{
	Module &module = *function.getParent();
	SetVector<CallInst *> calls;

	for (MarkedRegion &region : regions)
		calls.insert(region.throwing.begin(), region.throwing.end());
	if (calls.empty() || function.doesNotThrow())
		return;

	BasicBlock *cleanup = BasicBlock::Create(module.getContext(), "", &function);
	Builder irb(cleanup);
	LandingPadInst *pad =
		irb.CreateLandingPad(StructType::get(irb.getPtrTy(), irb.getInt32Ty()), 0);
	Instruction *resume = irb.CreateResume(pad);
	const char *personality = module.getFunction("__gxx_personality_v0") ?
					  "__gxx_personality_v0" :
					  "__gcc_personality_v0";

	pad->setCleanup(true);
	if (!function.hasPersonalityFn())
		function.setPersonalityFn(cast<Constant>(
			module.getOrInsertFunction(personality,
						   FunctionType::get(irb.getInt32Ty(), true))
				.getCallee()));
	for (CallInst *call : calls)
		changeToInvokeAndSplitBasicBlock(call, cleanup);
	for (MarkedRegion &region : regions)
		region.exits.insert(resume);
}

/*
 * Emits the runtime calls for one region. A local variable tracks whether the region is open, and
 * the optimizer removes it where its value is known.
 */
class MarkerLowering
{
      public:
	MarkerLowering(Function &function, GlobalVariable *region_site) : site(region_site)
	{
		Builder irb(&function.getEntryBlock().front());

		open = irb.CreateAlloca(irb.getInt1Ty());
		token = irb.CreateAlloca(irb.getInt64Ty());
		irb.SetInsertPoint(first_insertion_point(function.getEntryBlock()));
		irb.CreateStore(irb.getFalse(), open);
	}

	void begin(Instruction *before)
	{
		end(before, RT_LEFT_OPEN);

		Builder irb(before);

		irb.CreateStore(call_runtime(irb, "begin", irb.getInt64Ty(), { site }), token);
		irb.CreateStore(irb.getTrue(), open);
	}

	void end(Instruction *before, rt_ending ending)
	{
		Builder irb(before);
		Value *is_open = irb.CreateLoad(irb.getInt1Ty(), open);
		Value *how = irb.getInt64(ending);

		irb.CreateStore(irb.getFalse(), open);
		if (ending == RT_ENDED)
			how = irb.CreateSelect(is_open, how, irb.getInt64(RT_NEVER_BEGUN));
		else
			irb.SetInsertPoint(branch_rarely(is_open, before));
		call_runtime(
			irb, "end", irb.getInt64Ty(),
			{ site, irb.CreateFreeze(irb.CreateLoad(irb.getInt64Ty(), token)), how });
	}

      private:
	GlobalVariable *site;
	AllocaInst *open, *token;
};

/* Defines the struct rt_site of the region @name. */
GlobalVariable *make_site(Module &module, StringRef name)
{
	Builder constants(module.getContext());
	Constant *site = ConstantStruct::getAnon(
		{ constants.getInt64(0), constants.CreateGlobalString(name, "", 0, &module) });

	declare_name(module, "+" + name);
	return new GlobalVariable(module, site->getType(), false, GlobalValue::InternalLinkage,
				  site, "bbprof.site");
}

/* Returns the regions that are marked in @function, and appends their markers to @markers. */
std::vector<MarkedRegion> find_markers(Function &function, SmallVectorImpl<Instruction *> &markers)
{
	std::vector<MarkedRegion> regions;

	for (BasicBlock &block : function) {
		for (Instruction &instruction : block) {
			auto *call = dyn_cast<CallInst>(&instruction);
			StringRef kind =
				call && callee_of(*call) ? callee_of(*call)->getName() : "";

			if (!kind.consume_front("bbprof_marker_") || call->arg_size() != 3)
				continue;

			std::string name = text_of(call->getArgOperand(0));
			auto region = find_if(regions,
					      [&](MarkedRegion &old) { return old.name == name; });

			if (region == regions.end())
				region = regions.emplace(regions.end());
			region->name = name;
			(kind == "begin" ? region->begins : region->ends).insert(call);
			markers.push_back(call);
			if (name.empty())
				diagnose_marker(call, DS_Error, "a region needs a name");
		}
	}
	return regions;
}

/*
 * Makes all of @function a region. Its markers are llvm.donothing placeholders, because the
 * instructions beside them may be replaced when calls become invokes.
 */
MarkedRegion mark_function(Function &function, StringRef name,
			   SmallVectorImpl<Instruction *> &markers)
{
	MarkedRegion region;
	auto mark = [&](Instruction *before) {
		markers.push_back(Builder(before).CreateIntrinsic(Intrinsic::donothing, {}, {}));
		return markers.back();
	};

	region.name = name.str();
	region.is_function = true;
	region.begins.insert(mark(first_insertion_point(function.getEntryBlock())));
	for (BasicBlock &block : function) {
		Instruction *last = block.getTerminatingMustTailCall();

		if (isa<ReturnInst>(block.getTerminator()))
			region.ends.insert(mark(last ? last : block.getTerminator()));
	}
	return region;
}

void lower_region(Function &function, const MarkedRegion &region, GlobalVariable *site)
{
	MarkerLowering lowering(function, site);

	for (LandingPadInst *pad : region.pads)
		pad->setCleanup(true);
	for (Instruction *begin : region.begins)
		lowering.begin(begin);
	for (Instruction *end : region.ends)
		lowering.end(end, RT_ENDED);
	for (Instruction *exit : region.exits) {
		if (isa<LandingPadInst>(exit))
			lowering.end(exit->getNextNode(), RT_UNWOUND);
		else
			lowering.end(exit, isa<ResumeInst>(exit) ? RT_UNWOUND : RT_LEFT_OPEN);
	}
}

/* Adds code around each setjmp() that ends the regions that a longjmp() has jumped out of. */
void instrument_setjmps(Function &function)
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
		Builder irb(&function.getEntryBlock().front());
		AllocaInst *mark = irb.CreateAlloca(irb.getInt64Ty());

		irb.SetInsertPoint(call);
		irb.CreateStore(call_runtime(irb, "mark", irb.getInt64Ty(), {}), mark, true);
		irb.SetInsertPoint(call->getNextNode());
		call_runtime(irb, "unwind", irb.getVoidTy(),
			     { irb.CreateLoad(irb.getInt64Ty(), mark, true) });
	}
}

void prepare_function(Function &function, const Settings &settings,
		      StringMap<GlobalVariable *> &sites)
{
	SmallVector<Instruction *> markers;
	std::vector<MarkedRegion> regions = find_markers(function, markers);

	for (const std::string &name : settings.functions) {
		if (name_matches_function(name, function) &&
		    none_of(regions, [&](MarkedRegion &region) { return region.name == name; }))
			regions.push_back(mark_function(function, name, markers));
	}
	for (MarkedRegion &region : regions) {
		if (region.begins.empty())
			diagnose_marker(
				region.ends[0], DS_Error,
				"region \"" + region.name +
					"\" has no BBPROF_ROI_BEGIN in the function where it ends");
		else
			PathWalker(region).run(function);
	}
	if (!regions.empty() && function.isPresplitCoroutine())
		diagnose(*function.getParent(), DS_Warning,
			 "region \"" + regions[0].name +
				 "\" is in a coroutine, and ends where that is suspended; mark "
				 "the code that resumes it instead");
	catch_exceptions(function, regions);
	for (MarkedRegion &region : regions) {
		GlobalVariable *&site = sites[region.name];

		site = site ? site : make_site(*function.getParent(), region.name);
		lower_region(function, region, site);
	}
	for (Instruction *marker : markers)
		marker->eraseFromParent();
	instrument_setjmps(function);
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
