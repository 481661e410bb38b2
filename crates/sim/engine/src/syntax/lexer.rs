//! Splits PTX into tokens.

use std::fmt;

use crate::error::{LoadError, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Token<'a> {
    Name(&'a str),
    /// A directive, modifier or component, without its dot.
    Dot(&'a str),
    Number(&'a str),
    /// A string, without its quotes.
    Text(&'a str),
    Punct(char),
    UnclosedComment,
    End,
}

impl fmt::Display for Token<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(text) | Self::Number(text) => write!(f, "`{text:.200}`"),
            Self::Dot(text) => write!(f, "`.{text:.200}`"),
            Self::Text(_) => f.write_str("a string"),
            Self::Punct(character) => write!(f, "`{}`", character.escape_debug()),
            Self::UnclosedComment => f.write_str("a comment that never ends"),
            Self::End => f.write_str("the end of the text"),
        }
    }
}

#[derive(Clone)]
pub(crate) struct Lexer<'a> {
    text: &'a str,
    /// The offset just past `token`.
    at: usize,
    pub token: Token<'a>,
    /// The line of `token`.
    pub line: u32,
}

const IS_WORD: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0u8);
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$';
        byte += 1;
    }
    table
};

impl<'a> Lexer<'a> {
    pub(crate) fn new(text: &'a str) -> Self {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let mut lexer = Self { text, at: 0, token: Token::End, line: 1 };
        lexer.advance();
        lexer
    }

    #[inline(always)]
    fn byte(&self, at: usize) -> u8 {
        self.text.as_bytes().get(at).copied().unwrap_or(0)
    }

    #[inline(always)]
    fn word_end(&self, mut at: usize) -> usize {
        while IS_WORD[usize::from(self.byte(at))] {
            at += 1;
        }
        at
    }

    /// Moves past the comment at `self.at`. Fails if it has no end.
    fn skip_comment(&mut self) -> bool {
        let rest = &self.text[self.at + 2..];
        if self.byte(self.at + 1) == b'/' {
            self.at += 2 + rest.find('\n').unwrap_or(rest.len());
            return true;
        }
        let Some(length) = rest.find("*/") else { return false };
        self.line += rest[..length].bytes().filter(|&byte| byte == b'\n').count() as u32;
        self.at += length + 4;
        true
    }

    /// The offset of the quote that closes the string whose opening quote is at `start`.
    fn closing_quote(&self, start: usize) -> Option<usize> {
        let mut at = start + 1;
        loop {
            match self.byte(at) {
                b'"' => return Some(at),
                b'\n' | 0 => return None,
                b'\\' if self.byte(at + 1) != b'\n' => at += 2,
                _ => at += 1,
            }
        }
    }

