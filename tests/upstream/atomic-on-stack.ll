; `atom` is given an address on the stack.
; Upstream: not reported to LLVM; https://github.com/NVlabs/cuda-oxide/pull/1288 has met it
; Answer: lower-atomics
; RUN: llc

; CHECK-LABEL: .func {{.*}}count(
; CHECK-NOT: isspacep
; CHECK: atom.relaxed.sys.add.u32
define i32 @count(ptr %counter) {
  %old = atomicrmw add ptr %counter, i32 1 monotonic
  ret i32 %old
}

define i32 @f() {
  %counter = alloca i32
  store i32 0, ptr %counter
  %old = call i32 @count(ptr %counter)
  ret i32 %old
}
