; PTX's `neg` may change the payload of a NaN.
; Upstream: https://github.com/llvm/llvm-project/pull/219089
; Answer: keep-nan-payloads
; RUN: llc

; CHECK: neg.f32
define float @f(float %x) {
  %negated = fneg float %x
  ret float %negated
}
