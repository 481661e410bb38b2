; Each definition asks for small code.
; RUN: prefer-size -Copt-level=z

; CHECK: attributes #0 = { minsize optsize }
define void @f() {
  ret void
}
