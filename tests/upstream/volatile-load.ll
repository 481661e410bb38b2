; The load is no longer volatile.
; Upstream: https://github.com/SemiAnalysisAI/FuzzX/blob/825484f/NVPTX/README.md, bug 031
; Answer: keep-loads-coherent
; RUN: llc

; CHECK: ld.global.nc
define ptx_kernel void @k(ptr noalias readonly %flag, ptr %out) {
  %value = load volatile i32, ptr %flag
  store i32 %value, ptr %out
  ret void
}
