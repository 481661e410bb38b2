; A stated block gives its size, and all threads come only where none can have left.
; RUN: state-block-facts

; CHECK-LABEL: @k
; CHECK: store i32 64
; CHECK: store i1 true
; CHECK: store i1 false
define ptx_kernel void @k(ptr %out) "nvvm.reqntid"="64,1,1" {
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %leaves = icmp eq i32 %thread, 3
  %size = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  store i32 %size, ptr %out
  %before = call i1 @__ptx_all_threads_come()
  store i1 %before, ptr %out
  br i1 %leaves, label %done, label %rest
rest:
  %after = call i1 @__ptx_all_threads_come()
  store i1 %after, ptr %out
  br label %done
done:
  ret void
}

; All threads of a block go the same way at a test of its number.
; CHECK-LABEL: @in_a_loop
; CHECK: store i1 true
define ptx_kernel void @in_a_loop(ptr %out, i32 %rows) {
start:
  %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  br label %test
test:
  %row = phi i32 [ %block, %start ], [ %next, %body ]
  %is_inside = icmp ult i32 %row, %rows
  br i1 %is_inside, label %body, label %done
body:
  %all = call i1 @__ptx_all_threads_come()
  store i1 %all, ptr %out
  %next = add i32 %row, 100
  br label %test
done:
  ret void
}

; CHECK-LABEL: @after_outside_code
; CHECK: store i1 false
define ptx_kernel void @after_outside_code(ptr %out) {
  call void @outside()
  %all = call i1 @__ptx_all_threads_come()
  store i1 %all, ptr %out
  ret void
}

declare void @outside() convergent
declare i1 @__ptx_all_threads_come()
