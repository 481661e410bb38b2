; Only a function that still recurses keeps its check.
; RUN: prune-stack-checks

; CHECK-LABEL: @flat
; CHECK-NEXT: ret void
define void @flat() {
  call void @__ptx_runtime_check_stack()
  ret void
}

; CHECK-LABEL: @deep
; CHECK-NEXT: call void @__ptx_runtime_check_stack
define void @deep() {
  call void @__ptx_runtime_check_stack()
  call void @deep()
  ret void
}

define void @__ptx_runtime_check_stack() noinline {
  ret void
}
