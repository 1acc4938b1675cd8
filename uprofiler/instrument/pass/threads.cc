/* Follows work that a region hands to other threads, or to a callback of the C library. */
#include "pass.h"

namespace bbprof
{
namespace
{
/* An OpenMP body gets two thread numbers, and then what __kmpc_fork_call() got after the body. */
Function *make_joining_body(Function &body)
{
	Builder at(body.getContext());
	SmallVector<Type *> types(body.getFunctionType()->params().begin(),
				  body.getFunctionType()->params().end());
	SmallVector<Value *> arguments;

	types.push_back(at.getPtrTy());

	Function *joining = Function::createWithDefaultAttr(
		FunctionType::get(at.getVoidTy(), types, false), GlobalValue::InternalLinkage, 0,
		body.getName() + ".join", body.getParent());

	for (const char *key : { "target-cpu", "target-features" }) {
		if (body.hasFnAttribute(key))
			joining->addFnAttr(body.getFnAttribute(key));
	}
	for (Argument &argument : joining->args())
		arguments.push_back(&argument);
	at.SetInsertPoint(BasicBlock::Create(body.getContext(), "", joining));

	Value *mark = call_runtime(at, "join", at.getInt64Ty(), { arguments.pop_back_val() });

	at.CreateCall(&body, arguments)->setCallingConv(body.getCallingConv());
	call_runtime(at, "leave", at.getVoidTy(), { mark });
	at.CreateRetVoid();
	return joining;
}

bool redirect_team(CallInst &call, const Twins &clones)
{
	Function *body = clones.direct(dyn_cast<Function>(call.getArgOperand(2)));
	auto *count = dyn_cast<ConstantInt>(call.getArgOperand(1));

	if (!body || !count || body->arg_size() != call.arg_size() - 1)
		return false;

	Builder at(&call);
	SmallVector<Value *> arguments(call.args());

	arguments[1] = ConstantInt::get(count->getType(), count->getZExtValue() + 1);
	arguments[2] = make_joining_body(*body);
	arguments.push_back(call_runtime(at, "context", at.getPtrTy(), {}));
	at.CreateCall(call.getFunctionType(), call.getCalledOperand(), arguments)
		->setAttributes(call.getAttributes());
	call.eraseFromParent();
	return true;
}

Value *clone_of(Builder &at, Value *function)
{
	Builder entry(&at.GetInsertBlock()->getParent()->getEntryBlock().front());

	return call_runtime(at, "twin", at.getPtrTy(),
			    { function, entry.CreateAlloca(at.getInt64Ty()) });
}

/* These only call it. What they move themselves stays unseen. */
void redirect_callback(Builder &at, CallBase &call, StringRef name)
{
	static const std::pair<StringRef, unsigned int> callbacks[] = {
		{ "bsearch", 4 }, { "lfind", 4 },	 { "lsearch", 4 },  { "qsort", 3 },
		{ "qsort_r", 3 }, { "pthread_once", 1 }, { "call_once", 1 }
	};
	/* std::call_once and std::async of libstdc++ pass the real callback in this variable. */
	GlobalVariable *once = call.getModule()->getNamedGlobal("_ZSt11__once_call");

	for (auto [function, index] : callbacks) {
		if (name == function && index < call.arg_size())
			call.setArgOperand(index, clone_of(at, call.getArgOperand(index)));
	}
	if (name == "pthread_once" && once)
		at.CreateStore(clone_of(at, at.CreateLoad(at.getPtrTy(), once)), once);
}

void redirect_c11_thread(Builder &at, CallBase &call)
{
	Value *start = call.getArgOperand(1), *argument = call.getArgOperand(2);
	Value *spawn = call_runtime(at, "spawn", at.getPtrTy(), { start, argument });
	Value *joins = at.CreateIsNotNull(spawn);
	FunctionCallee run = call.getModule()->getOrInsertFunction("bbprof_rt_run_spawn",
								   at.getPtrTy(), at.getPtrTy());

	call.setArgOperand(1, at.CreateSelect(joins, run.getCallee(), start));
	call.setArgOperand(2, at.CreateSelect(joins, spawn, argument));
}
} // namespace

bool redirect_handover(CallBase &call, const Twins &clones)
{
	Function *callee = call.getCalledFunction();
	StringRef name = callee && callee->isDeclaration() ? callee->getName() : "";
	Builder at(&call);

	if (name == "pthread_create" && call.arg_size() == 4) {
		call.setCalledFunction(call.getModule()->getOrInsertFunction(
			"bbprof_rt_pthread_create", call.getFunctionType()));
		return true;
	}
	if (has_prefix(name, "_ZNSt6thread15_M_start_threadESt10unique_ptr")) {
		call_runtime(at, "std_thread", at.getVoidTy(), { call.getArgOperand(1) });
		return true;
	}
	if ((name == "__kmpc_fork_call" || name == "__kmpc_fork_teams") && isa<CallInst>(call))
		return redirect_team(cast<CallInst>(call), clones);
	if (name == "thrd_create" && call.arg_size() == 3) {
		redirect_c11_thread(at, call);
		return true;
	}
	redirect_callback(at, call, name);
	return false;
}

} // namespace bbprof
