/* The instructions that find a thread's counters and add to them. */
#include "pass.h"

#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

namespace bbprof
{
namespace
{
Value *offset_by(Builder &at, Value *pointer, size_t bytes)
{
	return at.CreateConstInBoundsGEP1_64(at.getInt8Ty(), pointer, bytes);
}

Value *load_word(Builder &at, Value *pointer, size_t offset)
{
	return at.CreateLoad(at.getInt64Ty(), offset_by(at, pointer, offset));
}

void add_word(Builder &at, Value *pointer, Value *amount, bool published)
{
	at.CreateStore(at.CreateAdd(at.CreateLoad(at.getInt64Ty(), pointer, published), amount),
		       pointer, published);
}

Value *is_within(Builder &at, Value *address, Value *sheet, size_t range)
{
	Value *start = load_word(at, sheet, range + offsetof(bbprof_range, start));

	return at.CreateICmpULT(at.CreateSub(address, start),
				load_word(at, sheet, range + offsetof(bbprof_range, bytes)));
}

GlobalVariable *runtime_variable(Builder &at, StringRef name, Type *type)
{
	return cast<GlobalVariable>(
		at.GetInsertBlock()->getModule()->getOrInsertGlobal(name, type));
}
} // namespace

Sheet::Sheet(Function &counting, GlobalVariable *of_module)
    : function(counting), descriptor(of_module)
{
	Builder at(&function.getEntryBlock().front());

	variable = at.CreateAlloca(at.getPtrTy());
}

Value *Sheet::field(Builder &at, size_t offset)
{
	return offset_by(at, at.CreateLoad(at.getPtrTy(), variable), offset);
}

Value *Sheet::counter(Builder &at, uint32_t index)
{
	return field(at, sizeof(bbprof_sheet) + index * sizeof(uint64_t));
}

void Sheet::add(Builder &at, uint32_t index, Value *place, Value *amount)
{
	Value *word = counter(at, index);

	add_word(at, place ? at.CreateInBoundsGEP(at.getInt64Ty(), word, place) : word, amount,
		 false);
}

void Sheet::add_running(Builder &at, Value *bytes)
{
	add_word(at, field(at, offsetof(bbprof_sheet, bytes)), bytes, true);
}

Value *Sheet::place_of(Builder &at, Value *pointer)
{
	Value *sheet = field(at, 0);
	/* The loop that it is taken out of may not have used it yet. */
	Value *address = at.CreateFreeze(at.CreatePtrToInt(pointer, at.getInt64Ty()));
	auto *place = cast<Instruction>(at.CreateFreeze(address));

	places.push_back({ place, address, sheet, 0 });
	return place;
}

void Sheet::call_clone(CallBase &call, uint32_t unseen_counter)
{
	Builder at(&call);

	calls.push_back({ &call, nullptr, counter(at, unseen_counter), 0 });
}

void Sheet::add_running_in_steps(CallBase &call, Value *bytes, uint64_t weight)
{
	Builder at(&call);

	copies.push_back({ &call, bytes, field(at, offsetof(bbprof_sheet, bytes)), weight });
}

void Sheet::find_sheet(Instruction *before)
{
	Builder at(before);
	GlobalVariable *sheets = runtime_variable(at, "bbprof_rt_sheets", at.getPtrTy());

	sheets->setThreadLocalMode(GlobalValue::InitialExecTLSModel);

	Value *slot = at.CreateInBoundsGEP(at.getPtrTy(), at.CreateLoad(at.getPtrTy(), sheets),
					   load_word(at, descriptor, offsetof(rt_module, id)));
	Value *sheet = at.CreateLoad(at.getPtrTy(), slot);

	at.CreateStore(sheet, variable);
	at.SetInsertPoint(branch_rarely(at.CreateIsNull(sheet), before));
	at.CreateStore(call_runtime(at, "sheet", at.getPtrTy(), { descriptor }), variable);
}

void Sheet::lower_place(const Pending &place)
{
	Builder at(place.instruction);
	auto within = [&](size_t range) {
		return is_within(at, place.operand, place.address, range);
	};
	Instruction *not_heap = branch_rarely(at.CreateNot(within(offsetof(bbprof_sheet, heap))),
					      place.instruction);

	/* Branches are predicted, so the counter's address need not wait for the pointer. */
	at.SetInsertPoint(not_heap);

	Instruction *not_own =
		branch_rarely(at.CreateNot(within(offsetof(bbprof_sheet, stack))), not_heap);

	at.SetInsertPoint(not_own);

	Value *other = at.CreateSelect(within(offsetof(bbprof_sheet, image)),
				       at.getInt64(BBPROF_STATIC), at.getInt64(BBPROF_HEAP));

	other = at.CreateSelect(within(offsetof(bbprof_sheet, main_stack)),
				at.getInt64(BBPROF_STACK), other);
	other = merge_rare(at.getInt64(BBPROF_STACK), other, not_own);
	place.instruction->replaceAllUsesWith(
		merge_rare(at.getInt64(BBPROF_HEAP), other, not_heap));
	place.instruction->eraseFromParent();
}

void Sheet::lower_call(const Pending &pending)
{
	auto &call = cast<CallBase>(*pending.instruction);
	Builder at(&call);
	Value *plain = call.getCalledOperand();
	Value *cache = runtime_variable(at, "bbprof_rt_twins",
					ArrayType::get(at.getPtrTy(), RT_CACHED_CLONES));
	/* The freeze keeps it from becoming a constant that no relocation can express. */
	Value *address = at.CreatePtrToInt(at.CreateFreeze(plain), at.getInt64Ty());
	Value *index = at.CreateAnd(at.CreateLShr(address, RT_CLONE_SHIFT), RT_CACHED_CLONES - 1);
	LoadInst *entry = at.CreateAlignedLoad(
		at.getPtrTy(), at.CreateInBoundsGEP(at.getPtrTy(), cache, index), Align(8));

	entry->setAtomic(AtomicOrdering::Monotonic);

	Value *clone =
		at.CreateLoad(at.getPtrTy(), offset_by(at, entry, offsetof(rt_clone, counting)));
	Instruction *rare = branch_rarely(
		at.CreateICmpNE(load_word(at, entry, offsetof(rt_clone, plain)), address), &call);

	at.SetInsertPoint(rare);
	call.setCalledOperand(merge_rare(
		clone, call_runtime(at, "twin", at.getPtrTy(), { plain, pending.address }), rare));
}

void Sheet::lower_copy(const Pending &copy)
{
	auto &call = cast<CallBase>(*copy.instruction);
	Builder at(&call);
	Instruction *in_steps = nullptr, *at_once = nullptr;

	SplitBlockAndInsertIfThenElse(
		at.CreateICmpUGT(copy.operand, at.getInt64(BBPROF_STEP_BYTES)), &call, &in_steps,
		&at_once, MDBuilder(call.getContext()).createBranchWeights(1, 2000));
	at.SetInsertPoint(in_steps);
	call_runtime(at, call.getArgOperand(1)->getType()->isPointerTy() ? "move" : "fill",
		     at.getVoidTy(),
		     { call.getArgOperand(0), call.getArgOperand(1), copy.operand, copy.address,
		       at.getInt64(copy.weight) });
	if (!call.getType()->isVoidTy())
		call.replaceAllUsesWith(call.getArgOperand(0));
	call.moveBefore(at_once);
	at.SetInsertPoint(at_once);
	add_word(at, copy.address, at.CreateMul(copy.operand, at.getInt64(copy.weight)), true);
}

/* The sheet is found where it is first needed, and again after a barrier, but before a loop. */
std::vector<BasicBlock *> Sheet::plan(const Flow &flow)
{
	BlockSet needing;
	SetVector<BasicBlock *> stale;
	std::vector<BasicBlock *> finders;

	for (User *user : variable->users())
		needing.insert(cast<Instruction>(user)->getParent());
	for (auto [loop, entry] : flow.entries)
		needing.insert(entry->getParent());
	stale.insert(&function.getEntryBlock());
	for (BasicBlock &block : function) {
		if (flow.barriers.count(&block) || flow.plain.count(&block))
			stale.insert(succ_begin(&block), succ_end(&block));
	}
	for (size_t i = 0; i < stale.size(); i++) {
		if (needing.count(stale[i]))
			finders.push_back(stale[i]);
		else
			stale.insert(succ_begin(stale[i]), succ_end(stale[i]));
	}
	return finders;
}

void Sheet::lower(ArrayRef<BasicBlock *> finders)
{
	for (BasicBlock *block : finders)
		find_sheet(first_statement(*block));
	for (const Pending &place : places)
		lower_place(place);
	for (const Pending &call : calls)
		lower_call(call);
	for (const Pending &copy : copies)
		lower_copy(copy);

	DominatorTree dominators(function);

	PromoteMemToReg({ variable }, dominators);
}

} // namespace bbprof
