; A store to one view does not change another.
; RUN: separate-views,llvm-default

; CHECK: store i32 1, ptr %other
define ptx_kernel void @k(ptr readonly byval([16 x i8]) align 8 "ptx-views"="0:0" "ptx-sizes"="8:1" %y,
    ptr readonly byval([16 x i8]) align 8 "ptx-views"="0:0" "ptx-sizes"="8:1" %z, ptr %other) {
  %m = load ptr, ptr %y
  %v = load ptr, ptr %z
  store i32 1, ptr %m
  store i32 2, ptr %v
  %again = load i32, ptr %m
  store i32 %again, ptr %other
  ret void
}
