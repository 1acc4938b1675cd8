/* Finds the blocks that can share a counter, and the loops that can be counted from outside. */
#include "pass.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/LoopUtils.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

namespace bbprof
{
namespace
{
/* These keep the search linear in very large functions. Giving up costs only a counter. */
constexpr size_t max_between = 1024;
constexpr int max_candidates = 32;
/* Keeps the weights of nested loops within 32 bits. */
constexpr uint64_t min_weight_bytes = 1;

bool is_passable(const Flow &flow, BasicBlock *block)
{
	return !flow.plain.count(block) && !flow.barriers.count(block) && !succ_empty(block);
}

/*
 * Post-domination is not enough: a loop may run one of the two more often, and a call may never
 * return. So every path from @first must reach @second before anything else can happen, and every
 * path to @second must have come through @first since it was last there.
 */
bool run_in_turn(const Flow &flow, BasicBlock *first, BasicBlock *second)
{
	SetVector<BasicBlock *> ahead, behind;

	ahead.insert(first);
	for (size_t i = 0; i < ahead.size(); i++) {
		if (!is_passable(flow, ahead[i]) || i > max_between)
			return false;
		for (BasicBlock *next : successors(ahead[i])) {
			if (next == first)
				return false;
			if (next != second)
				ahead.insert(next);
		}
	}
	behind.insert(second);
	for (size_t i = 0; i < behind.size(); i++) {
		for (BasicBlock *before : predecessors(behind[i])) {
			if (!ahead.count(before))
				return false;
			if (before != first)
				behind.insert(before);
		}
	}
	return true;
}

BasicBlock *next_in_set(const Flow &flow, const PostDominatorTree &tree, BasicBlock *block)
{
	const DomTreeNode *node = tree.getNode(block);

	for (int i = 0; node && i < max_candidates; i++) {
		node = node->getIDom();

		BasicBlock *later = node ? node->getBlock() : nullptr;

		if (!later || flow.plain.count(later) || !flow.dominators.dominates(block, later))
			break;
		if (run_in_turn(flow, block, later))
			return later;
	}
	return nullptr;
}

/* How often the loop goes round again, if nothing but its last branch can end it. */
const SCEV *repeats_of(const Flow &flow, ScalarEvolution &evolution, Loop &loop)
{
	BasicBlock *latch = loop.getLoopLatch();

	if (!latch || loop.getExitingBlock() != latch || !isa<BranchInst>(latch->getTerminator()) ||
	    !flow.set_of.count(loop.getLoopPreheader()) ||
	    !all_of(loop.blocks(), [&](BasicBlock *block) { return is_passable(flow, block); }))
		return nullptr;

	const SCEV *repeats = evolution.getBackedgeTakenCount(&loop);

	return isa<SCEVCouldNotCompute>(repeats) || !repeats->getType()->isIntegerTy() ||
			       repeats->getType()->getIntegerBitWidth() > 64 ?
		       nullptr :
		       repeats;
}

/*
 * Puts an outer loop around the loop, which runs it in steps of a known length. Counts then leave
 * the inner loop, and still are never far from the truth for a monitor or after a crash.
 */
void run_in_steps(Flow &flow, Set &set, uint64_t max_trips)
{
	Loop &loop = *set.loop;
	BasicBlock *header = loop.getHeader(), *before = set.entry->getParent();
	BasicBlock *latch = loop.getLoopLatch();
	auto *branch = cast<BranchInst>(latch->getTerminator());
	bool repeats_first = branch->getSuccessor(0) == header;
	BasicBlock *exit = branch->getSuccessor(repeats_first);
	BasicBlock *start =
		BasicBlock::Create(header->getContext(), "", header->getParent(), header);
	BasicBlock *end = BasicBlock::Create(header->getContext(), "", header->getParent(),
					     latch->getNextNode());
	Builder at(start);

	at.SetCurrentDebugLocation(branch->getDebugLoc());
	for (PHINode &value : header->phis()) {
		PHINode *carried = at.CreatePHI(value.getType(), 2);
		int index = value.getBasicBlockIndex(before);

		carried->addIncoming(value.getIncomingValue(index), before);
		carried->addIncoming(value.getIncomingValueForBlock(latch), end);
		value.setIncomingValue(index, carried);
		value.setIncomingBlock(index, start);
	}

	PHINode *left = at.CreatePHI(at.getInt64Ty(), 2);

	before->getTerminator()->replaceSuccessorWith(header, start);
	set.step_trips = at.CreateAdd(
		at.CreateBinaryIntrinsic(Intrinsic::umin, left, at.getInt64(max_trips - 1)),
		at.getInt64(1));
	set.step_start = at.CreateBr(header);

	at.SetInsertPoint(end);
	left->addIncoming(set.repeats, before);
	left->addIncoming(at.CreateSub(left, at.getInt64(max_trips)), end);
	at.CreateCondBr(at.CreateICmpUGE(left, at.getInt64(max_trips)), start, exit,
			MDBuilder(at.getContext()).createBranchWeights(1, 20));
	exit->replacePhiUsesWith(latch, end);

	PHINode *trips = Builder(&header->front()).CreatePHI(at.getInt64Ty(), 2);

	at.SetInsertPoint(branch);

	Value *fewer = at.CreateSub(trips, at.getInt64(1));

	trips->addIncoming(set.step_trips, start);
	trips->addIncoming(fewer, latch);
	branch->setCondition(repeats_first ? at.CreateIsNotNull(fewer) : at.CreateIsNull(fewer));
	branch->setSuccessor(repeats_first, end);
	if (Loop *outer = loop.getParentLoop()) {
		outer->addBasicBlockToLoop(start, flow.loops);
		outer->addBasicBlockToLoop(end, flow.loops);
	}
}
} // namespace

void find_loops(Flow &flow)
{
	flow.dominators.recalculate(flow.function);
	flow.loops.analyze(flow.dominators);
	for (Loop *loop : flow.loops.getLoopsInPreorder()) {
		if (!flow.plain.count(loop->getHeader()) && !loop->getHeader()->isEHPad() &&
		    !loop->getLoopPreheader())
			InsertPreheaderForLoop(loop, &flow.dominators, &flow.loops, nullptr, false);

		BasicBlock *preheader = loop->getLoopPreheader();

		if (preheader && !flow.plain.count(preheader))
			flow.entries[loop] = preheader->getTerminator();
	}
	for (BasicBlock *block : ReversePostOrderTraversal<Function *>(&flow.function)) {
		if (!flow.plain.count(block))
			flow.order.push_back(block);
	}
}

void find_sets(Flow &flow, bool naive)
{
	PostDominatorTree tree(flow.function);

	for (BasicBlock *first : flow.order) {
		if (flow.set_of.count(first))
			continue;
		flow.sets.push_back(std::make_unique<Set>());

		Set &set = *flow.sets.back();

		for (BasicBlock *block = first; block && !flow.set_of.count(block);
		     block = naive ? nullptr : next_in_set(flow, tree, block)) {
			if (block != first && set.bytes + flow.bytes[block] > BBPROF_STEP_BYTES)
				break;
			flow.set_of[block] = &set;
			set.bytes += flow.bytes[block];
		}
	}
}

void hoist_loops(Flow &flow, TargetLibraryInfo &library)
{
	std::vector<std::pair<Set *, uint64_t>> long_loops;
	AssumptionCache assumptions(flow.function);
	auto evolution = std::make_unique<ScalarEvolution>(flow.function, library, assumptions,
							   flow.dominators, flow.loops);
	auto expander = std::make_unique<SCEVExpander>(
		*evolution, flow.function.getParent()->getDataLayout(), "", false);
	SmallVector<Loop *, 4> loops = flow.loops.getLoopsInPreorder();

	for (Loop *loop : reverse(loops)) {
		const SCEV *repeats = repeats_of(flow, *evolution, *loop);

		if (!repeats)
			continue;

		Set &set = *flow.set_of[loop->getHeader()];
		Set &parent = *flow.set_of[loop->getLoopPreheader()];
		Instruction *before = loop->getLoopPreheader()->getTerminator();
		uint64_t bytes = std::max(set.bytes, min_weight_bytes);
		uint64_t max_trips = std::max<uint64_t>(BBPROF_STEP_BYTES / bytes, 1);
		uint64_t trips = evolution->getSmallConstantTripCount(loop);

		if (trips && parent.bytes + trips * bytes <= BBPROF_STEP_BYTES) {
			set.trips = trips;
			set.parent = &parent;
			parent.bytes += trips * bytes;
		} else if (expander->isSafeToExpandAt(repeats, before)) {
			Builder at(before);
			uint64_t limit = evolution->getSmallConstantMaxTripCount(loop);

			set.repeats = at.CreateZExt(
				expander->expandCodeFor(repeats, repeats->getType(), before),
				at.getInt64Ty());
			set.step_start = before;
			if (limit && limit <= max_trips)
				set.step_trips = at.CreateAdd(set.repeats, at.getInt64(1));
			else
				long_loops.emplace_back(&set, max_trips);
		} else {
			continue;
		}
		set.loop = loop;
		set.entry = before;
	}
	expander.reset();
	evolution.reset();
	for (auto [set, max_trips] : long_loops)
		run_in_steps(flow, *set, max_trips);
	flow.dominators.recalculate(flow.function);
}

} // namespace bbprof
