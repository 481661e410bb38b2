//! A translation unit: the header and the module-scope symbols of one PTX text.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Declaration, Dialect, Lexer, Signature, Space, Storage, Token, Variable, Version};
use crate::arch::Arch;
use crate::error::{LoadError, LoadErrorKind, Result};

/// An index into [`Unit::symbols`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SymbolId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Linkage {
    Internal,
    Visible,
    Weak,
    Extern,
}

pub(crate) struct Symbol<'a> {
    pub name: &'a str,
    pub line: u32,
    pub linkage: Linkage,
    pub definition: Definition<'a>,
}

pub(crate) enum Definition<'a> {
    Variable(Variable),
    Routine(Box<Routine<'a>>),
}

/// What a kernel's directives ask of its clusters.
#[derive(Clone, Copy, Debug, Default)]
pub struct ClusterRequirements {
    /// From `.reqnctapercluster`.
    pub size: Option<[u32; 3]>,
    /// From `.maxclusterrank`.
    pub max_blocks: Option<u32>,
    /// From `.explicitcluster`.
    pub is_explicit: bool,
}

/// A kernel or a device function.
#[derive(Default)]
pub(crate) struct Routine<'a> {
    pub is_kernel: bool,
    pub signature: Signature<'a>,
    pub never_returns: bool,
    pub max_threads: Option<u32>,
    pub required_block: Option<[u32; 3]>,
    pub cluster: ClusterRequirements,
    pub max_registers: Option<u32>,
    pub alias_of: Option<SymbolId>,
    /// A lexer at the opening brace.
    pub body: Option<Lexer<'a>>,
    pub body_bytes: usize,
    /// How many symbols are declared before the body ends.
    pub symbols_in_scope: usize,
}

impl Symbol<'_> {
    pub(crate) fn is_defined(&self) -> bool {
        match &self.definition {
            Definition::Variable(_) => self.linkage != Linkage::Extern,
            Definition::Routine(routine) => routine.body.is_some() || routine.alias_of.is_some(),
        }
    }
}

pub(crate) struct Unit<'a> {
    pub dialect: Dialect,
    /// Its target's, such as the `a` of `sm_90a`.
    pub suffix: Option<char>,
    pub target_line: u32,
    pub symbols: Vec<Symbol<'a>>,
    pub by_name: FxHashMap<&'a str, SymbolId>,
    pub files: Arc<Vec<(u32, String)>>,
}

impl<'a> Unit<'a> {
    pub(crate) fn parse(text: &'a str) -> Result<Self> {
        let lexer = &mut Lexer::new(text);
        let version = version(lexer)?;
        let target_line = lexer.line;
        let (dialect, suffix) = dialect(lexer, version)?;
        if !lexer.eat_dot("address_size") || lexer.count()? != 64 {
            return Err(LoadError::at(target_line, "`.address_size 64` must follow `.target`"));
        }
        let (symbols, by_name, files) = Default::default();
        let mut unit = Self { dialect, suffix, target_line, symbols, by_name, files };
        while lexer.token != Token::End {
            unit.item(lexer)?;
        }
        Ok(unit)
    }

    fn item(&mut self, lexer: &mut Lexer<'a>) -> Result<()> {
        let linkage = match lexer.token {
            Token::Dot("visible") => Linkage::Visible,
            Token::Dot("weak" | "common") => Linkage::Weak,
            Token::Dot("extern") => Linkage::Extern,
            _ => Linkage::Internal,
        };
        if let Token::Dot(word @ ("weak" | "common")) = lexer.token {
            self.dialect.require(&format!(".{word}"), lexer.line)?;
        }
        if linkage != Linkage::Internal
            && lexer.advance() == Token::Dot("common")
            && lexer.token != Token::Dot("global")
        {
            return Err(lexer.error("only a `.global` variable can be `.common`"));
        }
        let Token::Dot(directive) = lexer.token else { return Err(lexer.expected("a directive")) };
        let line = lexer.line;
        lexer.advance();
        match directive {
            "entry" | "func" => self.routine(lexer, linkage, directive == "entry"),
            "global" => self.variables(lexer, linkage, Space::Global),
            "const" => self.variables(lexer, linkage, Space::Const),
            "shared" => self.variables(lexer, linkage, Space::Shared),
            "alias" => self.dialect.require(".alias", line).and_then(|()| self.alias(lexer)),
            "pragma" => lexer.pragma().map(drop),
            "file" => self.file(lexer),
            "section" => {
                lexer.advance();
                lexer.skip_braces().map(drop)
            }
            _ => Err(LoadError::at(line, format!("`.{directive}` is not supported outside a function"))),
        }
    }

