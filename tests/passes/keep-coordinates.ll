; LLVM may drop a call whose result is not used.
; RUN: keep-coordinates,llvm-dce

; CHECK: %index = call
; CHECK-NEXT: %covers = call
define i64 @f(i64 %value, i64 %stride) {
  %index = call i64 @__ptx_coordinate(i32 0, i32 0, i64 %value) convergent
  %unused = call i64 @__ptx_coordinate(i32 1, i32 0, i64 %stride) convergent
  %covers = call i1 @__ptx_covers(i32 0, i64 %value, i64 %stride) convergent
  %result = select i1 %covers, i64 0, i64 %index
  ret i64 %result
}

declare i64 @__ptx_coordinate(i32, i32, i64) convergent nounwind
declare i1 @__ptx_covers(i32, i64, i64) convergent nounwind
