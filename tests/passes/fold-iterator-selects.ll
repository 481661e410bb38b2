; A `select` folds only if the other side of the branch does not use it.
; RUN: fold-iterator-selects

; CHECK: %next = getelementptr inbounds i8, ptr %p, i64 4
; CHECK: %count = select
define i32 @f(ptr %start, ptr %end) {
entry:
  br label %test
test:
  %p = phi ptr [ %start, %entry ], [ %next, %body ]
  %is_done = icmp eq ptr %p, %end
  %step = select i1 %is_done, i64 0, i64 4
  %next = getelementptr inbounds i8, ptr %p, i64 %step
  %count = select i1 %is_done, i32 1, i32 2
  br i1 %is_done, label %done, label %body
body:
  store i32 %count, ptr %p
  br label %test
done:
  ret i32 %count
}
