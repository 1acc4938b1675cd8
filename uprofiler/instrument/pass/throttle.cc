/*
 * Instruments regions for voluntary throttling: each access spends some of the thread's credit, and
 * the thread idles when that runs out.
 */
#include "pass.h"

#include <llvm/Transforms/Utils/ModuleUtils.h>

namespace bbprof
{
namespace
{

/* This constructor runs after the one that registers the module, and before the program's own. */
constexpr int priority = 100;

/* Returns the credit that @access costs: ceil(bytes / RT_LINE_BYTES). */
Value *count_of(Builder &irb, const Access &access)
{
	if (!access.times)
		return irb.getInt64(divideCeil(access.bytes, RT_LINE_BYTES));

	Value *bytes = irb.CreateMul(irb.CreateZExtOrTrunc(access.times, irb.getInt64Ty()),
				     irb.getInt64(access.bytes));

	return irb.CreateUDiv(irb.CreateAdd(bytes, irb.getInt64(RT_LINE_BYTES - 1)),
			      irb.getInt64(RT_LINE_BYTES));
}

/* Emits: if ((bbprof_rt_credit -= count) < 0) bbprof_rt_idle(). */
void spend(Builder &irb, Value *count)
{
	auto *credit = cast<GlobalVariable>(irb.GetInsertBlock()->getModule()->getOrInsertGlobal(
		"bbprof_rt_credit", irb.getInt64Ty()));

	credit->setThreadLocalMode(GlobalValue::InitialExecTLSModel);

	Value *left = irb.CreateSub(irb.CreateLoad(irb.getInt64Ty(), credit), count);

	irb.CreateStore(left, credit);
	irb.SetInsertPoint(
		branch_rarely(irb.CreateICmpSLT(left, irb.getInt64(0)), &*irb.GetInsertPoint()));
	call_runtime(irb, "idle", irb.getVoidTy(), {});
}

} // namespace

void throttle_accesses(ArrayRef<const Access *> accesses)
{
	for (const Access *access : accesses) {
		Builder irb(access->times ? access->ready : access->instruction);

		spend(irb, count_of(irb, *access));
	}
}

void emit_throttle_constructor(Module &module, const Settings &settings)
{
	Function *start =
		Function::Create(FunctionType::get(Type::getVoidTy(module.getContext()), false),
				 GlobalValue::InternalLinkage, "bbprof.throttle", module);
	Builder irb(BasicBlock::Create(module.getContext(), "", start));

	call_runtime(irb, "throttle", irb.getVoidTy(),
		     { irb.getInt64(settings.throttle.accesses),
		       irb.getInt64(settings.throttle.idles), irb.getInt64(settings.all) });
	irb.CreateRetVoid();
	appendToGlobalCtors(module, start, priority);
}

} // namespace bbprof
