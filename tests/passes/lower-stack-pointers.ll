; RUN: lower-stack-pointers

; CHECK: asm "stacksave.u32 $0;"
define i32 @f() {
  %pointer = call i32 @__ptx_stack_pointer()
  ret i32 %pointer
}

declare i32 @__ptx_stack_pointer()
