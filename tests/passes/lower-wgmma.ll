; A product is one instruction on the sums, which are loaded before it and stored after it.
; RUN: lower-wgmma -Ctarget-cpu=sm_90a

; CHECK-LABEL: @from_shared
; CHECK-COUNT-4: load i32
; CHECK: "wgmma.mma_async.sync.aligned.m64n8k16.f32.bf16.bf16 {$0, $1, $2, $3}, $8, $9, 1, 1, 1, 0, 1;"
; CHECK-SAME: "=r,=r,=r,=r,0,1,2,3,l,l,~{memory}"
; CHECK-SAME: i64 %a, i64 %b
; CHECK-COUNT-4: store i32
define void @from_shared(ptr %sums, i64 %a, i64 %b) {
  call void @__ptx_wgmma(i32 1, i32 8, i32 2, ptr %sums, ptr null, i64 %a, i64 %b)
  ret void
}

; CHECK-LABEL: @from_registers
; CHECK: "wgmma.mma_async.sync.aligned.m64n8k32.s32.s8.s8 {$0, $1, $2, $3}, {$8, $9, $10, $11}, $12, 1;"
; CHECK-SAME: "=r,=r,=r,=r,0,1,2,3,r,r,r,r,l,~{memory}"
define void @from_registers(ptr %sums, ptr %held, i64 %b) {
  call void @__ptx_wgmma(i32 5, i32 8, i32 4, ptr %sums, ptr %held, i64 0, i64 %b)
  ret void
}

; CHECK-LABEL: @pinned
; CHECK: asm sideeffect "", "=r,=r,0,1,~{memory}"
define void @pinned(ptr %sums) {
  call void @__ptx_pin(i32 2, ptr %sums)
  ret void
}

declare void @__ptx_wgmma(i32, i32, i32, ptr, ptr, i64, i64)
declare void @__ptx_pin(i32, ptr)
