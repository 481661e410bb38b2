; The source is read after it is overwritten.
; Upstream: not reported
; Answer: legalize-copies
; RUN: llc

; CHECK: st.volatile.global.b8
; CHECK: ld.global.b8
define void @f(ptr addrspace(1) %to, ptr addrspace(1) %from) {
  %value = load <16 x i64>, ptr addrspace(1) %from, align 8
  store volatile i8 1, ptr addrspace(1) %from
  store <16 x i64> %value, ptr addrspace(1) %to, align 8
  ret void
}
