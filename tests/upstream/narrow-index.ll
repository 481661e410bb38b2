; One load serves for two elements.
; Upstream: https://github.com/llvm/llvm-project/pull/223500
; Answer: hide-narrow-indices
; RUN: opt -passes=load-store-vectorizer,dce

; CHECK: = load
; CHECK-NOT: = load
define i32 @f(ptr addrspace(1) %table, i8 %x) {
  %i = urem i8 %x, 100
  %j = add nuw i8 %i, 64
  %wide_i = zext nneg i8 %i to i64
  %wide_j = zext i8 %j to i64
  %p = getelementptr inbounds i32, ptr addrspace(1) %table, i64 %wide_i
  %q = getelementptr inbounds i32, ptr addrspace(1) %table, i64 %wide_j
  %a = load i32, ptr addrspace(1) %p, align 4
  %b = load i32, ptr addrspace(1) %q, align 4
  %difference = sub i32 %a, %b
  ret i32 %difference
}
