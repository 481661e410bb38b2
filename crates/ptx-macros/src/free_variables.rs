//! Finds the variables that a closure captures, by their names alone.
//!
//! A name that is missed or taken wrongly gives a compile error, never another meaning: the variables are bound again
//! under their own names, and the function around them may capture nothing.

use proc_macro2::Ident;
use syn::visit_mut::{self, VisitMut};
use syn::{Arm, Block, Expr, ExprClosure, Item, Lit, LitStr, Local, Macro, PatIdent, Stmt, Token};

/// Which argument of one of `std`'s macros is a format string, in which variables may be named.
fn format_position(name: &str) -> Option<usize> {
    match name.trim_start_matches("debug_").trim_end_matches("ln") {
        "eprint" | "format" | "format_args" | "panic" | "print" | "todo" | "unimplemented"
        | "unreachable" => Some(0),
        "assert" | "write" => Some(1),
        "assert_eq" | "assert_ne" => Some(2),
        _ => None,
    }
}

/// In the order of their first uses, and without those that are `listed`.
pub(crate) fn of(closure: &ExprClosure, listed: &[Ident]) -> Vec<Ident> {
    let mut finder = Finder { bound: listed.to_vec(), free: Vec::new() };
    finder.visit_expr_mut(&mut Expr::Closure(closure.clone()));
    finder.free
}

struct Finder {
    bound: Vec<Ident>,
    free: Vec<Ident>,
}

impl Finder {
    fn scope(&mut self, visit: impl FnOnce(&mut Self)) {
        let outer = self.bound.len();
        visit(self);
        self.bound.truncate(outer);
    }

    fn mention(&mut self, name: &Ident) {
        let is_variable = name.to_string().trim_start_matches('_').starts_with(|c: char| !c.is_uppercase());
        if is_variable && !self.bound.contains(name) && !self.free.contains(name) {
            self.free.push(name.clone());
        }
    }

    /// The `x` and the `width` of `"{x:width$}"`.
    fn placeholders(&mut self, text: &LitStr) {
        for placeholder in text.value().replace("{{", "").split('{').skip(1) {
            let placeholder = placeholder.split('}').next().unwrap_or_default();
            let (name, options) = placeholder.split_once(':').unwrap_or((placeholder, ""));
            let parts = options.split_inclusive('$').filter_map(|part| part.strip_suffix('$'));
            let counts =
                parts.filter_map(|part| part.rsplit(|c: char| !c.is_alphanumeric() && c != '_').next());
            for name in counts.map(|count| count.trim_start_matches('0')).chain([name.trim()]) {
                if let Ok(mut name) = syn::parse_str::<Ident>(name) {
                    name.set_span(text.span());
                    self.mention(&name);
                }
            }
        }
    }
}

fn as_name(expression: &Expr) -> Option<&Ident> {
    match expression {
        Expr::Path(path) if path.qself.is_none() => path.path.get_ident(),
        Expr::Group(group) => as_name(&group.expr),
        _ => None,
    }
}

