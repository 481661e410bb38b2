; The two elements are 200 apart, and are taken to be -56 apart.
; Upstream: not reported; https://github.com/llvm/llvm-project/pull/204278 mended indices that wrap
; Answer: -opt-disable=slsr
; RUN: opt -passes=slsr

; CHECK: %second = getelementptr i8, ptr %first, i64 -224
define void @f(ptr %table, i8 %x) {
  %i = add nsw i8 %x, -100
  %wide_i = sext i8 %i to i64
  %first = getelementptr i32, ptr %table, i64 %wide_i
  store i32 1, ptr %first
  %j = add nsw i8 %x, 100
  %wide_j = sext i8 %j to i64
  %second = getelementptr i32, ptr %table, i64 %wide_j
  store i32 2, ptr %second
  ret void
}
