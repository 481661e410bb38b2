; An element of a view is not null.
; RUN: simplify-views

; CHECK-NOT: icmp
; CHECK: store
define ptx_kernel void @k(ptr readonly byval([16 x i8]) align 8 "ptx-views"="0:0" "ptx-sizes"="8:1" %y, i64 %i) {
start:
  %output = load ptr, ptr %y
  %element = getelementptr inbounds i8, ptr %output, i64 %i
  %is_none = icmp eq ptr %element, null
  br i1 %is_none, label %done, label %body
body:
  store i8 0, ptr %element
  br label %done
done:
  ret void
}
