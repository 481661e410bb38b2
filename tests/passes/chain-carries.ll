; Two limbs of `carrying_add` pass the carry in the flag.
; RUN: chain-carries

; CHECK: asm "add.cc.u64 {{.*}}addc.cc.u64 {{.*}}addc.u64
define void @f(i64 %a0, i64 %b0, i64 %a1, i64 %b1, ptr %out) {
  %low = add i64 %a0, %b0
  %carry = icmp ult i64 %low, %a0
  %partial = add i64 %a1, %b1
  %first = icmp ult i64 %partial, %a1
  %wide = zext i1 %carry to i64
  %high = add i64 %partial, %wide
  %second = icmp ult i64 %high, %partial
  %either = or i1 %first, %second
  store volatile i64 %low, ptr %out
  store volatile i64 %high, ptr %out
  store volatile i1 %either, ptr %out
  ret void
}

; `ptxas` gets the borrow of a `sub.cc` from a negative constant wrong, so this one stays a comparison.
; CHECK-LABEL: @from_constant
; CHECK: asm "sub.cc.u32 $1, 0, $4;
define void @from_constant(i32 %b0, i32 %a1, i32 %b1, ptr %out) {
  %low = sub i32 -6, %b0
  %borrow = icmp ugt i32 %b0, -6
  %partial = sub i32 %a1, %b1
  %first = icmp ult i32 %a1, %b1
  %wide = zext i1 %borrow to i32
  %high = sub i32 %partial, %wide
  %second = icmp ult i32 %partial, %wide
  %either = or i1 %first, %second
  store volatile i32 %low, ptr %out
  store volatile i32 %high, ptr %out
  store volatile i1 %either, ptr %out
  ret void
}
