//! Literals and constant expressions.

use super::{Class, Lexer, Token, Type};
use crate::error::Result;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Literal {
    Integer(i64),
    /// Written as `0f` and its bits, which must not change.
    Single(u32),
    Double(f64),
}

impl Literal {
    fn parse(text: &str) -> Option<Self> {
        let integer = |digits: &str, radix| {
            let value = u64::from_str_radix(digits.strip_suffix('U').unwrap_or(digits), radix);
            value.ok().map(|value| Self::Integer(value as i64))
        };
        match text.as_bytes() {
            [b'0', b'x' | b'X', ..] => integer(&text[2..], 16),
            [b'0', b'b' | b'B', ..] => integer(&text[2..], 2),
            [b'0', b'f' | b'F', ..] if text.len() == 10 => {
                u32::from_str_radix(&text[2..], 16).ok().map(Self::Single)
            }
            [b'0', b'd' | b'D', ..] if text.len() == 18 => {
                u64::from_str_radix(&text[2..], 16).ok().map(|bits| Self::Double(f64::from_bits(bits)))
            }
            [first, ..] => integer(text, if *first == b'0' { 8 } else { 10 })
                .or_else(|| text.contains(['.', 'e', 'E']).then(|| text.parse().ok().map(Self::Double))?),
            [] => None,
        }
    }

    /// The bits of this value as an operand of type `ty`, if it can be one.
    pub(crate) fn bits(self, ty: Type) -> Option<u64> {
        match (self, ty) {
            (Self::Integer(value), Type::Pred) => Some((value != 0).into()),
            (Self::Integer(value), _) if ty.class() != Class::Float => Some(value as u64),
            (Self::Single(bits), Type::F32 | Type::B32) => Some(bits.into()),
            (Self::Single(bits), Type::F64) => Some(f64::from(f32::from_bits(bits)).to_bits()),
            (Self::Double(value), Type::F32) => Some((value as f32).to_bits().into()),
            (Self::Double(value), Type::F64 | Type::B64) => Some(value.to_bits()),
            _ => None,
        }
    }
}

const MAX_NESTING: u32 = 64;

impl Lexer<'_> {
    pub(crate) fn constant(&mut self) -> Result<Literal> {
        self.binary(0, 0)
    }

    pub(crate) fn integer(&mut self) -> Result<i64> {
        let value = self.constant()?;
        self.as_integer(value)
    }

    /// A plain number, such as a size or a line.
    pub(crate) fn count(&mut self) -> Result<u32> {
        let value = self.number_token()?;
        u32::try_from(self.as_integer(value)?).map_err(|_| self.error("this number is out of range"))
    }

    /// The `+ n` that may follow a name.
    pub(crate) fn offset(&mut self) -> Result<i64> {
        if self.is('+') || self.is('-') { self.integer() } else { Ok(0) }
    }

    fn as_integer(&self, value: Literal) -> Result<i64> {
        match value {
            Literal::Integer(value) => Ok(value),
            _ => Err(self.error("expected an integer, found a floating-point number")),
        }
    }

    fn number_token(&mut self) -> Result<Literal> {
        let value = match self.token {
            Token::Number(text) => Literal::parse(text),
            Token::Name("WARP_SZ") => Some(Literal::Integer(32)),
            _ => None,
        };
        let value = value.ok_or_else(|| self.expected("a number"))?;
        self.advance();
        Ok(value)
    }

    fn unary(&mut self, depth: u32) -> Result<Literal> {
        let Token::Punct(operator @ ('(' | '-' | '+' | '~' | '!')) = self.token else {
            return self.number_token();
        };
        if depth > MAX_NESTING {
            return Err(self.error("this expression is nested too deeply"));
        }
        self.advance();
        if operator == '(' {
            let value = self.binary(0, depth + 1)?;
            return self.expect(')').map(|()| value);
        }
        Ok(match (operator, self.unary(depth + 1)?) {
            ('+', value) => value,
            ('-', Literal::Integer(value)) => Literal::Integer(value.wrapping_neg()),
            ('-', Literal::Single(bits)) => Literal::Single(bits ^ 1 << 31),
            ('-', Literal::Double(value)) => Literal::Double(-value),
            ('~', value) => Literal::Integer(!self.as_integer(value)?),
            (_, value) => Literal::Integer((self.as_integer(value)? == 0).into()),
        })
    }

    /// Parses operators above `min_precedence` by precedence climbing, with C's precedences.
    fn binary(&mut self, min_precedence: u8, depth: u32) -> Result<Literal> {
        let mut left = self.unary(depth)?;
        while let Token::Punct(operator) = self.token {
            let precedence = match operator {
                '|' => 1,
                '^' => 2,
                '&' => 3,
                '<' | '>' => 4,
                '+' | '-' => 5,
                '*' | '/' | '%' => 6,
                _ => 0,
            };
            if precedence <= min_precedence {
                break;
            }
            self.advance();
            if matches!(operator, '<' | '>') {
                self.expect(operator)?;
            }
            let right = self.binary(precedence, depth + 1)?;
            left = match (left, operator, right) {
                (Literal::Double(a), '+', Literal::Double(b)) => Literal::Double(a + b),
                (Literal::Double(a), '-', Literal::Double(b)) => Literal::Double(a - b),
                (Literal::Double(a), '*', Literal::Double(b)) => Literal::Double(a * b),
                (Literal::Double(a), '/', Literal::Double(b)) => Literal::Double(a / b),
                _ => {
                    Literal::Integer(self.apply(operator, self.as_integer(left)?, self.as_integer(right)?)?)
                }
            };
        }
        Ok(left)
    }

    fn apply(&self, operator: char, a: i64, b: i64) -> Result<i64> {
        Ok(match operator {
            '|' => a | b,
            '^' => a ^ b,
            '&' => a & b,
            '<' => a.wrapping_shl(b as u32),
            '>' => a.wrapping_shr(b as u32),
            '+' => a.wrapping_add(b),
            '-' => a.wrapping_sub(b),
            '*' => a.wrapping_mul(b),
            _ if b == 0 => return Err(self.error("division by zero in a constant")),
            '/' => a.wrapping_div(b),
            _ => (a as u64 % b as u64) as i64,
        })
    }
}