impl VisitMut for Finder {
    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        if let Some(name) = as_name(expression) {
            return self.mention(name);
        }
        match expression {
            Expr::Call(call) if as_name(&call.func).is_some() => {
                call.args.iter_mut().for_each(|argument| self.visit_expr_mut(argument));
            }
            Expr::Closure(_) | Expr::While(_) => {
                self.scope(|inner| visit_mut::visit_expr_mut(inner, expression))
            }
            Expr::ForLoop(each) => self.scope(|inner| {
                inner.visit_expr_mut(&mut each.expr);
                inner.visit_pat_mut(&mut each.pat);
                inner.visit_block_mut(&mut each.body);
            }),
            Expr::If(choice) => {
                self.scope(|inner| {
                    inner.visit_expr_mut(&mut choice.cond);
                    inner.visit_block_mut(&mut choice.then_branch);
                });
                choice.else_branch.iter_mut().for_each(|(_, otherwise)| self.visit_expr_mut(otherwise));
            }
            Expr::Let(test) => {
                self.visit_expr_mut(&mut test.expr);
                self.visit_pat_mut(&mut test.pat);
            }
            _ => visit_mut::visit_expr_mut(self, expression),
        }
    }

    fn visit_block_mut(&mut self, block: &mut Block) {
        self.scope(|inner| {
            for statement in &mut block.stmts {
                match statement {
                    Stmt::Item(Item::Fn(function)) => inner.bound.push(function.sig.ident.clone()),
                    Stmt::Item(Item::Use(import)) => inner.visit_use_tree_mut(&mut import.tree),
                    _ => {}
                }
            }
            visit_mut::visit_block_mut(inner, block);
        });
    }

    fn visit_local_mut(&mut self, local: &mut Local) {
        local.init.iter_mut().for_each(|init| self.visit_local_init_mut(init));
        self.visit_pat_mut(&mut local.pat);
    }

    fn visit_arm_mut(&mut self, arm: &mut Arm) {
        self.scope(|inner| visit_mut::visit_arm_mut(inner, arm));
    }

    fn visit_pat_ident_mut(&mut self, pattern: &mut PatIdent) {
        self.bound.push(pattern.ident.clone());
        visit_mut::visit_pat_ident_mut(self, pattern);
    }

    fn visit_use_name_mut(&mut self, import: &mut syn::UseName) {
        self.bound.push(import.ident.clone());
    }

    fn visit_use_rename_mut(&mut self, import: &mut syn::UseRename) {
        self.bound.push(import.rename.clone());
    }

    /// An item captures nothing.
    fn visit_item_mut(&mut self, _: &mut Item) {}

    fn visit_macro_mut(&mut self, call: &mut Macro) {
        let name = call.path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default();
        let tokens = &call.tokens;
        let as_match = |input: syn::parse::ParseStream<'_>| {
            let (value, _, pattern): (Expr, Token![,], proc_macro2::TokenStream) =
                (input.parse()?, input.parse()?, input.parse()?);
            syn::parse2(quote::quote!(match #value { #pattern => {} }))
        };
        let parsed = match name.as_str() {
            "matches" => call.parse_body_with(as_match),
            "cfg" | "stringify" => return,
            _ => syn::parse2(quote::quote!([#tokens])),
        };
        match (parsed, format_position(&name)) {
            (Ok(Expr::Array(mut list)), Some(position)) => {
                self.scope(|inner| {
                    // Named arguments come last, and hide variables from the string.
                    for (index, argument) in list.elems.iter_mut().enumerate().rev() {
                        match argument {
                            Expr::Assign(named) => {
                                inner.visit_expr_mut(&mut named.right);
                                inner.bound.extend(as_name(&named.left).cloned());
                            }
                            Expr::Lit(syn::ExprLit { lit: Lit::Str(text), .. }) if index == position => {
                                inner.placeholders(text)
                            }
                            _ => inner.visit_expr_mut(argument),
                        }
                    }
                });
            }
            (Ok(mut arguments), _) => self.visit_expr_mut(&mut arguments),
            (Err(_), _) => {}
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_follow_rusts_scopes() {
        for (closure, captured) in [
            ("|x| a * x + f(b) + N + m::c + x.d", "a b"),
            ("|x| { let a = a + 1; let b = 2; { let c = b; } a + b + c }", "a c"),
            ("|| { for i in 0..i { j += i } if let Some(k) = k { k } else { k + l } }", "i j k l"),
            ("|| match a { Some(b) if b > c => b, _ => S { d, e: f } }", "a c d f"),
            ("|| { fn g(h: u8) { h; } x.map(g).map(|y| y + z) }", "x z"),
            (r#"|| println!("{a} {{b}} {:c$.d$} {e}", f, e = g)"#, "g f a c d"),
            (r#"|| { use m::{f, g as h}; assert_eq!(a.map(f).map(h), "{b}", "{c}") }"#, "c a"),
            ("|| matches!(a, Some(b) if b == c) && vec![d; e].is_empty()", "a c d e"),
        ] {
            let found = super::of(&syn::parse_str(closure).unwrap(), &[]);
            assert_eq!(
                Vec::from_iter(found.iter().map(ToString::to_string)).join(" "),
                captured,
                "{closure}"
            );
        }
    }
}
