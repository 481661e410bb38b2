//! Prints to the host's standard output, through CUDA's `printf`. The device's `std` has this file too.

use core::fmt::{self, Write};

/// Text of up to this many bytes is printed whole, whatever other threads print.
const CAPACITY: usize = 255;

struct Buffer {
    bytes: [u8; CAPACITY + 1],
    length: usize,
}

impl Buffer {
    fn flush(&mut self) {
        self.bytes[self.length] = 0;
        self.length = 0;
        let text = self.bytes.as_ptr();
        // SAFETY: the format takes one string, and `text` ends with a zero.
        unsafe { core::arch::nvptx::vprintf(c"%s".as_ptr().cast(), (&raw const text).cast()) };
    }
}

impl Write for Buffer {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        // A zero would end the text early.
        for byte in text.bytes().filter(|&byte| byte != 0) {
            if self.length == CAPACITY {
                self.flush();
            }
            self.bytes[self.length] = byte;
            self.length += 1;
        }
        Ok(())
    }
}

/// What `print!` expands to.
#[inline(never)]
pub fn print(text: fmt::Arguments<'_>) {
    let mut buffer = Buffer { bytes: [0; _], length: 0 };
    // Text whose formatting fails stands as far as it got.
    let _ = buffer.write_fmt(text);
    buffer.flush();
}
