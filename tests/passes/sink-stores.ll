; A store waits for a load from another view, but not for one from its own or from anywhere.
; RUN: sink-stores

; CHECK: %a = load
; CHECK-NEXT: store i32 1
; CHECK-NEXT: %b = load
; CHECK-NEXT: store i32 2
; CHECK-NEXT: %c = load
define ptx_kernel void @k(ptr readonly byval([16 x i8]) align 8 "ptx-views"="0:0" "ptx-sizes"="8:1" %y,
    ptr readonly byval([16 x i8]) align 8 "ptx-views"="0:0" "ptx-sizes"="8:1" %z, ptr %other) {
  %m = load ptr, ptr %y
  %v = load ptr, ptr %z
  store i32 1, ptr %m
  %a = load i32, ptr %v
  %b = load i32, ptr %m
  store i32 2, ptr %m
  %c = load i32, ptr %other
  %d = load i32, ptr %v
  ret void
}