    /// Returns the current token and moves to the next.
    pub(crate) fn advance(&mut self) -> Token<'a> {
        let next = self.scan();
        std::mem::replace(&mut self.token, next)
    }

    #[inline(always)]
    fn scan(&mut self) -> Token<'a> {
        loop {
            match self.byte(self.at) {
                b' ' | b'\t' | b'\r' | 0x0c => self.at += 1,
                b'\n' => (self.at, self.line) = (self.at + 1, self.line + 1),
                b'/' if matches!(self.byte(self.at + 1), b'/' | b'*') => {
                    if !self.skip_comment() {
                        return Token::UnclosedComment;
                    }
                }
                _ => break,
            }
        }
        let start = self.at;
        let word_follows = IS_WORD[usize::from(self.byte(start + 1))];
        match self.byte(start) {
            b'0'..=b'9' => self.number(start),
            byte if IS_WORD[usize::from(byte)] || (byte == b'%' && word_follows) => {
                self.at = self.word_end(start + 1);
                Token::Name(&self.text[start..self.at])
            }
            b'.' if word_follows => {
                self.at = self.word_end(start + 1);
                while self.byte(self.at) == b':' && self.byte(self.at + 1) == b':' {
                    self.at = self.word_end(self.at + 2);
                }
                Token::Dot(&self.text[start + 1..self.at])
            }
            b'"' if let Some(end) = self.closing_quote(start) => {
                self.at = end + 1;
                Token::Text(&self.text[start + 1..end])
            }
            _ => self.text[start..].chars().next().map_or(Token::End, |character| {
                self.at += character.len_utf8();
                Token::Punct(character)
            }),
        }
    }

    fn number(&mut self, start: usize) -> Token<'a> {
        self.at = self.word_end(start);
        let is_decimal = self.byte(start) != b'0' || !self.byte(start + 1).is_ascii_alphabetic();
        if is_decimal {
            if self.byte(self.at) == b'.' {
                self.at = self.word_end(self.at + 1);
            }
            if matches!(self.byte(self.at - 1), b'e' | b'E') && matches!(self.byte(self.at), b'+' | b'-') {
                self.at = self.word_end(self.at + 1);
            }
        }
        Token::Number(&self.text[start..self.at])
    }

    /// Moves past the braces that open at the current token, much faster than token by token.
    /// Returns their length in bytes.
    pub(crate) fn skip_braces(&mut self) -> Result<usize> {
        if self.token != Token::Punct('{') {
            return Err(self.expected("`{`"));
        }
        let (start, line, mut depth) = (self.at, self.line, 1usize);
        let unclosed = || LoadError::at(line, "this `{` is never closed");
        while depth > 0 {
            let rest = self.text.as_bytes().get(self.at..).unwrap_or_default();
            let found = rest.iter().position(|byte| matches!(byte, b'{' | b'}' | b'/' | b'"'));
            let skipped = &rest[..found.ok_or_else(unclosed)?];
            self.line += skipped.iter().filter(|&&byte| byte == b'\n').count() as u32;
            self.at += skipped.len();
            match self.byte(self.at) {
                b'{' => depth += 1,
                b'}' => depth -= 1,
                b'"' => self.at = self.closing_quote(self.at).unwrap_or(self.at),
                _ if !matches!(self.byte(self.at + 1), b'/' | b'*') => {}
                _ if self.skip_comment() => continue,
                _ => return Err(unclosed()),
            }
            self.at += 1;
        }
        let length = self.at - start;
        self.advance();
        Ok(length)
    }

    pub(crate) fn error(&self, message: impl Into<String>) -> LoadError {
        LoadError::at(self.line, message)
    }

    #[cold]
    pub(crate) fn expected(&self, what: &str) -> LoadError {
        self.error(format!("expected {what}, found {}", self.token))
    }

    #[inline(always)]
    pub(crate) fn is(&self, punctuation: char) -> bool {
        matches!(self.token, Token::Punct(found) if found == punctuation)
    }

    #[inline]
    pub(crate) fn eat(&mut self, punctuation: char) -> bool {
        let found = self.is(punctuation);
        if found {
            self.advance();
        }
        found
    }

    pub(crate) fn eat_dot(&mut self, word: &str) -> bool {
        let found = self.token == Token::Dot(word);
        if found {
            self.advance();
        }
        found
    }

    #[inline]
    pub(crate) fn expect(&mut self, punctuation: char) -> Result<()> {
        if self.eat(punctuation) { Ok(()) } else { Err(self.expected(&format!("`{punctuation}`"))) }
    }

    pub(crate) fn name(&mut self) -> Result<&'a str> {
        let Token::Name(name) = self.token else { return Err(self.expected("a name")) };
        self.advance();
        Ok(name)
    }

    pub(crate) fn string(&mut self) -> Result<&'a str> {
        let Token::Text(text) = self.token else { return Err(self.expected("a string")) };
        self.advance();
        Ok(text)
    }

    /// Reads one or more items with commas between them.
    pub(crate) fn separated<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(',') {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Reads the rest of a `.pragma`, and returns its strings.
    pub(crate) fn pragma(&mut self) -> Result<Vec<&'a str>> {
        let strings = self.separated(Self::string)?;
        self.expect(';').map(|()| strings)
    }
}
