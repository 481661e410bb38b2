//! `vprintf`. As in the driver, the host's C library formats each number.

use std::ffi::CString;
use std::sync::PoisonError;

use crate::exec::executor::Executor;
use crate::fault::Result;

/// The widest field, and the highest precision.
const MAX_FIELD: usize = 1 << 12;

/// The packed arguments, each aligned to its size.
struct Arguments {
    next: u64,
    count: i32,
}

/// Splits off the first bytes that are in `set`.
fn take<'f>(format: &mut &'f [u8], set: &[u8]) -> &'f [u8] {
    let taken;
    (taken, *format) = format.split_at(format.iter().take_while(|byte| set.contains(byte)).count());
    taken
}

enum Number {
    Integer(u64),
    Double(f64),
}

/// `specification` has only flags, a width, a precision and a conversion that fits `number`.
fn format_number(specification: String, number: Number) -> Vec<u8> {
    let (specification, mut buffer) =
        (CString::new(specification).unwrap_or_default(), vec![0u8; 2 * MAX_FIELD]);
    let (start, capacity) = (buffer.as_mut_ptr().cast(), buffer.len());
    // SAFETY: the one conversion takes exactly the argument passed, and `snprintf` stays within the buffer.
    let length = unsafe {
        match number {
            Number::Integer(value) => libc::snprintf(start, capacity, specification.as_ptr(), value),
            Number::Double(value) => libc::snprintf(start, capacity, specification.as_ptr(), value),
        }
    };
    buffer.truncate((length.max(0) as usize).min(capacity - 1));
    buffer
}

impl Executor<'_> {
    /// Returns the number of arguments, as CUDA's `printf` does.
    pub(super) fn printf(&mut self, lane: usize, format: u64, arguments: u64) -> Result<i32> {
        if format == 0 {
            return Ok(-1);
        }
        let (format, mut arguments) =
            (self.read_string(lane, format, usize::MAX)?, Arguments { next: arguments, count: 0 });
        let (mut rest, mut message) = (&format[..], Vec::new());
        let capacity = self.grid.launch.limits.printf_bytes as usize;
        while let Some((&byte, after)) = rest.split_first().filter(|_| message.len() <= capacity) {
            let start = std::mem::replace(&mut rest, after);
            if byte != b'%' {
                message.push(byte);
            } else if let Some(text) = self.conversion(lane, &mut rest, &mut arguments)? {
                message.extend(text);
            } else {
                message.extend(&start[..start.len() - rest.len()]);
            }
        }
        self.grid.output.lock().unwrap_or_else(PoisonError::into_inner).push(message, capacity);
        Ok(arguments.count)
    }

    fn argument(&mut self, lane: usize, arguments: &mut Arguments, size: u8) -> Result<u64> {
        let address = arguments.next.wrapping_add(u64::from(size) - 1) & !(u64::from(size) - 1);
        (arguments.next, arguments.count) = (address.wrapping_add(size.into()), arguments.count + 1);
        self.read_generic(lane, address, size)
    }

    /// A width or a precision: digits, or `*` for an argument.
    fn field(&mut self, lane: usize, format: &mut &[u8], arguments: &mut Arguments) -> Result<i64> {
        let value = if take(format, b"*").is_empty() {
            take(format, b"0123456789")
                .iter()
                .fold(0, |value: i64, digit| (value * 10 + i64::from(digit - b'0')).min(i32::MAX.into()))
        } else {
            (self.argument(lane, arguments, 4)? as i32).into()
        };
        Ok(value.clamp(-(MAX_FIELD as i64), MAX_FIELD as i64))
    }

    /// Formats the conversion after a `%`. Returns `None` for one that CUDA does not have.
    fn conversion(
        &mut self,
        lane: usize,
        format: &mut &[u8],
        arguments: &mut Arguments,
    ) -> Result<Option<Vec<u8>>> {
        let given = take(format, b"-+ #0");
        let width = self.field(lane, format, arguments)?;
        let flags: String = "-+ #0"
            .chars()
            .filter(|&flag| given.contains(&(flag as u8)) || (flag == '-' && width < 0))
            .collect();
        let precision = if take(format, b".").is_empty() { -1 } else { self.field(lane, format, arguments)? };
        let length = take(format, b"hlzjt");
        let Some(&conversion) = format.split_off_first() else { return Ok(None) };
        let padded = |mut text: Vec<u8>| {
            let padding =
                std::iter::repeat_n(b' ', (width.unsigned_abs() as usize).saturating_sub(text.len()));
            let at = if flags.contains('-') { text.len() } else { 0 };
            text.splice(at..at, padding);
            text
        };
        let specification = |modifier: &str| {
            let width = if width == 0 { String::new() } else { width.abs().to_string() };
            let precision = if precision < 0 { String::new() } else { format!(".{precision}") };
            format!("%{flags}{width}{precision}{modifier}{}", char::from(conversion))
        };
        Ok(Some(match conversion {
            b'%' => vec![b'%'],
            b'c' => padded(vec![self.argument(lane, arguments, 4)? as u8]),
            b's' => {
                let address = self.argument(lane, arguments, 8)?;
                padded(self.read_string(lane, address, usize::try_from(precision).unwrap_or(usize::MAX))?)
            }
            b'p' => match self.argument(lane, arguments, 8)? {
                0 => padded(b"(nil)".into()),
                address => padded(format!("{address:#x}").into()),
            },
            b'd' | b'i' | b'o' | b'u' | b'x' | b'X' => {
                let (size, unused) = match length {
                    b"" => (4, 32),
                    b"h" => (4, 48),
                    b"hh" => (4, 56),
                    _ => (8, 0),
                };
                let value = self.argument(lane, arguments, size)? << unused;
                let value = if matches!(conversion, b'd' | b'i') {
                    (value as i64 >> unused) as u64
                } else {
                    value >> unused
                };
                format_number(specification("ll"), Number::Integer(value))
            }
            b'e' | b'E' | b'f' | b'F' | b'g' | b'G' | b'a' | b'A' => format_number(
                specification(""),
                Number::Double(f64::from_bits(self.argument(lane, arguments, 8)?)),
            ),
            _ => return Ok(None),
        }))
    }
}
