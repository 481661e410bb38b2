//! Slices and references whose state space, alignment or presence is decided at run time.

use super::values::{Int, Op, USIZE, Value};
use super::{Access, Generator, Reference, Slice};
use crate::kernels::inputs::GROUPS;
use crate::list;

impl Slice {
    /// What a reference into it borrows.
    pub(super) fn borrowed(&self) -> Vec<String> {
        if self.access == Access::Read { self.loans.clone() } else { vec![self.name.clone()] }
    }
}

impl Generator {
    fn bind_slice(&mut self, text: String, element: Int, length: usize, loans: Vec<String>) -> Option<()> {
        let name = self.name("s");
        self.line(format!("let {name} = {text};"));
        let slice = self.add_slice(&name, element, length, Access::Read, loans);
        let index = self.index(&slice);
        self.observe(&element.any(format!("{name}[{index}]")));
        Some(())
    }

    pub(super) fn subslice(&mut self) -> Option<()> {
        let from = self.slice();
        let length = self.rng.usize(from.length / 8..=from.length / 2).max(1);
        let (start, name) = (self.start_in(&from, length), &from.name);
        let (count, extra) = (USIZE.constant(length as i128), self.small_variable(USIZE));
        let end = self.arithmetic(&start, Op::Add, &count);
        let text = match self.rng.u8(..6) {
            0 => format!("&{name}[{start}..]"),
            1 => format!("&{name}[{start}..{end}]"),
            2 => format!("&{name}[..{}]", self.arithmetic(&count, Op::Add, &extra)),
            3 => format!("{name}.get({start}..{end}).unwrap_or(&[])"),
            4 => format!("{name}.split_at({start}).1"),
            _ => format!("{name}[{start}..].first_chunk::<{length}>().unwrap()"),
        };
        self.bind_slice(text, from.element, length, from.borrowed())
    }

    /// One of two slices, which may be in different state spaces, and of which one may have been written.
    pub(super) fn choose_slice(&mut self) -> Option<()> {
        let written = self.free_slice(Access::Write).filter(|_| self.one_in(2));
        let first = written.clone().unwrap_or_else(|| self.slice());
        let second = self.slice_of(first.element).filter(|second| second.name != first.name)?;
        written.and_then(|_| self.write());
        let skipped = usize::from(second.length > 1 && self.one_in(3));
        let text = format!(
            "if {} {{ &{}[..] }} else {{ &{}[{skipped}..] }}",
            self.condition(),
            first.name,
            second.name
        );
        let (length, loans) =
            (first.length.min(second.length - skipped), [first.borrowed(), second.borrowed()].concat());
        self.bind_slice(text, first.element, length, loans)
    }

    /// The elements of a structure that is more aligned than they are.
    pub(super) fn group(&mut self) -> Option<()> {
        self.scope.is_in_kernel.then_some(())?;
        let ((element, length), index) = (self.group, self.position(GROUPS).cast(USIZE));
        self.bind_slice(format!("&groups[{index}].0"), element, length, Vec::new())?;
        let slice = self.scope.slices.last()?.clone();
        // A vector load is right only where the first is at a multiple of its size.
        let (ty, step) = (self.index_type(), self.pick(&[1, 2, 2, 4]));
        let (slot, step) = (self.expression(ty, 0), ty.constant(step));
        let slot = self.reduce(&slot, (length / step.high as usize).max(2) - 1);
        let first = self.arithmetic(&slot, Op::Mul, &step).cast(USIZE);
        let first = self.bind("i", first);
        for at in self.rng.usize(..2)..self.rng.usize(2..=4) {
            self.observe(&element.any(format!("{}[{first} + {at}]", slice.name)));
        }
        Some(())
    }

    pub(super) fn static_table(&mut self) -> Option<()> {
        if self.one_in(2) {
            let element = self.pick(&["u8", "i16", "u32", "u64"]);
            return self.bind_slice(
                format!("&TABLE_{}", element.to_uppercase()),
                Int::named(element),
                256,
                Vec::new(),
            );
        }
        let (name, element, length) = (self.name("S"), self.element_type(), self.pick(&[1, 3, 3, 5, 16]));
        let [first, second] =
            [length, length + 2].map(|length| list(0..length, |_| self.edge_constant(element).to_string()));
        if self.one_in(2) {
            self.line(format!("static {name}: [{element}; {length}] = [{first}];"));
            return self.bind_slice(format!("&{name}"), element, length, Vec::new());
        }
        self.line(format!(
            "static {name}: [Option<&[{element}]>; 3] = [Some(&[{first}]), None, Some(&[{second}])];"
        ));
        let (which, fallback) = (self.position(3).cast(USIZE), self.slice_of(element));
        let (other, loans) = fallback.map_or((format!("{name}[0].unwrap()"), Vec::new()), |slice| {
            (format!("&{}[..]", slice.name), slice.borrowed())
        });
        self.bind_slice(format!("{name}[{which}].unwrap_or({other})"), element, length, loans)
    }

    fn option_in(&mut self, slice: &Slice) -> String {
        let (index, name) = (self.index(slice), &slice.name);
        match self.rng.u8(..5) {
            0 | 1 => format!("{name}.get({index})"),
            2 => format!("{name}.get({index}).filter(|&&element| element & 2 == 0)"),
            3 => format!("{}.then(|| &{name}[{index}])", self.condition()),
            _ => format!("(if {} {{ Some(&{name}[{index}]) }} else {{ None }})", self.condition()),
        }
    }

    pub(super) fn declare_reference(&mut self) -> Option<()> {
        let first = self.slice();
        let second = self.slice_of(first.element).filter(|_| self.one_in(2)).unwrap_or(first.clone());
        let (name, mut text) = (self.name("r"), self.option_in(&first));
        if second.name != first.name {
            text = format!("{text}.{}({})", self.pick(&["or", "or", "xor", "and"]), self.option_in(&second));
        }
        self.line(format!("let mut {name} = {text};"));
        let loans = [first.borrowed(), second.borrowed()].concat();
        self.scope.loans.extend(loans.clone());
        self.scope.references.push(Reference { name, element: first.element, loans });
        Some(())
    }

    pub(super) fn assign_reference(&mut self) -> Option<()> {
        let reference = self.pick_late(&self.scope.references.clone())?;
        let lives_as_long =
            |slice: &Slice| slice.borrowed().iter().all(|loan| reference.loans.contains(loan));
        let slice = self.slice_of(reference.element).filter(lives_as_long)?;
        let (condition, option) = (self.condition(), self.option_in(&slice));
        self.line(format!("if {condition} {{ {} = {option}; }}", reference.name));
        Some(())
    }

    pub(super) fn read_through(&mut self, Reference { name, element, .. }: &Reference) -> Value {
        element.any(match self.rng.u8(..12) {
            0 => format!("(*{name}.unwrap())"),
            1..=4 => format!("peek({name}, 9)"),
            5 | 6 => format!("black_box({name}).map_or(9, |&element| element)"),
            7 => format!("({name}.is_some() as {element})"),
            _ => format!("{name}.copied().unwrap_or(9)"),
        })
    }
}
