//! Loads, stores and copies.

use super::values::{Int, Op, U32, USIZE, Value};
use super::{Access, Generator, Slice};
use crate::kernels::inputs::{BINS, LENGTH};
use crate::list;

impl Generator {
    pub(super) fn slice(&mut self) -> Slice {
        self.pick_late(&self.scope.slices.clone()).unwrap()
    }

    pub(super) fn slice_of(&mut self, element: Int) -> Option<Slice> {
        let slices =
            Vec::from_iter(self.scope.slices.iter().filter(|slice| slice.element == element).cloned());
        self.pick_late(&slices)
    }

    /// One with this kind of access that nothing borrows.
    pub(super) fn free_slice(&mut self, access: Access) -> Option<Slice> {
        let is_free = |slice: &&Slice| slice.access == access && !self.scope.loans.contains(&slice.name);
        self.pick_late(&Vec::from_iter(self.scope.slices.iter().filter(is_free).cloned()))
    }

    pub(super) fn load(&mut self) -> Value {
        let slice = self.slice();
        let (index, name) = (self.index(&slice), &slice.name);
        slice.element.any(match self.rng.u8(..12) {
            0 => format!("{name}.get({index}).copied().unwrap_or(3)"),
            1 => format!("(if {index} < {name}.len() {{ {name}[{index}] }} else {{ 5 }})"),
            _ => format!("{name}[{index}]"),
        })
    }

    pub(super) fn read(&mut self) -> Option<()> {
        let value = self.load();
        let value = self.bind("v", value);
        self.observe(&value);
        Some(())
    }

    pub(super) fn write(&mut self) -> Option<()> {
        let slice = self.free_slice(Access::Write)?;
        let (index, value) = (self.index(&slice), self.expression(slice.element, 1));
        let assignment = self.pick(&["=", "=", "^="]);
        self.line(format!("{}[{index}] {assignment} {value};", slice.name));
        Some(())
    }

    pub(super) fn update_bin(&mut self) -> Option<()> {
        self.scope.is_in_kernel.then_some(())?;
        let (bin, value) = (self.position(BINS).cast(USIZE), self.expression(U32, 1));
        self.line(format!("bins[{bin}].fetch_add({value}, Relaxed);"));
        Some(())
    }

    /// A run of accesses to neighbours, as in a stencil. Some are under conditions, or have a write between them.
    pub(super) fn stencil(&mut self) -> Option<()> {
        let written = self.free_slice(Access::Write).filter(|_| self.one_in(5));
        let slice = written.clone().unwrap_or_else(|| self.slice());
        let is_broken = self.one_in(3);
        for index in self.neighbours(&slice) {
            let twin = self.slice();
            let Slice { name, element, .. } =
                if twin.length >= slice.length && self.one_in(6) { &twin } else { &slice };
            let access = |this: &mut Self| match written.is_some() && *name == slice.name && !this.one_in(4) {
                true => {
                    let value = this.expression(*element, 0);
                    this.line(format!("{name}[{index}] = {value};"));
                }
                false => this.observe(&element.any(format!("{name}[{index}]"))),
            };
            match self.rng.u8(..if is_broken { 6 } else { 1 }) {
                1 | 2 => {
                    let condition = self.condition();
                    self.block(format!("if {condition}"), access);
                }
                3 => self.block(format!("if {index} < {name}.len()"), access),
                4 | 5 => {
                    access(self);
                    _ = self.pick(&[
                        Self::update_bin,
                        Self::update_bin,
                        Self::note,
                        Self::write,
                        Self::assertion,
                    ])(self);
                }
                _ => access(self),
            }
        }
        Some(())
    }

    /// So many checks that the pipeline takes its way for large functions.
    pub(super) fn long_run(&mut self) {
        let run = |this: &mut Self| {
            let bases =
                [(); 3].map(|()| this.position(LENGTH - 170).cast(USIZE)).map(|base| this.bind("i", base));
            for offset in 0..this.rng.i128(150..170) {
                let (slice, base) = (this.pick(&this.scope.slices.clone()[..2]), this.pick(&bases));
                let index = this.arithmetic(&base, Op::Add, &USIZE.constant(offset));
                this.observe(&slice.element.any(format!("{}[{index}]", slice.name)));
                if this.one_in(30) {
                    this.pick(&[Self::note, Self::write, Self::assertion, Self::update_bin])(this);
                }
            }
        };
        if self.one_in(2) {
            return run(self);
        }
        let counter = Value::new(self.name("k"), USIZE, 0, 2);
        self.block(format!("for {counter} in 0..row[0] as usize % 4"), |this| {
            this.enter_loop(&counter, 3, &[]);
            run(this);
        });
    }

