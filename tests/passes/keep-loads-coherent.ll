; What a volatile or atomic load reads is no longer read-only. What only plain loads read still is.
; RUN: keep-loads-coherent

; CHECK: @polled = addrspace(1) global
; CHECK: @plain = addrspace(1) constant
@polled = addrspace(1) constant [2 x i32] [i32 1, i32 2]
@plain = addrspace(1) constant [2 x i32] [i32 1, i32 2]

; CHECK: @k(ptr noalias %flag, ptr noalias readonly %data,
define ptx_kernel void @k(ptr noalias readonly %flag, ptr noalias readonly %data, i64 %i) {
  %in_flag = getelementptr i32, ptr %flag, i64 %i
  %a = load volatile i32, ptr %in_flag
  %in_polled = getelementptr i32, ptr addrspacecast (ptr addrspace(1) @polled to ptr), i64 %i
  %b = load atomic i32, ptr %in_polled monotonic, align 4
  %c = load i32, ptr %data
  %d = load i32, ptr addrspace(1) @plain
  ret void
}