    fn file(&mut self, lexer: &mut Lexer<'a>) -> Result<()> {
        let index = lexer.count()?;
        if self.files.iter().any(|file| file.0 == index) {
            return Err(lexer.error(format!("file {index} is declared twice")));
        }
        let mut path = unescape(lexer.string()?);
        if matches!(lexer.token, Token::Text(_)) {
            path = std::path::Path::new(&path).join(unescape(lexer.string()?)).display().to_string();
        }
        while lexer.eat(',') {
            lexer.integer()?;
        }
        Arc::make_mut(&mut self.files).push((index, path));
        Ok(())
    }

    fn alias(&mut self, lexer: &mut Lexer<'a>) -> Result<()> {
        let alias = lexer.name()?;
        lexer.expect(',')?;
        let aliasee = lexer.name()?;
        let function = |name| {
            let id = *self.by_name.get(name)?;
            match &self.symbols[id.0 as usize].definition {
                Definition::Routine(routine) if !routine.is_kernel => Some((id, routine.signature.hash())),
                _ => None,
            }
        };
        let pair = function(alias).zip(function(aliasee));
        let Some(((alias, _), (aliasee, _))) = pair.filter(|((alias, ours), (aliasee, theirs))| {
            ours == theirs
                && !self.symbols[alias.0 as usize].is_defined()
                && self.symbols[aliasee.0 as usize].linkage != Linkage::Weak
        }) else {
            return Err(lexer.error(
                "an alias must be a function without a body, declared like a target that is not weak",
            ));
        };
        if let Definition::Routine(routine) = &mut self.symbols[alias.0 as usize].definition {
            routine.alias_of = Some(aliasee);
        }
        lexer.expect(';')
    }

    fn variables(&mut self, lexer: &mut Lexer<'a>, linkage: Linkage, space: Space) -> Result<()> {
        let declaration = Declaration::parse(lexer, Storage::Memory(space), self.dialect)?;
        lexer.separated(|lexer| {
            let (line, name) = (lexer.line, lexer.name()?);
            let own = SymbolId(self.symbols.len() as u32);
            let resolve = |used: &str| self.by_name.get(used).copied().or((used == name).then_some(own));
            let variable = Variable::parse(lexer, space, linkage, declaration, &resolve)?;
            self.declare(Symbol { name, line, linkage, definition: Definition::Variable(variable) })
        })?;
        lexer.expect(';')
    }

    fn routine(&mut self, lexer: &mut Lexer<'a>, linkage: Linkage, is_kernel: bool) -> Result<()> {
        let line = lexer.line;
        let (name, signature) = Signature::parse(lexer, is_kernel, self.dialect)?;
        if is_kernel && (!signature.results.is_empty() || signature.parameters.iter().any(|p| p.is_register))
        {
            return Err(LoadError::at(line, "a kernel has only `.param` parameters, and no result"));
        }
        let mut routine = Routine { is_kernel, signature, ..Routine::default() };
        while let Token::Dot(directive) = lexer.token {
            self.dialect.require(&format!(".{directive}"), lexer.line)?;
            let has_block = routine.max_threads.is_some() || routine.required_block.is_some();
            lexer.advance();
            match (directive, is_kernel) {
                ("noreturn", false) if routine.signature.results.is_empty() => routine.never_returns = true,
                ("pragma", true) => drop(lexer.pragma()?),
                ("maxntid", true) if !has_block => {
                    routine.max_threads = block_size(lexer)?.into_iter().reduce(u32::saturating_mul);
                }
                ("reqntid", true) if !has_block => routine.required_block = Some(block_size(lexer)?),
                ("maxnreg", true) if lexer.token != Token::Number("0") => {
                    routine.max_registers = Some(lexer.count()?);
                }
                ("reqnctapercluster", true) if routine.cluster.max_blocks.is_none() => {
                    routine.cluster.size = Some(block_size(lexer)?);
                }
                ("maxclusterrank", true) if routine.cluster.size.is_none() => {
                    routine.cluster.max_blocks = Some(lexer.count()?);
                }
                ("explicitcluster", true) => routine.cluster.is_explicit = true,
                ("minnctapersm" | "maxnctapersm", true)
                | ("abi_preserve" | "abi_preserve_control", false) => drop(lexer.count()?),
                ("language", _) => drop(
                    lexer.separated(|lexer| lexer.string().map(drop).or_else(|_| lexer.count().map(drop)))?,
                ),
                _ => return Err(lexer.error(format!("`.{directive}` is not supported on `{name}`"))),
            }
        }
        if is_kernel && lexer.is(';') {
            self.dialect.require("kernel-prototype", line)?;
        }
        if !lexer.eat(';') {
            if linkage == Linkage::Extern {
                return Err(LoadError::at(line, format!("`{name}` is `.extern`, and so cannot have a body")));
            }
            routine.body = Some(lexer.clone());
            routine.body_bytes = lexer.skip_braces()?;
            routine.symbols_in_scope = self.symbols.len() + usize::from(!self.by_name.contains_key(name));
        }
        self.declare(Symbol { name, line, linkage, definition: Definition::Routine(Box::new(routine)) })
    }