    /// A copy or a fill, of a fixed or a varying length.
    pub(super) fn copy(&mut self) -> Option<()> {
        let to = self.free_slice(Access::Write)?;
        let from = self.slice_of(to.element).filter(|from| from.name != to.name && !self.one_in(3));
        let room = from.as_ref().map_or(to.length, |from| from.length.min(to.length));
        let count = match self.one_in(2) {
            true => USIZE.constant(self.rng.i128(1..=room.clamp(1, 36) as i128)),
            false => self.position(room / 2 + 1).cast(USIZE),
        };
        let most = count.high.min(room as i128) as usize;
        let [source, target] = [from.as_ref().unwrap_or(&to), &to].map(|slice| {
            let start = self.start_in(slice, most);
            self.bind("i", start)
        });
        let (count, name) = (self.bind("i", count), &to.name);
        let end = self.arithmetic(&source, Op::Add, &count);
        let value = self.expression(to.element, 0);
        let value = self.bind("v", value);
        let statement = match from {
            Some(from) => {
                format!("{name}[{target}..][..{count}].copy_from_slice(&{}[{source}..{end}]);", from.name)
            }
            None => self.pick(&[
                format!("{name}.copy_within({source}..{end}, {target});"),
                format!("{name}.copy_within({source}..{end}, {target});"),
                format!("{name}[{source}..{end}].fill({value});"),
                format!("{name}[{source}..{end}].fill(!0);"),
                format!("{name}.swap({source}, {target});"),
            ]),
        };
        self.line(statement);
        let index = self.index(&to);
        self.observe(&to.element.any(format!("{name}[{index}]")));
        Some(())
    }

    /// A loop over an array on the stack that is too long for LLVM to unroll by itself.
    pub(super) fn scramble_array(&mut self) -> Option<()> {
        (self.scope.repeats < 50).then_some(())?;
        let (name, element, length) = (self.name("l"), self.element_type(), self.pick(&[48, 61, 64]));
        let (first, lag) = (self.expression(element, 1), self.rng.usize(2..length));
        self.line(format!("let mut {name} = [{first}; {length}];"));
        self.line(format!("for k in 0..{length}usize {{"));
        self.line(format!("h = mix(h, {name}[k * 7 % {length}] as u64).wrapping_mul(0x9e37_79b9);"));
        self.line(format!("h = mix(h ^ h >> 29, {name}[(k * 5 + {lag}) % {length}] as u64);"));
        self.line(format!("{name}[k] ^= (h >> 11) as {element};\n}}"));
        self.add_slice(&name, element, length, Access::Write, Vec::new());
        Some(())
    }

    /// A pointer that steps through the rows of an aligned static, which may be less aligned themselves.
    pub(super) fn aligned_rows(&mut self) -> Option<()> {
        (self.scope.repeats < 50).then_some(())?;
        let (name, element, width) = (self.name("S"), self.element_type(), self.pick(&[2, 3, 4, 4, 6, 8]));
        let rows =
            list(0..12, |_| format!("[{}]", list(0..width, |_| self.edge_constant(element).to_string())));
        self.line(format!("static {name}: Aligned<[[{element}; {width}]; 12]> = Aligned([{rows}]);"));
        let (start, item) = (self.position(12).cast(USIZE), self.name("e"));
        self.block(format!("for {item} in &{name}.0[{start}..]"), |this| {
            (0..width).for_each(|at| this.observe(&element.any(format!("{item}[{at}]"))));
        });
        Some(())
    }

    /// An array on the stack, or in registers if all its indices become constants.
    pub(super) fn local_array(&mut self) -> Option<()> {
        let (from, name) = (self.slice(), self.name("l"));
        let length = self.pick(&[3, 4, 8, 13, 24, 40]).min(from.length);
        (self.scope.repeats < 50 && length > 0).then_some(())?;
        let is_copy = self.one_in(2);
        let initial = match is_copy {
            true => format!(
                "*{}[{}..].first_chunk::<{length}>().unwrap()",
                from.name,
                self.start_in(&from, length)
            ),
            false => format!("[{}; {length}]", self.expression(from.element, 0)),
        };
        self.line(format!("let mut {name} = {initial};"));
        let array = self.add_slice(&name, from.element, length, Access::Write, Vec::new());
        if !is_copy {
            let counter = Value::new(self.name("k"), USIZE, 0, length as i128 - 1);
            self.block(format!("for {counter} in 0..{length}usize"), |this| {
                this.enter_loop(&counter, length, &[]);
                let [a, b] = [(); 2].map(|()| this.expression(array.element, 2));
                this.line(format!(
                    "{name}[{counter}] = {name}[({counter} + 1) % {length}].wrapping_mul({a}) ^ {b};"
                ));
            });
        }
        let index = self.index(&array);
        self.observe(&array.element.any(format!("{name}[{index}]")));
        Some(())
    }
}
