; The copy has one dimension and no stride loop. The original keeps both.
; RUN: specialize

; CHECK-LABEL: define {{.*}} @k(
; CHECK: phi
; CHECK-LABEL: define {{.*}} @"k$specialized"({{.*}} byval([128 x i8])
; CHECK-NOT: {{phi|sreg}}
; CHECK: @"position along"(i32 0)
; CHECK-NOT: {{phi|sreg}}
; CHECK: ret void
define ptx_kernel void @k(ptr readonly byval([16 x i8]) align 8 "ptx-views"="0:0" "ptx-sizes"="8:1" %y,
    ptr readonly byval([32 x i8]) align 8 %hidden) "ptx-specializable"="3" {
start:
  %output = load ptr, ptr %y
  %y.8 = getelementptr i8, ptr %y, i64 8
  %n = load i64, ptr %y.8
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.y()
  %any = zext i32 %tid to i64
  %first = call i64 @__ptx_coordinate(i32 0, i32 0, i64 %any)
  %stride = call i64 @__ptx_coordinate(i32 1, i32 0, i64 %any)
  %is_last = call i1 @__ptx_covers(i32 0, i64 %n, i64 %stride)
  br label %loop
loop:
  %i = phi i64 [ %first, %start ], [ %next, %loop ]
  %to = getelementptr i8, ptr %output, i64 %i
  store i8 0, ptr %to
  %next = add i64 %i, %stride
  %is_past = icmp uge i64 %next, %n
  %ends = or i1 %is_last, %is_past
  br i1 %ends, label %done, label %loop
done:
  ret void
}

declare i64 @__ptx_coordinate(i32, i32, i64) nounwind willreturn memory(none)
declare i1 @__ptx_covers(i32, i64, i64) nounwind willreturn memory(none)
declare void @panic(i64) noreturn