    fn declare(&mut self, symbol: Symbol<'a>) -> Result<()> {
        let Some(&id) = self.by_name.get(symbol.name) else {
            self.by_name.insert(symbol.name, SymbolId(self.symbols.len() as u32));
            self.symbols.push(symbol);
            return Ok(());
        };
        let earlier = &mut self.symbols[id.0 as usize];
        let problem = if earlier.is_defined() && symbol.is_defined() {
            "is already defined"
        } else if !earlier.definition.agrees_with(&symbol.definition) {
            "is declared differently"
        } else {
            if symbol.is_defined() {
                *earlier = symbol;
            }
            return Ok(());
        };
        Err(LoadError::at(symbol.line, format!("`{}` {problem} on line {}", symbol.name, earlier.line)))
    }
}

impl Definition<'_> {
    /// Whether the two are compatible declarations of one symbol.
    pub(crate) fn agrees_with(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Variable(a), Self::Variable(b)) => {
                a.space == b.space && (a.size == b.size || a.size == 0 || b.size == 0)
            }
            (Self::Routine(a), Self::Routine(b)) => {
                a.is_kernel == b.is_kernel && a.signature.hash() == b.signature.hash()
            }
            _ => false,
        }
    }
}

fn version(lexer: &mut Lexer<'_>) -> Result<Version> {
    if !lexer.eat_dot("version") {
        return Err(lexer.expected("`.version`, with which PTX begins"));
    }
    let version = if let Token::Number(text) = lexer.token { Version::parse(text) } else { None };
    if let Some(version) = version.filter(|&version| version > Version::NEWEST) {
        let message = format!(
            "PTX ISA {version} is newer than the simulator's {}; compile for that version or an older one",
            Version::NEWEST
        );
        return Err(LoadError { kind: LoadErrorKind::UnsupportedVersion, ..lexer.error(message) });
    }
    let version = version.filter(|version| version.exists());
    let version = version.ok_or_else(|| lexer.expected("a version such as 8.0"))?;
    lexer.advance();
    // ptxas takes 5.1, which was never released, for 6.0.
    Ok(if version == Version(5, 1) { Version(6, 0) } else { version })
}

fn dialect(lexer: &mut Lexer<'_>, version: Version) -> Result<(Dialect, Option<char>)> {
    let line = lexer.line;
    if !lexer.eat_dot("target") {
        return Err(lexer.expected("`.target`"));
    }
    let mut names = lexer.separated(Lexer::name)?;
    names.retain(|name| !matches!(*name, "debug" | "texmode_unified" | "texmode_independent"));
    let name = names.join(", ").replace("compute_", "sm_");
    let target = Arch::parse_target(&name).filter(|_| Dialect::has_target_name(&name));
    let target = target.ok_or_else(|| LoadError::at(line, format!("unknown target `{name}`")))?;
    let dialect = Dialect { version, target };
    dialect.require(&name, line).map(|()| (dialect, name.chars().last().filter(char::is_ascii_alphabetic)))
}

fn block_size(lexer: &mut Lexer<'_>) -> Result<[u32; 3]> {
    let sizes = lexer.separated(Lexer::count)?;
    if sizes.len() > 3 || sizes.contains(&0) {
        return Err(lexer.error("a block has one to three sizes, none of them zero"));
    }
    Ok(std::array::from_fn(|axis| sizes.get(axis).copied().unwrap_or(1)))
}

/// Undoes the escapes in a path. LLVM writes each byte of an accented letter in octal.
fn unescape(text: &str) -> String {
    let (mut bytes, mut at) = (Vec::new(), 0);
    while let Some(&byte) = text.as_bytes().get(at) {
        let octal = || u8::from_str_radix(text.get(at + 1..at + 4)?, 8).ok();
        let (value, length) = match (byte, text.as_bytes().get(at + 1)) {
            (b'\\', Some(&next)) => octal().map_or((next, 2), |value| (value, 4)),
            _ => (byte, 1),
        };
        bytes.push(value);
        at += length;
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
