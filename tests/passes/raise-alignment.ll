; An access is as aligned as its variable and its offset's factors.
; RUN: raise-alignment

@tile = internal global [256 x i8] undef, align 16

; CHECK: load i32, ptr %row, align 16
; CHECK: load i32, ptr %pair, align 8
define void @f(i64 %i) {
  %row = getelementptr [16 x i8], ptr @tile, i64 %i
  %a = load i32, ptr %row, align 4
  %pair = getelementptr i8, ptr %row, i64 8
  %b = load i32, ptr %pair, align 4
  ret void
}

; CHECK-LABEL: @tested
; CHECK: load i32, ptr %row, align 16
; CHECK: load i32, ptr %q, align 16
; CHECK: load i32, ptr %other, align 4
; CHECK: load i32, ptr %p, align 4
define void @tested(ptr %p, ptr %q, ptr %other, i1 %full, i64 %i) {
  %x = ptrtoint ptr %p to i64
  %y = ptrtoint ptr %q to i64
  %both = or i64 %x, %y
  %low = and i64 %both, 15
  %odd = icmp ne i64 %low, 0
  %slow = select i1 %full, i1 true, i1 %odd
  br i1 %slow, label %end, label %wide
wide:
  %row = getelementptr [16 x i8], ptr %p, i64 %i
  %a = load i32, ptr %row, align 4
  %b = load i32, ptr %q, align 4
  %c = load i32, ptr %other, align 4
  br label %end
end:
  %d = load i32, ptr %p, align 4
  ret void
}

; Either of two conditions shows nothing.
; CHECK-LABEL: @either
; CHECK: load i32, ptr %p, align 4
define void @either(ptr %p, i1 %other) {
  %x = ptrtoint ptr %p to i64
  %low = and i64 %x, 15
  %even = icmp eq i64 %low, 0
  %any = or i1 %even, %other
  br i1 %any, label %then, label %end
then:
  %a = load i32, ptr %p, align 4
  br label %end
end:
  ret void
}
