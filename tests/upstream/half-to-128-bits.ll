; The saturation is lost: -1.0 becomes the greatest number.
; Upstream: not reported
; Answer: src/builder/arithmetic.rs
; RUN: llc

; CHECK: cvt.rzi.s32.f16
; CHECK-NEXT: cvt.s64.s32
; CHECK-NEXT: shr.s64
; CHECK-NEXT: st.param
define i128 @f(half %x) {
  %number = call i128 @llvm.fptoui.sat.i128.f16(half %x)
  ret i128 %number
}
