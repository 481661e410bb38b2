; Only as many variables move as must, and none that a plain kernel has.
; RUN: move-large-shared

; CHECK-NOT: @large =
; CHECK: @small =
; CHECK: @of_plain =
; CHECK: @"dynamic$shared" = external addrspace(3) global [0 x i8], align 16
@large = internal addrspace(3) global [60000 x i8] undef, align 16
@second = internal addrspace(3) global [50000 x i8] undef, align 16
@small = internal addrspace(3) global [1000 x i8] undef, align 16
@of_plain = internal addrspace(3) global [50000 x i8] undef, align 16

; CHECK-LABEL: @typed
; CHECK-NEXT: setp.lt.u32 short, size, 110000
; CHECK-NEXT: store i8 1, ptr addrspace(3) @"dynamic$shared"
; CHECK-NEXT: store i8 2, {{.*}}@"dynamic$shared", i64 60000)
; CHECK-NEXT: store i8 3, ptr addrspace(3) @small
define ptx_kernel void @typed() "ptx-typed" {
  store i8 1, ptr addrspace(3) @large
  store i8 2, ptr addrspace(3) @second
  store i8 3, ptr addrspace(3) @small
  ret void
}

define ptx_kernel void @plain() {
  store i8 1, ptr addrspace(3) @of_plain
  ret void
}
