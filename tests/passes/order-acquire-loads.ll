; The vectorizer joins no loads across one that acquires. It still does across a relaxed one.
; RUN: order-acquire-loads,llvm-vectorize

; CHECK-LABEL: @acquire(
; CHECK-NEXT: load i32
; CHECK-NEXT: load atomic
; CHECK-NEXT: asm sideeffect "", "~{memory}"
; CHECK: load i32
define i32 @acquire(ptr addrspace(1) %p, ptr addrspace(1) %flag) {
  %key = load i32, ptr addrspace(1) %p, align 8
  %ready = load atomic i32, ptr addrspace(1) %flag acquire, align 4
  %q = getelementptr inbounds i8, ptr addrspace(1) %p, i64 4
  %value = load i32, ptr addrspace(1) %q, align 4
  %sum = add i32 %key, %value
  ret i32 %sum
}

; CHECK-LABEL: @sequentially_consistent(
; CHECK-NEXT: load atomic
; CHECK-NEXT: asm sideeffect "", "~{memory}"
define i32 @sequentially_consistent(ptr addrspace(1) %flag) {
  %ready = load atomic i32, ptr addrspace(1) %flag syncscope("block") seq_cst, align 4
  ret i32 %ready
}

; CHECK-LABEL: @relaxed(
; CHECK-NEXT: load <2 x i32>
; CHECK-NOT: asm
define i32 @relaxed(ptr addrspace(1) %p, ptr addrspace(1) %flag) {
  %key = load i32, ptr addrspace(1) %p, align 8
  %ready = load atomic i32, ptr addrspace(1) %flag monotonic, align 4
  %q = getelementptr inbounds i8, ptr addrspace(1) %p, i64 4
  %value = load i32, ptr addrspace(1) %q, align 4
  %sum = add i32 %key, %value
  %total = add i32 %sum, %ready
  ret i32 %total
}
