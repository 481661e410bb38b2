//! Variable declarations and their initializers.

use super::{Dialect, Lexer, Linkage, Literal, Space, SymbolId, Token, Type};
use crate::error::Result;

/// No GPU has this much memory.
const MAX_BYTES: u64 = 1 << 40;
const MAX_DIMENSIONS: usize = 16;

/// Where a declaration puts its variables.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Storage {
    Register,
    Memory(Space),
    KernelParameter,
}

/// The type, vector width, alignment and attributes of a declaration.
#[derive(Clone, Copy)]
pub(crate) struct Declaration {
    pub ty: Type,
    pub vector: u32,
    pub align: u64,
    pub managed: bool,
    dialect: Dialect,
}

impl Declaration {
    pub(crate) fn parse(lexer: &mut Lexer<'_>, storage: Storage, dialect: Dialect) -> Result<Self> {
        let (mut ty, mut vector, mut align) = (None, 1, 1);
        let (mut managed, mut describes_pointee) = (false, false);
        while let Token::Dot(word) = lexer.token {
            lexer.advance();
            match word {
                "align" => {
                    let value = lexer.count()?;
                    if !value.is_power_of_two() {
                        return Err(lexer.error("an alignment must be a power of two"));
                    }
                    if !describes_pointee {
                        align = value.into();
                    }
                }
                "v2" if vector == 1 => vector = 2,
                "v4" if vector == 1 => vector = 4,
                "ptr" if storage == Storage::KernelParameter => describes_pointee = true,
                "attribute" if storage == Storage::Memory(Space::Global) => {
                    dialect.require(".managed", lexer.line)?;
                    lexer.expect('(')?;
                    managed = lexer.eat_dot("managed");
                    lexer.expect(')')?;
                }
                "global" | "shared" | "local" | "const" if describes_pointee => {}
                _ => match Type::parse(word) {
                    Some(found) if found.is_fundamental() && ty.is_none() => ty = Some(found),
                    _ => return Err(lexer.error(format!("`.{word}` is not supported in a declaration"))),
                },
            }
        }
        let ty = ty.ok_or_else(|| lexer.expected("a type"))?;
        if matches!(ty, Type::F16x2 | Type::B128) {
            dialect.require(&ty.to_string(), lexer.line)?;
        }
        let problem = match storage {
            _ if ty.bits() * vector > 128 => "a vector has at most 128 bits",
            _ if ty == Type::Pred && (storage != Storage::Register || vector > 1) => {
                "a predicate must be a scalar register"
            }
            _ => {
                return Ok(Self {
                    ty,
                    vector,
                    align: align.max((ty.bytes() * vector).into()),
                    managed,
                    dialect,
                });
            }
        };
        Err(lexer.error(problem))
    }

    /// Reads the brackets after a name. An empty first pair gives 0, and a vector counts as the last dimension.
    fn dimensions(self, lexer: &mut Lexer<'_>) -> Result<Vec<u64>> {
        let mut dimensions = Vec::new();
        while lexer.eat('[') {
            dimensions.push(if lexer.is(']') && dimensions.is_empty() { 0 } else { lexer.integer()? as u64 });
            lexer.expect(']')?;
        }
        dimensions.extend((self.vector > 1).then_some(u64::from(self.vector)));
        let bytes = dimensions.iter().try_fold(self.ty.bytes().into(), |n: u64, &d| n.checked_mul(d.max(1)));
        if dimensions.len() > MAX_DIMENSIONS || bytes.is_none_or(|bytes| bytes > MAX_BYTES) {
            return Err(lexer.error("this array is too large"));
        }
        Ok(dimensions)
    }

    fn bytes(self, dimensions: &[u64]) -> u64 {
        dimensions.iter().product::<u64>() * u64::from(self.ty.bytes())
    }

    /// Reads the brackets after the name of a parameter or a local variable, and returns its size.
    pub(crate) fn size(self, lexer: &mut Lexer<'_>, space: Space) -> Result<u64> {
        let is_array = lexer.is('[');
        if space == Space::Param && !is_array && (self.vector > 1 || self.ty.is_packed()) {
            return Err(lexer.error("a `.param` variable cannot be a vector or a pair"));
        }
        let dimensions = self.dimensions(lexer)?;
        if space == Space::Param && dimensions.len() > 1 + usize::from(self.vector > 1) {
            return Err(lexer.error("a `.param` array has one dimension"));
        }
        Ok(self.bytes(&dimensions))
    }
}

/// An address, or some of its bytes, within an initializer.
#[derive(Clone, Copy)]
pub(crate) struct Relocation {
    pub at: usize,
    pub bytes: usize,
    pub symbol: SymbolId,
    pub addend: i64,
    /// The bits of the address that the `mask()` operator selects.
    pub mask: u64,
}

/// A variable in global, constant or shared memory.
#[derive(Clone)]
pub(crate) struct Variable {
    pub space: Space,
    pub size: u64,
    pub align: u64,
    pub managed: bool,
    /// The runs of bytes that its initializer gives, by offset. The rest are zero.
    pub runs: Vec<(usize, Vec<u8>)>,
    pub relocations: Vec<Relocation>,
}

