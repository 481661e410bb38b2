; The second plain load moves above the one that acquires.
; Upstream: https://github.com/llvm/llvm-project/pull/208631
; Answer: order-acquire-loads
; RUN: opt -passes=load-store-vectorizer,dce

; CHECK: load <2 x i32>
; CHECK: load atomic
define i32 @f(ptr addrspace(1) %p, ptr addrspace(1) %flag) {
  %key = load i32, ptr addrspace(1) %p, align 8
  %ready = load atomic i32, ptr addrspace(1) %flag acquire, align 4
  %q = getelementptr inbounds i8, ptr addrspace(1) %p, i64 4
  %value = load i32, ptr addrspace(1) %q, align 4
  %sum = add i32 %key, %value
  ret i32 %sum
}
