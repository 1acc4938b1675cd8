/*
 * Finds the basic blocks that can share a counter, and the loops that can be counted from outside.
 */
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
/*
 * Limits on the blocks between two members of a set, and on the post-dominators that are tried.
 * They keep the search linear in very large functions. Giving up costs only an extra counter.
 */
constexpr size_t max_between = 1024;
constexpr int max_candidates = 32;
/*
 * Every iteration counts as at least this size, which keeps nested loops' weights within 32 bits.
 */
constexpr uint64_t min_weight_bytes = 1;

/* Returns whether @block is a counting block that always goes on to a successor. */
bool always_continues(const ControlFlow &flow, BasicBlock *block)
{
	return !flow.plain.count(block) && !flow.barriers.count(block) && !succ_empty(block);
}

/*
 * Returns whether @first and @second run in strict alternation. Post-domination is not enough: a
 * loop may run one of them more often, and a call may never return. So every path from @first must
 * reach @second without a barrier, an exit or a return to @first, and every path from @second back
 * to itself must pass through @first.
 */
bool always_alternate(const ControlFlow &flow, BasicBlock *first, BasicBlock *second)
{
	SetVector<BasicBlock *> ahead, behind;

	ahead.insert(first);
	for (size_t i = 0; i < ahead.size(); i++) {
		if (!always_continues(flow, ahead[i]) || i > max_between)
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

/* Returns the nearest post-dominator of @block that can share its counter, or NULL. */
BasicBlock *next_in_set(const ControlFlow &flow, const PostDominatorTree &tree, BasicBlock *block)
{
	const DomTreeNode *node = tree.getNode(block);

	for (int i = 0; node && i < max_candidates; i++) {
		node = node->getIDom();

		BasicBlock *later = node ? node->getBlock() : nullptr;

		if (!later || flow.plain.count(later) || !flow.dominators.dominates(block, later))
			break;
		if (always_alternate(flow, block, later))
			return later;
	}
	return nullptr;
}

/*
 * Returns the backedge-taken count of @loop, or NULL unless the count is computable and only the
 * latch can leave the loop.
 */
const SCEV *backedge_count_of(const ControlFlow &flow, ScalarEvolution &evolution, Loop &loop)
{
	BasicBlock *latch = loop.getLoopLatch();

	if (!latch || loop.getExitingBlock() != latch || !isa<BranchInst>(latch->getTerminator()) ||
	    !flow.set_of.count(loop.getLoopPreheader()) ||
	    !all_of(loop.blocks(),
		    [&](BasicBlock *block) { return always_continues(flow, block); }))
		return nullptr;

	const SCEV *backedge_count = evolution.getBackedgeTakenCount(&loop);

	return isa<SCEVCouldNotCompute>(backedge_count) ||
			       !backedge_count->getType()->isIntegerTy() ||
			       backedge_count->getType()->getIntegerBitWidth() > 64 ?
		       nullptr :
		       backedge_count;
}

/*
 * Strip-mines the loop of @set: wraps it in an outer loop that runs it in steps of at most
 * @max_trips iterations. The counters are updated once per step, so the inner loop has none, and
 * yet a live reader or a crash finds them close to the truth.
 */
void strip_mine(ControlFlow &flow, CounterSet &set, uint64_t max_trips)
{
	Loop &loop = *set.loop;
	BasicBlock *header = loop.getHeader(), *before = set.entry->getParent();
	BasicBlock *latch = loop.getLoopLatch();
	auto *branch = cast<BranchInst>(latch->getTerminator());
	bool header_is_first = branch->getSuccessor(0) == header;
	BasicBlock *exit = branch->getSuccessor(header_is_first);
	BasicBlock *start =
		BasicBlock::Create(header->getContext(), "", header->getParent(), header);
	BasicBlock *end = BasicBlock::Create(header->getContext(), "", header->getParent(),
					     latch->getNextNode());
	Builder irb(start);

	irb.SetCurrentDebugLocation(branch->getDebugLoc());
	for (PHINode &value : header->phis()) {
		PHINode *carried = irb.CreatePHI(value.getType(), 2);
		int index = value.getBasicBlockIndex(before);

		carried->addIncoming(value.getIncomingValue(index), before);
		carried->addIncoming(value.getIncomingValueForBlock(latch), end);
		value.setIncomingValue(index, carried);
		value.setIncomingBlock(index, start);
	}

	PHINode *left = irb.CreatePHI(irb.getInt64Ty(), 2);

	before->getTerminator()->replaceSuccessorWith(header, start);
	set.step_trips = irb.CreateAdd(
		irb.CreateBinaryIntrinsic(Intrinsic::umin, left, irb.getInt64(max_trips - 1)),
		irb.getInt64(1));
	set.step_start = irb.CreateBr(header);

	irb.SetInsertPoint(end);
	left->addIncoming(set.backedge_count, before);
	left->addIncoming(irb.CreateSub(left, irb.getInt64(max_trips)), end);
	irb.CreateCondBr(irb.CreateICmpUGE(left, irb.getInt64(max_trips)), start, exit,
			 MDBuilder(irb.getContext()).createBranchWeights(1, 20));
	exit->replacePhiUsesWith(latch, end);

	PHINode *trips = Builder(&header->front()).CreatePHI(irb.getInt64Ty(), 2);

	irb.SetInsertPoint(branch);

	Value *fewer = irb.CreateSub(trips, irb.getInt64(1));

	trips->addIncoming(set.step_trips, start);
	trips->addIncoming(fewer, latch);
	branch->setCondition(header_is_first ? irb.CreateIsNotNull(fewer) :
					       irb.CreateIsNull(fewer));
	branch->setSuccessor(header_is_first, end);
	if (Loop *outer = loop.getParentLoop()) {
		outer->addBasicBlockToLoop(start, flow.loops);
		outer->addBasicBlockToLoop(end, flow.loops);
	}
}
} // namespace

void find_loops(ControlFlow &flow)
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

void find_counter_sets(ControlFlow &flow, bool naive)
{
	PostDominatorTree tree(flow.function);

	for (BasicBlock *first : flow.order) {
		if (flow.set_of.count(first))
			continue;
		flow.sets.push_back(std::make_unique<CounterSet>());

		CounterSet &set = *flow.sets.back();

		for (BasicBlock *block = first; block && !flow.set_of.count(block);
		     block = naive ? nullptr : next_in_set(flow, tree, block)) {
			if (block != first && set.bytes + flow.bytes[block] > BBPROF_STEP_BYTES)
				break;
			flow.set_of[block] = &set;
			set.bytes += flow.bytes[block];
		}
	}
}

void hoist_loops(ControlFlow &flow, TargetLibraryInfo &library)
{
	std::vector<std::pair<CounterSet *, uint64_t>> long_loops;
	AssumptionCache assumptions(flow.function);
	auto evolution = std::make_unique<ScalarEvolution>(flow.function, library, assumptions,
							   flow.dominators, flow.loops);
	auto expander = std::make_unique<SCEVExpander>(
		*evolution, flow.function.getParent()->getDataLayout(), "", false);
	SmallVector<Loop *, 4> loops = flow.loops.getLoopsInPreorder();

	for (Loop *loop : reverse(loops)) {
		const SCEV *backedge_count = backedge_count_of(flow, *evolution, *loop);

		if (!backedge_count)
			continue;

		CounterSet &set = *flow.set_of[loop->getHeader()];
		CounterSet &parent = *flow.set_of[loop->getLoopPreheader()];
		Instruction *before = loop->getLoopPreheader()->getTerminator();
		uint64_t bytes = std::max(set.bytes, min_weight_bytes);
		uint64_t max_trips = std::max<uint64_t>(BBPROF_STEP_BYTES / bytes, 1);
		uint64_t trips = evolution->getSmallConstantTripCount(loop);

		if (trips && parent.bytes + trips * bytes <= BBPROF_STEP_BYTES) {
			set.trips = trips;
			set.parent = &parent;
			parent.bytes += trips * bytes;
		} else if (expander->isSafeToExpandAt(backedge_count, before)) {
			Builder irb(before);
			uint64_t limit = evolution->getSmallConstantMaxTripCount(loop);

			set.backedge_count = irb.CreateZExt(
				expander->expandCodeFor(backedge_count, backedge_count->getType(),
							before),
				irb.getInt64Ty());
			set.step_start = before;
			if (limit && limit <= max_trips)
				set.step_trips = irb.CreateAdd(set.backedge_count, irb.getInt64(1));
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
		strip_mine(flow, *set, max_trips);
	flow.dominators.recalculate(flow.function);
}

} // namespace bbprof
