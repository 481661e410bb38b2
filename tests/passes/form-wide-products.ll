; Only factors without a high half are multiplied in 32 bits.
; RUN: form-wide-products

; CHECK: mul.wide.u32
; CHECK: mul i64 %rest, 3528531795
; CHECK: mul i64 %mixed, 4294967296
define i64 @f(i64 %x, i32 %k) {
  %high = lshr i64 %x, 32
  %key = zext i32 %k to i64
  %mixed = xor i64 %high, %key
  %a = mul i64 %mixed, 3528531795
  %rest = lshr i64 %a, 31
  %b = mul i64 %rest, 3528531795
  %c = mul i64 %mixed, 4294967296
  %sum = add i64 %b, %c
  ret i64 %sum
}
