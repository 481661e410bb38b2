; The copy is left for a library, and then refused.
; Upstream: https://github.com/llvm/llvm-project/pull/200469, before which it was deleted
; Answer: legalize-copies
; RUN: not llc

; CHECK: cannot lower memory intrinsic in address space
define void @f(ptr addrspace(3) %to, ptr addrspace(1) %from, i64 %n) {
  call void @llvm.memmove.p3.p1.i64(ptr addrspace(3) %to, ptr addrspace(1) %from, i64 %n, i1 false)
  ret void
}
