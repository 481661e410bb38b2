; The 3 is added after the extension, so an index of -126 becomes 130.
; Upstream: https://github.com/llvm/llvm-project/pull/221381
; Answer: -disable-separate-const-offset-from-gep
; RUN: opt -passes=separate-const-offset-from-gep

; CHECK: getelementptr i8, ptr %{{.*}}, i64 12
define ptr @f(ptr %table, i32 %x) {
  %small = lshr i32 %x, 25
  %sum = add nuw nsw i32 %small, 3
  %byte = trunc i32 %sum to i8
  %index = sext i8 %byte to i64
  %element = getelementptr i32, ptr %table, i64 %index
  ret ptr %element
}
