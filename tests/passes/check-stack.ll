; The entry's call moves into the functions that recurse.
; RUN: check-stack

; CHECK-LABEL: @kernel
; CHECK-NOT: check_stack
define ptx_kernel void @kernel() {
  call void @__ptx_runtime_check_stack(ptr null, i64 0, i32 0)
  call void @deep()
  ret void
}

; CHECK-LABEL: define internal void @deep
; CHECK-NEXT: alloca
; CHECK-NEXT: call void @__ptx_runtime_check_stack({{.*}}, i64 4, i32 0)
define internal void @deep() {
  %slot = alloca i32
  call void @leaf()
  call void @deep()
  ret void
}

; CHECK-LABEL: define internal void @leaf
; CHECK-NEXT: ret void
define internal void @leaf() {
  ret void
}

define void @__ptx_runtime_check_stack(ptr %file, i64 %length, i32 %line) {
  ret void
}
