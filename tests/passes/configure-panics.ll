; Only a kernel whose threads may wait for each other is told to stop them, or to trap.
; RUN: configure-panics -Cllvm-args=--panics=full

; CHECK-LABEL: @alone
; CHECK-NOT: __ptx_set_on_panic
; CHECK: store i32 2
define ptx_kernel void @alone(ptr %out) {
  %detail = call i32 @__ptx_panic_detail()
  store i32 %detail, ptr %out
  ret void
}

; CHECK-LABEL: @together
; CHECK: call void @__ptx_set_on_panic(i32 2)
define ptx_kernel void @together() {
  call void asm sideeffect "barrier.sync 0;", "~{memory}"()
  ret void
}

; CHECK-LABEL: @in_a_warp
; CHECK: call void @__ptx_set_on_panic(i32 1)
define ptx_kernel void @in_a_warp() {
  call void asm sideeffect "// ptx-device\0Abar.warp.sync -1;", "~{memory}"()
  ret void
}

declare i32 @__ptx_panic_detail()
