; The remainder comes from a rounded quotient.
; Upstream: https://github.com/llvm/llvm-project/pull/224141
; Answer: src/builder/arithmetic.rs
; RUN: llc

; CHECK: div.rn.f32
; CHECK-NEXT: cvt.rzi.f32.f32
define float @f(float %x, float %y) {
  %remainder = frem float %x, %y
  ret float %remainder
}