type Resolve<'r> = &'r dyn Fn(&str) -> Option<SymbolId>;

impl Variable {
    /// Reads what follows the name.
    pub(crate) fn parse(
        lexer: &mut Lexer<'_>,
        space: Space,
        linkage: Linkage,
        declaration: Declaration,
        resolve: Resolve<'_>,
    ) -> Result<Self> {
        let Declaration { align, managed, .. } = declaration;
        let dimensions = declaration.dimensions(lexer)?;
        let size = declaration.bytes(&dimensions);
        let mut variable = Self { space, size, align, managed, runs: Vec::new(), relocations: Vec::new() };
        if lexer.eat('=') {
            if space == Space::Shared || linkage == Linkage::Extern {
                return Err(lexer.error("a shared or `.extern` variable cannot have an initializer"));
            }
            let written = variable.initialize(lexer, declaration, &dimensions, 0, resolve)?;
            variable.size = size.max(written);
        }
        if variable.size == 0 && linkage != Linkage::Extern {
            return Err(lexer.error("only an `.extern` array can be without a size"));
        }
        Ok(variable)
    }

    /// Reads the value of the array or scalar at offset `at`, and returns the bytes that it spans.
    fn initialize(
        &mut self,
        lexer: &mut Lexer<'_>,
        declaration: Declaration,
        dimensions: &[u64],
        at: u64,
        resolve: Resolve<'_>,
    ) -> Result<u64> {
        let Some((&length, inner)) = dimensions.split_first() else {
            self.element(lexer, declaration, at, resolve)?;
            return Ok(declaration.ty.bytes().into());
        };
        if inner.contains(&0) {
            return Err(lexer.error("only an array's first dimension may be left out"));
        }
        let (stride, mut count) = (declaration.bytes(inner), 0);
        lexer.expect('{')?;
        while !lexer.eat('}') {
            if count > 0 {
                lexer.expect(',')?;
            }
            if count == length && length != 0 {
                return Err(lexer.error("the initializer has more elements than the array"));
            }
            if at + count * stride > MAX_BYTES {
                return Err(lexer.error("this initializer is too large"));
            }
            self.initialize(lexer, declaration, inner, at + count * stride, resolve)?;
            count += 1;
        }
        if inner.is_empty() && declaration.vector > 1 && count < length {
            return Err(lexer.error("the initializer has fewer elements than the vector"));
        }
        Ok(count * stride)
    }

    fn element(
        &mut self,
        lexer: &mut Lexer<'_>,
        declaration: Declaration,
        at: u64,
        resolve: Resolve<'_>,
    ) -> Result<()> {
        let Declaration { ty, dialect, .. } = declaration;
        let (at, bytes) = (at as usize, ty.bytes() as usize);
        let mut value = |lexer: &mut Lexer<'_>, mask: u64| -> Result<Literal> {
            if !matches!(lexer.token, Token::Name(_)) {
                return lexer.constant();
            }
            if mask == u64::MAX && bytes < 4 {
                return Err(lexer.error(format!("an address is not of type {ty}")));
            }
            if lexer.token == Token::Name("generic") {
                dialect.require("generic()", lexer.line)?;
            }
            let (symbol, addend) = address(lexer, resolve)?;
            self.relocations.push(Relocation { at, bytes: bytes.min(8), symbol, addend, mask });
            Ok(Literal::Integer(0))
        };
        let mut literal = value(lexer, u64::MAX)?;
        if let Literal::Integer(mask) = literal
            && mask != 0
            && lexer.eat('(')
        {
            let is_address = matches!(lexer.token, Token::Name(_));
            dialect.require(if is_address { "mask()" } else { "mask(constant)" }, lexer.line)?;
            if mask as u64 >> (mask.trailing_zeros() & !7) != 0xff {
                return Err(lexer.error("a mask must select one byte"));
            }
            if let Literal::Integer(whole) = value(lexer, mask as u64)? {
                literal = Literal::Integer(((whole & mask) as u64 >> mask.trailing_zeros()) as i64);
            }
            lexer.expect(')')?;
        }
        let bits = literal.bits(ty).ok_or_else(|| lexer.error(format!("this value is not of type {ty}")))?;
        let value = &u128::from(bits).to_le_bytes()[..bytes];
        match self.runs.last_mut() {
            Some((start, run)) if *start + run.len() == at => run.extend_from_slice(value),
            _ => self.runs.push((at, value.into())),
        }
        Ok(())
    }
}

/// Reads `name + n` or `generic(name) + n`. Global and constant addresses are the same as generic ones here.
fn address(lexer: &mut Lexer<'_>, resolve: Resolve<'_>) -> Result<(SymbolId, i64)> {
    let mut name = lexer.name()?;
    if name == "generic" && lexer.eat('(') {
        name = lexer.name()?;
        lexer.expect(')')?;
    }
    let symbol = resolve(name).ok_or_else(|| lexer.error(format!("`{name}` is not declared")))?;
    Ok((symbol, lexer.offset()?))
}
