//! Traces a fault back to the user's source, by the line tables.

use std::cell::LazyCell;
use std::cmp::Reverse;
use std::collections::VecDeque;
use std::path::Path;
use std::sync::Arc;

use inkwell::context::Context;
use inkwell::module::Module;
use inkwell::values::FunctionValue;
use ptx_abi::builtins::{OPERATING_SYSTEM, WGMMA};
use rustc_data_structures::fx::FxHashMap;
use rustc_hir::def_id::LOCAL_CRATE;
use rustc_session::Session;
use rustc_span::{BytePos, SourceFile, Span};

use super::obstacles::touches_f128;
use crate::builder::UNSUPPORTED_PREFIX;
use crate::context::recorded_path;
use crate::errors::{Obstacle, Step};
use crate::llvm::{self, Machine, Node};
use crate::passes::analysis::reachability::reachable;

/// The shortest chain of uses from `root` to the obstacle in a module that is not yet optimized, innermost first.
pub(super) fn find(
    sess: &Session,
    context: &Context,
    module: &Module<'_>,
    root: &str,
    obstacle: &Obstacle,
) -> Option<Vec<Step>> {
    let symbol = match obstacle {
        Obstacle::Undefined(name)
        | Obstacle::ThreadLocal(name)
        | Obstacle::CyclicStatic(name)
        | Obstacle::ForeignIntrinsic(name)
        | Obstacle::Unselectable { name, .. }
        | Obstacle::NeedsArch { symbol: name, .. }
        | Obstacle::TooManyBarriers { site: name }
        | Obstacle::SecondDynamicShared { site: name }
        | Obstacle::TooMuchShared { site: name, .. } => name.clone(),
        Obstacle::OperatingSystem => OPERATING_SYSTEM.to_owned(),
        Obstacle::Unsupported(what) => format!("{UNSUPPORTED_PREFIX}{what}"),
        Obstacle::Float128 | Obstacle::TooMuchStack { .. } | Obstacle::Slow { .. } => String::new(),
    };
    let root = Node::from(llvm::global_named(module, root).expect("a root is in the module"));
    let largest = LazyCell::new(|| largest_variable(root));
    let is_obstacle = |user: Node<'_>| match obstacle {
        Obstacle::TooMuchStack { .. } => {
            let is_use =
                user.operands().any(|operand| Some(operand) == *largest) && !user.calls("llvm.lifetime.");
            is_use && !llvm::source_frames(context, user).is_empty()
        }
        Obstacle::Slow { instruction, .. } => {
            let text = String::from_utf8_lossy(user.callee().and_then(Node::asm_text).unwrap_or_default());
            text.contains(instruction) || (user.calls(WGMMA) && instruction.starts_with("wgmma"))
        }
        Obstacle::Float128 => touches_f128(user),
        _ => user.named_globals().iter().any(|used| used.name() == symbol),
    };
    shortest(sess, context, vec![root], is_obstacle)
}

/// The route that ends where it starts, for when [`find`] has none.
pub(super) fn start(sess: &Session, context: &Context, module: &Module<'_>, root: &str) -> Vec<Step> {
    let root = Node::from(llvm::global_named(module, root).expect("a root is in the module"));
    steps(sess, context, root, root)
}

/// Where the user's code comes nearest to launching a library's `kernel`. The module must hold the host's code.
pub(super) fn launch_of(
    sess: &Session,
    context: &Context,
    module: &Module<'_>,
    kernel: &str,
) -> Option<Step> {
    let kernel = Node::from(llvm::global_named(module, kernel)?);
    let is_users = |&function: &FunctionValue<'_>| {
        let mut code = llvm::instructions(function).into_iter();
        let outermost = code.find_map(|instruction| llvm::source_frames(context, instruction).pop());
        outermost.is_some_and(|frame| is_local(sess, &frame.file))
    };
    let roots = module.get_functions().filter(is_users).map(Node::from).collect();
    let route = shortest(sess, context, roots, |user| user.named_globals().contains(&kernel))?;
    route.into_iter().find(|step| step.is_local)
}

fn shortest<'ll>(
    sess: &Session,
    context: &Context,
    roots: Vec<Node<'ll>>,
    is_goal: impl Fn(Node<'ll>) -> bool,
) -> Option<Vec<Step>> {
    // For each symbol seen: the one that uses it, and the instruction or initializer that does.
    let mut reached_by: FxHashMap<Node<'_>, Option<(Node<'_>, Node<'_>)>> =
        roots.iter().map(|&root| (root, None)).collect();
    let mut pending = VecDeque::from(roots);
    while let Some(global) = pending.pop_front() {
        for user in global.as_function().map_or_else(|| vec![global], llvm::instructions) {
            if is_goal(user) {
                let chain = std::iter::successors(Some((global, user)), |(global, _)| reached_by[global]);
                return Some(chain.flat_map(|(global, user)| steps(sess, context, global, user)).collect());
            }
            for used in user.named_globals() {
                reached_by.entry(used).or_insert_with(|| {
                    pending.push_back(used);
                    Some((global, user))
                });
            }
        }
    }
    None
}

