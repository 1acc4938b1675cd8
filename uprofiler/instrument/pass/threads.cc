/* Extends counting to the work that a region hands to other threads or to C library callbacks. */
#include "pass.h"

namespace bbprof
{
namespace
{
/*
 * Returns a wrapper that runs the OpenMP @body inside the regions of the thread that started the
 * team. A body takes two thread numbers and then the trailing arguments of __kmpc_fork_call(). The
 * wrapper takes that thread's context as one more.
 */
Function *make_joining_body(Function &body)
{
	Builder irb(body.getContext());
	SmallVector<Type *> types(body.getFunctionType()->params().begin(),
				  body.getFunctionType()->params().end());
	SmallVector<Value *> arguments;

	types.push_back(irb.getPtrTy());

	Function *joining = Function::createWithDefaultAttr(
		FunctionType::get(irb.getVoidTy(), types, false), GlobalValue::InternalLinkage, 0,
		body.getName() + ".join", body.getParent());

	for (const char *key : { "target-cpu", "target-features" }) {
		if (body.hasFnAttribute(key))
			joining->addFnAttr(body.getFnAttribute(key));
	}
	for (Argument &argument : joining->args())
		arguments.push_back(&argument);
	irb.SetInsertPoint(BasicBlock::Create(body.getContext(), "", joining));

	Value *mark = call_runtime(irb, "join", irb.getInt64Ty(), { arguments.pop_back_val() });

	irb.CreateCall(&body, arguments)->setCallingConv(body.getCallingConv());
	call_runtime(irb, "leave", irb.getVoidTy(), { mark });
	irb.CreateRetVoid();
	return joining;
}

/* Replaces an OpenMP fork call with one that runs the wrapper. Returns false if it cannot. */
bool redirect_team(CallInst &call, const Clones &clones)
{
	Function *body = clones.direct_clone(dyn_cast<Function>(call.getArgOperand(2)));
	auto *count = dyn_cast<ConstantInt>(call.getArgOperand(1));

	if (!body || !count || body->arg_size() != call.arg_size() - 1)
		return false;

	Builder irb(&call);
	SmallVector<Value *> arguments(call.args());

	arguments[1] = ConstantInt::get(count->getType(), count->getZExtValue() + 1);
	arguments[2] = make_joining_body(*body);
	arguments.push_back(call_runtime(irb, "context", irb.getPtrTy(), {}));
	irb.CreateCall(call.getFunctionType(), call.getCalledOperand(), arguments)
		->setAttributes(call.getAttributes());
	call.eraseFromParent();
	return true;
}

/* Emits a lookup of the clone of @function, without counting a miss. */
Value *clone_of(Builder &irb, Value *function)
{
	Builder entry(&irb.GetInsertBlock()->getParent()->getEntryBlock().front());

	return call_runtime(irb, "twin", irb.getPtrTy(),
			    { function, entry.CreateAlloca(irb.getInt64Ty()) });
}

/* Passes the callback's clone to functions such as qsort(). Their own traffic is not counted. */
void redirect_callback(Builder &irb, CallBase &call, StringRef name)
{
	static const std::pair<StringRef, unsigned int> callbacks[] = {
		{ "bsearch", 4 }, { "lfind", 4 },	 { "lsearch", 4 },  { "qsort", 3 },
		{ "qsort_r", 3 }, { "pthread_once", 1 }, { "call_once", 1 }
	};
	/* std::call_once and std::async of libstdc++ pass the real callback in this variable. */
	GlobalVariable *once = call.getModule()->getNamedGlobal("_ZSt11__once_call");

	for (auto [function, index] : callbacks) {
		if (name == function && index < call.arg_size())
			call.setArgOperand(index, clone_of(irb, call.getArgOperand(index)));
	}
	if (name == "pthread_once" && once)
		irb.CreateStore(clone_of(irb, irb.CreateLoad(irb.getPtrTy(), once)), once);
}

void redirect_c11_thread(Builder &irb, CallBase &call)
{
	Value *start = call.getArgOperand(1), *argument = call.getArgOperand(2);
	Value *spawn = call_runtime(irb, "spawn", irb.getPtrTy(), { start, argument });
	Value *joins = irb.CreateIsNotNull(spawn);
	FunctionCallee run = call.getModule()->getOrInsertFunction("bbprof_rt_run_spawn",
								   irb.getPtrTy(), irb.getPtrTy());

	call.setArgOperand(1, irb.CreateSelect(joins, run.getCallee(), start));
	call.setArgOperand(2, irb.CreateSelect(joins, spawn, argument));
}
} // namespace

bool redirect_thread_or_callback(CallBase &call, const Clones &clones)
{
	Function *callee = call.getCalledFunction();
	StringRef name = callee && callee->isDeclaration() ? callee->getName() : "";
	Builder irb(&call);

	if (name == "pthread_create" && call.arg_size() == 4) {
		call.setCalledFunction(call.getModule()->getOrInsertFunction(
			"bbprof_rt_pthread_create", call.getFunctionType()));
		return true;
	}
	if (has_prefix(name, "_ZNSt6thread15_M_start_threadESt10unique_ptr")) {
		call_runtime(irb, "std_thread", irb.getVoidTy(), { call.getArgOperand(1) });
		return true;
	}
	if ((name == "__kmpc_fork_call" || name == "__kmpc_fork_teams") && isa<CallInst>(call))
		return redirect_team(cast<CallInst>(call), clones);
	if (name == "thrd_create" && call.arg_size() == 3) {
		redirect_c11_thread(irb, call);
		return true;
	}
	redirect_callback(irb, call, name);
	return false;
}

} // namespace bbprof