/// The largest stack slot of the functions that `root` reaches.
fn largest_variable(root: Node<'_>) -> Option<Node<'_>> {
    let (machine, reached) = (Machine::portable(), reachable([root], Node::references));
    let instructions = reached.into_iter().filter_map(Node::as_function).flat_map(llvm::instructions);
    instructions.min_by_key(|&slot| Reverse(machine.slot_bytes(slot)))
}

fn steps(sess: &Session, context: &Context, global: Node<'_>, user: Node<'_>) -> Vec<Step> {
    let frames = llvm::source_frames(context, user);
    let is_anonymous = global.as_variable().is_some_and(|variable| variable.has_unnamed_addr());
    if frames.is_empty() && !is_anonymous {
        let function = format!("{:#}", rustc_demangle::demangle(&global.name()));
        return vec![Step { function, span: None, is_local: false }];
    }
    let step = |frame: llvm::SourceFrame| {
        let is_local = is_local(sess, &frame.file);
        let span = span_at(sess, &frame.file, frame.line, frame.column);
        Step { function: frame.function, is_local: span.is_some() && is_local, span }
    };
    frames.into_iter().map(step).collect()
}

fn known_file(sess: &Session, path: &str) -> Option<Arc<SourceFile>> {
    sess.source_map().files().iter().find(|file| recorded_path(file) == path).cloned()
}

fn is_local(sess: &Session, path: &str) -> bool {
    known_file(sess, path).is_some_and(|file| file.cnum == LOCAL_CRATE)
}

/// The span of the word at a position of the line tables, outside the standard library.
fn span_at(sess: &Session, path: &str, line: u32, column: u32) -> Option<Span> {
    if path.contains("/rustlib/src/rust/library/") || path.starts_with("/rustc/") {
        return None;
    }
    let file = known_file(sess, path).or_else(|| sess.source_map().load_file(Path::new(path)).ok())?;
    sess.source_map().ensure_source_file_source_present(&file);
    let index = (line as usize).checked_sub(1).filter(|&index| index < file.count_lines())?;
    let text = file.get_line(index)?;
    let start = column.checked_sub(1).map_or(text.len() - text.trim_start().len(), |column| column as usize);
    let rest = text.get(start..)?;
    let word =
        rest.find(|c: char| !c.is_alphanumeric() && !matches!(c, '_' | ':' | '!')).unwrap_or(rest.len());
    let length = word.max(rest.chars().next()?.len_utf8());
    let low = file.line_bounds(index).start + BytePos(start as u32);
    Some(Span::with_root_ctxt(low, low + BytePos(length as u32)))
}

/// The text of a line of PTX, and its place by the `.loc` before it: in the user's code, if it was inlined there.
pub(super) fn ptx_line<'a>(sess: &Session, ptx: &'a str, number: usize) -> Option<(&'a str, Option<Span>)> {
    let before: Vec<&str> = ptx.lines().take(number).map(str::trim).collect();
    let position = |text: &'a str| {
        let mut fields = text.split([' ', '\t', ',']).filter(|field| !field.is_empty());
        Some((fields.next()?, fields.next()?.parse::<u32>().ok()?, fields.next()?.parse::<u32>().ok()?))
    };
    // The `.loc` of each call that was inlined comes before those of its body.
    let mut locations = before.iter().rev().filter_map(|line| line.strip_prefix(".loc"));
    let frames = std::iter::successors(locations.next(), |inner| {
        let call = position(inner.split_once("inlined_at")?.1)?;
        locations.find(|outer| position(outer) == Some(call))
    });
    let place = |location: &'a str| {
        let (file, line, column) = position(location)?;
        let declaration =
            |line: &'a str| line.trim().strip_prefix(".file")?.trim().strip_prefix(file)?.strip_prefix(' ');
        let path = unquote(ptx.lines().find_map(declaration)?)?;
        // Before `span_at`, which may load the file as one of this crate's.
        Some((is_local(sess, &path), span_at(sess, &path, line, column)?))
    };
    let places: Vec<(bool, Span)> = frames.filter_map(place).collect();
    let chosen = places.iter().find(|(is_local, _)| *is_local).or(places.first());
    Some((before.last()?, chosen.map(|&(_, span)| span)))
}

/// Reads a string as LLVM prints it, with octal escapes for bytes outside ASCII.
fn unquote(quoted: &str) -> Option<String> {
    let (mut bytes, mut rest) = (Vec::new(), quoted.strip_prefix('"')?.strip_suffix('"')?);
    while let Some((plain, escaped)) = rest.split_once('\\') {
        let (byte, length) = match escaped.get(..3).and_then(|digits| u8::from_str_radix(digits, 8).ok()) {
            Some(byte) => (byte, 3),
            None => (*escaped.as_bytes().first()?, 1),
        };
        bytes.extend(plain.bytes().chain([byte]));
        rest = escaped.get(length..)?;
    }
    bytes.extend(rest.bytes());
    String::from_utf8(bytes).ok()
}
